//! Host names. A static binary cannot load NSS modules, so /etc/hosts is read and the rest is put to `getent`.

use std::net::IpAddr;
use std::time::Duration;

use indexmap::IndexSet;

use crate::error::Result;
use crate::system::Reader;
use crate::system::machine::read;
use crate::system::process::Command;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    V4,
    V6,
}

impl Family {
    pub fn of(address: IpAddr) -> Self {
        if address.is_ipv4() { Self::V4 } else { Self::V6 }
    }
}

/// An address and its names, of which the first is canonical.
type HostsLine = (IpAddr, Vec<String>);

pub(super) fn parse_hosts(text: &str) -> Vec<HostsLine> {
    let lines = text.lines().filter_map(|line| {
        let mut words = line.split('#').next()?.split_whitespace();
        Some((words.next()?.parse().ok()?, words.map(str::to_owned).collect()))
    });
    lines.collect()
}

impl Reader {
    pub fn hosts_text(&self) -> String {
        read("/etc/hosts").unwrap_or_default()
    }

    fn hosts_file(&self) -> Vec<HostsLine> {
        parse_hosts(&self.hosts_text())
    }

    /// The resolver's settings. Behind systemd-resolved, these are the servers that it asks.
    pub fn resolver_settings(&self) -> Option<String> {
        read("/run/systemd/resolve/resolv.conf").or_else(|| read("/etc/resolv.conf"))
    }

    fn listed(&self, name: &str) -> impl Iterator<Item = HostsLine> {
        self.hosts_file()
            .into_iter()
            .filter(move |(_, names)| names.iter().any(|it| it.eq_ignore_ascii_case(name)))
    }

    /// The canonical form of `name`, if /etc/hosts has it.
    pub fn listed_name(&self, name: &str) -> Option<String> {
        self.listed(name).next()?.1.into_iter().next()
    }

    /// The canonical form of `name`, from any source.
    pub fn canonical_name(&self, name: &str) -> Result<Option<String>> {
        if let Some(listed) = self.listed_name(name) {
            return Ok(Some(listed));
        }
        // Its lines are an address, a type of socket and, on the first, the name.
        Ok(self.look_up("ahosts", name)?.into_iter().find_map(|(_, words)| words.into_iter().nth(1)))
    }

    pub fn addresses_of(&self, name: &str, family: Family) -> Result<Vec<IpAddr>> {
        let wanted = |lines: Vec<HostsLine>| -> IndexSet<IpAddr> {
            // glibc offers an IPv4 address in IPv6 form when there is no real one.
            let addresses = lines.into_iter().map(|(address, _)| address.to_canonical());
            addresses.filter(|address| Family::of(*address) == family).collect()
        };
        let mut found =
            wanted(name.parse().map_or_else(|_| self.listed(name).collect(), |ip| vec![(ip, Vec::new())]));
        if found.is_empty() {
            found = wanted(self.look_up(if family == Family::V4 { "ahostsv4" } else { "ahostsv6" }, name)?);
        }
        Ok(found.into_iter().collect())
    }

    /// The canonical name of `address`, and then its aliases.
    pub fn names_of(&self, address: IpAddr) -> Result<Vec<String>> {
        if let Some((_, names)) = self.hosts_file().into_iter().find(|(listed, _)| *listed == address) {
            return Ok(names);
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_broken_lines_are_skipped() {
        let lines =
            parse_hosts("# top\r\n127.0.1.1\tweb.example.org web # me\r\nbroken line\n\n::1 ip6-localhost");
        let names: Vec<_> =
            lines.iter().map(|(address, names)| format!("{address} {}", names.join(","))).collect();
        assert_eq!(names, ["127.0.1.1 web.example.org,web", "::1 ip6-localhost"]);
    }
}
