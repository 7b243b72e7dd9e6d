//! The lock that lets one run at a time change a host. The system releases it when its holder ends.

use std::fs::{File, TryLockError};
use std::io::{Read, Seek, Write};
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

use camino::Utf8Path;

use crate::error::{OrFail, Result, error};

pub(crate) struct RunLock(File);

impl RunLock {
    pub fn open(path: &Utf8Path) -> Result<Self> {
        let mut options = File::options();
        options.read(true).write(true).create(true);
        #[cfg(unix)]
        options.mode(0o600).custom_flags(libc::O_NOFOLLOW);
        let failed = || format!("cannot open the run lock {path}");
        path.parent().map_or(Ok(()), std::fs::create_dir_all).or_fail(failed)?;
        let file = options.open(path).or_fail(failed)?;
        #[cfg(unix)]
        if file.metadata().or_fail(failed)?.uid() != nix::unistd::geteuid().as_raw() {
            return Err(error!("the run lock {path} belongs to another user").hint("remove it"));
        }
        Ok(Self(file))
    }

    /// Takes the lock in the name of `operator`, or says who holds it.
    pub fn try_take(&self, operator: &str) -> Result<Option<String>> {
        let mut file = &self.0;
        match try_lock(file) {
            Ok(()) => {
                // The name is a courtesy: a full disk must not stop the run that would clear it.
                let _ = file
                    .set_len(0)
                    .and_then(|()| file.rewind())
                    .and_then(|()| file.write_all(operator.as_bytes()));
                Ok(None)
            }
            Err(TryLockError::WouldBlock) => {
                let mut holder = String::new();
                let _ = file.rewind().and_then(|()| file.read_to_string(&mut holder));
                Ok(Some(if holder.is_empty() { "someone else".to_owned() } else { holder }))
            }
            Err(TryLockError::Error(cause)) => Err(error!("cannot take the run lock: {cause}")),
        }
    }
}

#[cfg(unix)]
fn try_lock(file: &File) -> Result<(), TryLockError> {
    file.try_lock()
}

/// Windows lets no one else read what is locked, so this locks one byte far past the holder's name.
#[cfg(windows)]
fn try_lock(file: &File) -> Result<(), TryLockError> {
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
    use windows_sys::Win32::Storage::FileSystem::LockFile;

    // SAFETY: the file is open.
    let locked = super::machine::win32::checked(unsafe { LockFile(file.as_raw_handle(), 1 << 30, 0, 1, 0) });
    locked.map_err(|cause| match cause.raw_os_error() == Some(ERROR_LOCK_VIOLATION.cast_signed()) {
        true => TryLockError::WouldBlock,
        false => TryLockError::Error(cause),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_run_learns_who_holds_the_lock() {
        let folder = tempfile::tempdir().unwrap();
        let path = Utf8Path::from_path(folder.path()).unwrap().join("run.lock");
        let (first, second) = (RunLock::open(&path).unwrap(), RunLock::open(&path).unwrap());
        assert_eq!(first.try_take("ann@laptop").unwrap(), None);
        assert_eq!(second.try_take("ci@runner").unwrap().as_deref(), Some("ann@laptop"));
    }
}
