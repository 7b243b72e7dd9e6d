//! `group.*`

use super::functions;
use crate::arguments::{Filled, split_names};
use crate::error::Result;
use crate::system::Reader;
use crate::system::accounts::AnyGroup;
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
    } lacks(root) => |given, host, _| info(host, &given.name);

    /// `group.info` for every group.
    "group.getent" Getent {
        /// No effect: the answer is never stale.
        _refresh: bool = false,
    } lacks(root) => |_, host, _| Ok(host.all_groups()?.into_iter().map(describe).collect::<Value>());

    /// Makes a group.
    "group.add" Add {
        /// The group.
        name: String,
        /// Its id; by default a free one.
        gid: Filled<u32>,
        /// Take the id from the range for system accounts.
        system: bool = false,
        /// Allow a `gid` that another group has.
        non_unique: bool = false,
    } lacks(root, local) => |given, host, _| {
        host.add_group(&given.name, given.gid.0, given.system, given.non_unique).and(Ok(true))
    };

    /// Removes a group.
    "group.delete" Delete {
        /// The group.
        name: String,
    } lacks(root, local) => |given, host, _| host.delete_group(&given.name).and(Ok(true));

    /// Adds a user to a group.
    "group.adduser" AddUser {
        /// The group.
        name: String,
        /// The user.
        username: String,
    } lacks(root) => |given, host, _| host.set_membership(&given.name, &given.username, true).and(Ok(true));

    /// Takes a user out of a group, if it is there.
    "group.deluser" DeleteUser {
        /// The group.
        name: String,
        /// The user.
        username: String,
    } lacks(root) => |given, host, _| host.set_membership(&given.name, &given.username, false).and(Ok(true));

    /// Replaces a group's members.
    "group.members" Members {
        /// The group.
        name: String,
        /// Users, with commas between them.
        members_list: String,
    } lacks(root) => |given, host, _| {
        host.set_members(&given.name, &split_names(&[given.members_list])).and(Ok(true))
    };
}
