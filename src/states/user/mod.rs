//! `user.*`

mod absent;
mod compare;
mod functions;
mod groups;
mod password;
mod present;
mod shadow;
mod windows;

use crate::contract::{Family, OnWindows, Platform, Risk, StateEntry, undoable};
use crate::system::accounts;

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS, shadow::FUNCTIONS],
    risk: Risk::Login,
    keys_changes_by_name: true,
    journaled: &[&accounts::USER],
    #[cfg(feature = "controller")]
    claims: |step, result, _| {
        let claim =
            || crate::contract::Claim::new("user.absent", &step.name, result.changes.contains_key("name"));
        (step.function == "present").then(claim).into_iter().collect()
    },
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    undoable::<absent::Absent>("user.absent").or_on_windows::<OnWindows<absent::Absent>>().on(Platform::Both),
    // An account's login shell is often nologin.
    StateEntry {
        not_for_guards: &["shell"],
        ..undoable::<present::Present>("user.present")
            .or_on_windows::<OnWindows<present::Present>>()
            .on(Platform::Both)
    },
];
