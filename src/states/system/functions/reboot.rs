//! `system.reboot` and what tells one boot from the next.

use std::time::Duration;

use crate::contract::{Platform, Reply, functions};
use crate::error::Result;
use crate::system::reboot::USUAL_DELAY;
use crate::system::{Reader, Writer};

functions! {
    /// Restarts the host, and does not wait for it. The state of the same name does.
    "system.reboot" Reboot {
        /// Minutes to wait first: 5 on Windows, as in Salt, and otherwise none.
        at_time: Option<u32>,
        /// The same, under its name on Windows.
        timeout: Option<u32>,
        /// Count that in seconds.
        in_seconds: bool = false,
        /// Do nothing unless `system.get_pending_reboot` is true.
        only_on_pending_reboot: bool = false,
        /// What the host's users are told.
        message: Option<String>,
        /// On Windows, close programs without asking them.
        force_close: bool = true,
    } lacks(wait_for_reboot) => reboot(given, host).rebooting();

    /// Whether an update or, on Windows, a file in use, a new name or joining a domain waits for a restart.
    "system.get_pending_reboot" PendingReboot {} => get_pending_reboot(host);

    /// A text that is different after each boot.
    "system.boot_id" BootId {
        /// Give `None` while Windows is still starting.
        when_ready: bool = false,
    } => boot_id(given, host);

    /// Has `system.get_pending_reboot` be true until the next restart.
    "system.set_reboot_required_witnessed" Witness {} => witness(host).on(Platform::Windows);

    /// Whether that was called, or an installer has asked for a restart, since the last one.
    "system.get_reboot_required_witnessed" Witnessed {} => witnessed(host).on(Platform::Windows);
}

fn reboot(given: Reboot, host: &Writer) -> Result<impl Reply> {
    let is_due = !given.only_on_pending_reboot || host.awaits_reboot()?;
    let unit = if given.in_seconds { 1 } else { 60 };
    let delay = u64::from(given.at_time.or(given.timeout).unwrap_or(USUAL_DELAY)) * unit;
    if is_due {
        host.reboot(Duration::from_secs(delay), given.message.as_deref(), given.force_close)?;
    }
    Ok(is_due)
}

fn get_pending_reboot(host: &Reader) -> Result<impl Reply> {
    host.awaits_reboot()
}

fn witness(host: &Writer) -> Result<impl Reply> {
    host.note_reboot_is_due().and(Ok(true))
}

fn witnessed(host: &Reader) -> Result<impl Reply> {
    host.was_asked_to_reboot()
}

fn boot_id(given: BootId, host: &Reader) -> Result<impl Reply> {
    let is_ready = !given.when_ready || host.has_finished_booting()?;
    Ok(host.boot_id().filter(|_| is_ready))
}
