//! Accounts in the journal: their lines, and making them as those lines say.

use camino::{Utf8Path, Utf8PathBuf};

use super::lookup::read_database;
use super::{Ageing, NewUser, UserSettings};
use crate::error::{Result, error};
use crate::system::files::Location;
use crate::system::journal::{SettingKind, Subject};
use crate::system::{Reader, Writer};

pub(crate) static USER: SettingKind = SettingKind {
    name: "user",
    describe: |name| format!("the user {name}"),
    read: |host, name| host.account_lines(["passwd", "shadow"], name),
    restore: Writer::restore_user,
};

pub(crate) static GROUP: SettingKind = SettingKind {
    name: "group",
    describe: |name| format!("the group {name}"),
    read: |host, name| host.account_lines(["group"], name),
    restore: Writer::restore_group,
};

impl Reader {
    /// The account's line in each of these files of /etc.
    fn account_lines<const N: usize>(&self, files: [&str; N], name: &str) -> Result<String> {
        let mut lines = String::new();
        for file in files {
            let text = read_database(file)?;
            lines.extend(text.split_inclusive('\n').find(|line| line.split(':').next() == Some(name)));
        }
        Ok(lines)
    }

    /// Where useradd makes the home.
    fn new_home(&self, name: &str, settings: &UserSettings) -> Result<Utf8PathBuf> {
        let defaults = read_database("default/useradd")?;
        let base = defaults.lines().find_map(|line| line.strip_prefix("HOME=")).unwrap_or("/home");
        Ok(settings.home.clone().unwrap_or_else(|| Utf8Path::new(base.trim()).join(name)))
    }
}

impl Writer {
    /// In an order whose reverse makes a primary group before its user, and removes it after.
    pub(super) fn recording_user(
        &self,
        name: &str,
        settings: &UserSettings,
        change: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        let user = self.user(name)?;
        let mut groups = settings.groups.clone().unwrap_or_default();
        let mut made = Vec::new();
        match &user {
            Some(user) => groups.extend(self.groups_of(user)?.into_iter().map(|group| group.name)),
            None => {
                let home = self.new_home(name, settings)?;
                let first_missing = home.ancestors().take_while(|path| self.entry(*path) == Ok(None)).last();
                let mailbox = Utf8Path::new("/var/spool/mail").join(name);
                made.extend(first_missing.map(Location::from));
                made.extend((self.entry(&mailbox)?.is_none()).then(|| mailbox.into()));
            }
        }
        let primary = user.as_ref().map(|user| self.group_by_id(user.gid)).transpose()?.flatten();
        let primary = primary.map(|group| group.name);
        groups.retain(|group| Some(group) != primary.as_ref());
        groups.extend(user.is_none().then(|| name.to_owned()));
        let accounts = groups.into_iter().map(|name| GROUP.of(name)).chain([USER.of(name)]);
        let accounts: Vec<_> =
            accounts.chain(primary.map(|name| GROUP.of(name))).map(Subject::Setting).collect();
        let subjects = || {
            let paths = made.iter().map(|top| self.subjects_at(top)).collect::<Result<Vec<_>>>()?;
            Ok([accounts.clone(), paths.concat()].concat())
        };
        self.recording_each(&subjects, change)
    }

    fn restore_user(&self, name: &str, lines: Option<&str>) -> Result<()> {
        let Some(lines) = lines else { return self.delete_user_alone(name) };
        let mut rows = lines.lines().map(|line| Vec::from_iter(line.split(':')));
        let (passwd, shadow) = (rows.next().unwrap_or_default(), rows.next().unwrap_or_default());
        let [_, _, uid, gid, gecos, home, shell] = passwd[..] else { return Err(unreadable(name)) };
        let now = self.user(name)?;
        // usermod refuses to set the id or the home of a user who is logged in, even to what they are.
        let settings = UserSettings {
            uid: uid.parse().ok().filter(|uid| now.as_ref().is_none_or(|now| now.uid != *uid)),
            share_uid: true,
            primary_group: Some(gid.into()),
            groups: None,
            home: Some(home.into()).filter(|home| now.as_ref().is_none_or(|now| now.home != *home)),
            shell: Some(shell.into()),
            gecos: Some(gecos.into()),
        };
        let new = NewUser {
            own_group: Some(false),
            create_home: false,
            system: false,
            no_log_init: false,
            password: None,
        };
        match now {
            Some(_) => self.modify_user(name, &settings, false)?,
            None => self.add_user(name, &settings, &new)?,
        }
        let [_, hash, days @ ..] = &shadow[..] else { return Ok(()) };
        if self.shadow(name)?.is_none_or(|now| now.hash != *hash) {
            if hash.is_empty() { self.clear_password(name) } else { self.set_password_hash(name, hash) }?;
        }
        use Ageing::*;
        let days = days.iter().map(|days| days.parse().unwrap_or(-1));
        let ageing = [LastChange, Minimum, Maximum, Warning, Inactive, Expiry].into_iter().zip(days);
        self.set_ageing(name, &Vec::from_iter(ageing))
    }

    /// userdel takes a group of the same name with it, whoever made that.
    fn delete_user_alone(&self, name: &str) -> Result<()> {
        let group = self.group(name)?;
        self.delete_user(name, false, false)?;
        match group {
            Some(group) if self.group(name)?.is_none() => self.add_group(name, Some(group.gid), false, true),
            _ => Ok(()),
        }
    }

    fn restore_group(&self, name: &str, line: Option<&str>) -> Result<()> {
        let Some(line) = line else { return self.delete_group(name) };
        let [_, _, gid, members] = Vec::from_iter(line.trim_end().split(':'))[..] else {
            return Err(unreadable(name));
        };
        let gid = gid.parse().map_err(|_| unreadable(name))?;
        match self.group(name)? {
            None => self.add_group(name, Some(gid), false, true)?,
            Some(now) if now.gid != gid => self.renumber_group(name, gid, true)?,
            Some(_) => {}
        }
        self.set_members(name, &Vec::from_iter(members.split_terminator(',').map(String::from)))
    }
}

fn unreadable(name: &str) -> crate::error::Error {
    error!("the line that {name} had makes no sense").hint("put it back by hand")
}
