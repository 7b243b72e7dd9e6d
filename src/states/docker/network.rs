//! `docker_network.*`

use super::attachments::{connect, disconnect, networks_of};
use super::engine::{Engine, field, place};
use super::settings::dictionary;
use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::{Result, error};
use crate::system::socket_http::escaped;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

arguments! {
    /// Ensures that a network exists with these settings, and replaces one that differs.
    pub(super) struct Present {
        /// The network.
        name: String,
        /// Containers that must be on it.
        containers: Vec<String>,
        /// Put the containers of a replaced network back on the new one.
        reconnect: bool = true,
        /// Its driver.
        driver: String = "bridge",
        /// The driver's options.
        driver_opts: Option<Value>,
        /// Its labels.
        labels: Option<Value>,
        /// Whether it is cut off from the outside.
        internal: bool = false,
        /// Whether it has IPv6.
        enable_ipv6: bool = false,
        /// Whether single containers may join a swarm's network.
        attachable: bool = false,
        /// Its addresses, such as `10.0.20.0/24`.
        subnet: NonEmpty<String>,
        /// The part of `subnet` that containers are given.
        iprange: NonEmpty<String>,
        /// Its gateway.
        gateway: NonEmpty<String>,
        /// Several dictionaries of `subnet`, `iprange` and `gateway`.
        ipam_pools: Vec<Map>,
        /// No effect: the name is always checked.
        _check_duplicate: bool = true,
        /// No effect: the engine checks addresses.
        _validate_ip_addrs: bool = true,
    }
    lacks: skip_translate, ignore_collisions, aux_addresses, ipam, ipam_driver, ipam_opts, scope, ingress, options
}

impl Present {
    fn pools(&self) -> Result<Vec<Map>> {
        let own = map! { "subnet" => self.subnet.0.clone(), "iprange" => self.iprange.0.clone(), "gateway" => self.gateway.0.clone() };
        let rename = |(key, value): (&Value, &Value)| match key.as_str() {
            Some("subnet") => Ok(("Subnet", value.clone())),
            Some("iprange") => Ok(("IPRange", value.clone())),
            Some("gateway") => Ok(("Gateway", value.clone())),
            _ => Err(error!("brine does not support `{key}` in `ipam_pools`").hint("remove it")),
        };
        let pool = |given: &Map| {
            given.iter().filter(|(_, value)| !value.is_none()).map(rename).collect::<Result<Map>>()
        };
        let mut pools = [&own].into_iter().chain(&self.ipam_pools).map(pool).collect::<Result<Vec<_>>>()?;
        pools.retain(|pool| !pool.is_empty());
        Ok(pools)
    }

    fn request(&self) -> Result<Map> {
        let entries =
            |given: &Option<Value>| given.as_ref().map_or_else(|| Ok(Map::new().into()), dictionary);
        Ok(map! {
            "Name" => &self.name,
            "Driver" => &self.driver,
            "Options" => entries(&self.driver_opts)?,
            "Labels" => entries(&self.labels)?,
            "Internal" => self.internal,
            "EnableIPv6" => self.enable_ipv6,
            "Attachable" => self.attachable,
            "IPAM" => map! { "Driver" => "default", "Config" => self.pools()? },
        })
    }
}

/// Whether the engine's report has all that was asked for. It adds entries of its own, such as a gateway.
fn holds(wanted: &Value, actual: &Value) -> bool {
    match wanted {
        Value::Map(entries) => entries
            .iter()
            .all(|(key, value)| holds(value, actual.get(&key.to_string()).unwrap_or(&Value::None))),
        Value::List(items) => items.iter().all(|item| actual.one_or_many().iter().any(|it| holds(item, it))),
        _ => wanted == actual,
    }
}

/// Each container on the network, running or not, with its aliases there.
fn members(engine: &Engine, host: &Reader, network: &str) -> Result<Vec<(String, Value)>> {
    let filter = serde_json::json!({ "network": [network] }).to_string();
    let listing = engine.get(host, &format!("/containers/json?all=1&filters={}", escaped(&filter)))?;
    let mut members = Vec::new();
    for id in listing.one_or_many().iter().filter_map(|it| it.get("Id")?.as_str()) {
        let Some(container) = engine.inspect(host, "containers", id)? else { continue };
        let Some(endpoint) = networks_of(&container).take(network) else { continue };
        let kept = map! { "Aliases" => endpoint.get("Aliases"), "IPAMConfig" => endpoint.get("IPAMConfig") };
        members.push((field(&container, "Name").to_string().trim_start_matches('/').to_owned(), kept.into()));
    }
    Ok(members)
}

fn remove(engine: &Engine, host: &Writer, network: &str) -> Result<()> {
    members(engine, host, network)?
        .iter()
        .try_for_each(|(container, _)| disconnect(engine, host, network, container))?;
    engine.delete(host, &place("networks", network))
}

impl State for Present {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (request, engine, name) = (self.request()?, Engine::find(host)?, self.name.clone());
        let network = engine.inspect(host, "networks", &name)?;
        let held = if network.is_some() { members(&engine, host, &name)? } else { Vec::new() };
        let mut plan = Steps::new(format!("Network {name}"));
        let mut differences = Map::new();
        for (key, wanted) in &request {
            let actual = network.as_ref().and_then(|network| network.get(key)).unwrap_or(&Value::None);
            if network.is_some() && !holds(wanted, actual) {
                differences.set(key, old_and_new(actual, wanted));
            }
        }
        let is_new = network.is_none() || !differences.is_empty();
        let stays =
            |container: &String| (self.reconnect || !is_new) && held.iter().any(|(it, _)| it == container);
        let joining: Vec<_> = self.containers.iter().filter(|container| !stays(container)).cloned().collect();
        if is_new {
            let (engine, name, replaces) = (engine.clone(), name.clone(), network.is_some());
            let (deed, changes) = if replaces {
                ("replaced", map! { &name => differences })
            } else {
                ("created", map! { "created" => true })
            };
            let returning = if self.reconnect { held } else { Vec::new() };
            plan = plan.step(deed, changes, move |host| {
                if replaces {
                    remove(&engine, host, &name)?;
                }
                engine.post(host, "/networks/create", request)?;
                returning
                    .iter()
                    .try_for_each(|(container, kept)| connect(&engine, host, &name, container, kept))
            });
        }
        if joining.is_empty() {
            return plan.verdict();
        }
        plan.step("given its containers", map! { "connected" => joining.clone() }, move |host| {
            joining.iter().try_for_each(|container| connect(&engine, host, &name, container, &Value::None))
        })
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a network does not exist. Its containers leave it.
    pub(super) struct Absent {
        /// The network.
        name: String,
    }
}

impl State for Absent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (engine, name) = (Engine::find(host)?, self.name.clone());
        let plan = Steps::new(format!("Network {name}"));
        if engine.inspect(host, "networks", &name)?.is_none() {
            return plan.verdict();
        }
        plan.step("removed", map! { "removed" => true }, move |host| remove(&engine, host, &name)).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
