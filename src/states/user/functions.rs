//! `user.*`

use camino::Utf8PathBuf;

use crate::arguments::{NonEmpty, split_names};
use crate::contract::{Platform, Reply, functions, true_or_false};
use crate::error::{Result, error};
use crate::system::accounts::local::{Field, LocalUser};
use crate::system::accounts::{AnyUser, NewUser, User, UserSettings};
use crate::system::machine::is_windows;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

/// What `user.info` returns: empty if there is no such user.
pub(crate) fn info(host: &Reader, name: &str) -> Result<Map> {
    host.any_user(name)?.map_or_else(|| Ok(Map::new()), |user| describe(host, user))
}

fn describe(host: &Reader, user: AnyUser) -> Result<Map> {
    match user {
        AnyUser::Unix(user) => describe_unix(host, &user),
        AnyUser::Windows(user) => Ok(describe_windows(user)),
    }
}

fn describe_windows(LocalUser { name, texts, is_disabled, groups }: LocalUser) -> Map {
    let mut info = map! { "name" => name, "active" => !is_disabled, "account_disabled" => is_disabled };
    for (field, text) in Field::ALL.into_iter().zip(texts) {
        info.set(field.key(), text);
    }
    info.set("groups", groups);
    info
}

fn describe_unix(host: &Reader, user: &User) -> Result<Map> {
    let [fullname, roomnumber, workphone, homephone, other] = user.gecos_fields();
    Ok(map! {
        "gid" => user.gid,
        "groups" => group_names(host, user)?,
        "home" => &user.home,
        "name" => &user.name,
        "passwd" => &user.password,
        "shell" => &user.shell,
        "uid" => user.uid,
        "fullname" => fullname,
        "roomnumber" => roomnumber,
        "workphone" => workphone,
        "homephone" => homephone,
        "other" => other,
    })
}

fn group_names(host: &Reader, user: &User) -> Result<Vec<String>> {
    let mut names: Vec<_> = host.groups_of(user)?.into_iter().map(|group| group.name).collect();
    names.sort();
    names.dedup();
    Ok(names)
}

functions! {
    /// A user's ids, groups, home, shell and names; empty if there is no such user.
    "user.info" Info {
        /// The user.
        name: String,
    } lacks(root) => user_info(given, host).on(Platform::Both);

    /// `user.info` for every user.
    "user.getent" Getent {
        /// No effect: the answer is never stale.
        _refresh: bool = false,
    } lacks(root) => getent(host).on(Platform::Both);

    /// The names of all users, sorted.
    "user.list_users" ListUsers {} lacks(root) => list_users(host).on(Platform::Both);

    /// The names of a user's groups, sorted.
    "user.list_groups" ListGroups {
        /// The user.
        name: String,
    } => list_groups(given, host).on(Platform::Both);

    /// The name of a user's primary group.
    "user.primary_group" PrimaryGroup {
        /// The user.
        name: String,
    } => primary_group(given, host);

    /// Makes a user.
    "user.add" Add {
        /// The user.
        name: String,
        /// Its id; by default a free one.
        uid: NonEmpty<u32>,
        /// Its primary group, by name or number.
        gid: NonEmpty<String>,
        /// Its other groups.
        groups: Vec<String>,
        /// Its home directory.
        home: NonEmpty<Utf8PathBuf>,
        /// Its login shell.
        shell: NonEmpty<String>,
        /// Refuse a `uid` that another user has.
        unique: bool = true,
        /// Take the id from the range for system accounts.
        system: bool = false,
        /// Its full name.
        fullname: NonEmpty<String>,
        /// Make the home directory.
        createhome: bool = true,
        /// Leave the user out of lastlog and faillog.
        nologinit: bool = false,
        /// Whether to make a group of the same name; by default as the system does.
        usergroup: Option<bool>,
        /// On Windows, its password.
        password: NonEmpty<String>,
    } lacks(roomnumber, workphone, homephone, other, root, local, description, homedrive, profile, logonscript) => add(given, host).on(Platform::Both);

    /// Removes a user.
    "user.delete" Delete {
        /// The user.
        name: String,
        /// Remove its home directory and mail too.
        remove: bool = false,
        /// Go ahead even if it is logged in.
        force: bool = false,
        /// The name of `remove` on Windows.
        purge: bool = false,
    } lacks(root, local) => delete(given, host).on(Platform::Both);

    /// Sets a user's groups, apart from the primary one.
    "user.chgroups" ChangeGroups {
        /// The user.
        name: String,
        /// A list, or names with commas between them.
        groups: Option<Vec<String>>,
        /// Keep the groups that it already has; the default on Windows.
        append: bool = is_windows(),
    } lacks(root) => chgroups(given, host).on(Platform::Both);

    /// Sets a user's home directory.
    "user.chhome" ChangeHome {
        /// The user.
        name: String,
        /// The new home.
        home: Utf8PathBuf,
        /// Move the old home's contents there.
        persist: bool = false,
    } lacks(root) => chhome(given, host);

    /// Sets a user's id.
    "user.chuid" ChangeId {
        /// The user.
        name: String,
        /// The id.
        uid: u32,
    } lacks(root) => chuid(given, host);

    /// Sets a user's primary group.
    "user.chgid" ChangeGroup {
        /// The user.
        name: String,
        /// The group, by name or number.
        gid: String,
    } lacks(root) => chgid(given, host);

    /// Sets a user's full name.
    "user.chfullname" ChangeName {
        /// The user.
        name: String,
        /// The full name.
        fullname: String,
    } lacks(root) => chfullname(given, host);

    /// Sets a user's room number.
    "user.chroomnumber" ChangeRoom {
        /// The user.
        name: String,
        /// The new text.
        roomnumber: String,
    } lacks(root) => chroomnumber(given, host);

    /// Sets a user's phone number at work.
    "user.chworkphone" ChangeWorkPhone {
        /// The user.
        name: String,
        /// The new text.
        workphone: String,
    } lacks(root) => chworkphone(given, host);

    /// Sets a user's phone number at home.
    "user.chhomephone" ChangeHomePhone {
        /// The user.
        name: String,
        /// The new text.
        homephone: String,
    } lacks(root) => chhomephone(given, host);

    /// Sets a user's other details.
    "user.chother" ChangeOther {
        /// The user.
        name: String,
        /// The new text.
        other: String,
    } lacks(root) => chother(given, host);

    /// Sets a user's login shell.
    "user.chshell" ChangeShell {
        /// The user.
        name: String,
        /// The new shell.
        shell: String,
    } lacks(root) => chshell(given, host);
}

fn user_info(given: Info, host: &Reader) -> Result<impl Reply> {
    info(host, &given.name)
}

fn getent(host: &Reader) -> Result<impl Reply> {
    host.all_users()?.into_iter().map(|user| describe(host, user)).collect::<Result<Value>>()
}

fn list_users(host: &Reader) -> Result<impl Reply> {
    let mut names = host.user_names()?;
    names.sort();
    Ok(names)
}

fn list_groups(given: ListGroups, host: &Reader) -> Result<impl Reply> {
    Ok(info(host, &given.name)?.take("groups").unwrap_or(Value::List(Vec::new())))
}

fn primary_group(given: PrimaryGroup, host: &Reader) -> Result<impl Reply> {
    let missing = || error!("there is no user {}", given.name).hint("`user.list_users` lists them");
    let gid = host.user(&given.name)?.ok_or_else(missing)?.gid;
    Ok(host.group_by_id(gid)?.map_or_else(|| gid.to_string(), |group| group.name))
}

fn add(given: Add, host: &Writer) -> Result<impl Reply> {
    let new = NewUser {
        own_group: given.usergroup.filter(|_| given.gid.0.is_none()),
        create_home: given.createhome,
        system: given.system,
        no_log_init: given.nologinit,
        password: given.password.0,
    };
    let settings = UserSettings {
        uid: given.uid.0,
        share_uid: !given.unique,
        primary_group: given.gid.0,
        groups: Some(split_names(&given.groups)).filter(|groups| !groups.is_empty()),
        home: given.home.0,
        shell: given.shell.0,
        gecos: given.fullname.0,
    };
    true_or_false(host.add_user(&given.name, &settings, &new))
}

fn delete(given: Delete, host: &Writer) -> Result<impl Reply> {
    true_or_false(host.delete_user(&given.name, given.remove || given.purge, given.force))
}

fn chgroups(given: ChangeGroups, host: &Writer) -> Result<impl Reply> {
    let groups = given.groups.ok_or_else(|| error!("`groups` is required").hint("give `[]` for none"))?;
    true_or_false(host.set_groups(&given.name, &split_names(&groups), given.append))
}

fn chhome(given: ChangeHome, host: &Writer) -> Result<impl Reply> {
    let settings = UserSettings { home: Some(given.home), ..Default::default() };
    true_or_false(host.modify_user(&given.name, &settings, given.persist))
}

fn chuid(given: ChangeId, host: &Writer) -> Result<impl Reply> {
    true_or_false(host.modify_user(
        &given.name,
        &UserSettings { uid: Some(given.uid), ..Default::default() },
        false,
    ))
}

fn chgid(given: ChangeGroup, host: &Writer) -> Result<impl Reply> {
    true_or_false(host.modify_user(
        &given.name,
        &UserSettings { primary_group: Some(given.gid), ..Default::default() },
        false,
    ))
}

/// Sets one of the five parts of the GECOS field. Only the last can hold a comma.
fn set_detail(host: &Writer, name: &str, position: usize, text: &str) -> Result<bool> {
    let mut parts = host.user(name)?.map(|user| user.gecos_fields().map(String::from)).unwrap_or_default();
    parts[position] = if position + 1 < parts.len() { text.replace(',', " ") } else { text.into() };
    let gecos = Some(parts.join(",").trim_end_matches(',').to_owned());
    true_or_false(host.modify_user(name, &UserSettings { gecos, ..Default::default() }, false))
}

fn chfullname(given: ChangeName, host: &Writer) -> Result<impl Reply> {
    set_detail(host, &given.name, 0, &given.fullname)
}

fn chroomnumber(given: ChangeRoom, host: &Writer) -> Result<impl Reply> {
    set_detail(host, &given.name, 1, &given.roomnumber)
}

fn chworkphone(given: ChangeWorkPhone, host: &Writer) -> Result<impl Reply> {
    set_detail(host, &given.name, 2, &given.workphone)
}

fn chhomephone(given: ChangeHomePhone, host: &Writer) -> Result<impl Reply> {
    set_detail(host, &given.name, 3, &given.homephone)
}

fn chother(given: ChangeOther, host: &Writer) -> Result<impl Reply> {
    set_detail(host, &given.name, 4, &given.other)
}

fn chshell(given: ChangeShell, host: &Writer) -> Result<impl Reply> {
    let settings = UserSettings { shell: Some(given.shell), ..Default::default() };
    true_or_false(host.modify_user(&given.name, &settings, false))
}
