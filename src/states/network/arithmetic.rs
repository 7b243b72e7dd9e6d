//! `network.*` and `netaddress.*` functions that only compute with addresses.

use std::net::IpAddr;

use ipnet::{IpAddrRange, IpNet, Ipv4AddrRange, Ipv6AddrRange};

use crate::arguments::FromValue;
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::system::network::addresses::{is_private, network, within};
use crate::value::{Value, map};

/// The longest list of addresses that a template may ask for.
const MOST_HOST_BITS: u8 = 16;

functions! {
    /// The network that an address is in, such as `10.1.2.0/24`.
    "network.calc_net" CalcNet {
        /// The address, with its prefix unless `netmask` is given.
        ip_addr: String,
        /// A netmask or the length of a prefix.
        netmask: Option<String>,
    } => calc_net(given) pure;

    /// A network's `network`, `netmask` and `broadcast` addresses.
    "network.convert_cidr" ConvertCidr {
        /// The network.
        cidr: IpNet,
    } => convert_cidr(given) pure;

    /// Whether an address is in a network.
    "network.ip_in_subnet" IpInSubnet {
        /// An address, or a list of which any may match.
        ip_addr: Vec<IpAddr>,
        /// The network.
        cidr: String,
    } => ip_in_subnet(given) pure;

    /// Whether an address is reserved for private use.
    "network.is_private" IsPrivate {
        /// The address.
        ip_addr: IpAddr,
    } => network_is_private(given) pure;

    /// Whether an address is a loopback address.
    "network.is_loopback" IsLoopback {
        /// The address.
        ip_addr: IpAddr,
    } => is_loopback(given) pure;

    /// The name of an address's PTR record.
    "network.reverse_ip" ReverseIp {
        /// The address.
        ip_addr: IpAddr,
    } => reverse_ip(given) pure;

    /// Every address of a network, up to 65,536 of them.
    "netaddress.list_cidr_ips" ListCidrIps {
        /// The network.
        cidr: IpNet,
    } => list_cidr_ips(given) pure;

    /// Every address of a network, as IPv6 addresses.
    "netaddress.list_cidr_ips_ipv6" ListCidrIpsAsSix {
        /// The network.
        cidr: IpNet,
    } => list_cidr_ips_ipv6(given) pure;

    /// A network's netmask.
    "netaddress.cidr_netmask" CidrNetmask {
        /// The network.
        cidr: IpNet,
    } => cidr_netmask(given) pure;

    /// A network's broadcast address.
    "netaddress.cidr_broadcast" CidrBroadcast {
        /// The network.
        cidr: IpNet,
    } => cidr_broadcast(given) pure;

    /// Whether a text is an address or a network.
    "dig.check_ip" | "dnsutil.check_ip" CheckIp {
        /// The text.
        addr: Value,
    } => check_ip(given) pure;
}

fn calc_net(given: CalcNet) -> Result<impl Reply> {
    let text = given.netmask.map_or(given.ip_addr.clone(), |mask| format!("{}/{mask}", given.ip_addr));
    Ok(network(&text)?.trunc().to_string())
}

fn convert_cidr(ConvertCidr { cidr }: ConvertCidr) -> Result<impl Reply> {
    Ok(map! {
        "network" => cidr.network().to_string(),
        "netmask" => cidr.netmask().to_string(),
        "broadcast" => cidr.broadcast().to_string(),
    })
}

fn ip_in_subnet(given: IpInSubnet) -> Result<impl Reply> {
    Ok(given.ip_addr.into_iter().any(within(&given.cidr)))
}

fn network_is_private(given: IsPrivate) -> Result<impl Reply> {
    Ok(is_private(given.ip_addr))
}

fn is_loopback(given: IsLoopback) -> Result<impl Reply> {
    Ok(given.ip_addr.is_loopback())
}

fn reverse_ip(given: ReverseIp) -> Result<impl Reply> {
    Ok(reverse_pointer(given.ip_addr))
}

fn list_cidr_ips(given: ListCidrIps) -> Result<impl Reply> {
    Ok(every_address(given.cidr)?.map(|address| address.to_string()).collect::<Value>())
}

fn list_cidr_ips_ipv6(given: ListCidrIpsAsSix) -> Result<impl Reply> {
    let as_six = |address| match address {
        IpAddr::V4(four) => four.to_ipv6_mapped().to_string(),
        IpAddr::V6(six) => six.to_string(),
    };
    Ok(every_address(given.cidr)?.map(as_six).collect::<Value>())
}

fn cidr_netmask(given: CidrNetmask) -> Result<impl Reply> {
    Ok(given.cidr.netmask().to_string())
}

fn cidr_broadcast(given: CidrBroadcast) -> Result<impl Reply> {
    Ok(given.cidr.broadcast().to_string())
}

fn check_ip(given: CheckIp) -> Result<impl Reply> {
    Ok(given.addr.as_str().is_some_and(|text| network(text).is_ok()))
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
