//! Addresses, gateways, the resolver and the host's names.

use std::collections::BTreeSet;
use std::net::IpAddr;

use indexmap::IndexSet;

use super::known;
use crate::system::Reader;
use crate::system::network::{Family, Interface};
use crate::value::{Map, Value, map};

/// The addresses of one family, sorted.
pub(crate) fn addresses<'a>(
    interfaces: impl IntoIterator<Item = &'a Interface>,
    family: Family,
) -> BTreeSet<IpAddr> {
    let all =
        interfaces.into_iter().flat_map(|interface| &interface.addresses).map(|address| address.net.addr());
    all.filter(|address| Family::of(*address) == family).collect()
}

pub(super) fn texts(addresses: impl IntoIterator<Item = IpAddr>) -> Value {
    addresses.into_iter().map(|address| address.to_string()).collect()
}

pub(super) fn grains(host: &Reader, hostname: &str) -> Map {
    let interfaces = host.interfaces().unwrap_or_default();
    let by_interface = |families: &[Family]| -> Map {
        let listed = |interface: &Interface| {
            let mut addresses: Vec<_> = interface.addresses.iter().collect();
            addresses.sort_by_key(|address| (address.secondary, address.net.addr().is_ipv6()));
            let addresses = addresses.into_iter().map(|address| address.net.addr());
            texts(addresses.filter(|address| families.contains(&Family::of(*address))))
        };
        interfaces.iter().map(|interface| (&interface.name, listed(interface))).collect()
    };
    let hardware = interfaces.iter().filter_map(|it| Some((&it.name, it.hardware_address.as_ref()?)));
    let mut routes = host.routes();
    routes.retain(|route| route.destination.prefix_len() == 0);
    let gateway = |family| match routes.iter().find(|route| Family::of(route.destination.addr()) == family) {
        Some(route) => route.gateway.map_or(Value::Bool(true), |gateway| gateway.to_string().into()),
        None => Value::Bool(false),
    };
    let mut grains = known(map! {
        "localhost" => hostname,
        "ipv4" => texts(addresses(&interfaces, Family::V4)),
        "ipv6" => texts(addresses(&interfaces, Family::V6)),
        "ip_interfaces" => by_interface(&[Family::V4, Family::V6]),
        "ip4_interfaces" => by_interface(&[Family::V4]),
        "ip6_interfaces" => by_interface(&[Family::V6]),
        "hwaddr_interfaces" => hardware.collect::<Map>(),
        "ip_gw" => !routes.is_empty(),
        "ip4_gw" => gateway(Family::V4),
        "ip6_gw" => gateway(Family::V6),
        "dns" => host.resolver_settings().map(|text| resolver(&text)),
    });
    grains.extend(host.listed_name(hostname).map(|fqdn| names(&fqdn)).unwrap_or_default());
    grains
}

pub(super) fn names(fqdn: &str) -> Map {
    let (host, domain) = fqdn.split_once('.').unwrap_or((fqdn, ""));
    map! { "fqdn" => fqdn, "host" => host, "domain" => domain }
}

/// Every name that one of this machine's addresses resolves back to.
pub(crate) fn fqdns(host: &Reader) -> Value {
    // Each look-up may wait for DNS, so several run at once.
    const AT_ONCE: usize = 16;
    let interfaces = host.interfaces().unwrap_or_default();
    let own = [Family::V4, Family::V6].into_iter().flat_map(|family| addresses(&interfaces, family));
    let own: Vec<_> = own.filter(|address| !address.is_loopback()).collect();
    let mut found = BTreeSet::new();
    for batch in own.chunks(AT_ONCE) {
        std::thread::scope(|scope| {
            let asked: Vec<_> = batch.iter().map(|address| scope.spawn(|| host.names_of(*address))).collect();
            for names in asked.into_iter().filter_map(|thread| thread.join().ok()?.ok()) {
                let kept = names.into_iter().enumerate().filter(|(at, name)| *at == 0 || name.contains('.'));
                found.extend(kept.map(|(_, name)| name));
            }
        });
    }
    found.into_iter().collect()
}

fn resolver(settings: &str) -> Map {
    let (mut servers, mut options) = (IndexSet::<IpAddr>::new(), IndexSet::new());
    let (mut domain, mut search, mut sortlist) = ("", Vec::new(), Vec::new());
    for line in settings.lines() {
        let words: Vec<_> =
            line.split_whitespace().take_while(|word| !word.starts_with(['#', ';'])).collect();
        match words[..] {
            ["nameserver", address, ..] => servers.extend(address.parse::<IpAddr>()),
            ["domain", name, ..] => domain = name,
            ["search", ref names @ ..] => search = names.to_vec(),
            ["sortlist", ref networks @ ..] => sortlist.extend_from_slice(networks),
            ["options", ref given @ ..] => options.extend(given.iter().copied()),
            _ => {}
        }
    }
    map! {
        "nameservers" => texts(servers.iter().copied()),
        "ip4_nameservers" => texts(servers.iter().copied().filter(IpAddr::is_ipv4)),
        "ip6_nameservers" => texts(servers.iter().copied().filter(IpAddr::is_ipv6)),
        "sortlist" => sortlist,
        "domain" => domain,
        "search" => search,
        "options" => options.into_iter().collect::<Value>(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_resolvers_settings_are_read() {
        let dns =
            resolver("# made\nnameserver 192.0.2.53 # ours\nnameserver ::1\nsearch a.test b.test ;old\n");
        assert_eq!(dns["nameservers"], vec!["192.0.2.53", "::1"].into());
        assert_eq!(dns["ip6_nameservers"], vec!["::1"].into());
        assert_eq!(dns["search"], vec!["a.test", "b.test"].into());
    }
}
