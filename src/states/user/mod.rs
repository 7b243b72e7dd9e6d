//! `user.*`

mod absent;
mod compare;
mod groups;
mod password;
mod present;
mod windows;

use super::Entry;
use super::planned::planned_on_windows;

pub(super) static STATES: &[Entry] = &[
    planned_on_windows::<absent::Absent>("user.absent"),
    planned_on_windows::<present::Present>("user.present"),
];
