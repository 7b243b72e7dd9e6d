use camino::{Utf8Path, Utf8PathBuf};

use super::compare::Edits;
use super::password::REDACTED;
use super::{functions, shadow};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::accounts::UserSettings;
use crate::system::files::{Mode, Permissions};
use crate::system::machine::require_windows;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};

arguments! {
    /// Ensures that a user exists, with the attributes given. Those left out are not managed.
    pub(super) struct Present {
        /// The user.
        name: String,
        /// Its id; by default a free one.
        uid: NonEmpty<u32>,
        /// Its primary group, by name or number, which must exist.
        gid: NonEmpty<String>,
        /// Whether its primary group has its name; by default as the system does.
        usergroup: Option<bool>,
        /// Its other groups, which must exist. `[]` means none.
        groups: Option<Vec<String>>,
        /// More groups, each joined only if it exists.
        optional_groups: Vec<String>,
        /// Leave the groups that are not listed, if any are listed.
        remove_groups: bool = true,
        /// Its home directory.
        home: NonEmpty<Utf8PathBuf>,
        /// Make the home directory if it is missing.
        createhome: bool = true,
        /// Move the old home's contents when `home` changes.
        persist_home: bool = false,
        /// The password's hash, as in /etc/shadow. On Windows, the password itself.
        password: NonEmpty<String>,
        /// Take `password` as plain text, and hash it with SHA-512.
        hash_password: bool = false,
        /// Set `password` even if the user already has another.
        enforce_password: bool = true,
        /// Let the user log in with no password. Overrides `password`.
        empty_password: bool = false,
        /// Its login shell.
        shell: NonEmpty<String>,
        /// Refuse a `uid` that another user has.
        unique: bool = true,
        /// Take a new user's id from the range for system accounts.
        system: bool = false,
        /// The full name in its GECOS field.
        fullname: Option<String>,
        /// The room in its GECOS field.
        roomnumber: Option<String>,
        /// The work phone in its GECOS field.
        workphone: Option<String>,
        /// The home phone in its GECOS field.
        homephone: Option<String>,
        /// The rest of its GECOS field.
        other: Option<String>,
        /// When the password was last changed, in days since 1970.
        date: NonEmpty<i64>,
        /// The fewest days between changes of password.
        mindays: NonEmpty<i64>,
        /// The most days between changes of password.
        maxdays: NonEmpty<i64>,
        /// Days after the password expires until the account is disabled.
        inactdays: NonEmpty<i64>,
        /// Days of warning before the password expires.
        warndays: NonEmpty<i64>,
        /// When the account expires, in days since 1970; -1 is never.
        expire: NonEmpty<i64>,
        /// Leave a new user out of lastlog and faillog.
        nologinit: bool = false,
        /// Allow an existing user's `uid` to change. Files outside its home keep the old one.
        allow_uid_change: bool = false,
        /// Allow an existing user's primary group to change.
        allow_gid_change: bool = false,
        /// Whether the password is locked.
        password_lock: Option<bool>,
        /// On Windows, the drive letter of its home, such as `U:`.
        win_homedrive: NonEmpty<String>,
        /// On Windows, the path of its profile.
        win_profile: NonEmpty<String>,
        /// On Windows, the script that runs when it logs on.
        win_logonscript: NonEmpty<String>,
        /// On Windows, its description.
        win_description: NonEmpty<String>,
    }
    lacks: local
}

impl Present {
    fn creations(&self, host: &Reader, edits: &Edits) -> Result<Vec<Creation>> {
        let names = [Some(self.name.clone()), edits.settings.uid.map(|uid| uid.to_string())];
        let mut creations: Vec<_> = names.into_iter().flatten().map(Creation::User).collect();
        let mut home = edits.missing_home.clone();
        if let Some(new) = &edits.new {
            if edits.settings.primary_group.is_none()
                && new.own_group.map_or_else(|| host.makes_user_groups(), Ok)?
            {
                creations.push(Creation::Group(self.name.clone()));
            }
            if self.createhome && self.home.0.is_none() {
                home = Some(Utf8Path::new("/home").join(&self.name));
            }
        }
        creations.extend(
            home.iter().flat_map(|home| home.ancestors()).map(|path| Creation::Directory(path.into())),
        );
        Ok(creations)
    }

    fn make(&self, edits: &Edits, host: &Writer) -> Result<()> {
        if let Some(new) = &edits.new {
            host.add_user(&self.name, &edits.settings, new)?;
        } else if edits.settings != UserSettings::default() {
            host.modify_user(&self.name, &edits.settings, self.persist_home)?;
        }
        if let Some(home) = edits.missing_home.as_ref().filter(|home| !host.is_directory(home.as_path()))
            && let Some(user) = host.user(&self.name)?
        {
            let open = Permissions { mode: Some(Mode(0o755)), ..Permissions::default() };
            host.make_dirs(home.parent().unwrap_or(home), open)?;
            host.make_dir(home.as_path(), Permissions { uid: Some(user.uid), gid: Some(user.gid), ..open })?;
        }
        edits.password.make(host, &self.name)
    }

    fn snapshot(&self, host: &Reader) -> Result<(Map, Map)> {
        let password = if self.manages_password() { shadow::info(host, &self.name)? } else { Map::new() };
        Ok((functions::info(host, &self.name)?, password))
    }

    /// Salt's `changes` for a new user: all of `user.info`, and the password's arguments by their names.
    fn report_creation(&self, mut account: Map, password: &Map) -> Map {
        if account.is_empty() {
            return account;
        }
        if !self.createhome {
            account.set("home", "");
        }
        if self.empty_password || self.password.0.is_some() {
            account.set("password", if password.text("passwd") == Some("") { "" } else { REDACTED });
        }
        for (argument, field, days) in
            self.ageing().filter(|(argument, _, days)| *days != 0 || *argument == "date")
        {
            if password.get(shadow::key(field)) == Some(&Value::from(days)) {
                account.set(argument, days);
            }
        }
        account
    }
}

/// The entries of `after` that are not as in `before`.
fn altered(before: &Map, after: Map) -> impl Iterator<Item = (Value, Value)> {
    after.into_iter().filter(|(key, value)| before.get(key) != Some(value))
}

impl State for Present {
    type Change = Edits;

    fn check(&self, on: &Inspect) -> Result<Verdict<Edits>> {
        let name = &self.name;
        let for_windows = [
            ("`win_homedrive`", &self.win_homedrive),
            ("`win_profile`", &self.win_profile),
            ("`win_logonscript`", &self.win_logonscript),
            ("`win_description`", &self.win_description),
        ];
        if let Some((argument, _)) = for_windows.iter().find(|(_, given)| given.0.is_some()) {
            require_windows(argument)?;
        }
        let mut edits = self.edits(on.host)?;
        if edits.described.is_empty() {
            return Ok(Verdict::in_place(format!("User {name} is as wanted")));
        }
        let comment =
            format!("User {name} would be {}", if edits.new.is_some() { "created" } else { "changed" });
        let creations = self.creations(on.host, &edits)?;
        let changes = std::mem::take(&mut edits.described);
        let moves_home = self.persist_home && edits.new.is_none() && edits.settings.home.is_some();
        Ok(Verdict::change(edits, comment, changes).creating(creations).lasting(moves_home))
    }

    fn apply(&self, edits: Edits, on: &mut Apply) -> Result<String> {
        let before = self.snapshot(on.host)?;
        let outcome = self.make(&edits, on.host);
        let (account, password) = self.snapshot(on.host)?;
        if edits.new.is_some() {
            on.changes = self.report_creation(account, &password);
        } else {
            on.changes.extend(altered(&before.0, account));
            for (key, value) in altered(&before.1, password) {
                let shown = if key.as_str() == Some("passwd") { REDACTED.into() } else { value };
                on.changed(key, shown);
            }
            if let Some(home) = edits.missing_home.filter(|home| on.host.is_directory(home.as_path())) {
                on.changed("home", home);
            }
        }
        outcome?;
        let left: Vec<_> = self.edits(on.host)?.described.keys().map(Value::to_string).collect();
        if !left.is_empty() {
            return Err(error!("user {} still differs in: {}", self.name, left.join(", "))
                .hint("accounts from a directory such as LDAP must be changed there"));
        }
        Ok(format!("User {} was {}", self.name, if edits.new.is_some() { "created" } else { "changed" }))
    }
}
