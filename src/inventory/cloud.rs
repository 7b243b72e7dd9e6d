//! What the machines of all clouds have in common: addresses to choose from, and labels that become grains.

use std::net::IpAddr;

use super::UNUSABLE;
use crate::error::Result;
use crate::tree::Config;
use crate::value::{Map, Value, json, map};

/// A roster's grains win over the host's own, so a tag such as `os: ubuntu` would mislead every formula.
const OWN_GRAINS: &str = "cpuarch dns domain fqdn host id init ipv4 ipv6 kernel localhost master nodename os
    os_family osarch oscodename osfinger osfullname osmajorrelease osrelease path shell systemd username virtual";

/// Instructions for the machine's first boot, which are long and often hold secrets.
const BOOT_DATA: [&str; 5] = ["user-data", "startup-script", "shutdown-script", "ssh-keys", "sshKeys"];

#[derive(Default)]
pub(super) struct Machine {
    pub public: Vec<String>,
    pub private: Vec<String>,
    pub grains: Map,
}

impl Machine {
    /// Keeps `labels` as the grain `name`. If they are a dictionary, each is also a grain of its own.
    pub fn label(&mut self, name: &str, labels: &Value) {
        let Value::Map(labels) = labels else {
            self.grains.extend(labels.is_truthy().then(|| (name.into(), labels.clone())));
            return;
        };
        let is_boot_data = |key: &Value| BOOT_DATA.iter().any(|word| key.to_string().contains(word));
        let kept = labels.iter().filter(|(key, _)| !is_boot_data(key));
        let labels: Map = kept.map(|(key, value)| (key, decoded(value))).collect();
        for (key, value) in &labels {
            if !OWN_GRAINS.split_whitespace().any(|own| key.as_str() == Some(own)) {
                self.grains.set(key, value);
            }
        }
        self.grains.extend((!labels.is_empty()).then(|| (name.into(), labels.into())));
    }

    pub fn has(&self, address: &str) -> bool {
        self.public.iter().chain(&self.private).any(|own| own == address)
    }

    /// Its roster keys.
    pub fn settings(&self, config: &Config) -> Result<Map> {
        let (first, second) = match config.setting::<bool>("roster_private_addresses")? {
            true => (&self.private, &self.public),
            false => (&self.public, &self.private),
        };
        // Many controllers have no IPv6 route, so any IPv4 address comes first.
        let usable = first.iter().chain(second).filter(|address| is_reachable(address));
        let mut settings = match usable.min_by_key(|address| address.contains(':')) {
            Some(address) => map! { "host" => address },
            None => map! { UNUSABLE => "the machine has no address; it may be stopped or still starting" },
        };
        settings.set("grains", self.grains.clone());
        Ok(settings)
    }
}

/// A guest agent also reports addresses that would lead to the controller itself, or nowhere.
fn is_reachable(address: &str) -> bool {
    match address.parse() {
        Ok(IpAddr::V4(ip)) => {
            !(ip.is_unspecified() || ip.is_link_local() || ip == std::net::Ipv4Addr::LOCALHOST)
        }
        Ok(IpAddr::V6(ip)) => !(ip.is_unspecified() || ip.is_unicast_link_local() || ip.is_loopback()),
        Err(_) => !address.is_empty(),
    }
}

/// Labels are strings, so a list or a dictionary is written as JSON.
fn decoded(value: &Value) -> Value {
    let text = value.as_str().filter(|text| text.starts_with(['[', '{']));
    text.and_then(|text| json::loads(text).ok()).unwrap_or_else(|| value.clone())
}
