//! Users and groups.

mod change;
pub(crate) mod local;
mod lookup;
mod portable;
mod restore;
mod shadow;

use camino::Utf8PathBuf;
pub(crate) use change::{NewUser, UserSettings};
pub(crate) use portable::{AnyGroup, AnyUser};
pub(crate) use restore::{GROUP, USER};
pub(crate) use shadow::{Ageing, Shadow, check_hash, hash_password};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct User {
    pub name: String,
    /// The second field of /etc/passwd, usually `x`.
    pub password: String,
    pub uid: u32,
    pub gid: u32,
    pub gecos: String,
    pub home: Utf8PathBuf,
    pub shell: String,
}

impl User {
    /// Full name, room, work phone, home phone and the rest.
    pub fn gecos_fields(&self) -> [&str; 5] {
        let mut fields = self.gecos.splitn(5, ',');
        std::array::from_fn(|_| fields.next().unwrap_or_default())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Group {
    pub name: String,
    /// The second field of /etc/group, usually `x`.
    pub password: String,
    pub gid: u32,
    /// Not those users who have it only as their primary group.
    pub members: Vec<String>,
}
