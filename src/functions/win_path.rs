//! `win_path.*`.

use super::Entry;

pub(super) static FUNCTIONS: &[Entry] = &[];
