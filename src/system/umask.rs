//! The permission bits that new files go without.

use super::Writer;

impl Writer {
    /// Does `work` under another umask. It belongs to the whole process, so nothing else may run meanwhile.
    #[cfg(unix)]
    pub fn with_umask<T>(&self, mask: u32, work: impl FnOnce() -> T) -> T {
        use nix::sys::stat::{Mode, umask};
        let before = umask(Mode::from_bits_truncate(mask as libc::mode_t));
        let done = work();
        umask(before);
        done
    }

    /// Windows has no umask, and the walker refuses the argument before it gets here.
    #[cfg(windows)]
    pub fn with_umask<T>(&self, _: u32, work: impl FnOnce() -> T) -> T {
        work()
    }
}
