//! The owner, group and mode that a tree asks for.

use super::security::{Asked, Security};
use crate::arguments::FromValue;
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::files::{Entry, Location, Mode, Permissions};
use crate::system::machine::{is_windows, meaningless};
use crate::system::{Reader, Writer};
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
    pub fn is_given(&self) -> bool {
        self.0.is_some()
    }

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
    pub security: Security,
    user: Option<String>,
    group: Option<String>,
}

impl Access {
    pub fn new(host: &Reader, user: &Account, group: &Account, mode: Option<Mode>) -> Result<Self> {
        Self::with_windows(host, (user, group, mode), Asked::default())
    }

    /// On Windows, `user` is another name for `win_owner`.
    pub fn with_windows(
        host: &Reader,
        (user, group, mode): (&Account, &Account, Option<Mode>),
        asked: Asked,
    ) -> Result<Self> {
        let owner = asked.owner.or(user.0.as_deref().filter(|_| is_windows()));
        let security = Security::new(host, &Asked { owner, ..asked })?;
        if is_windows() {
            return match (group.is_given(), mode) {
                (true, _) => Err(meaningless("`group`")),
                (_, Some(_)) => Err(meaningless("`mode`")),
                _ => Ok(Self { security, ..Self::default() }),
            };
        }
        let uid = user.id(host, "user", Creation::User, |name| Ok(host.user(name)?.map(|user| user.uid)))?;
        let gid =
            group.id(host, "group", Creation::Group, |name| Ok(host.group(name)?.map(|group| group.gid)))?;
        Ok(Self {
            permissions: Permissions { uid, gid, mode },
            security,
            user: user.0.clone(),
            group: group.0.clone(),
        })
    }

    /// Makes a missing user this process's, and a missing group the user's own.
    pub fn or_default_owner(mut self, host: &Reader) -> Result<Self> {
        if is_windows() {
            return Ok(self);
        }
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

    /// For something that exists, whose set-id bits a new owner would otherwise clear.
    pub fn permissions_of(&self, entry: &Entry) -> Permissions {
        let kept =
            (entry.is_file() && entry.mode.0 & 0o6000 != 0).then(|| entry.mode_under(self.permissions));
        Permissions { mode: self.permissions.mode.or(kept), ..self.permissions }
    }

    /// For a function, which acts without a plan.
    pub fn enforce(&self, host: &Writer, at: impl Into<Location>) -> Result<()> {
        let at = at.into();
        host.set_permissions(&at, self.permissions)?;
        self.security.enforce(host, &at).map(drop)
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
