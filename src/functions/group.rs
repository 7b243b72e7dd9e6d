//! `group.*`

use super::functions;
use super::local_accounts::{WantedGroup, group_info, refuse_unix_arguments};
use super::user::split_names;
use crate::arguments::Filled;
use crate::error::Result;
use crate::system::accounts::Group;
use crate::system::machine::is_windows;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

/// What `group.info` returns: empty if there is no such group.
pub(crate) fn info(host: &Reader, name: &str) -> Result<Map> {
    if is_windows() {
        return group_info(host, name);
    }
    Ok(host.group(name)?.map(describe).unwrap_or_default())
}

fn describe(group: Group) -> Map {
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
    } lacks(root) => |_, host, _| {
        if is_windows() {
            return host.local_group_names()?.iter().map(|name| info(host, name)).collect::<Result<Value>>().map(Into::into);
        }
        Ok(host.groups()?.into_iter().map(describe).collect::<Value>())
    };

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
        if is_windows() {
            refuse_unix_arguments(&[("gid", given.gid.0.is_some()), ("system", given.system)])?;
            return host.set_local_group(&given.name, true).and(Ok(true.into()));
        }
        host.add_group(&given.name, given.gid.0, given.system, given.non_unique).and(Ok(true))
    };

    /// Removes a group.
    "group.delete" Delete {
        /// The group.
        name: String,
    } lacks(root, local) => |given, host, _| {
        if is_windows() { host.set_local_group(&given.name, false) } else { host.delete_group(&given.name) }.and(Ok(true))
    };

    /// Adds a user to a group.
    "group.adduser" AddUser {
        /// The group.
        name: String,
        /// The user.
        username: String,
    } lacks(root) => |given, host, _| {
        let add = if is_windows() { Writer::set_local_membership } else { Writer::set_membership };
        add(host, &given.name, &given.username, true).and(Ok(true))
    };

    /// Takes a user out of a group, if it is there.
    "group.deluser" DeleteUser {
        /// The group.
        name: String,
        /// The user.
        username: String,
    } lacks(root) => |given, host, _| {
        if is_windows() {
            host.set_local_membership(&given.name, &given.username, false)?;
        } else if host.group(&given.name)?.is_some_and(|group| group.members.contains(&given.username)) {
            host.set_membership(&given.name, &given.username, false)?;
        }
        Ok(true)
    };

    /// Replaces a group's members.
    "group.members" Members {
        /// The group.
        name: String,
        /// Users, with commas between them.
        members_list: String,
    } lacks(root) => |given, host, _| {
        let members = split_names(&[given.members_list]);
        if is_windows() {
            let wanted = WantedGroup { name: given.name, add: members, only_these: true, ..Default::default() };
            wanted.plan(host)?.perform(host)?;
        } else {
            host.set_members(&given.name, &members)?;
        }
        Ok(true)
    };
}
