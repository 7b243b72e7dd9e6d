//! `network.*` and `netaddress.*` functions that only compute with addresses.

use std::net::IpAddr;

use ipnet::{IpAddrRange, IpNet, Ipv4AddrRange, Ipv6AddrRange};

use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::functions::pure_functions;
use crate::value::{Value, map};

/// The longest list of addresses that a template may ask for.
const MOST_HOST_BITS: u8 = 16;

/// What Python's `ipaddress` calls private.
const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 \
    192.0.0.170/31 192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 \
    ::/127 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10";

pure_functions! {
    /// The network that an address is in, such as `10.1.2.0/24`.
    "network.calc_net" CalcNet {
        /// The address, with its prefix unless `netmask` is given.
        ip_addr: String,
        /// A netmask or the length of a prefix.
        netmask: Option<String>,
    } => |given| {
        let text = given.netmask.map_or(given.ip_addr.clone(), |mask| format!("{}/{mask}", given.ip_addr));
        Ok(network(&text)?.trunc().to_string())
    };

    /// A network's `network`, `netmask` and `broadcast` addresses.
    "network.convert_cidr" ConvertCidr {
        /// The network.
        cidr: IpNet,
    } => |ConvertCidr { cidr }| Ok(map! {
        "network" => cidr.network().to_string(),
        "netmask" => cidr.netmask().to_string(),
        "broadcast" => cidr.broadcast().to_string(),
    });

    /// Whether an address is in a network.
    "network.ip_in_subnet" IpInSubnet {
        /// An address, or a list of which any may match.
        ip_addr: Vec<IpAddr>,
        /// The network.
        cidr: String,
    } => |given| Ok(given.ip_addr.into_iter().any(within(&given.cidr)));

    /// Whether an address is reserved for private use.
    "network.is_private" IsPrivate {
        /// The address.
        ip_addr: IpAddr,
    } => |given| Ok(is_private(given.ip_addr));

    /// Whether an address is a loopback address.
    "network.is_loopback" IsLoopback {
        /// The address.
        ip_addr: IpAddr,
    } => |given| Ok(given.ip_addr.is_loopback());

    /// The name of an address's PTR record.
    "network.reverse_ip" ReverseIp {
        /// The address.
        ip_addr: IpAddr,
    } => |given| Ok(reverse_pointer(given.ip_addr));

    /// Every address of a network, up to 65,536 of them.
    "netaddress.list_cidr_ips" ListCidrIps {
        /// The network.
        cidr: IpNet,
    } => |given| Ok(every_address(given.cidr)?.map(|address| address.to_string()).collect::<Value>());

    /// Every address of a network, as IPv6 addresses.
    "netaddress.list_cidr_ips_ipv6" ListCidrIpsAsSix {
        /// The network.
        cidr: IpNet,
    } => |given| {
        let as_six = |address| match address {
            IpAddr::V4(four) => four.to_ipv6_mapped().to_string(),
            IpAddr::V6(six) => six.to_string(),
        };
        Ok(every_address(given.cidr)?.map(as_six).collect::<Value>())
    };

    /// A network's netmask.
    "netaddress.cidr_netmask" CidrNetmask {
        /// The network.
        cidr: IpNet,
    } => |given| Ok(given.cidr.netmask().to_string());

    /// A network's broadcast address.
    "netaddress.cidr_broadcast" CidrBroadcast {
        /// The network.
        cidr: IpNet,
    } => |given| Ok(given.cidr.broadcast().to_string());

    /// Whether a text is an address or a network.
    "dig.check_ip" | "dnsutil.check_ip" CheckIp {
        /// The text.
        addr: Value,
    } => |given| Ok(given.addr.as_str().is_some_and(|text| network(text).is_ok()));
}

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

fn reverse_pointer(address: IpAddr) -> String {
    let (parts, zone): (Vec<_>, _) = match address {
        IpAddr::V4(four) => (four.octets().iter().rev().map(u8::to_string).collect(), "in-addr.arpa"),
        IpAddr::V6(six) => (hex::encode(six.octets()).chars().rev().map(String::from).collect(), "ip6.arpa"),
    };
    format!("{}.{zone}", parts.join("."))
}

fn every_address(cidr: IpNet) -> Result<IpAddrRange> {
    if cidr.max_prefix_len() - cidr.prefix_len() > MOST_HOST_BITS {
        return Err(error!("{cidr} has too many addresses to list").hint("use a network of 65,536 or fewer"));
    }
    Ok(match cidr {
        IpNet::V4(net) => Ipv4AddrRange::new(net.network(), net.broadcast()).into(),
        IpNet::V6(net) => Ipv6AddrRange::new(net.network(), net.broadcast()).into(),
    })
}

impl FromValue for IpNet {
    fn from_value(value: Value) -> Result<Self> {
        network(&String::from_value(value)?)
    }
}

impl FromValue for IpAddr {
    fn from_value(value: Value) -> Result<Self> {
        let text = String::from_value(value)?;
        text.parse().map_err(|_| error!("'{text}' is not an IP address").hint("write it without a prefix"))
    }
}
