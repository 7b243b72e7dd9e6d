//! NetworkManager's profiles, through nmcli. A profile is changed where it is, and keeps what no argument is about.

use std::collections::HashMap;
use std::net::IpAddr;

use camino::Utf8Path;

use super::{Edit, Manager, Route, unconfigured};
use crate::error::{Result, error};
use crate::states::network::link::{Kind, Link, Method};
use crate::states::network::spelling::diff;
use crate::system::network::network_manager::{Profile, nmcli};
use crate::system::process::Command;
use crate::system::{Reader, Writer};

pub(super) struct NetworkManager;

const FOLDERS: [&str; 2] = ["/etc/NetworkManager/system-connections", "/etc/sysconfig/network-scripts"];

/// Each property with its value as nmcli shows it.
type Properties = Vec<(String, String)>;

fn joined<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(",")
}

fn yes_or_no(flag: bool) -> String {
    if flag { "yes" } else { "no" }.into()
}

fn addressing(link: &Link) -> Properties {
    let has_ipv4 = link.families[0].method == Method::Dhcp || !link.families[0].addresses.is_empty();
    let mut properties = Properties::new();
    for (family, prefix) in link.families.iter().zip(["ipv4", "ipv6"]) {
        let is_six = prefix == "ipv6";
        let method = match family.method {
            Method::Off => "disabled",
            Method::Static if !family.addresses.is_empty() => "manual",
            Method::Static if is_six => "link-local",
            Method::Static => "disabled",
            // With no address of either kind, the profile would never come up.
            Method::Auto if !has_ipv4 && link.dns.is_empty() && family.addresses.is_empty() => "ignore",
            Method::Auto | Method::Dhcp => "auto",
        };
        let servers = link.dns.iter().filter(|server| IpAddr::is_ipv6(server) == is_six);
        let own = [
            ("method", method.into()),
            ("addresses", joined(&family.addresses)),
            ("gateway", joined(family.gateway)),
            ("dns", joined(servers)),
            ("dns-search", joined(link.search.iter().filter(|_| has_ipv4 != is_six))),
            ("route-metric", link.metric.map_or("-1".into(), |metric| metric.to_string())),
            ("ignore-auto-dns", yes_or_no(!link.takes_offered_dns)),
            ("never-default", yes_or_no(!link.takes_offered_route && !is_six)),
        ];
        properties.extend(own.map(|(name, value)| (format!("{prefix}.{name}"), value)));
    }
    properties
}

fn membership(master: Option<(&str, &str)>) -> [(&'static str, String); 2] {
    let (kind, name) = master.unwrap_or_default();
    [("connection.slave-type", kind.into()), ("connection.master", name.into())]
}

/// The profile's type, and its properties.
fn spell(link: &Link, is_member: bool) -> (&'static str, Properties) {
    let (kind, mut own) = match &link.kind {
        Kind::Ethernet => ("802-3-ethernet", Vec::new()),
        Kind::Bond(options) => (
            "bond",
            vec![("bond.options", joined(options.iter().map(|(name, value)| format!("{name}={value}"))))],
        ),
        Kind::Bridge { stp, delay } => {
            let delay = delay.filter(|_| *stp).map(|delay| ("bridge.forward-delay", delay.to_string()));
            ("bridge", [("bridge.stp", yes_or_no(*stp))].into_iter().chain(delay).collect())
        }
        Kind::Vlan { parent, id } => {
            ("vlan", vec![("vlan.parent", parent.clone()), ("vlan.id", id.to_string())])
        }
    };
    own.extend([
        ("connection.autoconnect", yes_or_no(link.enabled)),
        ("802-3-ethernet.mtu", link.mtu.map_or("auto".into(), |mtu| mtu.to_string())),
        ("802-3-ethernet.cloned-mac-address", joined(&link.hardware_address)),
    ]);
    own.extend(matches!(kind, "bond" | "bridge").then(|| ("connection.autoconnect-slaves", "1".into())));
    own.extend(link.zone.clone().map(|zone| ("connection.zone", zone)));
    if link.master.is_some() || !is_member {
        own.extend(membership(link.master.as_ref().map(|(kind, name)| (*kind, name.as_str()))));
    }
    let own = own.into_iter().map(|(name, value)| (name.to_owned(), value));
    (kind, own.chain(if is_member { Vec::new() } else { addressing(link) }).collect())
}

fn meaning(property: &str, value: &str) -> Vec<String> {
    let items = value.split(',').map(|item| item.trim().to_lowercase()).filter(|item| !item.is_empty());
    let mut items = Vec::from_iter(items.filter(|item| !(property.ends_with(".mtu") && item == "auto")));
    if property == "bond.options" {
        items.sort();
    }
    items
}

#[derive(Default)]
struct Work {
    commands: Vec<Command>,
    old: Vec<String>,
    new: Vec<String>,
}

impl Work {
    fn ensure(&mut self, host: &Reader, name: &str, kind: &str, mut wanted: Properties) -> Result<()> {
        let profile = host.profile_of(name)?;
        let held =
            profile.as_ref().map(|it| host.properties_of(it)).transpose()?.unwrap_or_else(HashMap::new);
        let old = |property: &str| held.get(property).map_or("", String::as_str);
        if profile.is_some() && !kind.is_empty() && old("connection.type") != kind {
            return Err(error!("NetworkManager has {name} as {}", old("connection.type"))
                .hint("check `type`, or delete that profile"));
        }
        wanted.push(("connection.interface-name".into(), name.into()));
        wanted.retain(|(property, value)| meaning(property, value) != meaning(property, old(property)));
        for (property, value) in &wanted {
            self.old.extend(profile.as_ref().map(|_| format!("{name} {property}: {}", old(property))));
            self.new.push(format!("{name} {property}: {value}"));
        }
        let command = match profile {
            _ if wanted.is_empty() => return Ok(()),
            Some(profile) => nmcli(["connection", "modify", "uuid", &profile.uuid]),
            None => {
                let kind = if kind.is_empty() { "802-3-ethernet" } else { kind };
                nmcli(["connection", "add", "type", kind, "con-name", name])
            }
        };
        self.commands.push(command.args(wanted.iter().flat_map(|(property, value)| [property, value])));
        Ok(())
    }

    fn edit(self) -> Option<Edit> {
        let (diff, commands) = (diff(&self.old, &self.new), self.commands);
        let has_work = !commands.is_empty();
        let write = move |host: &Writer| {
            let run =
                |host: &Writer| commands.iter().try_for_each(|it| host.execute(it)?.checked().map(drop));
            host.recording_trees(&FOLDERS.map(|folder| Utf8Path::new(folder).into()), run)
        };
        has_work.then(|| Edit { diff, write: Box::new(write) })
    }
}

fn is_under(profile: &Profile, master: &str, all: &[Profile]) -> bool {
    profile.master == master
        || all.iter().any(|other| other.interface == master && other.uuid == profile.master)
}

impl Manager for NetworkManager {
    fn interface(&self, host: &Reader, link: &Link) -> Result<Option<Edit>> {
        for name in link.members.iter().flatten().chain([&link.name]) {
            if host.device_state(name)?.is_some_and(|state| state.is_unmanaged()) {
                return Err(error!("NetworkManager is told to leave {name} alone")
                    .hint("see `unmanaged-devices` and `managed` in its configuration"));
            }
        }
        // A bridge or a bond may have listed it, and it then says nothing of that itself.
        let is_bare =
            link.addresses().next().is_none() && link.families.iter().all(|it| it.method != Method::Dhcp);
        let is_listed = is_bare && host.profile_of(&link.name)?.is_some_and(|it| !it.master.is_empty());
        let (mut work, (kind, properties)) =
            (Work::default(), spell(link, link.master.is_some() || is_listed));
        work.ensure(host, &link.name, kind, properties)?;
        let Some(members) = &link.members else { return Ok(work.edit()) };
        for member in members {
            let tie = membership(Some((link.as_master(), &link.name)));
            work.ensure(host, member, "", tie.map(|(name, value)| (name.to_owned(), value)).into())?;
        }
        let all = host.profiles()?;
        for stray in
            all.iter().filter(|it| is_under(it, &link.name, &all) && !members.contains(&it.interface))
        {
            work.old.push(format!("{} connection.master: {}", stray.interface, link.name));
            work.commands.push(nmcli(["connection", "delete", "uuid", &stray.uuid]));
        }
        Ok(work.edit())
    }

    fn routes(&self, host: &Reader, name: &str, routes: &[Route]) -> Result<Option<Edit>> {
        host.profile_of(name)?.ok_or_else(|| unconfigured(name))?;
        let spell = |Route { destination, gateway, metric }: &Route| {
            let more =
                gateway.map(|it| format!(" {it}")).into_iter().chain(metric.map(|it| format!(" {it}")));
            destination.to_string() + &more.collect::<String>()
        };
        let of_family = |(property, is_six): (&str, bool)| {
            let own = routes.iter().filter(|route| route.destination.addr().is_ipv6() == is_six);
            (property.to_owned(), joined(own.map(spell)))
        };
        let mut work = Work::default();
        work.ensure(host, name, "", [("ipv4.routes", false), ("ipv6.routes", true)].map(of_family).into())?;
        Ok(work.edit())
    }
}
