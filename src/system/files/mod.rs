//! Files, directories and links.
//!
//! Reading follows a link at the end of a named path. Changing never does: it acts on the link itself,
//! so a caller that means the target passes [`super::Reader::real_path`].

mod change;
pub(crate) mod descriptor;
mod digest;
mod entry;
mod location;
mod mode;
#[cfg(unix)]
mod not_windows;
mod read;
mod scratch;
mod security;
#[cfg(all(test, unix))]
mod tests;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io::{self, ErrorKind};

pub(crate) use digest::Algorithm;
pub(crate) use entry::{Entry, Kind, Permissions};
pub(crate) use location::{Location, folded};
pub(crate) use mode::Mode;
pub(crate) use security::Shortcut;
#[cfg(unix)]
use unix as os;
#[cfg(windows)]
use windows as os;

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
