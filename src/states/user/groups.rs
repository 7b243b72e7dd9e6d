//! The part of `user.present` that is about groups, on Unix.

use super::compare::Edits;
use super::present::Present;
use crate::arguments::split_names;
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::accounts::User;
use crate::value::Value;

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
            None => host.is_pending(&Creation::Group(name.into())).then(|| Self::unmade(name)),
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

impl Present {
    /// Returns the id that the primary group will have, if that is known.
    pub(super) fn compare_primary_group(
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

    pub(super) fn compare_groups(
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
}
