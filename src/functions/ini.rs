//! `ini.*`.

use super::Entry;

pub(super) static FUNCTIONS: &[Entry] = &[];
