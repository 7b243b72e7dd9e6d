use camino::{Utf8Path, Utf8PathBuf};

use super::password::{PasswordEdits, REDACTED};
use crate::arguments::{Filled, arguments};
use crate::error::{Result, error};
use crate::functions::shadow;
use crate::functions::user::{self, split_names};
use crate::states::{Apply, Inspect, State, Verdict};
use crate::system::accounts::{NewUser, User, UserSettings};
use crate::system::files::{Mode, Permissions};
use crate::system::machine::require_windows;
use crate::system::{Creation, Reader, Writer};
use crate::value::{Map, Value, map};

arguments! {
    /// Ensures that a user exists, with the attributes given. Those left out are not managed.
    pub(super) struct Present {
        /// The user.
        name: String,
        /// Its id; by default a free one.
        uid: Filled<u32>,
        /// Its primary group, by name or number, which must exist.
        gid: Filled<String>,
        /// Whether its primary group has its name; by default as the system does.
        usergroup: Option<bool>,
        /// Its other groups, which must exist. `[]` means none.
        groups: Option<Vec<String>>,
        /// More groups, each joined only if it exists.
        optional_groups: Vec<String>,
        /// Leave the groups that are not listed, if any are listed.
        remove_groups: bool = true,
        /// Its home directory.
        home: Filled<Utf8PathBuf>,
        /// Make the home directory if it is missing.
        createhome: bool = true,
        /// Move the old home's contents when `home` changes.
        persist_home: bool = false,
        /// The password's hash, as in /etc/shadow. On Windows, the password itself.
        password: Filled<String>,
        /// Take `password` as plain text, and hash it with SHA-512.
        hash_password: bool = false,
        /// Set `password` even if the user already has another.
        enforce_password: bool = true,
        /// Let the user log in with no password. Overrides `password`.
        empty_password: bool = false,
        /// Its login shell.
        shell: Filled<String>,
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
        date: Filled<i64>,
        /// The fewest days between changes of password.
        mindays: Filled<i64>,
        /// The most days between changes of password.
        maxdays: Filled<i64>,
        /// Days after the password expires until the account is disabled.
        inactdays: Filled<i64>,
        /// Days of warning before the password expires.
        warndays: Filled<i64>,
        /// When the account expires, in days since 1970; -1 is never.
        expire: Filled<i64>,
        /// Leave a new user out of lastlog and faillog.
        nologinit: bool = false,
        /// Allow an existing user's `uid` to change. Files outside its home keep the old one.
        allow_uid_change: bool = false,
        /// Allow an existing user's primary group to change.
        allow_gid_change: bool = false,
        /// Whether the password is locked.
        password_lock: Option<bool>,
        /// On Windows, the drive letter of its home, such as `U:`.
        win_homedrive: Filled<String>,
        /// On Windows, the path of its profile.
        win_profile: Filled<String>,
        /// On Windows, the script that runs when it logs on.
        win_logonscript: Filled<String>,
        /// On Windows, its description.
        win_description: Filled<String>,
    }
    lacks: local
}

const GECOS_ARGUMENTS: [&str; 5] = ["fullname", "roomnumber", "workphone", "homephone", "other"];

/// What differs.
#[derive(Default)]
pub(super) struct Edits {
    /// Set if the user is to be made.
    new: Option<NewUser>,
    settings: UserSettings,
    missing_home: Option<Utf8PathBuf>,
    password: PasswordEdits,
    described: Map,
}

/// A group that the state names. It has no id if only an earlier state of a dry run would make it.
struct NamedGroup {
    name: String,
    gid: Option<u32>,
}

impl NamedGroup {
    fn find(host: &Reader, name: &str) -> Result<Option<Self>> {
        let group = match name.parse() {
            Ok(gid) => host.group_by_id(gid)?,
            Err(_) => host.group(name)?,
        };
        Ok(match group {
            Some(group) => Some(Self { name: group.name, gid: Some(group.gid) }),
            None => host.foresees(&Creation::Group(name.into())).then(|| Self::unmade(name)),
        })
    }

    fn require(host: &Reader, name: &str) -> Result<Self> {
        let possible = || host.may_appear(&Creation::Group(name.into())).then(|| Self::unmade(name));
        Self::find(host, name)?.or_else(possible).ok_or_else(|| {
            error!("there is no group {name}").hint("make it with `group.present`, and `require` that")
        })
    }

    fn unmade(name: &str) -> Self {
        Self { name: name.into(), gid: None }
    }
}

impl Edits {
    fn note(&mut self, attribute: &str, old: impl Into<Value>, new: impl Into<Value>) {
        self.described.set(attribute, map! { "old" => old, "new" => new });
    }
}

impl Present {
    fn edits(&self, host: &Reader) -> Result<Edits> {
        let user = host.user(&self.name)?;
        let user = user.as_ref();
        let mut edits = Edits::default();
        self.compare_uid(host, user, &mut edits)?;
        let primary = self.compare_primary_group(host, user, &mut edits)?;
        self.compare_groups(host, user, primary, &mut edits)?;
        self.compare_home(host, user, &mut edits);
        self.compare_gecos(user, &mut edits)?;
        if let Some(shell) =
            self.shell.0.as_ref().filter(|shell| user.is_none_or(|user| user.shell != **shell))
        {
            edits.note("shell", user.map(|user| &user.shell), shell);
            edits.settings.shell = Some(shell.clone());
        }
        edits.password = self.password_edits(host)?;
        edits.described.extend(edits.password.describe(host, &self.name)?);
        if user.is_none() {
            edits.note("name", (), &self.name);
            edits.new = Some(NewUser {
                own_group: self.usergroup.filter(|_| edits.settings.primary_group.is_none()),
                create_home: self.createhome,
                system: self.system,
                no_log_init: self.nologinit,
            });
        }
        Ok(edits)
    }

    fn compare_uid(&self, host: &Reader, user: Option<&User>, edits: &mut Edits) -> Result<()> {
        let old = user.map(|user| user.uid);
        let Some(uid) = self.uid.0.filter(|uid| old != Some(*uid)) else { return Ok(()) };
        if let Some(old) = old.filter(|_| !self.allow_uid_change) {
            return Err(error!("user {} has uid {old}, not {uid}", self.name)
                .hint("set `allow_uid_change: True`; its files outside its home will keep the old uid"));
        }
        if let Some(owner) = host.user_by_id(uid)?.filter(|_| self.unique) {
            return Err(error!("uid {uid} belongs to the user {}", owner.name)
                .hint("choose another, or set `unique: False`"));
        }
        edits.note("uid", old, uid);
        edits.settings.uid = Some(uid);
        edits.settings.share_uid = !self.unique;
        Ok(())
    }

    /// Returns the id that the primary group will have, if that is known.
    fn compare_primary_group(
        &self,
        host: &Reader,
        user: Option<&User>,
        edits: &mut Edits,
    ) -> Result<Option<u32>> {
        let old = user.map(|user| user.gid);
        let listed =
            self.groups.iter().flatten().chain(&self.optional_groups).any(|group| *group == self.name);
        let wanted = match &self.gid.0 {
            // A user's gid need not have a group.
            Some(gid) if old.is_some() && gid.parse().ok() == old => None,
            Some(gid) => Some(NamedGroup::require(host, gid)?),
            None if self.usergroup == Some(true)
                || (user.is_none() && listed && host.makes_user_groups()?) =>
            {
                NamedGroup::find(host, &self.name)?
            }
            None => None,
        };
        let Some(wanted) = wanted.filter(|wanted| old.is_none() || wanted.gid != old) else { return Ok(old) };
        if let Some(old) = old.filter(|_| !self.allow_gid_change) {
            return Err(error!("the primary group of {} is {old}, not {}", self.name, wanted.name)
                .hint("set `allow_gid_change: True`; its files outside its home will keep the old gid"));
        }
        edits.note("gid", old, wanted.gid.map_or_else(|| Value::from(&wanted.name), Value::from));
        edits.settings.primary_group = Some(wanted.name);
        Ok(wanted.gid)
    }

    fn compare_groups(
        &self,
        host: &Reader,
        user: Option<&User>,
        primary: Option<u32>,
        edits: &mut Edits,
    ) -> Result<()> {
        let required = split_names(self.groups.as_deref().unwrap_or_default());
        let mut wanted: Vec<_> =
            required.iter().map(|name| NamedGroup::require(host, name)).collect::<Result<_>>()?;
        for name in split_names(&self.optional_groups).iter().filter(|name| !required.contains(name)) {
            wanted.extend(NamedGroup::find(host, name)?);
        }
        let is_exact = self.remove_groups && !(self.groups.is_none() && wanted.is_empty());
        // Unless told to leave groups, a user stays in the one that stops being its primary.
        if let Some(user) = user.filter(|user| !is_exact && primary != Some(user.gid)) {
            wanted.extend(NamedGroup::find(host, &user.gid.to_string())?);
        }
        if !is_exact && wanted.is_empty() {
            return Ok(());
        }
        let mut current = user.map(|user| host.groups_of(user)).transpose()?.unwrap_or_default();
        current.retain(|group| {
            user.is_some_and(|user| group.gid != user.gid || group.members.contains(&user.name))
        });

        // Groups that share an id are one group, and neither the primary nor the user's own is ever extra.
        let is_wanted = |gid| primary == Some(gid) || wanted.iter().any(|group| group.gid == Some(gid));
        // As in Salt, a new user is listed in its primary group only if it joins others too.
        let counts_primary = user.is_some() || wanted.len() == 1;
        let is_held =
            |gid| (counts_primary && primary == Some(gid)) || current.iter().any(|group| group.gid == gid);
        let kept =
            current.iter().filter(|group| !is_exact || is_wanted(group.gid) || group.name == self.name);
        let joined = wanted.iter().filter(|group| !group.gid.is_some_and(is_held));
        let new: Vec<_> =
            kept.map(|group| &group.name).chain(joined.map(|group| &group.name)).cloned().collect();
        let old: Vec<_> = current.iter().map(|group| group.name.clone()).collect();
        if new != old {
            edits.note("groups", old, new.clone());
            edits.settings.groups = Some(new);
        }
        Ok(())
    }

    fn compare_home(&self, host: &Reader, user: Option<&User>, edits: &mut Edits) {
        let old = user.map(|user| &user.home);
        if let Some(home) = self.home.0.as_ref().filter(|home| old != Some(*home)) {
            edits.note("home", old, home);
            edits.settings.home = Some(home.clone());
        }
        let home = self.home.0.as_ref().or(old).filter(|home| home.is_absolute() && self.createhome);
        edits.missing_home = home.filter(|home| !host.is_directory(home.as_path())).cloned();
        if let Some(home) = edits.missing_home.clone().filter(|_| edits.settings.home.is_none()) {
            edits.note("home", (), home);
        }
    }

    fn compare_gecos(&self, user: Option<&User>, edits: &mut Edits) -> Result<()> {
        let old = user.map(User::gecos_fields).unwrap_or_default();
        let mut new = old;
        let given = [&self.fullname, &self.roomnumber, &self.workphone, &self.homephone, &self.other];
        for ((argument, given), field) in GECOS_ARGUMENTS.into_iter().zip(given).zip(&mut new) {
            let Some(text) = given.as_deref().filter(|text| text != field) else { continue };
            if text.contains([':', '\n']) || (text.contains(',') && argument != "other") {
                return Err(error!("`{argument}` holds a comma, a colon or a line break")
                    .hint("remove it: /etc/passwd uses those as separators"));
            }
            edits.note(argument, *field, text);
            *field = text;
        }
        edits.settings.gecos = (new != old).then(|| new.join(",").trim_end_matches(',').to_owned());
        Ok(())
    }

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
        Ok((user::info(host, &self.name)?, password))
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
    type Action = Edits;

    fn check(&self, on: &Inspect) -> Result<Verdict<Edits>> {
        let name = &self.name;
        let for_windows =
            [&self.win_homedrive, &self.win_profile, &self.win_logonscript, &self.win_description];
        for (argument, given) in
            ["homedrive", "profile", "logonscript", "description"].iter().zip(for_windows)
        {
            given.0.as_ref().map_or(Ok(()), |_| require_windows(&format!("`win_{argument}`")))?;
        }
        let mut edits = self.edits(on.host)?;
        if edits.described.is_empty() {
            return Ok(Verdict::in_place(format!("User {name} is as wanted")));
        }
        let comment =
            format!("User {name} would be {}", if edits.new.is_some() { "created" } else { "changed" });
        let creations = self.creations(on.host, &edits)?;
        let changes = std::mem::take(&mut edits.described);
        Ok(Verdict::change(edits, comment, changes).creating(creations))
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
