//! Looks up users and groups in whichever kind of accounts this machine has.

use super::local::LocalUser;
use super::{Group, User};
use crate::error::Result;
use crate::system::Reader;
use crate::system::machine::is_windows;

/// Unix and Windows keep little that is alike about a user.
pub(crate) enum AnyUser {
    Unix(User),
    Windows(LocalUser),
}

/// A group, which on Windows has neither a password nor an id.
pub(crate) struct AnyGroup {
    pub name: String,
    pub password: Option<String>,
    pub gid: Option<u32>,
    pub members: Vec<String>,
}

impl From<Group> for AnyGroup {
    fn from(Group { name, password, gid, members }: Group) -> Self {
        Self { name, password: Some(password), gid: Some(gid), members }
    }
}

impl Reader {
    pub fn any_user(&self, name: &str) -> Result<Option<AnyUser>> {
        if is_windows() {
            return Ok(self.local_user(name)?.map(AnyUser::Windows));
        }
        Ok(self.user(name)?.map(AnyUser::Unix))
    }

    /// Two lines of /etc/passwd with one name are two users.
    pub fn all_users(&self) -> Result<Vec<AnyUser>> {
        if is_windows() {
            let names = self.local_user_names()?;
            return names.iter().filter_map(|name| self.any_user(name).transpose()).collect();
        }
        Ok(self.users()?.into_iter().map(AnyUser::Unix).collect())
    }

    pub fn user_names(&self) -> Result<Vec<String>> {
        if is_windows() {
            return self.local_user_names();
        }
        Ok(self.users()?.into_iter().map(|user| user.name).collect())
    }

    pub fn any_group(&self, name: &str) -> Result<Option<AnyGroup>> {
        if is_windows() {
            let group = |members| AnyGroup { name: name.into(), password: None, gid: None, members };
            return Ok(self.local_members(name)?.map(group));
        }
        Ok(self.group(name)?.map(AnyGroup::from))
    }

    pub fn all_groups(&self) -> Result<Vec<AnyGroup>> {
        if is_windows() {
            let names = self.local_group_names()?;
            return names.iter().filter_map(|name| self.any_group(name).transpose()).collect();
        }
        Ok(self.groups()?.into_iter().map(AnyGroup::from).collect())
    }
}
