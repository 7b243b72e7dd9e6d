//! `archive.extracted`.

mod extracted;
mod formats;
mod functions;
mod options;
mod receipt;
mod survey;
mod work;

use crate::contract::{Family, Platform, StateEntry, undoable};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Both,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[undoable::<extracted::Extracted>("archive.extracted")];
