//! What is at a path, and the owner and mode to give it.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Mode, os};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Directory,
    /// With its target as it is stored.
    Link(Utf8PathBuf),
    Pipe,
    #[cfg_attr(windows, expect(dead_code, reason = "Windows shows no sockets as files"))]
    Socket,
    BlockDevice,
    CharacterDevice,
}

/// What is at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub kind: Kind,
    pub mode: Mode,
    pub uid: u32,
    pub gid: u32,
    pub size: u64,
    /// The device and the inode: equal for two names of one file.
    pub identity: (u64, u64),
    /// How many names it has.
    pub names: u64,
    /// Seconds since 1970.
    pub accessed: i64,
    pub modified: i64,
    pub status_changed: i64,
}

impl Entry {
    pub fn is_file(&self) -> bool {
        self.kind == Kind::File
    }

    pub fn is_directory(&self) -> bool {
        self.kind == Kind::Directory
    }

    /// A pipe or a device.
    pub fn is_node(&self) -> bool {
        matches!(self.kind, Kind::Pipe | Kind::BlockDevice | Kind::CharacterDevice)
    }

    pub fn link_target(&self) -> Option<&Utf8Path> {
        if let Kind::Link(target) = &self.kind { Some(target) } else { None }
    }

    /// Whether it belongs to root or to this process, so that no other user can have made it.
    pub fn is_trusted(&self) -> bool {
        os::is_trusted(self.uid)
    }

    /// Its mode under another owner. A right to run as that owner is kept, unless a user may have planted it.
    pub fn mode_under(&self, owner: Permissions) -> Mode {
        let is_lost = |old: u32, new: Option<u32>| {
            self.is_file() && !self.is_trusted() && new.is_some_and(|new| new != old)
        };
        let lost = u32::from(is_lost(self.uid, owner.uid)) * 0o4000
            + u32::from(is_lost(self.gid, owner.gid)) * 0o2000;
        Mode(self.mode.0 & !lost)
    }

    /// What to call it in a message.
    pub fn noun(&self) -> &'static str {
        match self.kind {
            Kind::File => "a file",
            Kind::Directory => "a directory",
            Kind::Link(_) => "a symbolic link",
            Kind::Pipe => "a pipe",
            Kind::Socket => "a socket",
            Kind::BlockDevice | Kind::CharacterDevice => "a device",
        }
    }
}

/// Owner and mode. What is `None` stays as it is, or takes the system's default in something new.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Permissions {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub mode: Option<Mode>,
}

impl Permissions {
    pub const KEEP: Self = Self { uid: None, gid: None, mode: None };

    pub const fn mode(bits: u32) -> Self {
        Self { uid: None, gid: None, mode: Some(Mode(bits)) }
    }

    pub fn of(entry: &Entry) -> Self {
        Self { uid: Some(entry.uid), gid: Some(entry.gid), mode: Some(entry.mode) }
    }

    /// Fills what is not set here from `other`.
    pub fn or(self, other: Self) -> Self {
        Self { uid: self.uid.or(other.uid), gid: self.gid.or(other.gid), mode: self.mode.or(other.mode) }
    }
}
