//! `rabbitmq_*`: what the local RabbitMQ node holds, its plugins and its cluster.

mod policy;
mod user;

use super::Entry;
use super::planned::planned;
use crate::arguments::arguments;
use crate::error::error;
use crate::functions::Run;
use crate::functions::plan::{Attempt, Obstacle, Plan, Planner, in_server, old_and_new, without_password};
use crate::functions::rabbitmq::broker::{Broker, Definitions, UPSTREAM};
use crate::functions::rabbitmq::upstream::Upstream;
use crate::system::Reader;
use crate::value::{Map, Value};

pub(super) static STATES: &[Entry] = &[
    planned::<Joined>("rabbitmq_cluster.join"),
    planned::<Joined>("rabbitmq_cluster.joined"),
    planned::<PluginDisabled>("rabbitmq_plugin.disabled"),
    planned::<PluginEnabled>("rabbitmq_plugin.enabled"),
    planned::<policy::Absent>("rabbitmq_policy.absent"),
    planned::<policy::Present>("rabbitmq_policy.present"),
    planned::<UpstreamAbsent>("rabbitmq_upstream.absent"),
    planned::<Upstream>("rabbitmq_upstream.present"),
    planned::<user::Absent>("rabbitmq_user.absent"),
    planned::<user::Present>("rabbitmq_user.present"),
    planned::<VhostAbsent>("rabbitmq_vhost.absent"),
    planned::<VhostPresent>("rabbitmq_vhost.present"),
];

fn vhost_subject(name: &str) -> String {
    format!("RabbitMQ virtual host {name}")
}

/// Fails unless the virtual host exists, or would in a real run.
fn require_vhost(name: &str, definitions: &Definitions, host: &Reader) -> Attempt<()> {
    if definitions.named("vhosts", name).is_some() || host.may_appear(&in_server(vhost_subject(name))) {
        return Ok(());
    }
    Err(error!("RabbitMQ has no virtual host {name}").hint("add it with rabbitmq_vhost.present").into())
}

arguments! {
    /// Ensures that a virtual host exists.
    struct VhostPresent {
        /// The virtual host.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    }
}

impl Planner for VhostPresent {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        let (broker, plan) =
            (Broker::new(host, self.runas.as_deref())?, Plan::new(vhost_subject(&self.name)));
        if broker.definitions(host)?.named("vhosts", &self.name).is_some() {
            return Ok(plan);
        }
        let add = broker.command(&["add_vhost"], &[&self.name]);
        Ok(plan.running("created", old_and_new("", &self.name), add).creating_it())
    }
}

arguments! {
    /// Removes a virtual host, with its queues and their messages.
    struct VhostAbsent {
        /// The virtual host.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    }
}

impl Planner for VhostAbsent {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        let (broker, plan) =
            (Broker::new(host, self.runas.as_deref())?, Plan::new(vhost_subject(&self.name)));
        if broker.definitions(host)?.named("vhosts", &self.name).is_none() {
            return Ok(plan);
        }
        Ok(plan.running(
            "removed",
            old_and_new(&self.name, ""),
            broker.command(&["delete_vhost"], &[&self.name]),
        ))
    }
}

arguments! {
    /// Ensures that a plugin is enabled.
    struct PluginEnabled {
        /// The plugin.
        name: String,
        /// The user to run rabbitmq-plugins as.
        runas: Option<String>,
    }
}

arguments! {
    /// Disables a plugin, and those that need it.
    struct PluginDisabled {
        /// The plugin.
        name: String,
        /// The user to run rabbitmq-plugins as.
        runas: Option<String>,
    }
}

fn switch_plugin(name: &str, runas: Option<&str>, wanted: bool, host: &Reader) -> Attempt<Plan> {
    let (broker, plan) = (Broker::new(host, runas)?, Plan::new(format!("RabbitMQ plugin {name}")));
    let switch = broker.switch_plugin(name, wanted)?;
    Ok(match (broker.has_enabled(host, name).map_err(Obstacle::unanswered)?, wanted) {
        (false, true) => plan.running("enabled", old_and_new("", name), switch),
        (true, false) => plan.running("disabled", old_and_new(name, ""), switch),
        _ => plan,
    })
}

impl Planner for PluginEnabled {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        switch_plugin(&self.name, self.runas.as_deref(), true, host)
    }
}

impl Planner for PluginDisabled {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        switch_plugin(&self.name, self.runas.as_deref(), false, host)
    }
}

arguments! {
    /// Ensures that this node is in another node's cluster. A node that joins gives up its own data.
    struct Joined {
        /// The other node's host.
        host: String,
        /// The part of its name before the `@`.
        user: String = "rabbit",
        /// Join as a node that keeps no data on disk.
        ram_node: bool = false,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    }
}

impl Planner for Joined {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        let (broker, plan) = (Broker::new(host, self.runas.as_deref())?, Plan::new("The RabbitMQ node"));
        let (node, as_ram_node) = (format!("{}@{}", self.user, self.host), self.ram_node);
        if broker.nodes(host)?.contains(&node) {
            return Ok(plan);
        }
        let (deed, changes) = (format!("joined to {node}"), old_and_new("", &node));
        Ok(plan.step(deed, changes, move |host| broker.join(host, &node, as_ram_node).map(drop)))
    }
}

fn without_passwords(setting: &Value) -> Value {
    match setting {
        Value::List(uris) => uris.iter().map(without_passwords).collect(),
        Value::Str(uri) => without_password(uri).into(),
        other => other.clone(),
    }
}

impl Planner for Upstream {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        let broker = Broker::new(host, self.runas.as_deref())?;
        let plan = Plan::new(format!("RabbitMQ upstream {}", self.name));
        let upstreams = broker.definitions(host)?.upstreams();
        let (current, wanted) = (upstreams.get(self.name.as_str()).and_then(Value::as_map), self.settings());
        let differing = |these: &Map, those: Option<&Map>| -> Map {
            let own = these.iter().filter(|(key, value)| those.and_then(|it| it.get(*key)) != Some(*value));
            own.map(|(key, value)| (key, without_passwords(value))).collect()
        };
        if current == Some(&wanted) {
            return Ok(plan);
        }
        let changes =
            old_and_new(current.map(|it| differing(it, Some(&wanted))), differing(&wanted, current));
        let deed = if current.is_some() { "updated" } else { "created" };
        Ok(plan.running(deed, changes, broker.import(self.definitions())))
    }
}

arguments! {
    /// Removes a federation upstream of the default virtual host.
    struct UpstreamAbsent {
        /// The upstream.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    }
}

impl Planner for UpstreamAbsent {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        let broker = Broker::new(host, self.runas.as_deref())?;
        let plan = Plan::new(format!("RabbitMQ upstream {}", self.name));
        if !broker.definitions(host)?.upstreams().contains_key(self.name.as_str()) {
            return Ok(plan);
        }
        let clear = broker.command(&["clear_parameter"], &[UPSTREAM, &self.name]);
        Ok(plan.running("removed", old_and_new(&self.name, ()), clear))
    }
}
