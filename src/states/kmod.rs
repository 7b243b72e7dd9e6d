//! `kmod.*`.

use super::Entry;

pub(super) static STATES: &[Entry] = &[];
