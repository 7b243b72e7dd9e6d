//! The owner, group and mode that a tree asks for.

use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::system::files::{Entry, Mode, Permissions};
use crate::system::{Creation, Reader};
use crate::value::{Map, Value};

/// A user or a group, by name or by number. Left out or empty, it is not managed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Account(Option<String>);

impl FromValue for Account {
    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(Option::<String>::from_value(value)?.filter(|name| !name.is_empty())))
    }

    fn when_missing() -> Option<Self> {
        Some(Self(None))
    }
}

impl Account {
    pub fn or<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.0.is_some() { self } else { other }
    }

    /// `None` also for an account that only an earlier state of a dry run would make.
    fn id(
        &self,
        host: &Reader,
        noun: &str,
        creation: fn(String) -> Creation,
        look_up: impl Fn(&str) -> Result<Option<u32>>,
    ) -> Result<Option<u32>> {
        let Some(name) = &self.0 else { return Ok(None) };
        // The largest number means "unchanged" to the system.
        if let Some(id) = name.parse().ok().filter(|id| *id != u32::MAX) {
            return Ok(Some(id));
        }
        match look_up(name)? {
            None if !host.may_appear(&creation(name.clone())) => {
                Err(error!("there is no {noun} '{name}'").hint(format!("make it first with {noun}.present")))
            }
            id => Ok(id),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Access {
    pub permissions: Permissions,
    user: Option<String>,
    group: Option<String>,
}

impl Access {
    pub fn new(host: &Reader, user: &Account, group: &Account, mode: Option<Mode>) -> Result<Self> {
        let uid = user.id(host, "user", Creation::User, |name| Ok(host.user(name)?.map(|user| user.uid)))?;
        let gid =
            group.id(host, "group", Creation::Group, |name| Ok(host.group(name)?.map(|group| group.gid)))?;
        Ok(Self { permissions: Permissions { uid, gid, mode }, user: user.0.clone(), group: group.0.clone() })
    }

    /// Makes a missing user this process's, and a missing group the user's own.
    pub fn or_default_owner(mut self, host: &Reader) -> Result<Self> {
        if self.user.is_none() {
            let uid = host.own_ids().0;
            (self.permissions.uid, self.user) = (Some(uid), Some(user_name(host, uid)?.to_string()));
        }
        if let (None, Some(uid)) = (&self.group, self.permissions.uid) {
            let gid = host.user_by_id(uid)?.map_or(host.own_ids().1, |user| user.gid);
            (self.permissions.gid, self.group) = (Some(gid), Some(group_name(host, gid)?.to_string()));
        }
        Ok(self)
    }

    pub fn with_mode(&self, mode: Option<Mode>) -> Self {
        Self { permissions: Permissions { mode, ..self.permissions }, ..self.clone() }
    }

    /// Stops managing the user, the group, or both.
    pub fn only(mut self, user: bool, group: bool) -> Self {
        if !user {
            (self.permissions.uid, self.user) = (None, None);
        }
        if !group {
            (self.permissions.gid, self.group) = (None, None);
        }
        self
    }

    /// As `user:group`.
    pub fn owner(&self) -> String {
        [&self.user, &self.group].map(|name| name.as_deref().unwrap_or_default()).join(":")
    }

    /// The wanted `user`, `group` and `mode`, where `entry` has others.
    pub fn differences(&self, entry: &Entry) -> Map {
        let mode = Some(entry.mode).filter(|_| entry.link_target().is_none());
        self.differences_from((entry.uid, entry.gid), mode)
    }

    pub fn differences_from(&self, (uid, gid): (u32, u32), mode: Option<Mode>) -> Map {
        let wanted = self.permissions;
        let user = self.user.as_ref().filter(|_| wanted.uid != Some(uid)).map(|name| ("user", name.into()));
        let group =
            self.group.as_ref().filter(|_| wanted.gid != Some(gid)).map(|name| ("group", name.into()));
        let mode = wanted.mode.filter(|wanted| mode.is_some_and(|mode| mode != *wanted));
        [user, group, mode.map(|mode| ("mode", Value::from(mode)))].into_iter().flatten().collect()
    }
}

/// The user's name, or the number if it has none.
pub(super) fn user_name(host: &Reader, uid: u32) -> Result<Value> {
    Ok(host.user_by_id(uid)?.map_or(uid.into(), |user| user.name.into()))
}

/// The group's name, or the number if it has none.
pub(super) fn group_name(host: &Reader, gid: u32) -> Result<Value> {
    Ok(host.group_by_id(gid)?.map_or(gid.into(), |group| group.name.into()))
}
