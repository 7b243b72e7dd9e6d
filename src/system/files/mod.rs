//! Files, directories and links.
//!
//! Reading follows a link at the end of a named path. Changing never does: it acts on the link itself,
//! so a caller that means the target passes [`super::Reader::real_path`].

mod attributes;
mod boundaries;
mod change;
mod copy;
pub(crate) mod descriptor;
mod digest;
mod drafts;
mod entry;
mod links;
mod location;
mod mode;
#[cfg(unix)]
mod not_windows;
mod read;
mod scratch;
mod security;
mod spelling;
#[cfg(all(test, unix))]
mod tests;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io::{self, ErrorKind};

pub(crate) use digest::Algorithm;
pub(super) use drafts::Drafts;
pub(crate) use entry::{Entry, Kind, Permissions};
pub(crate) use location::{Location, folded};
pub(crate) use mode::Mode;
pub(crate) use scratch::roomiest_folder;
pub(crate) use security::Shortcut;
pub(crate) use spelling::{local_path, normalize_path};
#[cfg(unix)]
use unix as os;
#[cfg(windows)]
use windows as os;
#[cfg(windows)]
pub(super) use windows::{create_file, own_account, read_descriptor, with_attributes, write_descriptor};

/// Turns "nothing is there" into `None`.
fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}
