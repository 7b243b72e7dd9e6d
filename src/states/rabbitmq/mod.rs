//! `rabbitmq_*`: what the local RabbitMQ node holds, its plugins and its cluster.

mod broker;
mod functions;
mod node;
mod policy;
mod upstream;
mod user;

use crate::arguments::arguments;
use crate::contract::steps::{Steps, in_server};
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, old_and_new, state};
use crate::error::{Error, Result, error};
use crate::system::Reader;
use crate::system::network::url::without_password;
use crate::value::{Map, Value};
use broker::{Broker, Definitions, UPSTREAM};
use upstream::Upstream;

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS, node::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    state::<Joined>("rabbitmq_cluster.join"),
    state::<Joined>("rabbitmq_cluster.joined"),
    state::<PluginDisabled>("rabbitmq_plugin.disabled"),
    state::<PluginEnabled>("rabbitmq_plugin.enabled"),
    state::<policy::Absent>("rabbitmq_policy.absent"),
    state::<policy::Present>("rabbitmq_policy.present"),
    state::<UpstreamAbsent>("rabbitmq_upstream.absent"),
    state::<Upstream>("rabbitmq_upstream.present"),
    state::<user::Absent>("rabbitmq_user.absent"),
    state::<user::Present>("rabbitmq_user.present"),
    state::<VhostAbsent>("rabbitmq_vhost.absent"),
    state::<VhostPresent>("rabbitmq_vhost.present"),
];

fn vhost_subject(name: &str) -> String {
    format!("RabbitMQ virtual host {name}")
}

/// Fails unless the virtual host exists, or would in a real run.
fn require_vhost(name: &str, definitions: &Definitions, host: &Reader) -> Result<()> {
    if definitions.named("vhosts", name).is_some() || host.may_appear(&in_server(&vhost_subject(name))) {
        return Ok(());
    }
    Err(error!("RabbitMQ has no virtual host {name}").hint("add it with rabbitmq_vhost.present"))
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

impl State for VhostPresent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (broker, plan) =
            (Broker::new(host, self.runas.as_deref())?, Steps::new(vhost_subject(&self.name)));
        if broker.definitions(host)?.named("vhosts", &self.name).is_some() {
            return plan.verdict();
        }
        let add = broker.command(&["add_vhost"], &[&self.name]);
        plan.running("created", old_and_new("", &self.name), add).creating_it().verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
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

impl State for VhostAbsent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (broker, plan) =
            (Broker::new(host, self.runas.as_deref())?, Steps::new(vhost_subject(&self.name)));
        if broker.definitions(host)?.named("vhosts", &self.name).is_none() {
            return plan.verdict();
        }
        plan.running("removed", old_and_new(&self.name, ""), broker.command(&["delete_vhost"], &[&self.name]))
            .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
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

fn switch_plugin(name: &str, runas: Option<&str>, wanted: bool, host: &Reader) -> Result<Steps> {
    let (broker, plan) = (Broker::new(host, runas)?, Steps::new(format!("RabbitMQ plugin {name}")));
    let switch = broker.switch_plugin(name, wanted)?;
    Ok(match (broker.has_enabled(host, name).map_err(Error::unanswered)?, wanted) {
        (false, true) => plan.running("enabled", old_and_new("", name), switch),
        (true, false) => plan.running("disabled", old_and_new(name, ""), switch),
        _ => plan,
    })
}

impl State for PluginEnabled {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        switch_plugin(&self.name, self.runas.as_deref(), true, host)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

impl State for PluginDisabled {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        switch_plugin(&self.name, self.runas.as_deref(), false, host)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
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

impl State for Joined {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (broker, plan) = (Broker::new(host, self.runas.as_deref())?, Steps::new("The RabbitMQ node"));
        let (node, as_ram_node) = (format!("{}@{}", self.user, self.host), self.ram_node);
        if broker.nodes(host)?.contains(&node) {
            return plan.verdict();
        }
        let (deed, changes) = (format!("joined to {node}"), old_and_new("", &node));
        plan.step(deed, changes, move |host| broker.join(host, &node, as_ram_node).map(drop)).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

fn without_passwords(setting: &Value) -> Value {
    match setting {
        Value::List(uris) => uris.iter().map(without_passwords).collect(),
        Value::Str(uri) => without_password(uri).into(),
        other => other.clone(),
    }
}

impl State for Upstream {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let broker = Broker::new(host, self.runas.as_deref())?;
        let plan = Steps::new(format!("RabbitMQ upstream {}", self.name));
        let upstreams = broker.definitions(host)?.upstreams();
        let (current, wanted) = (upstreams.get(self.name.as_str()).and_then(Value::as_map), self.settings());
        let differing = |these: &Map, those: Option<&Map>| -> Map {
            let own = these.iter().filter(|(key, value)| those.and_then(|it| it.get(*key)) != Some(*value));
            own.map(|(key, value)| (key, without_passwords(value))).collect()
        };
        if current == Some(&wanted) {
            return plan.verdict();
        }
        let changes =
            old_and_new(current.map(|it| differing(it, Some(&wanted))), differing(&wanted, current));
        let deed = if current.is_some() { "updated" } else { "created" };
        plan.step(deed, changes, broker.importing(self.definitions())).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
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

impl State for UpstreamAbsent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let broker = Broker::new(host, self.runas.as_deref())?;
        let plan = Steps::new(format!("RabbitMQ upstream {}", self.name));
        if !broker.definitions(host)?.upstreams().contains_key(self.name.as_str()) {
            return plan.verdict();
        }
        let clear = broker.command(&["clear_parameter"], &[UPSTREAM, &self.name]);
        plan.running("removed", old_and_new(&self.name, ()), clear).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
