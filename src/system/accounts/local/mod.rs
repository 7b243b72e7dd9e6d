//! The local users and groups of Windows. Every use of them on another system is an error.

#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(unix, path = "unix.rs")]
mod os;

use crate::error::{OrFail, Result};
use crate::system::files::descriptor::Sid;
use crate::system::{Reader, Writer};

/// The texts that Windows keeps about a user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    FullName,
    Description,
    Home,
    HomeDrive,
    Profile,
    LogonScript,
}

impl Field {
    pub const ALL: [Self; 6] =
        [Self::FullName, Self::Description, Self::Home, Self::HomeDrive, Self::Profile, Self::LogonScript];

    /// What `user.info` calls it.
    pub fn key(self) -> &'static str {
        ["fullname", "description", "home", "homedrive", "profile", "logonscript"][self as usize]
    }
}

pub(crate) struct LocalUser {
    /// In the case that Windows has it.
    pub name: String,
    /// In the order of [`Field::ALL`].
    pub texts: [String; 6],
    pub is_disabled: bool,
    pub groups: Vec<String>,
}

/// What two spellings of one account have in common.
#[derive(PartialEq)]
enum Identity {
    Known(Sid),
    /// For an account that is still to be made, or whose domain cannot be asked.
    Named(String),
}

/// Windows finds a bare name in the domain too, and a domain has several spellings.
fn identity(name: &str, look_up: &dyn Fn(&str) -> Option<Sid>) -> Identity {
    look_up(name).map(Identity::Known).unwrap_or_else(|| {
        let name = name.to_uppercase();
        let machine = std::env::var("COMPUTERNAME").unwrap_or_default().to_uppercase();
        Identity::Named(match name.split_once('\\') {
            Some((domain, rest)) if [".", &machine, "BUILTIN", "NT AUTHORITY"].contains(&domain) => {
                rest.into()
            }
            _ => name,
        })
    })
}

/// Those of `accounts` that are among `others` in any spelling, and those that are not.
fn parted(accounts: &[String], others: &[String], look_up: &dyn Fn(&str) -> Option<Sid>) -> [Vec<String>; 2] {
    let others = Vec::from_iter(others.iter().map(|name| identity(name, look_up)));
    accounts.iter().cloned().partition(|name| others.contains(&identity(name, look_up))).into()
}

impl Reader {
    /// Those of `accounts` that are among `others`, in any spelling.
    pub fn among(&self, accounts: &[String], others: &[String]) -> Vec<String> {
        let [found, _] = parted(accounts, others, &|name| self.sid_of(name));
        found
    }

    pub fn not_among(&self, accounts: &[String], others: &[String]) -> Vec<String> {
        let [_, rest] = parted(accounts, others, &|name| self.sid_of(name));
        rest
    }

    #[cfg(windows)]
    pub fn is_login_account(&self, name: &str) -> bool {
        let own = self.own_name().unwrap_or_default();
        name.to_lowercase() == own.to_lowercase()
            || self.sid_of(name).is_some_and(|sid| Some(&sid) == crate::system::files::own_account())
    }

    pub fn local_user(&self, name: &str) -> Result<Option<LocalUser>> {
        os::user(name).or_fail(|| format!("cannot look up user {name}"))
    }

    pub(super) fn local_user_names(&self) -> Result<Vec<String>> {
        os::user_names().or_fail(|| "cannot list the users")
    }

    pub(super) fn local_group_names(&self) -> Result<Vec<String>> {
        os::group_names().or_fail(|| "cannot list the groups")
    }

    /// Each as `DOMAIN\name`; `None` if there is no such group.
    pub fn local_members(&self, group: &str) -> Result<Option<Vec<String>>> {
        os::members(group).or_fail(|| format!("cannot look up group {group}"))
    }

    /// Tries to log on, so a wrong password counts towards the account's lockout.
    pub fn is_local_password(&self, name: &str, password: &str) -> Result<bool> {
        os::is_password(name, password).or_fail(|| format!("cannot check the password of {name}"))
    }
}

impl Writer {
    pub fn add_local_user(&self, name: &str, password: Option<&str>) -> Result<()> {
        os::add_user(name, password).or_fail(|| format!("cannot create user {name}"))
    }

    pub fn set_local_text(&self, name: &str, field: Field, text: &str) -> Result<()> {
        os::set_text(name, field, text).or_fail(|| format!("cannot set the {} of {name}", field.key()))
    }

    pub fn set_local_password(&self, name: &str, password: &str) -> Result<()> {
        os::set_password(name, password).or_fail(|| format!("cannot set the password of {name}"))
    }

    pub(super) fn delete_local_user(&self, name: &str, with_profile: bool) -> Result<()> {
        let profile = self.sid_of(name).filter(|_| with_profile);
        os::delete_user(name, profile).or_fail(|| format!("cannot remove user {name}"))
    }

    pub(super) fn set_local_group(&self, name: &str, present: bool) -> Result<()> {
        os::set_group(name, present)
            .or_fail(|| format!("cannot {} group {name}", if present { "create" } else { "remove" }))
    }

    pub(super) fn set_local_membership(&self, group: &str, account: &str, member: bool) -> Result<()> {
        os::set_membership(group, account, member).or_fail(|| {
            format!(
                "cannot {} {group}",
                if member { format!("add {account} to") } else { format!("take {account} from") }
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_with_one_identifier_are_one_account() {
        let look_up = |name: &str| match name.to_lowercase().as_str() {
            "domain admins" | r"corp\domain admins" => Sid::parse("S-1-5-21-1-2-3-512"),
            "ann@corp.example" | r"corp\ann" => Sid::parse("S-1-5-21-1-2-3-1104"),
            "ann" => Sid::parse("S-1-5-21-7-8-9-1001"),
            _ => Sid::parse(name),
        };
        let names = |text: &str| Vec::from_iter(text.split(',').map(String::from));
        let members = names(r"CORP\Domain Admins,CORP\ann,ann,иван,SHOP\bob");
        let [kept, leaving] =
            parted(&members, &names(r"Domain Admins,ann@corp.example,.\ИВАН,bob"), &look_up);
        assert_eq!(kept, names(r"CORP\Domain Admins,CORP\ann,иван"));
        assert_eq!(leaving, names(r"ann,SHOP\bob"));
    }
}
