//! `group.*`

use crate::arguments::{NonEmpty, split_names};
use crate::contract::{Reply, functions, true_or_false};
use crate::error::Result;
use crate::system::accounts::AnyGroup;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

/// What `group.info` returns: empty if there is no such group.
pub(crate) fn info(host: &Reader, name: &str) -> Result<Map> {
    Ok(host.any_group(name)?.map(describe).unwrap_or_default())
}

fn describe(group: AnyGroup) -> Map {
    map! { "name" => group.name, "passwd" => group.password, "gid" => group.gid, "members" => group.members }
}

functions! {
    /// A group's id and members; empty if there is no such group.
    "group.info" Info {
        /// The group.
        name: String,
    } lacks(root) => group_info(given, host);

    /// `group.info` for every group.
    "group.getent" Getent {
        /// No effect: the answer is never stale.
        _refresh: bool = false,
    } lacks(root) => getent(host);

    /// Makes a group.
    "group.add" Add {
        /// The group.
        name: String,
        /// Its id; by default a free one.
        gid: NonEmpty<u32>,
        /// Take the id from the range for system accounts.
        system: bool = false,
        /// Allow a `gid` that another group has.
        non_unique: bool = false,
    } lacks(root, local) => add(given, host);

    /// Removes a group.
    "group.delete" Delete {
        /// The group.
        name: String,
    } lacks(root, local) => delete(given, host);

    /// Gives a group another id.
    "group.chgid" ChangeId {
        /// The group.
        name: String,
        /// The id.
        gid: u32,
        /// Allow one that another group has.
        non_unique: bool = false,
    } lacks(root) => chgid(given, host);

    /// Adds a user to a group.
    "group.adduser" AddUser {
        /// The group.
        name: String,
        /// The user.
        username: String,
    } lacks(root) => adduser(given, host);

    /// Takes a user out of a group, if it is there.
    "group.deluser" DeleteUser {
        /// The group.
        name: String,
        /// The user.
        username: String,
    } lacks(root) => deluser(given, host);

    /// Replaces a group's members.
    "group.members" Members {
        /// The group.
        name: String,
        /// Users, with commas between them.
        members_list: String,
    } lacks(root) => members(given, host);
}

fn group_info(given: Info, host: &Reader) -> Result<impl Reply> {
    info(host, &given.name)
}

fn getent(host: &Reader) -> Result<impl Reply> {
    Ok(host.all_groups()?.into_iter().map(describe).collect::<Value>())
}

fn add(given: Add, host: &Writer) -> Result<impl Reply> {
    true_or_false(host.add_group(&given.name, given.gid.0, given.system, given.non_unique))
}

fn delete(given: Delete, host: &Writer) -> Result<impl Reply> {
    true_or_false(host.delete_group(&given.name))
}

fn chgid(given: ChangeId, host: &Writer) -> Result<impl Reply> {
    true_or_false(host.renumber_group(&given.name, given.gid, given.non_unique))
}

fn adduser(given: AddUser, host: &Writer) -> Result<impl Reply> {
    true_or_false(host.set_membership(&given.name, &given.username, true))
}

fn deluser(given: DeleteUser, host: &Writer) -> Result<impl Reply> {
    true_or_false(host.set_membership(&given.name, &given.username, false))
}

fn members(given: Members, host: &Writer) -> Result<impl Reply> {
    true_or_false(host.set_members(&given.name, &split_names(&[given.members_list])))
}
