//! systemd-networkd, through networkctl.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use camino::Utf8PathBuf;

use crate::error::Result;
use crate::system::process::Command;
use crate::system::{Reader, Writer};

pub(crate) const FOLDER: &str = "/etc/systemd/network";
pub(crate) const OWN_PREFIX: &str = "05-brine-";

fn networkctl<'a>(words: impl IntoIterator<Item = &'a str>) -> Command {
    Command::new("networkctl").args(["--no-pager", "--no-legend", "--full", "--lines=0"]).args(words)
}

struct NetworkFiles(Arc<BTreeMap<String, Utf8PathBuf>>);

impl Reader {
    /// The `.network` file that each managed interface follows.
    pub fn networkd_files(&self) -> Result<Arc<BTreeMap<String, Utf8PathBuf>>> {
        let load = || {
            let (listing, mut files) =
                (self.query(&networkctl(["list"]))?.checked()?.stdout, BTreeMap::new());
            let managed = listing.lines().filter(|row| !row.trim_end().ends_with("unmanaged"));
            for name in managed.filter_map(|row| row.split_whitespace().nth(1)) {
                let status = self.query(&networkctl(["status", "--", name]))?.stdout;
                let file = status.lines().find_map(|line| line.trim().strip_prefix("Network File: "));
                files
                    .extend(file.filter(|file| file.starts_with('/')).map(|file| (name.into(), file.into())));
            }
            Ok(NetworkFiles(Arc::new(files)))
        };
        Ok(self.cached(load)?.0.clone())
    }

    /// The interfaces that are members of this one, or that it is a VLAN of, each with the file that says so.
    fn ties_to(&self, name: &str) -> Result<Vec<(String, Utf8PathBuf)>> {
        let (ties, mut tied) = (["Bond", "Bridge", "VLAN"].map(|key| format!("{key}={name}")), Vec::new());
        for (interface, file) in &*self.networkd_files()? {
            let folder = format!("{FOLDER}/{}.d", file.file_name().unwrap_or_default());
            for file in self.files_in(&folder, &["conf"])?.iter().chain([file]) {
                let text = self.read_text(file)?.unwrap_or_default();
                tied.extend(
                    text.lines()
                        .any(|line| ties.iter().any(|tie| tie == line))
                        .then(|| (interface.clone(), file.clone())),
                );
            }
        }
        Ok(tied)
    }
}

impl Writer {
    fn networkctl<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Result<()> {
        self.execute(&networkctl(words))?.checked().map(drop)
    }

    pub(in crate::system) fn reload_networkd(&self) -> Result<()> {
        self.networkctl(["reload"])
    }

    pub(in crate::system) fn bring_up_with_networkd(&self, name: &str) -> Result<()> {
        // networkd reads only the files that are newer, and the others would point to the interface that was deleted.
        let now = SystemTime::now();
        let ties = self.ties_to(name)?;
        ties.iter().try_for_each(|(_, file)| self.set_times(file, now, now))?;
        // One that networkd has yet to make comes up by itself.
        let own = self.has_interface(name)?.then_some(name);
        if own.is_some() {
            self.execute(&Command::new("ip").args(["link", "set", "dev", name, "up"]))?.checked()?;
        }
        self.reload_networkd()?;
        let all = Vec::from_iter(ties.iter().map(|(other, _)| other.as_str()).chain(own));
        self.await_networkd(&all)?;
        all.iter().try_for_each(|name| self.networkctl(["reconfigure", "--", name]))
    }

    /// An interface that is reconfigured half-way may lose an address. One that waits for DHCP is not waited for long.
    fn await_networkd(&self, names: &[&str]) -> Result<()> {
        const TRIES: u32 = 30;
        let is_busy = |row: &str| {
            row.split_whitespace().nth(1).is_some_and(|name| names.contains(&name))
                && ["pending", "initialized", "configuring"]
                    .iter()
                    .any(|state| row.trim_end().ends_with(state))
        };
        for _ in 0..TRIES {
            std::thread::sleep(Duration::from_millis(100));
            if !self.query(&networkctl(["list"]))?.stdout.lines().any(is_busy) {
                break;
            }
        }
        Ok(())
    }

    /// networkd does not change a bond, bridge or VLAN that exists, so one that it would make again is deleted.
    pub(in crate::system) fn take_down_link(&self, name: &str) -> Result<()> {
        let makers = [
            format!("{FOLDER}/{OWN_PREFIX}{name}.netdev"),
            format!("/run/systemd/network/10-netplan-{name}.netdev"),
        ];
        let words = match makers.iter().any(|file| self.is_file(file.as_str())) {
            _ if !self.has_interface(name)? => return Ok(()),
            true => vec!["delete", "dev", name],
            false => vec!["set", "dev", name, "down"],
        };
        self.execute(&Command::new("ip").arg("link").args(words))?.checked().map(drop)
    }
}
