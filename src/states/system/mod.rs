//! `system.*`: the machine's name, clock and restarts.

mod domain;
mod functions;
mod name;
mod reboot;

use crate::contract::{Effect, Family, Platform, StateEntry, state, windows_state};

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
    windows_state::<domain::Join>("system.join_domain").restarting(),
    windows_state::<domain::Workgroup>("system.workgroup"),
    state::<reboot::Reboot>("system.reboot").with(Effect::Reboot),
];
