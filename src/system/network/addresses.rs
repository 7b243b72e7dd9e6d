//! Addresses and networks, as Python judges them.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::error::{Result, error};

/// What Python's `ipaddress` calls private.
const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 \
    192.0.0.170/31 192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 \
    ::/127 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10";

/// An address alone, or with a prefix length or a netmask.
pub(crate) fn network(text: &str) -> Result<IpNet> {
    let parse = || match text.split_once('/') {
        None => text.parse::<IpAddr>().ok().map(IpNet::from),
        Some((address, mask)) => match mask.parse() {
            Ok(length) => IpNet::new(address.parse().ok()?, length).ok(),
            Err(_) => IpNet::with_netmask(address.parse().ok()?, mask.parse().ok()?).ok(),
        },
    };
    parse().ok_or_else(|| error!("'{text}' is not a network").hint("write it as 10.0.0.0/8"))
}

/// As in Salt, nothing is within what is not a network, such as `10.0.0.1/8`.
pub(crate) fn within(cidr: &str) -> impl Fn(IpAddr) -> bool {
    let net = network(cidr).ok().filter(|net| *net == net.trunc());
    move |address| net.is_some_and(|net| net.contains(&address))
}

pub(crate) fn is_private(address: IpAddr) -> bool {
    PRIVATE.split(' ').any(|cidr| within(cidr)(address.to_canonical()))
}
