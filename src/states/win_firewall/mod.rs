//! `win_firewall.*`

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;

use crate::arguments::{arguments, split_names};
use crate::contract::steps::{Steps, by_steps};
use crate::contract::{Family, Platform, Reply, Risk, StateEntry, functions, old_and_new, windows_state};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::powershell::{Cmdlets, properties, property};
use crate::value::{Map, Value, map};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[FUNCTIONS],
    platform: Platform::Windows,
    risk: Risk::Login,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    windows_state::<Rule>("win_firewall.add_rule"),
    windows_state::<Disabled>("win_firewall.disabled"),
    windows_state::<Enabled>("win_firewall.enabled"),
];

const PROFILES: &str =
    "Get-NetFirewallProfile | ForEach-Object { @{ name = $_.Name; on = [string]$_.Enabled -eq 'True' } }";
const SWITCH: &str = "Set-NetFirewallProfile -Name $a.names -Enabled $a.on";
const RULES: &str = "Get-NetFirewallRule | Where-Object { $_.DisplayName -eq $a.name } | ForEach-Object { \
    $ports = $_ | Get-NetFirewallPortFilter; @{ id = $_.Name; dir = [string]$_.Direction; action = [string]$_.Action; \
    enabled = [string]$_.Enabled; protocol = [string]$ports.Protocol; localport = @($ports.LocalPort); \
    remoteip = @(($_ | Get-NetFirewallAddressFilter).RemoteAddress) } }";
const SET_RULE: &str = "$o = @{ Direction = $a.dir; Action = $a.action; Protocol = $a.protocol; Enabled = 'True'; \
    RemoteAddress = $a.remoteip }; if ($a.localport) { $o.LocalPort = $a.localport }; \
    $null = if ($a.id) { Set-NetFirewallRule -Name $a.id @o } else { New-NetFirewallRule -DisplayName $a.name @o }";

functions! {
    /// Whether the firewall is on, for each profile.
    "firewall.get_config" GetConfig {} => get_config(host);

    /// Whether there is a rule of this name.
    "firewall.rule_exists" RuleExists {
        /// The rule.
        name: String,
    } => rule_exists(given, host);
}

fn profiles(host: &Reader) -> Result<Vec<(String, bool)>> {
    let all = host.query_cmdlets(&Cmdlets::new(PROFILES, Map::new()))?;
    Ok(all.iter().map(|it| (property(it, "name"), it.get("on").is_some_and(Value::is_truthy))).collect())
}

fn rules(host: &Reader, name: &str) -> Result<Vec<Value>> {
    host.query_cmdlets(&Cmdlets::new(RULES, map! { "name" => name }))
}

fn get_config(host: &Reader) -> Result<impl Reply> {
    Ok(profiles(host)?.into_iter().collect::<Map>())
}

fn rule_exists(given: RuleExists, host: &Reader) -> Result<impl Reply> {
    Ok(!rules(host, &given.name)?.is_empty())
}

fn switch(host: &Reader, name: &str, on: bool) -> Result<Steps> {
    let is_meant = |own: &str| {
        ["allprofiles".into(), format!("{own}profile")].iter().any(|it| it.eq_ignore_ascii_case(name))
    };
    let meant = Vec::from_iter(profiles(host)?.into_iter().filter(|(own, _)| is_meant(own)));
    if meant.is_empty() {
        return Err(error!("there is no profile '{name}'")
            .hint("use allprofiles, domainprofile, privateprofile or publicprofile"));
    }
    let (words, flag) = if on { ("enabled", "True") } else { ("disabled", "False") };
    let changes: Map =
        meant.into_iter().filter(|(_, is_on)| *is_on != on).map(|(name, _)| (name, words)).collect();
    let arguments = map! { "names" => changes.keys().cloned().collect::<Value>(), "on" => flag };
    let plan = Steps::new("The firewall");
    Ok(if changes.is_empty() {
        plan
    } else {
        plan.with_cmdlets(words, changes, Cmdlets::new(SWITCH, arguments))
    })
}

arguments! {
    /// Ensures that the firewall of Windows is on.
    struct Enabled {
        /// `allprofiles`, `domainprofile`, `privateprofile` or `publicprofile`.
        name: String = "allprofiles",
    }
}

arguments! {
    /// Ensures that the firewall of Windows is off.
    struct Disabled {
        profile: ..Enabled,
    }
}

impl Enabled {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        switch(host, &self.name, true)
    }
}

impl Disabled {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        switch(host, &self.profile.name, false)
    }
}

arguments! {
    /// Ensures a rule of the firewall of Windows. Its name, direction and protocol tell it from others.
    struct Rule {
        /// The rule.
        name: String,
        /// Ports and ranges, with commas between them, or `any`.
        localport: Vec<String>,
        /// `tcp`, `udp`, `icmpv4`, `icmpv6`, `any` or a number.
        protocol: String = "tcp",
        /// `allow` or `block`.
        action: String = "allow",
        /// `in` or `out`.
        dir: String = "in",
        /// Addresses, networks and ranges, with commas between them, or a word such as `any` or `localsubnet`.
        remoteip: String = "any",
    }
}

/// Windows gives a network back with its mask, and a single address without one.
fn plain(item: &str) -> String {
    let network = |(address, size): (&str, &str)| {
        let size =
            size.parse().ok().or_else(|| ipnet::ip_mask_to_prefix(size.parse::<IpAddr>().ok()?).ok())?;
        let network = IpNet::new(address.parse().ok()?, size).ok()?.trunc();
        Some(if size == network.max_prefix_len() { network.addr().to_string() } else { network.to_string() })
    };
    item.split_once('/').and_then(network).unwrap_or_else(|| item.to_lowercase())
}

impl Rule {
    fn wanted(&self) -> Result<Map> {
        let word = |argument: &str, given: &str, [one, other]: [(&str, &'static str); 2]| {
            let found = [one, other].into_iter().find(|(name, _)| name.eq_ignore_ascii_case(given));
            found.map(|(_, own)| own).ok_or_else(|| {
                error!("`{argument}` cannot be '{given}'").hint(format!("use {} or {}", one.0, other.0))
            })
        };
        let named = [("1", "ICMPv4"), ("6", "TCP"), ("17", "UDP"), ("58", "ICMPv6")];
        let protocol =
            named.iter().find(|(number, _)| *number == self.protocol).map_or(&*self.protocol, |it| it.1);
        let mut wanted = map! {
            "dir" => word("dir", &self.dir, [("in", "Inbound"), ("out", "Outbound")])?,
            "protocol" => protocol,
            "action" => word("action", &self.action, [("allow", "Allow"), ("block", "Block")])?,
            "enabled" => "True",
            "remoteip" => split_names(std::slice::from_ref(&self.remoteip)),
        };
        if ["tcp", "udp"].contains(&&*protocol.to_lowercase()) {
            if self.localport.is_empty() {
                return Err(error!("`localport` is required").hint("give ports, or `any`"));
            }
            wanted.set("localport", split_names(&self.localport));
        }
        Ok(wanted)
    }

    fn steps(&self, host: &Reader) -> Result<Steps> {
        let (wanted, plan) =
            (Value::from(self.wanted()?), Steps::new(format!("The firewall's rule {}", self.name)));
        let meaning =
            |rule: &Value, key: &str| BTreeSet::from_iter(properties(rule, key).iter().map(|it| plain(it)));
        let differences = |rule: &Value| -> Map {
            let keys = wanted.as_map().into_iter().flat_map(|all| all.keys()).map(Value::to_string);
            let differing = keys.filter(|key| meaning(rule, key) != meaning(&wanted, key));
            differing.map(|key| (key.clone(), old_and_new(rule.get(&key), wanted.get(&key)))).collect()
        };
        let mut same = rules(host, &self.name)?;
        same.retain(|rule| ["dir", "protocol"].iter().all(|key| meaning(rule, key) == meaning(&wanted, key)));
        let (words, changes, id) = match &same[..] {
            _ if same.iter().any(|rule| differences(rule).is_empty()) => return Ok(plan),
            [] => ("added", map! { "new rule" => &self.name }, None),
            [rule] => ("changed", differences(rule), Some(property(rule, "id"))),
            _ => {
                return Err(
                    error!("several rules have this name, and all differ").hint("give this one another name")
                );
            }
        };
        let mut arguments = map! { "name" => &self.name, "id" => id };
        arguments.extend(self.wanted()?);
        Ok(plan.with_cmdlets(words, changes, Cmdlets::new(SET_RULE, arguments)))
    }
}

by_steps!(Enabled, Disabled, Rule);

#[cfg(test)]
mod tests {
    use super::plain;

    #[test]
    fn a_network_has_one_spelling() {
        assert_eq!(["10.1.0.0/255.255.0.0", "10.1.2.3/16"].map(plain), ["10.1.0.0/16"; 2]);
        assert_eq!(["10.1.2.3/32", "LocalSubnet"].map(plain), ["10.1.2.3", "localsubnet"]);
    }
}
