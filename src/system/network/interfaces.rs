//! Interfaces and routes, as Linux lists them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use indexmap::IndexMap;
use ipnet::IpNet;
use nix::ifaddrs::getifaddrs;
use nix::net::if_::InterfaceFlags;
use nix::sys::socket::SockaddrStorage;

use super::{Address, Interface, Route};
use crate::error::{OrFail, Result};
use crate::system::Reader;
use crate::system::machine::read;

impl Reader {
    pub fn interfaces(&self) -> Result<Vec<Interface>> {
        let mut interfaces = IndexMap::<String, Interface>::new();
        let mut networks = std::collections::HashSet::new();
        for entry in getifaddrs().or_fail(|| "cannot list the network interfaces")? {
            let name = entry.interface_name.split(':').next().unwrap_or_default().to_owned();
            let interface = interfaces.entry(name.clone()).or_insert_with(|| Interface {
                name: name.clone(),
                up: entry.flags.contains(InterfaceFlags::IFF_UP),
                ..Interface::default()
            });
            if let Some(link) = entry.address.as_ref().and_then(SockaddrStorage::as_link_addr) {
                #[cfg(target_os = "linux")]
                let bytes = link.addr().filter(|_| link.halen() == 6);
                #[cfg(not(target_os = "linux"))]
                let bytes = link.addr();
                interface.hardware_address =
                    bytes.map(|bytes| bytes.map(|byte| format!("{byte:02x}")).join(":"));
            }
            let Some((address, mask)) = ip(entry.address).zip(ip(entry.netmask)) else { continue };
            let Ok(net) = IpNet::with_netmask(address, mask) else { continue };
            interface.addresses.push(Address {
                net,
                broadcast: ip(entry.broadcast)
                    .filter(|broadcast| *broadcast != address && !broadcast.is_unspecified()),
                label: entry.interface_name,
                secondary: address.is_ipv4() && !networks.insert((name, net.trunc())),
            });
        }
        Ok(interfaces.into_values().collect())
    }

    /// The routes of the main table, IPv4 first.
    pub fn routes(&self) -> Vec<Route> {
        let table = |path| read(path).unwrap_or_default();
        let (four, six) = (table("/proc/net/route"), table("/proc/net/ipv6_route"));
        four.lines().filter_map(ipv4_route).chain(six.lines().filter_map(ipv6_route)).collect()
    }
}

fn ip(socket: Option<SockaddrStorage>) -> Option<IpAddr> {
    let socket = socket?;
    let four = socket.as_sockaddr_in().map(|address| address.ip().into());
    four.or_else(|| socket.as_sockaddr_in6().map(|address| address.ip().into()))
}

pub(super) fn ipv4_route(line: &str) -> Option<Route> {
    let columns: Vec<_> = line.split_whitespace().collect();
    let [interface, destination, gateway, _, _, _, _, mask, ..] = columns[..] else { return None };
    let address = |hex| Some(IpAddr::from(Ipv4Addr::from(u32::from_str_radix(hex, 16).ok()?.to_ne_bytes())));
    Some(Route {
        destination: IpNet::with_netmask(address(destination)?, address(mask)?).ok()?,
        gateway: address(gateway).filter(|gateway| !gateway.is_unspecified()),
        interface: interface.to_owned(),
    })
}

pub(super) fn ipv6_route(line: &str) -> Option<Route> {
    let columns: Vec<_> = line.split_whitespace().collect();
    let [destination, prefix, _, _, gateway, _, _, _, _, interface] = columns[..] else { return None };
    let address = |hex| Some(IpAddr::from(Ipv6Addr::from(u128::from_str_radix(hex, 16).ok()?)));
    let route = Route {
        destination: IpNet::new(address(destination)?, u8::from_str_radix(prefix, 16).ok()?).ok()?,
        gateway: address(gateway).filter(|gateway| !gateway.is_unspecified()),
        interface: interface.to_owned(),
    };
    // The kernel lists its own "unreachable" default on the loopback interface.
    (interface != "lo").then_some(route)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_endian = "little")]
    fn the_kernels_route_tables_are_read() {
        let route = ipv4_route("eth0\t00000000\t010200C0\t0003\t0\t0\t0\t00000000\t0\t0\t0").unwrap();
        assert_eq!((route.destination.prefix_len(), route.gateway), (0, "192.0.2.1".parse().ok()));
        assert!(ipv4_route("Iface Destination Gateway Flags RefCnt Use Metric Mask MTU").is_none());

        let zeros = "0".repeat(32);
        let line = format!("{zeros} 00 {zeros} 00 fe800000000000000000000000000001 00000400 1 0 00000003");
        assert_eq!(ipv6_route(&format!("{line} eth0")).unwrap().gateway, "fe80::1".parse().ok());
        assert!(ipv6_route(&format!("{line} lo")).is_none());
    }
}
