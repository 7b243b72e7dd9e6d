//! Temporary files. They are no change to the host, so a dry run may make them and the journal leaves them out.

use std::path::{Path, PathBuf};

use camino::Utf8Path;
use tempfile::{NamedTempFile, TempDir};

use super::{Permissions, os};
use crate::error::{OrFail, Result};
use crate::system::Reader;

impl Reader {
    /// A directory that only this user can enter, removed when dropped.
    pub fn scratch_directory(&self) -> Result<TempDir> {
        self.scratch_directory_in(&std::env::temp_dir())
    }

    pub fn scratch_directory_in(&self, parent: &Path) -> Result<TempDir> {
        let failed = || "cannot make a temporary directory";
        let prefix = self.scratch_prefix(parent);
        let directory = tempfile::Builder::new().prefix(prefix).tempdir_in(parent).or_fail(failed)?;
        os::set_permissions(&directory.path().into(), Permissions::mode(0o700)).or_fail(failed)?;
        Ok(directory)
    }

    /// An empty file that only this user can read, removed when dropped.
    pub fn scratch_file(&self, directory: Option<&Utf8Path>, suffix: &str) -> Result<NamedTempFile> {
        let directory = directory.map_or_else(std::env::temp_dir, PathBuf::from);
        let prefix = self.scratch_prefix(&directory);
        let made =
            tempfile::Builder::new().prefix(prefix).suffix(suffix).make_in(&directory, os::create_private);
        made.or_fail(|| format!("cannot make a temporary file in {}", directory.display()))
    }

    /// Gives a scratch file the owner and mode that a program needs to read it.
    pub fn lend_scratch(&self, scratch: &Path, wanted: Permissions) -> Result<()> {
        os::set_permissions(&scratch.into(), wanted).or_fail(|| "cannot hand over a temporary file")
    }
}
