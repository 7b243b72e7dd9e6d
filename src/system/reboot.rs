//! Restarting the machine.

use std::time::Duration;

use super::machine::is_windows;
use super::process::Command;
use super::registry::{Hive, Key};
use super::{Reader, Writer};
use crate::error::Result;

/// How many minutes a restart waits unless it is told, as in Salt.
pub(crate) const USUAL_DELAY: u32 = if is_windows() { 5 } else { 0 };

impl Reader {
    /// Whether systemd is shutting the host down, or has been told when to.
    pub fn is_going_down(&self) -> bool {
        let state = || self.query(&Command::new("systemctl").arg("is-system-running"));
        self.is_directory("/run/systemd/system")
            && (self.is_file("/run/systemd/shutdown/scheduled")
                || state().is_ok_and(|state| state.stdout.trim() == "stopping"))
    }

    /// Whether an update or, on Windows, a file in use, a new name or joining a domain waits for a restart.
    pub fn awaits_reboot(&self) -> Result<bool> {
        const SIGNS: [&str; 4] = [
            r"SOFTWARE\Microsoft\Windows\CurrentVersion\WindowsUpdate\Auto Update\RebootRequired",
            r"SOFTWARE\Microsoft\Windows\CurrentVersion\Component Based Servicing\RebootPending",
            r"SYSTEM\CurrentControlSet\Services\Netlogon\JoinDomain",
            r"SYSTEM\CurrentControlSet\Services\Netlogon\AvoidSpnSet",
        ];
        if !is_windows() {
            return Ok(self.is_file("/run/reboot-required") || self.is_file("/run/reboot-needed"));
        }
        for path in SIGNS {
            if self.registry_key_exists(&Key::new(Hive::LocalMachine, path))? {
                return Ok(true);
            }
        }
        let sessions = Key::new(Hive::LocalMachine, r"SYSTEM\CurrentControlSet\Control\Session Manager");
        let renames = self.registry_value(&sessions, "PendingFileRenameOperations")?;
        Ok(renames.and_then(|data| data.as_texts()).is_some_and(|names| !names.is_empty())
            || self.pending_computer_name()?.is_some())
    }
}

impl Writer {
    /// Has the system restart after `delay`, which is rounded up to minutes on Unix.
    pub fn reboot(&self, delay: Duration, message: Option<&str>, force_close: bool) -> Result<()> {
        let command = if is_windows() {
            Command::new("shutdown.exe")
                .args(["/r", "/t", &delay.as_secs().to_string()])
                .args(force_close.then_some("/f"))
                .args(message.into_iter().flat_map(|message| ["/c", message]))
        } else if delay.is_zero() && self.which("shutdown").is_none() {
            Command::new("reboot")
        } else {
            let when =
                if delay.is_zero() { "now".into() } else { format!("+{}", delay.as_secs().div_ceil(60)) };
            Command::new("shutdown")
                .args(["-r", &when])
                .args(message.map(|text| text.trim_start_matches('-')))
        };
        self.execute(&command)?.checked().map(drop)
    }
}
