//! Salt's filters for addresses and networks.

use std::net::IpAddr;

use ipnet::IpNet;

use super::Table;
use crate::error::{Result, error};
use crate::render::jinja::args::{Arg, Args};
use crate::render::jinja::limits;
use crate::render::jinja::object::{Object, SequenceKind, arithmetic};
use crate::system::network::addresses::{is_private, network, within};

pub(super) const FILTERS: Table = &[
    ("filter_by_networks", |_, it, args| in_networks(it, &args.one("networks")?)),
    ("gen_mac", |_, it, args| {
        let [a, b, c] = std::array::from_fn(|_| fastrand::u8(..));
        args.none().and(it.to_text()).map(|prefix| format!("{prefix}:{a:02X}:{b:02X}:{c:02X}").into())
    }),
    ("ip_host", |_, it, args| describe(it, args, |net| Ok(net.to_string().into()))),
    ("ipaddr", |_, it, args| keep(it, args, None)),
    ("ipv4", |_, it, args| keep(it, args, Some(4))),
    ("ipv6", |_, it, args| keep(it, args, Some(6))),
    ("ipwrap", |_, it, args| {
        let wrap = |item: Object| match item.as_str().map(str::parse) {
            Some(Ok(IpAddr::V6(address))) => format!("[{address}]").into(),
            _ => item,
        };
        args.none()?;
        Ok(if is_many(it) { it.iterate()?.into_iter().map(wrap).collect() } else { wrap(it.clone()) })
    }),
    ("is_ip", |_, it, args| is_address(it, args, None)),
    ("is_ipv4", |_, it, args| is_address(it, args, Some(4))),
    ("is_ipv6", |_, it, args| is_address(it, args, Some(6))),
    ("mac_str_to_bytes", |_, it, args| {
        let digits: String =
            args.none().and(it.text())?.chars().filter(char::is_ascii_alphanumeric).collect();
        let bytes = hex::decode(digits).ok().filter(|bytes| bytes.len() == 6);
        bytes
            .map(Object::bytes)
            .ok_or_else(|| error!("not a MAC address").hint("write it as 00:11:22:aa:bb:cc"))
    }),
    ("network_hosts", |_, it, args| describe(it, args, hosts)),
    ("network_size", |_, it, args| describe(it, args, |net| size(net).map(Object::Int))),
];

/// An address, or an interface if it was written with a prefix.
struct Address {
    net: IpNet,
    has_prefix: bool,
}

impl Address {
    fn parse(value: &Object) -> Option<Self> {
        if let Object::Int(number) = value {
            return Some(Self {
                net: IpAddr::V4(u32::try_from(*number).ok()?.into()).into(),
                has_prefix: false,
            });
        }
        let text = value.as_str()?;
        Some(Self { net: network(text).ok()?, has_prefix: text.contains('/') })
    }

    fn version(&self) -> i64 {
        if self.net.addr().is_ipv4() { 4 } else { 6 }
    }

    fn spelling(&self) -> Object {
        if self.has_prefix { self.net.to_string() } else { self.net.addr().to_string() }.into()
    }

    fn is(&self, property: &str) -> Result<bool> {
        let address = self.net.addr();
        let is_in = |networks: &str| networks.split(' ').any(|cidr| within(cidr)(address));
        Ok(match property {
            "global" | "public" => !is_private(address),
            "private" => is_private(address),
            "link-local" | "linklocal" | "link_local" | "ll" => is_in("169.254.0.0/16 fe80::/10"),
            "loopback" | "lo" => address.is_loopback(),
            "multicast" => address.is_multicast(),
            "reserved" if address.is_ipv4() => is_in("240.0.0.0/4"),
            "reserved" => !is_in("2000::/3 fc00::/7 fe80::/9 ff00::/8"),
            "site-local" | "site_local" | "sl" => is_in("fec0::/10"),
            "unspecified" => address.is_unspecified(),
            "" => true,
            // Salt would let every address through.
            other => {
                let known =
                    "global, private, link-local, loopback, multicast, reserved, site-local or unspecified";
                return Err(error!("there is no option '{other}'").hint(format!("use {known}")));
            }
        })
    }
}

fn is_many(value: &Object) -> bool {
    value.is_list() || value.is_tuple() || value.sequence_kind() == Some(SequenceKind::Generator)
}

/// The addresses among `items` that fit, those of IPv4 first.
fn matching(items: &[Object], options: &Arg, version: Option<i64>) -> Result<Vec<Address>> {
    let mut found = Vec::new();
    for address in items.iter().filter_map(Address::parse) {
        let mut fits = version.is_none_or(|version| version == address.version());
        for property in options.text_or("")?.split(',') {
            fits &= address.is(property.trim())?;
        }
        found.extend(fits.then_some(address));
    }
    found.sort_by_key(Address::version);
    Ok(found)
}

fn candidates(value: &Object) -> Result<Vec<Object>> {
    if is_many(value) {
        value.iterate()
    } else {
        Ok(value.defined()?.as_str().map(Object::from).into_iter().collect())
    }
}

fn is_address(value: &Object, args: Args, version: Option<i64>) -> Result<Object> {
    let [options] = args.bind(["options"])?;
    Ok((!matching(std::slice::from_ref(value.defined()?), &options, version)?.is_empty()).into())
}

fn keep(value: &Object, args: Args, version: Option<i64>) -> Result<Object> {
    let [options] = args.bind(["options"])?;
    let found = matching(&candidates(value)?, &options, version)?;
    let mut spellings = found.iter().map(Address::spelling);
    Ok(if is_many(value) { spellings.collect() } else { spellings.next().into() })
}

fn describe(value: &Object, args: Args, answer: fn(IpNet) -> Result<Object>) -> Result<Object> {
    let [options, version] = args.bind(["options", "version"])?;
    match matching(&candidates(value)?, &options, version.optional_int()?)?.as_slice() {
        [] => Ok(Object::None),
        [only] if !is_many(value) => answer(only.net),
        all => all.iter().map(|address| limits::check().and_then(|()| answer(address.net))).collect(),
    }
}

fn size(net: IpNet) -> Result<i64> {
    2_i64.checked_pow((net.max_prefix_len() - net.prefix_len()).into()).ok_or_else(arithmetic::overflow)
}

fn hosts(net: IpNet) -> Result<Object> {
    let size = size(net)?;
    limits::list_size(usize::try_from(size).unwrap_or(usize::MAX))?;
    // The first address of an IPv6 network belongs to its routers.
    let skipped = usize::from(net.addr().is_ipv6() && size > 2);
    Ok(net.hosts().skip(skipped).map(|host| host.to_string()).collect())
}

fn in_networks(addresses: &Object, networks: &Object) -> Result<Object> {
    if let Object::None = networks {
        return Ok(addresses.clone());
    }
    let networks =
        networks.iterate()?.iter().map(|cidr| network(cidr.text()?)).collect::<Result<Vec<_>>>()?;
    let inside = |addresses: &Object| {
        let mut kept = Vec::new();
        for written in addresses.iterate()? {
            let address = network(written.text()?)?.addr();
            kept.extend(networks.iter().filter(|net| net.contains(&address)).map(|_| written.clone()));
            limits::list_size(kept.len())?;
        }
        Ok(Object::list(kept))
    };
    let Object::Dict(interfaces) = addresses else { return inside(addresses) };
    let pairs = interfaces.pairs().into_iter().map(|(name, addresses)| Ok((name, inside(&addresses)?)));
    Object::dict(pairs.collect::<Result<Vec<_>>>()?)
}
