//! The networks that a container is on.

use super::engine::{Engine, field, place};
use crate::error::{Result, error};
use crate::system::Writer;
use crate::value::{Map, Value, map};

/// Each network, with the settings of the container's place in it as the engine takes them.
#[derive(Clone, Default)]
pub(super) struct Attachments(Map);

impl Attachments {
    /// From a list of names, each perhaps with a list or dictionary of settings.
    pub fn parse(networks: &[Value]) -> Result<Self> {
        let mut parsed = Map::new();
        for network in networks {
            let Some(named) = network.as_map() else {
                parsed.set(network.to_string(), Map::new());
                continue;
            };
            for (name, settings) in named {
                parsed.set(name.to_string(), endpoint(settings)?);
            }
        }
        Ok(Self(parsed))
    }

    pub fn names(&self) -> Vec<String> {
        self.0.keys().map(Value::to_string).collect()
    }

    /// Those that the container is not on in the wanted way, and the networks that it must leave first or for good.
    pub fn missing_from(&self, container: &Map) -> (Self, Vec<String>) {
        let held = networks_of(container);
        let is_met = |name: &Value, wanted: &Value| {
            held.get(name).is_some_and(|actual| {
                let aliases =
                    |it: &Value| it.get("Aliases").and_then(Value::as_list).unwrap_or_default().to_vec();
                let address = |it: &Value, key| it.get("IPAMConfig").and_then(|it| it.get(key)).cloned();
                aliases(wanted).iter().all(|alias| aliases(actual).contains(alias))
                    && ["IPv4Address", "IPv6Address"]
                        .iter()
                        .all(|key| address(wanted, key) == address(actual, key))
            })
        };
        let missing: Map = self.0.iter().filter(|(name, wanted)| !is_met(name, wanted)).collect();
        let mode = field(container, "HostConfig:NetworkMode").to_string();
        let own = Value::from(if mode == "default" { "bridge" } else { &mode });
        let is_extra = |name: &Value| !self.0.is_empty() && !self.0.contains_key(name) && *name != own;
        let leaving = held.keys().filter(|name| missing.contains_key(*name) || is_extra(name));
        let leaving = leaving.map(Value::to_string).collect();
        (Self(missing), leaving)
    }

    pub fn make(&self, engine: &Engine, host: &Writer, container: &str) -> Result<()> {
        self.0.iter().try_for_each(|(network, settings)| {
            connect(engine, host, &network.to_string(), container, settings)
        })
    }
}

fn endpoint(settings: &Value) -> Result<Map> {
    let (mut endpoint, mut addresses) = (Map::new(), Map::new());
    for (key, value) in settings.one_or_many().iter().filter_map(Value::as_map).flatten() {
        match key.as_str() {
            Some("aliases") => endpoint.set("Aliases", value.one_or_many().to_vec()),
            Some("ipv4_address") => addresses.set("IPv4Address", value),
            Some("ipv6_address") => addresses.set("IPv6Address", value),
            _ => {
                return Err(error!("brine does not support the network setting `{key}`")
                    .hint("use aliases, ipv4_address or ipv6_address"));
            }
        }
    }
    if !addresses.is_empty() {
        endpoint.set("IPAMConfig", addresses);
    }
    Ok(endpoint)
}

pub(super) fn require_network(engine: &Engine, host: &Writer, name: &str) -> Result<()> {
    let missing = || error!("there is no network {name}").hint("make it with `docker_network.present`");
    engine.inspect(host, "networks", name)?.map(drop).ok_or_else(missing)
}

pub(super) fn networks_of(container: &Map) -> Map {
    field(container, "NetworkSettings:Networks").as_map().cloned().unwrap_or_default()
}

pub(super) fn connect(
    engine: &Engine,
    host: &Writer,
    network: &str,
    container: &str,
    settings: &Value,
) -> Result<()> {
    let request = map! { "Container" => container, "EndpointConfig" => settings };
    engine.post(host, &(place("networks", network) + "/connect"), request).map(drop)
}

pub(super) fn disconnect(engine: &Engine, host: &Writer, network: &str, container: &str) -> Result<()> {
    engine
        .post(host, &(place("networks", network) + "/disconnect"), map! { "Container" => container })
        .map(drop)
}
