//! A name in an open directory. The links on the way to it are followed here, one by one, and never by the system.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Component, Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{self, AT_FDCWD, AtFlags, OFlag};
use nix::sys::stat::{self, SFlag};
use nix::unistd::{self, UnlinkatFlags};

use super::bits;
use crate::system::files::drafts::draft_name;
use crate::system::files::links::{MOST_LINKS, foreign_link, may_follow};
use crate::system::files::{Entry, Kind, Location, Mode, found};

/// Opens a directory only to pass through it, which on Linux needs no right to list it.
#[cfg(target_os = "linux")]
const PASS_THROUGH: OFlag = OFlag::O_PATH.union(OFlag::O_DIRECTORY);
#[cfg(not(target_os = "linux"))]
const PASS_THROUGH: OFlag = OFlag::O_DIRECTORY;

pub(super) struct Anchored {
    /// `None` is the working directory.
    directory: Option<OwnedFd>,
    pub name: PathBuf,
    /// A link of /proc, whose target only the kernel can reach.
    is_magic: bool,
}

impl Anchored {
    /// A link at the end of the path is not followed.
    pub fn new(at: &Location) -> io::Result<Self> {
        let links = &mut 0;
        let mut anchored = Self::locate(None, &at.named, links)?;
        for (depth, part) in at.below.components().enumerate() {
            let Component::Normal(name) = part else { return Err(ErrorKind::InvalidFilename.into()) };
            let parent = if depth == 0 { anchored.follow(links)? } else { anchored };
            anchored = Self::inside(Some(parent.open(PASS_THROUGH)?.into()), name);
        }
        Ok(anchored)
    }

    /// What the path leads to.
    pub fn followed(at: &Location) -> io::Result<Self> {
        Self::new(at)?.follow(&mut 0)
    }

    fn inside(directory: Option<OwnedFd>, name: impl Into<PathBuf>) -> Self {
        Self { directory, name: name.into(), is_magic: false }
    }

    fn locate(from: Option<OwnedFd>, path: &Path, links: &mut usize) -> io::Result<Self> {
        let mut parts = path.components();
        let name = parts.next_back().map(Component::as_os_str).unwrap_or_default();
        let parent = parts.as_path();
        if parent.as_os_str().is_empty() {
            return Ok(Self::inside(from, name));
        }
        let directory = match open_without_links(from.as_ref().map_or(AT_FDCWD, AsFd::as_fd), parent) {
            Ok(directory) => directory,
            Err(cause @ (Errno::ENOENT | Errno::ENOTDIR | Errno::ENAMETOOLONG)) => return Err(cause.into()),
            Err(_) => Self::locate(from, parent, links)?.follow(links)?.open(PASS_THROUGH)?.into(),
        };
        Ok(Self::inside(Some(directory), name))
    }

    fn follow(self, links: &mut usize) -> io::Result<Self> {
        if found(self.entry())?.is_none_or(|entry| entry.link_target().is_none()) {
            return Ok(self);
        }
        *links += 1;
        if *links > MOST_LINKS {
            return Err(Errno::ELOOP.into());
        }
        let Some((owner, target)) = self.read_link()? else { return Ok(Self { is_magic: true, ..self }) };
        let (holder, name) = (self.holder()?, self.name);
        let reached = Self::locate(self.directory, &target, links)?.follow(links)?;
        let end = found(reached.entry())?.map_or_else(|| reached.holder(), Ok)?;
        if may_follow(owner, &holder, &end) {
            return Ok(reached);
        }
        Err(io::Error::other(foreign_link(&name, owner, &target)))
    }

    /// Its owner and its target, read from one handle, so that they are of the same link. `None` in /proc.
    #[cfg(target_os = "linux")]
    fn read_link(&self) -> io::Result<Option<(u32, PathBuf)>> {
        use nix::sys::statfs::{PROC_SUPER_MAGIC, fstatfs};
        let link = self.open(OFlag::O_PATH)?;
        if fstatfs(&link)?.filesystem_type() == PROC_SUPER_MAGIC {
            return Ok(None);
        }
        Ok(Some((stat::fstat(&link)?.st_uid, fcntl::readlinkat(&link, "")?.into())))
    }

    #[cfg(not(target_os = "linux"))]
    fn read_link(&self) -> io::Result<Option<(u32, PathBuf)>> {
        Ok(Some((self.entry()?.uid, fcntl::readlinkat(self.fd(), &self.name)?.into())))
    }

    /// The directory that it is in.
    pub fn holder(&self) -> io::Result<Entry> {
        Self::inside(self.directory.as_ref().map(OwnedFd::try_clone).transpose()?, ".").entry()
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        self.directory.as_ref().map_or(AT_FDCWD, AsFd::as_fd)
    }

    /// Never waits for the other end of a pipe.
    pub fn open(&self, flags: OFlag) -> io::Result<File> {
        let mut flags = flags | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
        flags.set(OFlag::O_NOFOLLOW, !self.is_magic);
        Ok(fcntl::openat(self.fd(), &self.name, flags, bits(0))?.into())
    }

    // The widths of `stat`'s fields differ between systems.
    #[allow(clippy::unnecessary_cast)]
    /// A path for calls that take no directory, on a device or socket that must not be opened. It lasts as long as `self`.
    pub fn through_proc(&self) -> PathBuf {
        let directory = self.directory.as_ref().map(|fd| format!("/proc/self/fd/{}", fd.as_raw_fd()));
        Path::new(directory.as_deref().unwrap_or(".")).join(&self.name)
    }

    pub fn entry(&self) -> io::Result<Entry> {
        let flags = if self.is_magic { AtFlags::empty() } else { AtFlags::AT_SYMLINK_NOFOLLOW };
        let status = stat::fstatat(self.fd(), &self.name, flags)?;
        let kind = match SFlag::from_bits_truncate(status.st_mode) & SFlag::S_IFMT {
            SFlag::S_IFREG => Kind::File,
            SFlag::S_IFDIR => Kind::Directory,
            SFlag::S_IFLNK => {
                Kind::Link(fcntl::readlinkat(self.fd(), &self.name)?.to_string_lossy().as_ref().into())
            }
            SFlag::S_IFIFO => Kind::Pipe,
            SFlag::S_IFBLK => Kind::BlockDevice,
            SFlag::S_IFCHR => Kind::CharacterDevice,
            _ => Kind::Socket,
        };
        Ok(Entry {
            kind,
            mode: Mode(status.st_mode as u32 & 0o7777),
            uid: status.st_uid,
            gid: status.st_gid,
            size: status.st_size as u64,
            identity: (status.st_dev as u64, status.st_ino as u64),
            names: status.st_nlink as u64,
            accessed: status.st_atime as i64,
            modified: status.st_mtime as i64,
            status_changed: status.st_ctime as i64,
        })
    }

    /// Has `make` create something under a fresh name beside this one, and renames it into place.
    pub fn replace(&self, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let draft = self.name.with_file_name(draft_name());
        let done = make(&draft).and_then(|()| Ok(fcntl::renameat(self.fd(), &draft, self.fd(), &self.name)?));
        if done.is_err() {
            let _ = unistd::unlinkat(self.fd(), &draft, UnlinkatFlags::NoRemoveDir);
        }
        done
    }

    /// Makes a rename last through a power cut, where the directory can be opened and synced at all.
    pub fn sync_directory(&self) {
        let parent = self.name.with_file_name(".");
        let opened = fcntl::openat(self.fd(), &parent, OFlag::O_DIRECTORY | OFlag::O_CLOEXEC, bits(0));
        let _ = opened.and_then(unistd::fsync);
    }
}

/// One call for the usual path, which has no link in it. It fails on kernels before 5.6.
#[cfg(target_os = "linux")]
fn open_without_links(from: BorrowedFd, path: &Path) -> nix::Result<OwnedFd> {
    let how = fcntl::OpenHow::new().flags(PASS_THROUGH | OFlag::O_CLOEXEC);
    fcntl::openat2(from, path, how.resolve(fcntl::ResolveFlag::RESOLVE_NO_SYMLINKS))
}

#[cfg(not(target_os = "linux"))]
fn open_without_links(_: BorrowedFd, _: &Path) -> nix::Result<OwnedFd> {
    Err(Errno::ENOSYS)
}
