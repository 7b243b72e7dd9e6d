//! Changing files. Each change is recorded in the journal first.

use std::io::{self, Read};
use std::path::Path;
use std::time::SystemTime;

use camino::Utf8Path;

use super::{Kind, Location, Permissions, found, os};
use crate::error::{OrFail, Result, error};
use crate::system::Writer;
use crate::system::journal::Depth;

impl Writer {
    fn change(&self, verb: &str, at: Location, act: impl FnOnce(&Location) -> io::Result<()>) -> Result<()> {
        let done = self.recording_path(&at, Depth::Content, || act(&at))?;
        self.changed(verb, at, done)
    }

    /// For a change that makes a draft first.
    fn replace(&self, verb: &str, at: Location, act: impl FnOnce(&Location) -> io::Result<()>) -> Result<()> {
        self.change(verb, at, |at| {
            self.list_drafts_beside(at);
            act(at)
        })
    }

    /// Any file may be one that cached facts came from.
    pub(super) fn changed(&self, verb: &str, at: Location, done: io::Result<()>) -> Result<()> {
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
        self.replace("write", at.into(), |at| os::replace_file(at, &mut content, wanted, at, true))
    }

    /// Gives a file new content, and keeps it the same file for its other names and for whoever is writing to it.
    pub fn edit_file(&self, at: impl Into<Location>, content: &[u8]) -> Result<()> {
        self.replace("write", at.into(), |at| match os::edit_in_place(at, content)? {
            true => Ok(()),
            false => os::replace_file(at, &mut &*content, Permissions::KEEP, at, true),
        })
    }

    /// Adds to the end of a file, and loses nothing that another program has added since it was read.
    pub fn append_to_file(&self, at: impl Into<Location>, addition: &[u8]) -> Result<()> {
        self.replace("write", at.into(), |at| match os::append_in_place(at, addition)? {
            true => Ok(()),
            false => os::replace_file(at, &mut os::open(at)?.chain(addition), Permissions::KEEP, at, true),
        })
    }

    /// As [`Self::replace_file`], for one of many files that [`Self::flush`] then puts on the disk together.
    pub fn replace_file_unflushed(
        &self,
        at: &Location,
        content: &mut dyn Read,
        wanted: Permissions,
    ) -> Result<()> {
        self.replace("write", at.clone(), |at| os::replace_file(at, content, wanted, at, false))
    }

    /// Waits until what was written below a directory is on the disk.
    pub fn flush(&self, directory: &Location) -> Result<()> {
        os::flush(directory).or_fail(|| format!("cannot write {directory} to the disk"))
    }

    /// Writes a backup of the file `original` that nobody can read who cannot read the original.
    pub fn back_up(&self, original: &Location, copy: impl Into<Location>) -> Result<()> {
        let entry = self.entry(original)?.ok_or_else(|| error!("cannot back up {original}: it is gone"))?;
        let mut content = self.open(original)?;
        self.replace("write", copy.into(), |at| {
            os::replace_file(at, &mut content, Permissions::of(&entry), original, true)
        })
    }

    /// Makes a symbolic link, in one step even if a file or link is there.
    pub fn replace_with_link(&self, at: impl Into<Location>, target: &Utf8Path) -> Result<()> {
        self.replace("make the link", at.into(), |at| os::replace_with_link(at, target))
    }

    /// Makes another name for the file `target`, in one step even if a file or link is there.
    pub fn replace_with_hard_link(&self, at: impl Into<Location>, target: impl Into<Location>) -> Result<()> {
        self.replace("make the link", at.into(), |at| os::replace_with_hard_link(at, &target.into()))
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
        let done = self.recording_path(&at, Depth::Permissions, || os::set_permissions(&at, wanted))?;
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
        self.refuse_mounts(entry.is_directory().then_some(&at))?;
        let inside = if entry.is_directory() { self.walk(&at, |_| true)? } else { Vec::new() };
        for (at, entry) in inside.into_iter().rev().chain([(at, entry)]) {
            self.change("remove", at, |at| found(os::remove(at, entry.is_directory())).map(drop))?;
        }
        Ok(())
    }

    pub fn remove_empty_dir(&self, at: impl Into<Location>) -> Result<()> {
        self.change("remove", at.into(), |at| os::remove(at, true))
    }
}
