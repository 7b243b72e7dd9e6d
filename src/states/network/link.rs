//! What an interface is to be, for the managers that have no files of Salt's: NetworkManager, networkd and netplan.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;

use super::spelling::Wanted;
use crate::error::{Error, Result, error};
use crate::system::settings::check_word;
use crate::system::settings::interfaces::{Style, check_interface};

/// By the kernel's numbers.
const BOND_MODES: [&str; 7] =
    ["balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb"];
const HASH_POLICIES: [&str; 5] = ["layer2", "layer3+4", "layer2+3", "encap2+3", "encap3+4"];

pub(super) struct Link {
    pub name: String,
    pub kind: Kind,
    pub enabled: bool,
    /// IPv4 and IPv6.
    pub families: [Family; 2],
    pub dns: Vec<IpAddr>,
    pub search: Vec<String>,
    pub metric: Option<u32>,
    pub mtu: Option<u32>,
    pub hardware_address: Option<String>,
    /// `bond` or `bridge`, and its name.
    pub master: Option<(&'static str, String)>,
    /// Of a bond or a bridge, if they are listed.
    pub members: Option<Vec<String>>,
    pub takes_offered_dns: bool,
    pub takes_offered_route: bool,
    pub zone: Option<String>,
}

pub(super) enum Kind {
    Ethernet,
    /// Its options, by the kernel's names.
    Bond(Vec<(&'static str, String)>),
    Bridge {
        stp: bool,
        delay: Option<u32>,
    },
    Vlan {
        parent: String,
        id: u16,
    },
}

pub(super) struct Family {
    pub method: Method,
    pub addresses: Vec<IpNet>,
    pub gateway: Option<IpAddr>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    Off,
    Static,
    Dhcp,
    /// IPv6, from routers' advertisements.
    Auto,
}

/// The settings that have not been taken yet.
struct Given(BTreeMap<&'static str, Vec<String>>);

fn bad(setting: &str, text: &str) -> Error {
    error!("`{setting}` cannot be '{}'", text.escape_debug()).hint("check it, and quote it if it has colons")
}

impl Given {
    fn words(&mut self, settings: &[&str]) -> Vec<String> {
        let texts = settings.iter().filter_map(|setting| self.0.remove(*setting)).flatten();
        texts.flat_map(|text| Vec::from_iter(text.split_whitespace().map(String::from))).collect()
    }

    fn all<T: FromStr>(&mut self, setting: &str) -> Result<Vec<T>> {
        self.words(&[setting]).iter().map(|word| word.parse().map_err(|_| bad(setting, word))).collect()
    }

    fn one<T: FromStr>(&mut self, setting: &str) -> Result<Option<T>> {
        let text = self.words(&[setting]).join(" ");
        (!text.is_empty()).then(|| text.parse().map_err(|_| bad(setting, &text))).transpose()
    }

    fn flag(&mut self, setting: &str) -> Result<Option<bool>> {
        let Some(text) = self.one::<String>(setting)? else { return Ok(None) };
        match text.to_lowercase().as_str() {
            "yes" | "on" | "true" | "1" => Ok(Some(true)),
            "no" | "off" | "false" | "0" => Ok(Some(false)),
            _ => Err(bad(setting, &text)),
        }
    }

    /// One of `names`, or its place among them.
    fn choice(&mut self, setting: &str, names: &[&str]) -> Result<Option<String>> {
        let Some(text) = self.one::<String>(setting)? else { return Ok(None) };
        let named =
            names.iter().find(|name| **name == text).or_else(|| names.get(text.parse::<usize>().ok()?));
        named.map(|name| Some((*name).to_owned())).ok_or_else(|| bad(setting, &text))
    }

    fn interface(&mut self, setting: &str) -> Result<Option<String>> {
        self.one::<String>(setting)?.map(|name| check_interface(&name).map(|()| name)).transpose()
    }

    fn family(&mut self, method: Option<&str>, switch: Option<bool>, is_six: bool) -> Result<Family> {
        let (settings, masks, gateway): (&[_], &[_], _) = match is_six {
            false => (&["ipaddr", "ipaddrs"], &["netmask", "prefix"], "gateway"),
            true => {
                (&["ipv6ipaddr", "ipv6addr", "ipv6addrs", "ipv6ipaddrs"], &["ipv6netmask"], "ipv6gateway")
            }
        };
        let mask = self.words(masks).into_iter().next();
        let address = |text: &String| {
            let net = match mask.as_ref().filter(|_| !text.contains('/')) {
                Some(mask) => network(&format!("{text}/{mask}")),
                None if text.contains('/') => network(text),
                None => return Err(error!("the address {text} has no netmask").hint("write ADDRESS/BITS")),
            };
            net.filter(|net| net.addr().is_ipv6() == is_six).ok_or_else(|| bad(settings[0], text))
        };
        let addresses = self.words(settings).iter().map(address).collect::<Result<Vec<_>>>()?;
        let gateway = self.one(gateway)?;
        let autoconf = if is_six { self.flag("ipv6_autoconf")? } else { None };
        let method = match method.map(str::to_lowercase).as_deref() {
            _ if switch == Some(false) => {
                return Ok(Family { method: Method::Off, addresses: Vec::new(), gateway: None });
            }
            Some("dhcp") => Method::Dhcp,
            _ if autoconf == Some(true) => Method::Auto,
            Some("auto") if is_six => Method::Auto,
            Some("static") if addresses.is_empty() => {
                return Err(error!("a static interface needs `{}`", settings[0]).hint("add it"));
            }
            None if is_six && addresses.is_empty() && autoconf.is_none() => Method::Auto,
            None | Some("static" | "none" | "manual") => Method::Static,
            Some(other) => return Err(bad(if is_six { "ipv6proto" } else { "proto" }, other)),
        };
        Ok(Family { method, addresses, gateway })
    }

    fn bond(&mut self) -> Result<Kind> {
        let mut options = vec![("mode", self.choice("mode", &BOND_MODES)?.unwrap_or(BOND_MODES[0].into()))];
        for name in ["miimon", "updelay", "downdelay"] {
            options.extend(self.one::<u32>(name)?.map(|time| (name, time.to_string())));
        }
        options.extend(self.choice("lacp_rate", &["slow", "fast"])?.map(|rate| ("lacp_rate", rate)));
        options.extend(self.choice("xmit_hash_policy", &HASH_POLICIES)?.map(|it| ("xmit_hash_policy", it)));
        options.extend(self.interface("primary")?.map(|name| ("primary", name)));
        Ok(Kind::Bond(options))
    }
}

/// `ADDRESS/BITS` or `ADDRESS/NETMASK`.
pub(super) fn network(text: &str) -> Option<IpNet> {
    let (address, mask) = text.split_once('/')?;
    text.parse().ok().or_else(|| IpNet::with_netmask(address.parse().ok()?, mask.parse().ok()?).ok())
}

impl Link {
    /// Refuses every setting that `style` would not act on.
    pub fn of(wanted: &Wanted, style: Style) -> Result<Self> {
        check_interface(wanted.name)?;
        let mut given = Given(wanted.given()?.into_iter().map(|(row, texts)| (row.0, texts)).collect());
        let refusal = |what: &str| {
            error!("brine cannot give {what} to {}, which runs this host's network", style.name())
                .hint("remove it, or write that manager's files with `file.managed`")
        };
        let kind = match wanted.kind {
            "bond" => given.bond()?,
            "bridge" => Kind::Bridge {
                stp: given.flag("stp")?.unwrap_or_default(),
                delay: given.one("fd")?.or(given.one("delay")?),
            },
            "vlan" => {
                let parts =
                    wanted.name.rsplit_once('.').and_then(|(parent, id)| Some((parent, id.parse().ok()?)));
                let (parent, id) = parts.filter(|(_, id)| *id < 4095).ok_or_else(|| {
                    error!("{} does not name a VLAN", wanted.name).hint("call it INTERFACE.NUMBER")
                })?;
                Kind::Vlan { parent: parent.into(), id }
            }
            _ if wanted.kind == "alias" || wanted.name.contains(':') => return Err(refusal("an alias")),
            _ => Kind::Ethernet,
        };
        let listing = match kind {
            Kind::Bond(_) => "slaves",
            Kind::Bridge { .. } => "ports",
            _ => "",
        };
        let members = given.0.contains_key(listing).then(|| given.words(&[listing]));
        let members = members.map(|names| Vec::from_iter(names.into_iter().filter(|name| name != "none")));
        members.iter().flatten().try_for_each(|name| check_interface(name))?;
        let bond = given.interface("master")?.map(|name| ("bond", name));
        // Salt's examples name a bridge in its own `bridge`.
        let bridge =
            given.interface("bridge")?.filter(|name| name != wanted.name).map(|name| ("bridge", name));
        let is_with_manager = style == Style::NetworkManager;
        let mut link = Self {
            name: wanted.name.into(),
            kind,
            enabled: wanted.enabled,
            families: [
                given.family(wanted.methods[0], wanted.switches[0], false)?,
                given.family(wanted.methods[1], wanted.switches[1], true)?,
            ],
            dns: [given.all("dns")?, given.all("ipv6dns")?].concat(),
            search: given.words(&["search", "domain"]),
            metric: given.one("metric")?,
            mtu: given.one("mtu")?,
            hardware_address: given.one::<String>("hwaddr")?.map(|address| address.to_lowercase()),
            master: bond.or(bridge),
            members,
            takes_offered_dns: given.flag("peerdns")?.unwrap_or(true),
            takes_offered_route: given.flag("defroute")?.unwrap_or(true),
            zone: if is_with_manager { given.one("zone")? } else { None },
        };
        for (setting, usual) in [("userctl", false), ("nm_controlled", is_with_manager)] {
            if given.flag(setting)?.is_some_and(|flag| flag != usual) {
                return Err(refusal(&format!("that `{setting}`")));
            }
        }
        if let Some(setting) = given.0.keys().next() {
            return Err(refusal(&format!("`{setting}` of such an interface")));
        }
        if !link.takes_offered_route {
            link.families[0].gateway = None;
        }
        link.validate(wanted.kind).map(|()| link)
    }

    fn validate(&self, kind: &str) -> Result<()> {
        self.search.iter().chain(&self.zone).try_for_each(|word| check_word(word, "a name"))?;
        let is_byte = |part: &str| part.len() == 2 && u8::from_str_radix(part, 16).is_ok();
        let is_address = |text: &&String| text.split(':').count() == 6 && text.split(':').all(is_byte);
        if let Some(text) = self.hardware_address.as_ref().filter(|text| !is_address(text)) {
            return Err(bad("hwaddr", text));
        }
        if kind == "slave" && self.master.is_none() {
            return Err(error!("a slave needs `master`").hint("name its bond"));
        }
        if self.master.is_some()
            && (self.addresses().next().is_some() || self.families[0].method == Method::Dhcp)
        {
            return Err(
                error!("a member of a bond or a bridge has no address").hint("give that to its master")
            );
        }
        Ok(())
    }

    pub fn addresses(&self) -> impl Iterator<Item = &IpNet> {
        self.families.iter().flat_map(|family| &family.addresses)
    }

    /// `bond` or `bridge`, for its members.
    pub fn as_master(&self) -> &'static str {
        if matches!(self.kind, Kind::Bond(_)) { "bond" } else { "bridge" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::{Map, map};

    fn link(kind: &str, proto: &str, settings: Map) -> Result<Link> {
        let (methods, settings) = ([Some(proto), None], &settings);
        let wanted =
            Wanted { name: "e", kind, enabled: true, hotplug: false, methods, switches: [None; 2], settings };
        Link::of(&wanted, Style::Networkd)
    }

    #[test]
    fn addresses_take_their_netmask_and_bond_modes_their_name() {
        let settings = map! { "ipaddr" => "10.0.0.2", "netmask" => "255.255.0.0", "ipaddrs" => vec!["10.9.0.1/24"], "mode" => 4 };
        let bond = link("bond", "none", settings).unwrap();
        assert_eq!(Vec::from_iter(bond.addresses().map(IpNet::to_string)), ["10.0.0.2/16", "10.9.0.1/24"]);
        assert!(matches!(bond.kind, Kind::Bond(options) if options == [("mode", "802.3ad".into())]));
    }

    #[test]
    fn what_would_not_be_applied_is_refused() {
        for (proto, settings, words) in [
            ("dhcp", map! { "up_cmds" => vec!["true"] }, "cannot give `up_cmds`"),
            ("dhcp", map! { "miimon" => 100 }, "cannot give `miimon`"),
            ("dhcp", map! { "zone" => "dmz" }, "cannot give `zone`"),
            ("dhcp", map! { "master" => "bond0" }, "has no address"),
            ("static", map! { "ipaddr" => "10.0.0.2" }, "has no netmask"),
            ("static", map! {}, "needs `ipaddr`"),
            ("ppp", map! {}, "`proto` cannot be"),
        ] {
            let refusal = link("eth", proto, settings).err().unwrap();
            assert!(refusal.message().contains(words), "{refusal}");
        }
    }
}
