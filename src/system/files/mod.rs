//! Files, directories and links.
//!
//! Reading follows a link at the end of a named path. Changing never does: it acts on the link itself,
//! so a caller that means the target passes [`Reader::real_path`].

#[cfg_attr(unix, allow(dead_code, reason = "only Windows reads and writes them"))]
pub(crate) mod descriptor;
mod digest;
mod location;
mod mode;
#[cfg(unix)]
mod not_windows;
mod security;
#[cfg(all(test, unix))]
mod tests;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};
pub(crate) use digest::Algorithm;
pub(crate) use location::{Location, folded};
pub(crate) use mode::Mode;
pub(crate) use security::Shortcut;
use tempfile::{NamedTempFile, TempDir, TempPath};
#[cfg(unix)]
use unix as os;
#[cfg(windows)]
use windows as os;

use super::journal::Depth;
use super::{Reader, Writer};
use crate::error::{OrFail, Result, error};

/// The most that is read into memory at once. Larger files can only be streamed.
const LARGEST_READ: u64 = 256 << 20;
const DEEPEST_TREE: usize = 256;
const MOST_LINKS: usize = 40;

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

    pub fn link_target(&self) -> Option<&Utf8Path> {
        if let Kind::Link(target) = &self.kind { Some(target) } else { None }
    }

    /// Whether it belongs to root or to this process, so that no other user can have made it.
    pub fn is_trusted(&self) -> bool {
        os::is_trusted(self.uid)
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

/// Programs that load a whole directory skip names that start with a dot or end in a tilde.
fn draft_name() -> String {
    format!(".brine-{:016x}~", fastrand::u64(..))
}

/// Turns "nothing is there" into `None`.
fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Gives a scratch file to the user that a program will read it as.
pub(crate) fn lend(scratch: &TempPath, uid: u32) -> Result<()> {
    let owner = Permissions { uid: Some(uid), ..Permissions::KEEP };
    os::set_permissions(&Location::from(&**scratch), owner).or_fail(|| "cannot hand over a temporary file")
}

impl Reader {
    /// What is at a path, without following a link at its end.
    pub fn entry(&self, at: impl Into<Location>) -> Result<Option<Entry>> {
        let at = at.into();
        found(os::entry(&at, false)).or_fail(|| format!("cannot look at {at}"))
    }

    /// What a path leads to; `None` for a broken link too.
    pub fn followed(&self, at: impl Into<Location>) -> Result<Option<Entry>> {
        let at = at.into();
        found(os::entry(&at, true)).or_fail(|| format!("cannot look at {at}"))
    }

    pub fn is_file(&self, at: impl Into<Location>) -> bool {
        self.followed(at).is_ok_and(|entry| entry.is_some_and(|entry| entry.is_file()))
    }

    pub fn is_directory(&self, at: impl Into<Location>) -> bool {
        self.followed(at).is_ok_and(|entry| entry.is_some_and(|entry| entry.is_directory()))
    }

    /// An absolute path with every link resolved. It need not exist.
    pub fn real_path(&self, path: impl AsRef<Path>) -> Result<Utf8PathBuf> {
        let path = path.as_ref();
        let failed = || format!("cannot resolve {}", path.display());
        let mut rest = std::path::absolute(path).or_fail(failed)?;
        let (mut real, mut links) = (PathBuf::new(), 0);
        loop {
            let mut parts = rest.components();
            match parts.next() {
                None => return Utf8PathBuf::try_from(real).or_fail(failed),
                Some(Component::ParentDir) => drop(real.pop()),
                Some(Component::CurDir) => {}
                Some(part) => real.push(part),
            }
            rest = parts.as_path().to_owned();
            if let Ok(target) = real.read_link() {
                links += 1;
                if links > MOST_LINKS {
                    return Err(error!("{}: its links form a loop", failed()).hint("remove one of them"));
                }
                real.pop();
                rest = target.join(rest);
            }
        }
    }

    /// Opens a file to stream it.
    pub fn open(&self, at: impl Into<Location>) -> Result<File> {
        let at = at.into();
        os::open(&at).or_fail(|| format!("cannot read {at}"))
    }

    /// A whole file; `None` if there is none.
    pub fn read(&self, at: impl Into<Location>) -> Result<Option<Vec<u8>>> {
        let at = at.into();
        let failed = || format!("cannot read {at}");
        let Some(file) = found(os::open(&at)).or_fail(failed)? else { return Ok(None) };
        let mut bytes = Vec::new();
        let announced = file.metadata().or_fail(failed)?.len();
        if announced > LARGEST_READ
            || file.take(LARGEST_READ + 1).read_to_end(&mut bytes).or_fail(failed)? as u64 > LARGEST_READ
        {
            return Err(error!("{at} is over 256 MiB, too large to read whole").hint("use a command for it"));
        }
        Ok(Some(bytes))
    }

    /// A whole file, with what is not UTF-8 replaced: for reading facts, not for writing back.
    pub fn read_text(&self, at: impl Into<Location>) -> Result<Option<String>> {
        Ok(self.read(at)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// The names in a directory, sorted.
    pub fn list(&self, at: impl Into<Location>) -> Result<Vec<PathBuf>> {
        let at = at.into();
        let mut names = os::list(&at).or_fail(|| format!("cannot list {at}"))?;
        names.sort();
        Ok(names)
    }

    /// Everything below a directory, parents first, entering the directories that `enter` accepts.
    /// Links are listed and never followed.
    pub fn walk(
        &self,
        top: impl Into<Location>,
        enter: impl Fn(&Location) -> bool,
    ) -> Result<Vec<(Location, Entry)>> {
        let top = top.into();
        let (mut all, mut waiting) = (Vec::new(), vec![(top.clone(), 0)]);
        while let Some((directory, depth)) = waiting.pop() {
            if depth > DEEPEST_TREE {
                return Err(
                    error!("{top} is over {DEEPEST_TREE} directories deep").hint("use a command for it")
                );
            }
            for name in self.list(&directory)? {
                let child = directory.child(name);
                let Some(entry) = self.entry(&child)? else { continue };
                if entry.is_directory() && enter(&child) {
                    waiting.push((child.clone(), depth + 1));
                }
                all.push((child, entry));
            }
        }
        Ok(all)
    }

    /// A device's major and minor number.
    pub fn device_numbers(&self, at: impl Into<Location>) -> Result<(u32, u32)> {
        let at = at.into();
        os::device_numbers(&at).or_fail(|| format!("cannot look at {at}"))
    }

    /// A directory that only this user can enter, removed when dropped.
    pub fn scratch_directory(&self) -> Result<TempDir> {
        let failed = || "cannot make a temporary directory";
        let directory = tempfile::Builder::new().prefix("brine-").tempdir().or_fail(failed)?;
        os::set_permissions(&directory.path().into(), Permissions::mode(0o700)).or_fail(failed)?;
        Ok(directory)
    }

    /// An empty file that only this user can read, removed when dropped.
    pub fn scratch_file(&self, directory: Option<&Utf8Path>, suffix: &str) -> Result<NamedTempFile> {
        let directory = directory.map_or_else(std::env::temp_dir, PathBuf::from);
        let made =
            tempfile::Builder::new().prefix("brine-").suffix(suffix).make_in(&directory, os::create_private);
        made.or_fail(|| format!("cannot make a temporary file in {}", directory.display()))
    }
}

impl Writer {
    fn change(&self, verb: &str, at: Location, act: impl FnOnce(&Location) -> io::Result<()>) -> Result<()> {
        let done = self.recording_path(&at, Depth::Content, || act(&at));
        self.changed(verb, at, done)
    }

    /// Any file may be one that cached facts came from.
    fn changed(&self, verb: &str, at: Location, done: io::Result<()>) -> Result<()> {
        self.forget();
        done.or_fail(|| format!("cannot {verb} {at}"))
    }

    /// Puts `content` in place whole or not at all, keeping the old file's owner, mode and extended
    /// attributes. A byte slice is a `Read`.
    pub fn replace_file(
        &self,
        at: impl Into<Location>,
        mut content: impl Read,
        wanted: Permissions,
    ) -> Result<()> {
        self.change("write", at.into(), |at| os::replace_file(at, &mut content, wanted, at, true))
    }

    /// As [`Self::replace_file`], for one of many files that [`Self::flush`] then puts on the disk together.
    pub fn replace_file_unflushed(
        &self,
        at: &Location,
        content: &mut dyn Read,
        wanted: Permissions,
    ) -> Result<()> {
        self.change("write", at.clone(), |at| os::replace_file(at, content, wanted, at, false))
    }

    /// Waits until what was written below a directory is on the disk.
    pub fn flush(&self, directory: &Location) -> Result<()> {
        os::flush(directory).or_fail(|| format!("cannot write {directory} to the disk"))
    }

    /// Writes a backup of the file `original` that nobody can read who cannot read the original.
    pub fn back_up(&self, original: &Location, copy: impl Into<Location>) -> Result<()> {
        let entry = self.entry(original)?.ok_or_else(|| error!("cannot back up {original}: it is gone"))?;
        let mut content = self.open(original)?;
        self.change("write", copy.into(), |at| {
            os::replace_file(at, &mut content, Permissions::of(&entry), original, true)
        })
    }

    /// Makes a symbolic link, in one step even if a file or link is there.
    pub fn replace_with_link(&self, at: impl Into<Location>, target: &Utf8Path) -> Result<()> {
        self.change("make the link", at.into(), |at| os::replace_with_link(at, target))
    }

    /// Makes another name for the file `target`, in one step even if a file or link is there.
    pub fn replace_with_hard_link(&self, at: impl Into<Location>, target: impl Into<Location>) -> Result<()> {
        self.change("make the link", at.into(), |at| os::replace_with_hard_link(at, &target.into()))
    }

    /// Makes a pipe, or a device with these major and minor numbers.
    pub fn make_node(
        &self,
        at: impl Into<Location>,
        kind: &Kind,
        numbers: (u32, u32),
        wanted: Permissions,
    ) -> Result<()> {
        self.change("make", at.into(), |at| os::make_node(at, kind, numbers, wanted))
    }

    /// Makes one directory.
    pub fn make_dir(&self, at: impl Into<Location>, wanted: Permissions) -> Result<()> {
        self.change("make the directory", at.into(), |at| os::make_dir(at, wanted))
    }

    /// Makes a directory and its missing parents, each with `wanted`. Existing ones are left alone.
    pub fn make_dirs(&self, path: impl AsRef<Path>, wanted: Permissions) -> Result<()> {
        let ancestors = path.as_ref().ancestors().filter(|path| !path.as_os_str().is_empty());
        let missing: Vec<_> = ancestors.take_while(|path| !self.is_directory(*path)).collect();
        for directory in missing.into_iter().rev() {
            // A parallel state may have made it meanwhile.
            self.make_dir(directory, wanted).or_else(|cause| match cause {
                _ if self.is_directory(directory) => Ok(()),
                cause => Err(cause),
            })?;
        }
        Ok(())
    }

    /// Sets owner and mode. A link has no mode of its own.
    pub fn set_permissions(&self, at: impl Into<Location>, wanted: Permissions) -> Result<()> {
        let at = at.into();
        let done = self.recording_path(&at, Depth::Permissions, || os::set_permissions(&at, wanted));
        self.changed("set the owner or mode of", at, done)
    }

    pub fn set_times(
        &self,
        at: impl Into<Location>,
        accessed: SystemTime,
        modified: SystemTime,
    ) -> Result<()> {
        let at = at.into();
        let done = os::set_times(&at, accessed, modified);
        self.changed("set the times of", at, done)
    }

    /// Removes a file, a link, or a directory with all that it holds. Nothing there is no error.
    pub fn remove(&self, at: impl Into<Location>) -> Result<()> {
        let at = at.into();
        let Some(entry) = self.entry(&at)? else { return Ok(()) };
        if entry.is_directory() && self.real_path(at.path()).is_ok_and(|real| real.parent().is_none()) {
            return Err(error!("{at} is the root directory, which is never removed").hint("check the path"));
        }
        let inside = if entry.is_directory() { self.walk(&at, |_| true)? } else { Vec::new() };
        for (at, entry) in inside.into_iter().rev().chain([(at, entry)]) {
            self.change("remove", at, |at| found(os::remove(at, entry.is_directory())).map(drop))?;
        }
        Ok(())
    }

    pub fn remove_empty_dir(&self, at: impl Into<Location>) -> Result<()> {
        self.change("remove", at.into(), |at| os::remove(at, true))
    }

    /// Copies a file, a link or a whole directory. Each copy takes `wanted(original)`.
    pub fn copy(&self, from: &Location, to: &Location, wanted: &dyn Fn(&Entry) -> Permissions) -> Result<()> {
        let top = self.entry(from)?.ok_or_else(|| error!("cannot copy {from}: nothing is there"))?;
        let inside = if top.is_directory() { self.walk(from, |_| true)? } else { Vec::new() };
        let mut directories = Vec::new();
        for (original, entry) in [(from.clone(), top)].into_iter().chain(inside) {
            let relative = original.below().strip_prefix(from.below()).unwrap_or(original.below());
            let copy = if original == *from { to.clone() } else { to.child(relative) };
            match &entry.kind {
                Kind::File => self.replace_file(&copy, self.open(&original)?, wanted(&entry))?,
                Kind::Link(target) => {
                    self.replace_with_link(&copy, target)?;
                    self.set_permissions(&copy, wanted(&entry))?;
                }
                Kind::Directory => {
                    if self.entry(&copy)?.is_some_and(|there| there.is_directory()) {
                        continue;
                    }
                    // Windows would keep it private for good.
                    self.make_dir(
                        &copy,
                        if cfg!(windows) { Permissions::KEEP } else { Permissions::mode(0o700) },
                    )?;
                    directories.push((copy, wanted(&entry)));
                }
                _ => return Err(error!("cannot copy {original}: it is {}", entry.noun())),
            }
        }
        // Last, since a directory's own mode may forbid filling it.
        directories.into_iter().rev().try_for_each(|(copy, wanted)| self.set_permissions(copy, wanted))
    }

    /// Moves anything, between file systems too.
    pub fn rename(&self, from: impl Into<Location>, to: impl Into<Location>) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        match self.recording_move(&from, &to, || os::rename(&from, &to)) {
            Err(cause) if cause.kind() == ErrorKind::CrossesDevices => {
                self.copy(&from, &to, &Permissions::of)?;
                self.remove(from)
            }
            done => self.changed(&format!("move {from} to"), to, done),
        }
    }
}
