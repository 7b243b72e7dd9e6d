//! `computer_name.*`.

use super::Entry;

pub(super) static STATES: &[Entry] = &[];
