//! Temporary files. They are no change to the host, so a dry run may make them and the journal leaves them out.

use std::path::{Path, PathBuf};

use camino::Utf8Path;
use tempfile::{NamedTempFile, TempDir};

use super::{Permissions, os};
use crate::error::{OrFail, Result};
use crate::system::Reader;

/// For what may be as large as any download. `/tmp` is in memory on many systems, and `/var/tmp` small on others.
pub(crate) fn roomiest_folder() -> PathBuf {
    #[cfg(unix)]
    if std::env::var_os("TMPDIR").is_none() {
        let room = |folder: &&str| {
            nix::unistd::access(*folder, nix::unistd::AccessFlags::W_OK).ok()?;
            let status = nix::sys::statvfs::statvfs(*folder).ok()?;
            Some(u128::from(status.blocks_available()) * u128::from(status.fragment_size()))
        };
        return ["/var/tmp", "/tmp"].into_iter().max_by_key(room).unwrap_or_default().into();
    }
    std::env::temp_dir()
}

impl Reader {
    /// As [`Self::scratch_file`], where there is most room.
    pub fn bulk_file(&self, suffix: &str) -> Result<NamedTempFile> {
        self.scratch_file(Utf8Path::from_path(&roomiest_folder()), suffix)
    }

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
