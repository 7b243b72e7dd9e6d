//! Interfaces, routes, names and web requests.

pub(crate) mod addresses;
mod http;
#[cfg(unix)]
mod interfaces;
mod names;
pub(crate) mod network_manager;
pub(crate) mod networkd;
#[cfg(unix)]
mod resolver;
pub(crate) mod url;
#[cfg(windows)]
mod windows;

use std::net::IpAddr;

use ipnet::IpNet;

pub(crate) use http::Request;
pub(crate) use names::Family;
pub(crate) use url::Url;
#[cfg(feature = "controller")]
pub(crate) use url::without_secrets;

#[derive(Default)]
pub(crate) struct Interface {
    pub name: String,
    pub up: bool,
    pub hardware_address: Option<String>,
    /// In the kernel's order.
    pub addresses: Vec<Address>,
}

pub(crate) struct Address {
    /// The address, with the length of its network's prefix.
    pub net: IpNet,
    pub broadcast: Option<IpAddr>,
    /// The interface's name, or an alias such as `eth0:1`.
    pub label: String,
    /// An IPv4 address in the same network as an earlier one.
    pub secondary: bool,
}

pub(crate) struct Route {
    pub destination: IpNet,
    pub gateway: Option<IpAddr>,
    pub interface: String,
}

#[cfg(fuzzing)]
pub(crate) fn fuzz(text: &str) {
    names::parse_hosts(text);
    http::last_answer(text);
    interfaces::ipv4_route(text);
    interfaces::ipv6_route(text);
}
