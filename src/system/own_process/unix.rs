//! This process, on Unix.

use std::os::unix::process::CommandExt;
use std::process;

#[cfg(feature = "controller")]
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use nix::sys::stat::{Mode, umask};

use crate::error::{Error, Result, error};

pub(crate) fn set_umask(mask: u32) -> Result<()> {
    umask(Mode::from_bits_truncate(mask as libc::mode_t));
    Ok(())
}

/// While this is on, the signals that end a session do not end this process. Its children get them as usual.
pub(crate) fn outlive_session(on: bool) {
    extern "C" fn ignore(_: libc::c_int) {}
    let handler = if on { SigHandler::Handler(ignore) } else { SigHandler::SigDfl };
    for signal in [Signal::SIGHUP, Signal::SIGTERM] {
        // SAFETY: the handler does nothing.
        let _ = unsafe { sigaction(signal, &SigAction::new(handler, SaFlags::SA_RESTART, SigSet::empty())) };
    }
}

/// The bytes that `ulimit -v` allows, if it is set.
#[cfg(feature = "controller")]
pub(crate) fn address_space_limit() -> Option<usize> {
    let (soft, _) = getrlimit(Resource::RLIMIT_AS).ok()?;
    usize::try_from(soft).ok().filter(|_| soft != RLIM_INFINITY)
}

/// Replaces this process, so it returns only if that fails.
pub(crate) fn become_shell(command: &str) -> Error {
    error!("cannot run /bin/sh: {}", process::Command::new("/bin/sh").args(["-c", "--", command]).exec())
}
