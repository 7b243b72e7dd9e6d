//! `system.*`: the machine's name, clock and restarts.

mod functions;
mod name;
mod reboot;

use crate::contract::{Effect, Family, Platform, StateEntry, state};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS, functions::reboot::FUNCTIONS, functions::time::FUNCTIONS],
    platform: Platform::Both,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    state::<name::Name>("system.computer_name").on(Platform::Windows),
    state::<name::Name>("system.hostname").on(Platform::Windows),
    state::<name::Description>("system.computer_desc").on(Platform::Windows),
    state::<reboot::Reboot>("system.reboot").with(Effect::Reboot),
];
