//! Changes accounts: on Unix with the shadow suite's programs, which hold the locks and run the site's hooks.

use camino::Utf8PathBuf;

use super::GROUP;
use super::local::Field;
use super::lookup::read_database;
use crate::error::{Result, error};
use crate::system::journal::Setting;
use crate::system::machine::{is_windows, refuse_unix_arguments, require_windows};
use crate::system::process::Command;
use crate::system::{Reader, Writer};

/// What to set on a user. `None` leaves the present value, or takes the system's default.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct UserSettings {
    pub uid: Option<u32>,
    /// Whether another user may have the same `uid`.
    pub share_uid: bool,
    /// A name or a number.
    pub primary_group: Option<String>,
    pub groups: Option<Vec<String>>,
    pub home: Option<Utf8PathBuf>,
    pub shell: Option<String>,
    pub gecos: Option<String>,
}

/// What matters only when a user is made.
pub(crate) struct NewUser {
    /// Whether to make a group of the same name.
    pub own_group: Option<bool>,
    pub create_home: bool,
    pub system: bool,
    /// Leave the user out of lastlog and faillog.
    pub no_log_init: bool,
    /// In plain text, which only Windows takes.
    pub password: Option<String>,
}

impl UserSettings {
    /// useradd and usermod spell these alike.
    fn command(&self, program: &str) -> Command {
        let options = [
            ("-u", self.uid.map(|uid| uid.to_string())),
            ("-g", self.primary_group.clone()),
            ("-G", self.groups.as_ref().map(|groups| groups.join(","))),
            ("-d", self.home.as_ref().map(Utf8PathBuf::to_string)),
            ("-s", self.shell.clone()),
            ("-c", self.gecos.clone()),
        ];
        let given = options.into_iter().filter_map(|(option, value)| Some([option.to_owned(), value?]));
        Command::new(program)
            .args(given.flatten())
            .args((self.share_uid && self.uid.is_some()).then_some("-o"))
    }
}

impl Reader {
    /// Whether a new user gets a group of the same name unless told otherwise.
    pub fn makes_user_groups(&self) -> Result<bool> {
        let enables = |line: &str| line.split_whitespace().take(2).eq(["USERGROUPS_ENAB", "yes"]);
        Ok(read_database("login.defs")?.lines().any(enables))
    }
}

impl Writer {
    pub fn add_user(&self, name: &str, settings: &UserSettings, new: &NewUser) -> Result<()> {
        if is_windows() {
            return self.add_windows_user(name, settings, new);
        }
        if new.password.is_some() {
            require_windows("`password`")?;
        }
        let command = (settings.command("useradd").arg(if new.create_home { "-m" } else { "-M" }))
            .args(new.own_group.map(|own| if own { "-U" } else { "-N" }))
            .args(new.system.then_some("-r"))
            .args(new.no_log_init.then_some("-l"));
        self.administer_user(name, settings, command.args(["--", name]))
    }

    fn add_windows_user(&self, name: &str, settings: &UserSettings, new: &NewUser) -> Result<()> {
        refuse_unix_arguments(&[
            ("uid", settings.uid.is_some()),
            ("gid", settings.primary_group.is_some()),
            ("shell", settings.shell.is_some()),
            ("system", new.system),
        ])?;
        self.add_local_user(name, new.password.as_deref())?;
        if let Some(full_name) = &settings.gecos {
            self.set_local_text(name, Field::FullName, full_name)?;
        }
        if let Some(home) = &settings.home {
            self.set_local_text(name, Field::Home, home.as_str())?;
        }
        self.set_groups(name, settings.groups.as_deref().unwrap_or_default(), true)
    }

    /// Only for Unix.
    pub fn modify_user(&self, name: &str, settings: &UserSettings, move_home: bool) -> Result<()> {
        // The fields that stay are written again, as they were read.
        if settings.gecos.as_ref().is_some_and(|gecos| gecos.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(error!("the GECOS field of {name} is not UTF-8, so rewriting it would damage it")
                .hint("give the part that is not, such as `fullname`, as well"));
        }
        let moves = move_home && settings.home.is_some();
        if moves {
            self.record_gap(format!("the journal does not keep the move of the home of {name}"));
        }
        let command = settings.command("usermod").args(moves.then_some("-m")).args(["--", name]);
        self.administer_user(name, settings, command)
    }

    /// Puts a user in `groups` and, unless `append`, takes it out of all others but its primary one.
    pub fn set_groups(&self, name: &str, groups: &[String], append: bool) -> Result<()> {
        if is_windows() {
            let missing = || error!("there is no user {name}").hint("create it first");
            let held = self.local_user(name)?.ok_or_else(missing)?.groups;
            let left = if append { Vec::new() } else { self.not_among(&held, groups) };
            self.not_among(groups, &held)
                .iter()
                .try_for_each(|group| self.set_membership(group, name, true))?;
            return left.iter().try_for_each(|group| self.set_membership(group, name, false));
        }
        if append {
            return groups.iter().try_for_each(|group| self.set_membership(group, name, true));
        }
        self.modify_user(name, &UserSettings { groups: Some(groups.to_vec()), ..Default::default() }, false)
    }

    pub fn delete_user(&self, name: &str, with_home: bool, force: bool) -> Result<()> {
        if is_windows() {
            return self.delete_local_user(name, with_home);
        }
        if let Some(user) = self.user(name)?.filter(|_| with_home) {
            self.refuse_mounts([&user.home.into()])?;
            self.record_gap(format!("the journal does not keep the home of {name}"));
        }
        let command = Command::new("userdel").args(with_home.then_some("-r")).args(force.then_some("-f"));
        self.administer_user(name, &UserSettings::default(), command.args(["--", name]))
    }

    pub fn add_group(&self, name: &str, gid: Option<u32>, system: bool, share_gid: bool) -> Result<()> {
        if is_windows() {
            refuse_unix_arguments(&[("gid", gid.is_some()), ("system", system)])?;
            return self.set_local_group(name, true);
        }
        let command = numbered(Command::new("groupadd"), gid, share_gid).args(system.then_some("-r"));
        self.administer(GROUP.of(name), command.args(["--", name]))
    }

    /// Only for Unix.
    pub fn renumber_group(&self, name: &str, gid: u32, share_gid: bool) -> Result<()> {
        let command = numbered(Command::new("groupmod"), Some(gid), share_gid).args(["--", name]);
        self.administer(GROUP.of(name), command)
    }

    pub fn delete_group(&self, name: &str) -> Result<()> {
        if is_windows() {
            return self.set_local_group(name, false);
        }
        self.administer(GROUP.of(name), Command::new("groupdel").args(["--", name]))
    }

    pub fn set_members(&self, group: &str, members: &[String]) -> Result<()> {
        if is_windows() {
            let missing = || error!("there is no group {group}").hint("create it first");
            let old = self.local_members(group)?.ok_or_else(missing)?;
            self.not_among(members, &old)
                .iter()
                .try_for_each(|user| self.set_membership(group, user, true))?;
            return self
                .not_among(&old, members)
                .iter()
                .try_for_each(|user| self.set_membership(group, user, false));
        }
        self.administer(
            GROUP.of(group),
            Command::new("gpasswd").args(["-M", &members.join(","), "--", group]),
        )
    }

    /// To take out a user who is no member is no error.
    pub fn set_membership(&self, group: &str, user: &str, member: bool) -> Result<()> {
        if is_windows() {
            return self.set_local_membership(group, user, member);
        }
        if !member && self.group(group)?.is_none_or(|group| group.members.iter().all(|listed| listed != user))
        {
            return Ok(());
        }
        self.administer(
            GROUP.of(group),
            Command::new("gpasswd").args([if member { "-a" } else { "-d" }, user, "--", group]),
        )
    }

    /// For a program that changes one account and nothing else.
    pub(super) fn administer(&self, account: Setting, command: Command) -> Result<()> {
        self.recording_settings(
            || Ok(vec![account.clone()]),
            |host| host.execute(&command)?.checked().map(drop),
        )
    }

    fn administer_user(&self, name: &str, settings: &UserSettings, command: Command) -> Result<()> {
        self.recording_user(name, settings, |host| host.execute(&command)?.checked().map(drop))
    }
}

fn numbered(command: Command, gid: Option<u32>, share_gid: bool) -> Command {
    command.maybe(gid, |command, gid| command.args(["-g", &gid.to_string()]).args(share_gid.then_some("-o")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gecos_field_that_was_not_utf8_is_not_rewritten() {
        let settings = UserSettings { gecos: Some("Ren\u{fffd},12".into()), ..UserSettings::default() };
        let refusal = Writer::default().modify_user("no such user", &settings, false).unwrap_err();
        assert!(refusal.message().contains("is not UTF-8"));
    }
}
