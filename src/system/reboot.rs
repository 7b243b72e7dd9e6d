//! Restarting the machine.

use std::time::Duration;

use super::machine::is_windows;
use super::process::Command;
use super::registry::{Hive, Key};
use super::{Reader, Writer};
use crate::error::Result;

impl Reader {
    /// Whether an update has asked for a restart.
    pub fn awaits_reboot(&self) -> Result<bool> {
        if is_windows() {
            let key = |path| Key::new(Hive::LocalMachine, path);
            let windows = key(r"SOFTWARE\Microsoft\Windows\CurrentVersion");
            let sessions = key(r"SYSTEM\CurrentControlSet\Control\Session Manager");
            let renames = self.registry_value(&sessions, "PendingFileRenameOperations")?;
            return Ok(renames.and_then(|data| data.as_texts()).is_some_and(|names| !names.is_empty())
                || self.registry_key_exists(&windows.child(r"Component Based Servicing\RebootPending"))?
                || self.registry_key_exists(&windows.child(r"WindowsUpdate\Auto Update\RebootRequired"))?);
        }
        Ok(self.is_file("/run/reboot-required") || self.is_file("/run/reboot-needed"))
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
