//! The `file.*` functions, and what they share with the states of that name.

pub(crate) mod access;
pub(crate) mod change;
pub(crate) mod checksum;
pub(crate) mod encoding;
pub(super) mod find;
pub(super) mod inspect;
pub(crate) mod names;
pub(crate) mod path;
pub(crate) mod replace;
pub(crate) mod source;
pub(crate) mod text;

use camino::Utf8Path;

use super::{Entry, entry};
use crate::error::{Error, error};

pub(super) const FUNCTIONS: &[Entry] = &[entry::<replace::ReplaceNow>("file.replace")];

pub(crate) fn not_found(path: &Utf8Path) -> Error {
    error!("{path} does not exist").hint("check the path, or make it in an earlier state")
}
