//! NetworkManager, through nmcli.

use std::collections::HashMap;

use crate::error::Result;
use crate::system::process::Command;
use crate::system::{Reader, Writer};

#[derive(Clone)]
pub(crate) struct Profile {
    pub uuid: String,
    /// The one that it is active on, or else the one that it names.
    pub interface: String,
    /// A name or a UUID, or empty.
    pub master: String,
    /// Which of an interface's profiles counts: the active one, then by priority, then the last used.
    rank: (bool, i64, i64),
}

/// NetworkManager's number.
#[derive(Clone, Copy)]
pub(crate) struct DeviceState(u32);

impl DeviceState {
    pub fn is_unmanaged(self) -> bool {
        self.0 == 10
    }

    /// Being connected, or connected.
    pub fn is_active(self) -> bool {
        (40..=100).contains(&self.0)
    }
}

pub(crate) fn nmcli<'a>(words: impl IntoIterator<Item = &'a str>) -> Command {
    Command::new("nmcli").args(["--terse", "--escape", "no", "--colors", "no"]).args(words)
}

fn properties(text: &str) -> HashMap<String, String> {
    text.lines()
        .filter_map(|line| line.split_once(':'))
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

impl Reader {
    pub(in crate::system) fn runs_network_manager(&self) -> bool {
        let ask = || self.query(&nmcli(["--fields", "RUNNING", "general"]));
        self.is_directory("/run/NetworkManager")
            && ask().is_ok_and(|answer| answer.stdout.trim() == "running")
    }

    pub fn profiles(&self) -> Result<Vec<Profile>> {
        let fields = "UUID,DEVICE,AUTOCONNECT-PRIORITY,TIMESTAMP";
        let listing = self.query(&nmcli(["--fields", fields, "connection", "show"]))?.checked()?.stdout;
        let rows = Vec::from_iter(listing.lines().map(|row| Vec::from_iter(row.split(':'))));
        let fields = "connection.uuid,connection.interface-name,connection.master";
        let ask = nmcli(["--fields", fields, "connection", "show"])
            .args(rows.iter().flat_map(|row| ["uuid", row[0]]));
        let details = if rows.is_empty() { String::new() } else { self.query(&ask)?.checked()?.stdout };
        let details: HashMap<_, _> =
            details.split("connection.uuid:").filter_map(|block| block.split_once('\n')).collect();
        let profile = |row: &Vec<&str>| {
            let [uuid, device, priority, used] = row[..] else { return None };
            let mut own = properties(details.get(uuid)?);
            let named = own.remove("connection.interface-name").unwrap_or_default();
            Some(Profile {
                uuid: uuid.into(),
                interface: if device.is_empty() { named } else { device.into() },
                master: own.remove("connection.master").unwrap_or_default(),
                rank: (!device.is_empty(), priority.parse().ok()?, used.parse().ok()?),
            })
        };
        Ok(rows.iter().filter_map(profile).collect())
    }

    pub fn profile_of(&self, name: &str) -> Result<Option<Profile>> {
        Ok(self.profiles()?.into_iter().filter(|it| it.interface == name).max_by_key(|it| it.rank))
    }

    pub fn properties_of(&self, profile: &Profile) -> Result<HashMap<String, String>> {
        Ok(properties(&self.query(&nmcli(["connection", "show", "uuid", &profile.uuid]))?.checked()?.stdout))
    }

    /// `None` if there is no such device.
    pub fn device_state(&self, name: &str) -> Result<Option<DeviceState>> {
        let shown = self.query(&nmcli(["--get-values", "GENERAL.STATE", "device", "show", name]))?.stdout;
        Ok(shown.split_whitespace().next().and_then(|number| number.parse().ok()).map(DeviceState))
    }
}

impl Writer {
    /// The files are read again first, since a rollback may have put old ones back.
    pub(in crate::system) fn switch_with_network_manager(&self, name: &str, up: bool) -> Result<()> {
        self.execute(&nmcli(["connection", "reload"]))?.checked()?;
        let command = match (self.profile_of(name)?, up) {
            (Some(profile), true) => nmcli(["connection", "up", "uuid", &profile.uuid]),
            (None, true) => nmcli(["device", "connect", name]),
            (Some(Profile { uuid, rank: (true, ..), .. }), false) => {
                nmcli(["connection", "down", "uuid", &uuid])
            }
            (_, false) => return Ok(()),
        };
        self.execute(&command)?.checked().map(drop)
    }

    pub(in crate::system) fn reapply_profile(&self, name: &str) -> Result<()> {
        self.execute(&nmcli(["connection", "reload"]))?.checked()?;
        if self.device_state(name)?.is_some_and(DeviceState::is_active) {
            self.execute(&nmcli(["device", "reapply", name]))?.checked()?;
        }
        Ok(())
    }
}
