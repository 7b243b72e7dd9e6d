//! `system.join_domain` and `system.workgroup`.

use crate::arguments::{NonEmpty, arguments};
use crate::contract::old_and_new;
use crate::contract::steps::{Steps, by_steps};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::powershell::{Cmdlets, property};
use crate::value::{Map, Value, map};

const MEMBERSHIP: &str = "Get-CimInstance Win32_ComputerSystem | ForEach-Object { @{ name = $_.Domain; joined = $_.PartOfDomain } }";
const JOIN: &str = "$o = @{ Name = $a.name; FJoinOptions = [uint32]$a.options }; \
    if ($a.user) { $o.UserName = $a.user; $o.Password = $a.password }; if ($a.unit) { $o.AccountOU = $a.unit }; \
    $r = Get-CimInstance Win32_ComputerSystem | Invoke-CimMethod -MethodName JoinDomainOrWorkgroup -Arguments $o; \
    if ($r.ReturnValue) { throw [ComponentModel.Win32Exception][int]$r.ReturnValue }; @{ restart = $true }";

const JOIN_DOMAIN: u32 = 0x1;
const CREATE_ACCOUNT: u32 = 0x2;
const EVEN_IF_JOINED: u32 = 0x20;
const WITH_NEW_NAME: u32 = 0x400;

/// The name of the host's domain or workgroup, and whether it is a domain.
fn membership(host: &Reader) -> Result<(String, bool)> {
    let found = host.query_cmdlets(&Cmdlets::new(MEMBERSHIP, Map::new()))?.pop().unwrap_or_default();
    Ok((property(&found, "name"), found.get("joined").is_some_and(Value::is_truthy)))
}

arguments! {
    /// Ensures that a Windows host is a member of a domain.
    pub(super) struct Join {
        /// The domain.
        name: String,
        /// An account that may add computers to it.
        username: NonEmpty<String>,
        /// Its password.
        password: NonEmpty<String>,
        /// The unit for the computer's account, such as `OU=Servers,DC=corp,DC=example`.
        account_ou: NonEmpty<String>,
        /// Use the computer's account that is there, and make none.
        account_exists: bool = false,
        /// Restart the host, which completes it, and then go on.
        restart: bool = false,
    }
}

impl Join {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let ((old, is_joined), name) = (membership(host)?, &self.name);
        let plan = Steps::new("The computer").restarting(self.restart);
        let short = || host.windows_facts().and_then(|facts| facts.membership).map(|(short, _)| short);
        if is_joined && [Some(old.clone()), short()].iter().flatten().any(|it| it.eq_ignore_ascii_case(name))
        {
            return Ok(plan);
        }
        if self.username.0.is_some() && self.password.0.is_none() {
            return Err(error!("`username` is given without `password`").hint("add it"));
        }
        let in_domain =
            |user: &String| if user.contains(['\\', '@']) { user.clone() } else { format!("{user}@{name}") };
        let options = JOIN_DOMAIN
            | EVEN_IF_JOINED
            | WITH_NEW_NAME
            | if self.account_exists { 0 } else { CREATE_ACCOUNT };
        let arguments = map! {
            "name" => name, "options" => options, "user" => self.username.0.as_ref().map(in_domain),
            "password" => self.password.0.clone(), "unit" => self.account_ou.0.clone(),
        };
        let mut plan = plan.with_cmdlets(
            format!("joined to {name}"),
            old_and_new(old, name),
            Cmdlets::new(JOIN, arguments),
        );
        plan.creates.push(crate::creation::Creation::Unknown);
        Ok(plan)
    }
}

arguments! {
    /// Ensures the workgroup of a Windows host that is in no domain.
    pub(super) struct Workgroup {
        /// The workgroup.
        name: String,
    }
}

impl Workgroup {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let (name, plan) = (self.name.to_uppercase(), Steps::new("The workgroup"));
        match membership(host)? {
            (old, true) => Err(error!("the host is in the domain {old}").hint("have it leave that first")),
            (old, _) if old.to_uppercase() == name => Ok(plan),
            (old, _) => {
                let join = Cmdlets::new(JOIN, map! { "name" => &name, "options" => 0 });
                Ok(plan.with_cmdlets("set", old_and_new(old, name), join))
            }
        }
    }
}

by_steps!(Join, Workgroup);
