//! The resolver of Unix. A static binary cannot load NSS modules, so questions are put to `getent`.

use std::net::IpAddr;
use std::time::Duration;

use super::Family;
use super::names::{HostsLine, parse_hosts};
use crate::error::Result;
use crate::system::Reader;
use crate::system::machine::read;
use crate::system::process::Command;

impl Reader {
    pub fn hosts_text(&self) -> String {
        read("/etc/hosts").unwrap_or_default()
    }

    /// The resolver's settings. Behind systemd-resolved, these are the servers that it asks.
    pub fn resolver_settings(&self) -> Option<String> {
        read("/run/systemd/resolve/resolv.conf").or_else(|| read("/etc/resolv.conf"))
    }

    pub(super) fn look_up_name(&self, name: &str) -> Result<Option<String>> {
        // Its lines are an address, a type of socket and, on the first, the name.
        Ok(self.look_up("ahosts", name)?.into_iter().find_map(|(_, words)| words.into_iter().nth(1)))
    }

    pub(super) fn look_up_addresses(&self, name: &str, family: Family) -> Result<Vec<IpAddr>> {
        let lines = self.look_up(if family == Family::V4 { "ahostsv4" } else { "ahostsv6" }, name)?;
        Ok(lines.into_iter().map(|(address, _)| address).collect())
    }

    pub(super) fn look_up_names(&self, address: IpAddr) -> Result<Vec<String>> {
        Ok(self.look_up("hosts", &address.to_string())?.into_iter().flat_map(|(_, names)| names).collect())
    }

    fn look_up(&self, database: &str, key: &str) -> Result<Vec<HostsLine>> {
        const PATIENCE: Duration = Duration::from_secs(30);
        const NOT_FOUND: i32 = 2;
        // musl's getent knows no `--`, and no host's name starts with a dash.
        if key.is_empty() || key.starts_with('-') {
            return Ok(Vec::new());
        }
        let output = self.query(&Command::new("getent").args([database, key]).timeout(PATIENCE))?;
        if output.code == NOT_FOUND { Ok(Vec::new()) } else { Ok(parse_hosts(&output.checked()?.stdout)) }
    }
}
