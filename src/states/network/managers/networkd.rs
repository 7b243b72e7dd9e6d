//! systemd-networkd's files. An interface follows the first `.network` file that matches it, so brine's sort early.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Edit, Files, Manager, Route, unconfigured};
use crate::error::{Result, error};
use crate::states::network::link::{Kind, Link, Method};
use crate::system::Reader;
use crate::system::network::networkd::{FOLDER, OWN_PREFIX};

pub(super) struct Networkd;

/// The kernel's name for an option of a bond, networkd's, and the unit.
const BOND_OPTIONS: [(&str, &str, &str); 6] = [
    ("mode", "Mode", ""),
    ("miimon", "MIIMonitorSec", "ms"),
    ("updelay", "UpDelaySec", "ms"),
    ("downdelay", "DownDelaySec", "ms"),
    ("lacp_rate", "LACPTransmitRate", ""),
    ("xmit_hash_policy", "TransmitHashPolicy", ""),
];

fn own_file(name: &str, suffix: &str) -> Utf8PathBuf {
    format!("{FOLDER}/{OWN_PREFIX}{name}.{suffix}").into()
}

fn drop_in(file: &Utf8Path, name: &str) -> Utf8PathBuf {
    format!("{FOLDER}/{}.d/brine-{name}.conf", file.file_name().unwrap_or_default()).into()
}

fn set(key: &str, value: Option<impl ToString>) -> Option<String> {
    value.map(|value| format!("{key}={}", value.to_string()))
}

/// Nothing if it would be empty.
fn section(name: &str, lines: impl IntoIterator<Item = Option<String>>) -> Vec<String> {
    let mut lines = Vec::from_iter(lines.into_iter().flatten());
    if !lines.is_empty() {
        lines.insert(0, format!("[{name}]"));
    }
    lines
}

fn membership(kind: &str, master: &str) -> Option<String> {
    set(if kind == "bond" { "Bond" } else { "Bridge" }, Some(master))
}

fn network_file(link: &Link) -> Vec<String> {
    let [four, six] = link.families.each_ref().map(|family| family.method);
    let dhcp = match (four, six) {
        (Method::Dhcp, Method::Dhcp) => Some("yes"),
        (Method::Dhcp, _) => Some("ipv4"),
        (_, Method::Dhcp) => Some("ipv6"),
        _ => None,
    };
    let network = [
        set("DHCP", dhcp),
        set("LinkLocalAddressing", (six == Method::Off).then_some("no")),
        set("IPv6AcceptRA", matches!(six, Method::Off | Method::Static).then_some("no")),
        // As ifupdown does, and so that the result can be seen without a cable.
        set("ConfigureWithoutCarrier", link.addresses().next().map(|_| "yes")),
        set("Domains", (!link.search.is_empty()).then(|| link.search.join(" "))),
        link.master.as_ref().and_then(|(kind, master)| membership(kind, master)),
    ];
    let lists = link.addresses().map(|net| set("Address", Some(net)));
    let lists = lists.chain(link.dns.iter().map(|server| set("DNS", Some(server))));
    let hardware = [
        set("MTUBytes", link.mtu),
        set("MACAddress", link.hardware_address.as_ref()),
        set("ActivationPolicy", (!link.enabled).then_some("down")),
    ];
    let offered = [
        set("UseDNS", (!link.takes_offered_dns).then_some("no")),
        set("UseRoutes", (!link.takes_offered_route).then_some("no")),
        set("RouteMetric", link.metric),
    ];
    let gateways = link.families.iter().filter_map(|family| family.gateway);
    let routes =
        gateways.map(|gateway| section("Route", [set("Gateway", Some(gateway)), set("Metric", link.metric)]));
    let sections = [
        section("Match", [set("Name", Some(&link.name))]),
        section("Link", hardware),
        section("Network", network.into_iter().chain(lists)),
        section("DHCPv4", offered.into_iter().filter(|_| four == Method::Dhcp)),
    ];
    sections.into_iter().chain(routes).flatten().collect()
}

fn device_file(link: &Link) -> Vec<String> {
    let (kind, options) = match &link.kind {
        Kind::Ethernet => return Vec::new(),
        Kind::Bond(options) => {
            let spell = |(own, key, unit): (&str, &str, &str)| {
                set(
                    key,
                    options.iter().find(|(name, _)| *name == own).map(|(_, value)| format!("{value}{unit}")),
                )
            };
            ("bond", section("Bond", BOND_OPTIONS.map(spell)))
        }
        Kind::Bridge { stp, delay } => {
            ("bridge", section("Bridge", [set("STP", Some(stp)), set("ForwardDelaySec", *delay)]))
        }
        Kind::Vlan { id, .. } => ("vlan", section("VLAN", [set("Id", Some(id))])),
    };
    [section("NetDev", [set("Name", Some(&link.name)), set("Kind", Some(kind))]), options].concat()
}

/// The file that configures this interface and no other.
fn sole_file(host: &Reader, name: &str) -> Result<Option<Utf8PathBuf>> {
    let own = own_file(name, "network");
    if host.is_file(&own) {
        return Ok(Some(own));
    }
    let files = host.networkd_files()?;
    let Some(file) = files.get(name) else { return Ok(None) };
    match files.values().filter(|other| *other == file).count() {
        1 => Ok(Some(file.clone())),
        _ => Err(unconfigured(name)),
    }
}

/// Gives an interface a file of brine's, unless it has one.
fn take_over(host: &Reader, name: &str, files: &mut Files) -> Result<Utf8PathBuf> {
    let own = own_file(name, "network");
    let is_earlier = |file: &&Utf8PathBuf| file.file_name() < own.file_name();
    if let Some(file) = host.networkd_files()?.get(name).filter(is_earlier) {
        return Err(error!("{file} configures {name}, and comes before {own}").hint("remove or rename it"));
    }
    if !host.is_file(&own) {
        files.insert(own.clone(), section("Match", [set("Name", Some(name))]));
    }
    Ok(own)
}

impl Manager for Networkd {
    fn interface(&self, host: &Reader, link: &Link) -> Result<Option<Edit>> {
        let (name, mut files) = (&link.name, Files::new());
        let own = take_over(host, name, &mut files)?;
        files.extend([(own, network_file(link)), (own_file(name, "netdev"), device_file(link))]);
        let tie = format!("with-{name}");
        let primary = match &link.kind {
            Kind::Bond(options) => {
                options.iter().find(|(option, _)| *option == "primary").map(|(_, name)| name)
            }
            _ => None,
        };
        if primary.is_some_and(|name| !link.members.iter().flatten().any(|member| member == name)) {
            return Err(error!("`primary` is not among `slaves`").hint("list it there"));
        }
        if link.members.is_some() {
            let ties = glob::glob(drop_in("*.network".into(), &tie).as_str()).into_iter().flatten().flatten();
            files.extend(ties.flat_map(Utf8PathBuf::from_path_buf).map(|path| (path, Vec::new())));
        }
        for member in link.members.iter().flatten() {
            let is_first = set("PrimarySlave", (primary == Some(member)).then_some("yes"));
            let file = drop_in(&take_over(host, member, &mut files)?, &tie);
            files.insert(file, section("Network", [membership(link.as_master(), name), is_first]));
        }
        if let Kind::Vlan { parent, .. } = &link.kind {
            let file = sole_file(host, parent)?.map_or_else(|| take_over(host, parent, &mut files), Ok)?;
            files.insert(drop_in(&file, &tie), section("Network", [set("VLAN", Some(name))]));
        }
        Edit::of_files(host, files, 0o644)
    }

    fn routes(&self, host: &Reader, name: &str, routes: &[Route]) -> Result<Option<Edit>> {
        let file = sole_file(host, name)?.ok_or_else(|| unconfigured(name))?;
        let lines = routes.iter().flat_map(|Route { destination, gateway, metric }| {
            section(
                "Route",
                [set("Destination", Some(destination)), set("Gateway", *gateway), set("Metric", *metric)],
            )
        });
        Edit::of_files(host, [(drop_in(&file, "routes"), lines.collect())].into(), 0o644)
    }
}
