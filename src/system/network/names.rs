//! Host names, from the hosts file and then from the system's resolver.

use std::net::IpAddr;

use indexmap::IndexSet;

use crate::error::Result;
use crate::system::Reader;
use crate::system::settings::hosts::Listing;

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
pub(super) type HostsLine = (IpAddr, Vec<String>);

pub(super) fn parse_hosts(text: &str) -> Vec<HostsLine> {
    let listings = text.lines().filter_map(Listing::parse);
    listings.filter_map(|listing| Some((listing.address.parse().ok()?, listing.names))).collect()
}

impl Reader {
    fn hosts_file(&self) -> Vec<HostsLine> {
        parse_hosts(&self.hosts_text())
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
        self.look_up_name(name)
    }

    pub fn addresses_of(&self, name: &str, family: Family) -> Result<Vec<IpAddr>> {
        let wanted = |addresses: Vec<IpAddr>| -> IndexSet<IpAddr> {
            // glibc offers an IPv4 address in IPv6 form when there is no real one.
            let addresses = addresses.iter().map(IpAddr::to_canonical);
            addresses.filter(|address| Family::of(*address) == family).collect()
        };
        let listed = || self.listed(name).map(|(address, _)| address).collect();
        let mut found = wanted(name.parse().map_or_else(|_| listed(), |address| vec![address]));
        if found.is_empty() {
            found = wanted(self.look_up_addresses(name, family)?);
        }
        Ok(found.into_iter().collect())
    }

    /// The canonical name of `address`, and then its aliases.
    pub fn names_of(&self, address: IpAddr) -> Result<Vec<String>> {
        if let Some((_, names)) = self.hosts_file().into_iter().find(|(listed, _)| *listed == address) {
            return Ok(names);
        }
        self.look_up_names(address)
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
