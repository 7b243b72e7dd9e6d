//! `pkg.*`

mod download;
mod files;
mod functions;
mod group;
mod hold;
mod install;
mod installers;
mod joint;
mod lists;
mod remove;
mod repositories;
mod upgrade;
mod winrepo;

use std::sync::atomic::Ordering;

use crate::contract::{Apply, Effect, Family, Platform, StateEntry, state};
use crate::error::Result;
use crate::system::Writer;
use crate::system::packages::{Options, Presence};
use crate::value::{Map, Value};
use functions::differences;

pub(super) const REBOOT_WARNING: &str = "Windows must restart to finish this change";

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Both,
    is_risk_in_arguments: true,
    keys_changes_by_name: true,
    bears_on_packages: true,
    batching: Some(&joint::BATCHING),
    #[cfg(feature = "controller")]
    claims: lists::claims,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    state::<download::Downloaded>("pkg.downloaded"),
    state::<group::GroupInstalled>("pkg.group_installed"),
    state::<hold::Held>("pkg.held"),
    StateEntry { joins: true, ..state::<install::Installed>("pkg.installed").with(Effect::Packages) },
    StateEntry { joins: true, ..state::<install::Latest>("pkg.latest").with(Effect::Packages) },
    state::<remove::Purged>("pkg.purged"),
    state::<remove::Removed>("pkg.removed").with(Effect::Packages),
    state::<hold::Unheld>("pkg.unheld"),
    state::<upgrade::UpToDate>("pkg.uptodate").with(Effect::Packages),
];

/// Runs a transaction, and reports every version that it changed even if it fails.
fn recording(on: &mut Apply, transaction: impl FnOnce(&Writer) -> Result<()>) -> Result<()> {
    let before = on.host.packages()?;
    let outcome = transaction(on.host);
    on.changes.extend(differences(&before, &*on.host.packages()?, Presence::Installed));
    outcome
}

fn with_winrepo(jobs: &[winrepo::Job], options: &Options, on: &mut Apply) -> Result<()> {
    let outcome = winrepo::Repo::of(on.run)?.carry_out(jobs, (on.host, on.run), options, &mut on.changes);
    warn_of_reboot(options, on);
    outcome
}

fn warn_of_reboot(options: &Options, on: &mut Apply) {
    if options.reboot_is_due.load(Ordering::Relaxed) {
        on.warnings.push(REBOOT_WARNING.into());
    }
}

/// The packages in `changes`, for a comment.
fn listed(changes: &Map) -> String {
    changes.keys().map(Value::to_string).collect::<Vec<_>>().join(", ")
}
