//! The local users and groups of Windows. Every use of them on another system is an error.

#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(unix, path = "unix.rs")]
mod os;

use crate::error::{OrFail, Result};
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

/// Whether two spellings are one account. A name without a domain is of this machine or built in.
fn same_account(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|name| name.trim_start_matches(".\\").to_uppercase());
    let machine = std::env::var("COMPUTERNAME").unwrap_or_default().to_uppercase();
    let bare = |name: &str| match name.split_once('\\') {
        Some((domain, rest)) if [&*machine, "BUILTIN", "NT AUTHORITY"].contains(&domain) => rest.to_owned(),
        _ => name.to_owned(),
    };
    bare(&one) == bare(&other)
}

/// Whether `name` is among `accounts`, in any spelling.
pub(crate) fn has_account(accounts: &[String], name: &str) -> bool {
    accounts.iter().any(|account| same_account(account, name))
}

/// Those of `accounts` that are not among `others`.
pub(crate) fn not_among(accounts: &[String], others: &[String]) -> Vec<String> {
    accounts.iter().filter(|name| !has_account(others, name)).cloned().collect()
}

impl Reader {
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
    use super::same_account;

    #[test]
    fn only_a_foreign_domain_makes_another_account() {
        assert!(same_account("иван", r".\ИВАН") && same_account(r"BUILTIN\Users", "users"));
        assert!(!same_account(r"SHOP\ann", "ann"));
    }
}
