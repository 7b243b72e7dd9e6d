//! Looking at files, and reading them.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use camino::Utf8Path;

use super::{Entry, Location, found, os};
use crate::error::{OrFail, Result, error};
use crate::system::Reader;

/// The most that is read into memory at once. Larger files can only be streamed.
const LARGEST_READ: u64 = 256 << 20;
const DEEPEST_TREE: usize = 256;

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
        let announced = file.metadata().or_fail(failed)?.len();
        let mut bytes = Vec::with_capacity(if announced > LARGEST_READ { 0 } else { announced as usize });
        if announced > LARGEST_READ
            || file.take(LARGEST_READ + 1).read_to_end(&mut bytes).or_fail(failed)? as u64 > LARGEST_READ
        {
            return Err(error!("{at} is over 256 MiB, too large to read whole").hint("use a command for it"));
        }
        Ok(Some(bytes))
    }

    /// A whole file, with what is not UTF-8 replaced: for reading facts, not for writing back.
    pub fn read_text(&self, at: impl Into<Location>) -> Result<Option<String>> {
        // Checking is several times as fast as converting.
        let text = |bytes| {
            String::from_utf8(bytes).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into())
        };
        Ok(self.read(at)?.map(text))
    }

    /// Fails if a file has bytes that reading it as text, and writing that back, would lose.
    pub fn require_utf8(&self, path: &Utf8Path) -> Result<()> {
        if self.read(path)?.is_some_and(|bytes| str::from_utf8(&bytes).is_err()) {
            return Err(
                error!("{path} is not UTF-8, so rewriting it would damage it").hint("convert it with iconv")
            );
        }
        Ok(())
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
        self.walk_from(top.into(), &enter)
    }

    fn walk_from(&self, top: Location, enter: &dyn Fn(&Location) -> bool) -> Result<Vec<(Location, Entry)>> {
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
}
