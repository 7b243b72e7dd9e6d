//! `lgpo.*` and `lgpo_reg.*`: the local group policy of Windows.

mod audit;
mod pol;
mod secedit;
mod security;
mod set;
mod template;
mod templates;
mod values;

use crate::contract::{Family, Platform, Risk, StateEntry, windows_state};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[set::FUNCTIONS, values::FUNCTIONS],
    platform: Platform::Windows,
    // A user right can deny the logon that sshd makes.
    risk: Risk::Login,
    keys_changes_by_name: true,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    windows_state::<set::Set>("lgpo.set"),
    windows_state::<values::Absent>("lgpo_reg.value_absent"),
    windows_state::<values::Disabled>("lgpo_reg.value_disabled"),
    windows_state::<values::Present>("lgpo_reg.value_present"),
    windows_state::<values::Refresh>("lgpo_reg.refresh_policy"),
];

#[cfg(fuzzing)]
pub(crate) fn fuzz(text: &str) {
    pol::fuzz(text.as_bytes());
    secedit::parse(text);
    templates::fuzz(text);
}
