//! `pkg.*`

mod download;
mod group;
mod hold;
mod install;
mod remove;
mod upgrade;

use std::sync::atomic::Ordering;

use super::{Apply, Effect, Entry, entry};
use crate::error::Result;
use crate::functions::pkg::differences;
use crate::system::Writer;
use crate::system::packages::{Options, Presence};
use crate::value::{Map, Value};

pub(super) const REBOOT_WARNING: &str = "Windows must restart to finish this change";

pub(super) static STATES: &[Entry] = &[
    entry::<download::Downloaded>("pkg.downloaded"),
    entry::<group::GroupInstalled>("pkg.group_installed"),
    entry::<hold::Held>("pkg.held"),
    entry::<install::Installed>("pkg.installed").with(Effect::Packages),
    entry::<install::Latest>("pkg.latest").with(Effect::Packages),
    entry::<remove::Purged>("pkg.purged"),
    entry::<remove::Removed>("pkg.removed").with(Effect::Packages),
    entry::<hold::Unheld>("pkg.unheld"),
    entry::<upgrade::UpToDate>("pkg.uptodate").with(Effect::Packages),
];

/// Runs a transaction, and reports every version that it changed even if it fails.
fn recording(on: &mut Apply, transaction: impl FnOnce(&Writer) -> Result<()>) -> Result<()> {
    let before = on.host.packages()?;
    let outcome = transaction(on.host);
    on.changes.extend(differences(&before, &*on.host.packages()?, Presence::Installed));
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
