//! `archive.extracted`.

mod extracted;
mod options;
mod receipt;
mod survey;
mod work;

use super::{Entry, entry};

pub(super) static STATES: &[Entry] = &[entry::<extracted::Extracted>("archive.extracted")];
