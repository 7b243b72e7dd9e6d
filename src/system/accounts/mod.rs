//! Users and groups.

mod lookup;

use camino::Utf8PathBuf;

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

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Group {
    pub name: String,
    /// The second field of /etc/group, usually `x`.
    pub password: String,
    pub gid: u32,
    /// Not those users who have it only as their primary group.
    pub members: Vec<String>,
}
