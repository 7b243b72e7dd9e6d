//! Puts off the triggers that only index documentation and icons, so that each runs once and not for every package.
//!
//! dpkg's own database keeps them pending, so none is lost if the run is cut short.

use std::fs;

use super::NO_QUESTIONS;
use super::excerpt::Excerpt;
use crate::error::Result;
use crate::system::files::Permissions;
use crate::system::packages::explained;
use crate::system::process::Command;
use crate::system::{Reader, Writer};

/// The packages whose triggers no other package or service depends on.
const IDLE: [&str; 5] = ["man-db", "install-info", "doc-base", "hicolor-icon-theme", "desktop-file-utils"];

impl Excerpt {
    /// apt has no setting for this that still configures its packages, so it gets a script in place of dpkg.
    pub(super) fn putting_off_triggers(&self, host: &Reader, names: &[&str], apt: Command) -> Command {
        let inventory = host.packages().unwrap_or_default();
        let is_to_come = |name: &String| !names.contains(&name.as_str()) && !inventory.satisfies(name);
        let expected = host.expected_packages();
        let has_gain = expected.iter().flat_map(|one| &one.wanted).any(|one| is_to_come(&one.name))
            && IDLE.iter().any(|name| inventory.version(name).is_some());
        let script = self.folder.join("dpkg");
        let write = || {
            fs::write(&script, include_str!("dpkg.sh").replace("IDLE_PACKAGES", &IDLE.join("|"))).ok()?;
            host.lend_scratch(script.as_ref(), Permissions::mode(0o755)).ok()?;
            host.which(script.as_str())
        };
        match has_gain
            && self.origin.dpkg == "/usr/bin/dpkg"
            && host.which(script.as_str()).or_else(write).is_some()
        {
            true => apt.args(["-o", &format!("Dir::Bin::dpkg={script}")]),
            false => apt,
        }
    }
}

/// Also those that an earlier run has left. It does not wait for the lock, whose holder is going to run them.
pub(super) fn run_idle(host: &Writer) -> Result<()> {
    let inventory = host.packages()?;
    let due = Vec::from_iter(inventory.triggered.iter().filter(|name| IDLE.contains(&name.as_str())));
    if due.is_empty() {
        return Ok(());
    }
    let output = host.execute(&Command::new("dpkg").envs(NO_QUESTIONS).arg("--triggers-only").args(due))?;
    if super::LOCK.is_held(&output) { Ok(()) } else { explained(output).map(drop) }
}
