//! The `git.*` states, through the host's git.

mod config;
mod latest;
mod simple;
mod site;
mod update;

use super::{Entry, entry};

pub(super) static STATES: &[Entry] = &[
    entry::<simple::Cloned>("git.cloned"),
    entry::<config::ConfigSet>("git.config"),
    entry::<config::ConfigSet>("git.config_set"),
    entry::<config::ConfigUnset>("git.config_unset"),
    entry::<simple::Detached>("git.detached"),
    entry::<latest::Latest>("git.latest"),
    entry::<simple::Present>("git.present"),
];
