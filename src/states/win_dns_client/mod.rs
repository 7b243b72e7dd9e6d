//! `win_dns_client.*`: the name servers and the DNS suffix of a Windows host.

use std::net::IpAddr;

use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::{Steps, by_steps};
use crate::contract::{Family, Platform, StateEntry, old_and_new, windows_state};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::powershell::{Cmdlets, property};
use crate::system::registry::{Data, Hive, Key};
use crate::value::{Map, map};

pub(super) static FAMILY: Family = Family { states: STATES, platform: Platform::Windows, ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    windows_state::<Dhcp>("win_dns_client.dns_dhcp"),
    windows_state::<Servers>("win_dns_client.dns_exists"),
    windows_state::<Suffix>("win_dns_client.primary_suffix"),
];

const ADAPTERS: &str =
    "Get-NetAdapter | ForEach-Object { @{ name = $_.Name; id = $_.InterfaceGuid; index = $_.ifIndex } }";
const SET: &str = "Set-DnsClientServerAddress -InterfaceIndex $a.index -ResetServerAddresses; \
    if ($a.servers) { Set-DnsClientServerAddress -InterfaceIndex $a.index -ServerAddresses $a.servers }";
const SET_OVER: &str = "Set-DnsClientServerAddress -InterfaceIndex $a.index -ServerAddresses $a.servers";

fn parameters(stack: &str) -> Key {
    Key::new(Hive::LocalMachine, &format!(r"SYSTEM\CurrentControlSet\Services\{stack}\Parameters"))
}

/// `choose` gets the servers that are set by hand, and gives those that should be.
fn plan(host: &Reader, interface: &str, choose: impl FnOnce(&[IpAddr]) -> Vec<IpAddr>) -> Result<Steps> {
    let all = host.query_cmdlets(&Cmdlets::new(ADAPTERS, Map::new()))?;
    let names = Vec::from_iter(all.iter().map(|it| property(it, "name")));
    let found =
        names.iter().position(|name| name.to_lowercase() == interface.to_lowercase()).ok_or_else(|| {
            error!("there is no interface '{interface}'")
                .hint(format!("set `interface` to one of: {}", names.join(", ")))
        })?;
    // The cmdlets do not tell these from the servers that DHCP gave.
    let mut old = Vec::new();
    for stack in ["Tcpip", "Tcpip6"] {
        let key = parameters(stack).child("Interfaces").child(&property(&all[found], "id"));
        let listed =
            host.registry_value(&key, "NameServer")?.and_then(|data| data.as_text()).unwrap_or_default();
        old.extend(listed.split([',', ' ']).filter_map(|server| server.parse::<IpAddr>().ok()));
    }
    let (mut new, plan) = (choose(&old), Steps::new(format!("The list of name servers of {interface}")));
    new.sort_by_key(IpAddr::is_ipv6);
    if new == old {
        return Ok(plan);
    }
    // Setting addresses leaves the servers of the other IP version alone.
    let drops_version = old.iter().any(|one| !new.iter().any(|other| other.is_ipv6() == one.is_ipv6()));
    let [old, new] = [old, new].map(|servers| Vec::from_iter(servers.iter().map(IpAddr::to_string)));
    let arguments = map! { "index" => all[found].get("index"), "servers" => new.clone() };
    let change = Cmdlets::new(if drops_version { SET } else { SET_OVER }, arguments);
    Ok(plan.with_cmdlets("set", map! { "servers" => old_and_new(old, new) }, change))
}

arguments! {
    /// Ensures that an interface of a Windows host asks these name servers first.
    struct Servers {
        /// Only a label.
        _name: String,
        /// Their addresses, in order.
        servers: Vec<String>,
        /// The interface.
        interface: String = "Local Area Connection",
        /// Remove any others.
        replace: bool = false,
    }
}

impl Servers {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let address = |text: &String| {
            text.parse().map_err(|_| error!("'{text}' is no IP address").hint("check `servers`"))
        };
        let mut wanted: Vec<IpAddr> = self.servers.iter().map(address).collect::<Result<_>>()?;
        if wanted.is_empty() {
            return Err(error!("`servers` is empty").hint("list addresses, or use win_dns_client.dns_dhcp"));
        }
        plan(host, &self.interface, |old| {
            let others = Vec::from_iter(old.iter().filter(|one| !self.replace && !wanted.contains(one)));
            wanted.extend(others);
            wanted
        })
    }
}

arguments! {
    /// Ensures that an interface of a Windows host takes its name servers from DHCP.
    struct Dhcp {
        /// Only a label.
        _name: String,
        /// The interface.
        interface: String = "Local Area Connection",
    }
}

impl Dhcp {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        plan(host, &self.interface, |_| Vec::new())
    }
}

arguments! {
    /// Ensures the primary DNS suffix of a Windows host.
    struct Suffix {
        /// Only a label.
        _name: String,
        /// Such as `corp.example`.
        suffix: NonEmpty<String>,
        /// Let it follow the domain that the host joins.
        updates: bool = false,
    }
}

impl Suffix {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let suffix = self.suffix.0.as_ref().ok_or_else(|| error!("`suffix` is required").hint("add it"))?;
        let (suffix, mut plan) = (Data::text(Data::SZ, suffix), Steps::new("The DNS suffix"));
        let follows = Data::dword(self.updates.into());
        for (name, new) in
            [("Domain", suffix.clone()), ("NV Domain", suffix), ("SyncDomainWithMembership", follows)]
        {
            let (key, shown) = (parameters("Tcpip"), super::reg::functions::value_of);
            let old = host.registry_value(&key, name)?.as_ref().map(shown);
            if old != Some(shown(&new)) {
                let changes = map! { name => old_and_new(old, shown(&new)) };
                plan = plan.step(format!("set in {name}"), changes, move |host| {
                    host.set_registry_value(&key, name, Some(&new))
                });
            }
        }
        Ok(plan)
    }
}

by_steps!(Servers, Dhcp, Suffix);
