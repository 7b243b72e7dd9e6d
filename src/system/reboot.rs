//! Restarting the machine.

use std::time::Duration;

use super::machine::{self, is_windows};
use super::packages::Family;
use super::process::Command;
use super::registry::{Hive, Key};
use super::{Reader, Writer};
use crate::error::{Result, error};

/// How many minutes a restart waits unless it is told, as in Salt.
pub(crate) const USUAL_DELAY: u32 = if is_windows() { 5 } else { 0 };

/// Is there from when an installer asks for a restart until that has happened.
const WITNESSED: &str = r"SOFTWARE\brine-reboot-required";

impl Reader {
    pub fn require_boot_id(&self) -> Result<String> {
        self.boot_id().ok_or_else(|| error!("this host has no boot id to tell a reboot by"))
    }

    pub fn was_asked_to_reboot(&self) -> Result<bool> {
        self.registry_key_exists(&Key::new(Hive::LocalMachine, WITNESSED))
    }

    /// Windows starts sshd while it is still applying updates, and makes this key once users can log on.
    pub fn has_finished_booting(&self) -> Result<bool> {
        let sign = r"SOFTWARE\Microsoft\Windows NT\CurrentVersion\Winlogon\AutoLogonChecked";
        Ok(!is_windows() || self.registry_key_exists(&Key::new(Hive::LocalMachine, sign))?)
    }

    /// Whether systemd is shutting the host down, or has been told when to.
    pub fn is_going_down(&self) -> bool {
        let state = || self.query(&Command::new("systemctl").arg("is-system-running"));
        self.is_directory("/run/systemd/system")
            && (self.is_file("/run/systemd/shutdown/scheduled")
                || state().is_ok_and(|state| state.stdout.trim() == "stopping"))
    }

    /// The Red Hat family leaves no flag. This is the rule of `needs-restarting -r`, which may not be installed.
    fn has_newer_core(&self) -> Result<bool> {
        const CORE: &str = "kernel kernel-core kernel-rt kernel-uek glibc linux-firmware systemd dbus dbus-broker \
                            dbus-daemon microcode_ctl";
        const TICKS_PER_SECOND: u64 = 100;
        let mut names = CORE.to_owned();
        for file in self.files_in("/etc/dnf/plugins/needs-restarting.d", &["conf"])? {
            names += &format!(" {}", self.read_text(&file)?.unwrap_or_default());
        }
        // Process 1 starts with a container too. Its start is the 22nd field, and its name the 2nd.
        let (machine, first) = (machine::read("/proc/stat"), machine::read("/proc/1/stat"));
        let started = || {
            let booted: u64 =
                machine.as_ref()?.lines().find_map(|line| line.strip_prefix("btime "))?.parse().ok()?;
            let ticks: u64 = first.as_ref()?.rsplit_once(')')?.1.split_whitespace().nth(19)?.parse().ok()?;
            Some(booted + ticks / TICKS_PER_SECOND)
        };
        let started =
            started().ok_or_else(|| error!("cannot tell when the host started").hint("mount /proc"))?;
        let ask = Command::new("rpm").args(["--query", "--queryformat", "%{INSTALLTIME}\n", "--"]);
        let times = self.query(&ask.args(names.split_whitespace()))?.stdout;
        Ok(times.lines().filter_map(|time| time.parse::<u64>().ok()).any(|time| time > started))
    }

    /// Whether an update or, on Windows, a file in use, a new name or joining a domain waits for a restart.
    pub fn awaits_reboot(&self) -> Result<bool> {
        const SIGNS: [&str; 7] = [
            WITNESSED,
            r"SOFTWARE\Microsoft\Windows\CurrentVersion\Component Based Servicing\PackagesPending",
            r"SOFTWARE\Microsoft\Windows\CurrentVersion\WindowsUpdate\Auto Update\PostRebootReporting",
            r"SOFTWARE\Microsoft\Windows\CurrentVersion\WindowsUpdate\Auto Update\RebootRequired",
            r"SOFTWARE\Microsoft\Windows\CurrentVersion\Component Based Servicing\RebootPending",
            r"SYSTEM\CurrentControlSet\Services\Netlogon\JoinDomain",
            r"SYSTEM\CurrentControlSet\Services\Netlogon\AvoidSpnSet",
        ];
        if !is_windows() {
            let is_flagged = self.is_file("/run/reboot-required") || self.is_file("/run/reboot-needed");
            return Ok(is_flagged || (self.package_family() == Ok(Family::Dnf) && self.has_newer_core()?));
        }
        for path in SIGNS {
            if self.registry_key_exists(&Key::new(Hive::LocalMachine, path))? {
                return Ok(true);
            }
        }
        const COUNTERS: [(&str, &str); 3] = [
            (r"SOFTWARE\Microsoft\Updates", "UpdateExeVolatile"),
            (r"SOFTWARE\Microsoft\ServerManager", "CurrentRebootAttempts"),
            (r"SOFTWARE\Microsoft\Windows\CurrentVersion\RunOnce", "DVDRebootSignal"),
        ];
        for (path, name) in COUNTERS {
            let data = self.registry_value(&Key::new(Hive::LocalMachine, path), name)?;
            if data.is_some_and(|data| data.as_number() != Some(0)) {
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
    /// Has [`Reader::awaits_reboot`] hold until Windows has restarted.
    pub fn note_reboot_is_due(&self) -> Result<()> {
        self.mark_until_boot(&Key::new(Hive::LocalMachine, WITNESSED))
    }

    #[cfg(windows)]
    pub fn reboot(&self, delay: Duration, message: Option<&str>, force_close: bool) -> Result<()> {
        let seconds = delay.as_secs().try_into().unwrap_or(u32::MAX);
        machine::windows::restart(seconds, message, force_close)
            .map_err(|cause| error!("cannot restart: {cause}"))
    }

    /// Has the system restart after `delay`, which is rounded up to minutes.
    #[cfg(unix)]
    pub fn reboot(&self, delay: Duration, message: Option<&str>, _force_close: bool) -> Result<()> {
        let command = if delay.is_zero() && self.which("shutdown").is_none() {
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
