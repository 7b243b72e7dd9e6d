//! The `git.*` states, through the host's git.

mod address;
mod client;
mod config;
mod functions;
mod history;
mod latest;
mod report;
mod session;
mod setup;
mod simple;
mod site;
mod update;
mod worktrees;

use crate::contract::{Family, Platform, StateEntry, state};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS, history::FUNCTIONS, setup::FUNCTIONS, worktrees::FUNCTIONS],
    platform: Platform::Both,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    state::<simple::Cloned>("git.cloned"),
    state::<config::ConfigSet>("git.config"),
    state::<config::ConfigSet>("git.config_set"),
    state::<config::ConfigUnset>("git.config_unset"),
    state::<simple::Detached>("git.detached"),
    state::<latest::Latest>("git.latest"),
    state::<simple::Present>("git.present"),
];
