//! The lock that lets one run at a time change a host. The system releases it when its holder ends.

use std::fs::{File, TryLockError};
use std::io::{Read, Seek, Write};
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};

use camino::Utf8Path;

use super::Reader;
use crate::error::{OrFail, Result, error};

/// The file holds the holder's name while it is locked, and afterwards this and a random number.
const RELEASED: char = '\0';

pub(crate) struct RunLock(File);

pub(crate) enum Attempt {
    /// With what the file held.
    Taken(Stamp),
    HeldBy(String),
}

/// Tells whether any run has held the lock between two moments.
#[derive(Default)]
pub(crate) struct Stamp(pub String);

impl Stamp {
    pub fn of(host: &Reader, lock_file: &Utf8Path) -> Self {
        let is_own = host.entry(lock_file).ok().flatten().is_some_and(|it| it.is_file() && it.is_trusted());
        Self(is_own.then(|| host.read_text(lock_file).ok()?).flatten().unwrap_or_default())
    }

    pub fn was_free_until(&self, later: &Self) -> bool {
        self.0 == later.0 && self.0.chars().next().is_none_or(|first| first == RELEASED)
    }
}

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
    pub fn try_take(&self, operator: &str) -> Result<Attempt> {
        let (locked, mut text) = (try_lock(&self.0), String::new());
        let _ = (&self.0).rewind().and_then(|()| (&self.0).read_to_string(&mut text));
        match locked {
            Ok(()) => {
                self.write(operator);
                Ok(Attempt::Taken(Stamp(text)))
            }
            Err(TryLockError::WouldBlock) if text.is_empty() || text.starts_with(RELEASED) => {
                Ok(Attempt::HeldBy("someone else".into()))
            }
            Err(TryLockError::WouldBlock) => Ok(Attempt::HeldBy(text)),
            Err(TryLockError::Error(cause)) => Err(error!("cannot take the run lock: {cause}")),
        }
    }

    /// For a lock that was taken. Gives the stamp that it leaves.
    pub fn release(self) -> Stamp {
        let stamp = format!("{RELEASED}{:016x}", fastrand::u64(..));
        self.write(&stamp);
        Stamp(stamp)
    }

    /// A full disk must not stop the run that would clear it.
    fn write(&self, text: &str) {
        let mut file = &self.0;
        let _ = file.set_len(0).and_then(|()| file.rewind()).and_then(|()| file.write_all(text.as_bytes()));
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
        let stamp = || Stamp::of(&Reader::default(), &path);
        let before = stamp();
        assert!(matches!(first.try_take("ann@laptop"), Ok(Attempt::Taken(it)) if before.was_free_until(&it)));
        assert!(matches!(second.try_take("ci@runner"), Ok(Attempt::HeldBy(who)) if who == "ann@laptop"));
        assert!(!stamp().was_free_until(&stamp()));
        let released = first.release();
        assert!(released.was_free_until(&stamp()) && !before.was_free_until(&stamp()));
    }
}
