//! `archive.extracted`.

mod extracted;
mod options;
mod receipt;
mod survey;
mod work;

use super::{Entry, undoable};

pub(super) static STATES: &[Entry] = &[undoable::<extracted::Extracted>("archive.extracted")];
