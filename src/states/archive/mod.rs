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

#[cfg(fuzzing)]
pub(crate) fn fuzz(text: &str) {
    for transform in formats::Transform::parse_all(text).unwrap_or_default() {
        let _ = transform.apply("app-1.0/bin/run");
    }
}
