//! The `rabbitmq.*` functions about the node itself: its status, cluster, queues and plugins.

use super::functions::{broker, control, told};
use crate::contract::{Reply, functions};
use crate::error::Result;
use crate::system::Writer;
use crate::value::{Map, Value};

functions! {
    /// The node's status, as text.
    "rabbitmq.status" Status {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => status(given, host);

    /// The cluster's status, as text.
    "rabbitmq.cluster_status" ClusterStatus {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => cluster_status(given, host);

    /// Joins another node's cluster, and gives up this node's own data.
    "rabbitmq.join_cluster" Join {
        /// The other node's host.
        host: String,
        /// The part of its name before the `@`.
        user: String = "rabbit",
        /// Keep no data on disk.
        ram_node: bool = false,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => join_cluster(given, host);

    /// Stops RabbitMQ, and leaves its Erlang node running.
    "rabbitmq.stop_app" StopApp {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => stop_app(given, host);

    /// Starts RabbitMQ in its Erlang node.
    "rabbitmq.start_app" StartApp {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => start_app(given, host);

    /// Empties the stopped node, and leaves its cluster.
    "rabbitmq.reset" Reset {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => reset(given, host);

    /// Empties the stopped node without asking its cluster.
    "rabbitmq.force_reset" ForceReset {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => force_reset(given, host);

    /// The queues of the default virtual host, by their first field.
    "rabbitmq.list_queues" Queues {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
        /// What to list of each, such as `name` and `messages`.
        * fields,
    } => list_queues(given, host);

    /// The queues of a virtual host, by their first field.
    "rabbitmq.list_queues_vhost" VhostQueues {
        /// The virtual host.
        vhost: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
        /// What to list of each, such as `name` and `messages`.
        * fields,
    } => list_queues_vhost(given, host);

    /// The names of all plugins.
    "rabbitmq.list_available_plugins" AvailablePlugins {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => list_available_plugins(given, host);

    /// The names of the enabled plugins.
    "rabbitmq.list_enabled_plugins" EnabledPlugins {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => list_enabled_plugins(given, host);

    /// Whether a plugin is enabled.
    "rabbitmq.plugin_is_enabled" PluginIsEnabled {
        /// The plugin.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => plugin_is_enabled(given, host);

    /// Enables a plugin.
    "rabbitmq.enable_plugin" EnablePlugin {
        /// The plugin.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => enable_plugin(given, host);

    /// Disables a plugin.
    "rabbitmq.disable_plugin" DisablePlugin {
        /// The plugin.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => disable_plugin(given, host);
}

fn status(given: Status, host: &Writer) -> Result<impl Reply> {
    control(host, given.runas, &["status"], &[])
}

fn cluster_status(given: ClusterStatus, host: &Writer) -> Result<impl Reply> {
    control(host, given.runas, &["cluster_status"], &[])
}

fn join_cluster(given: Join, host: &Writer) -> Result<impl Reply> {
    let node = format!("{}@{}", given.user, given.host);
    broker(host, given.runas.as_deref())?.join(host, &node, given.ram_node).map(told("Join"))
}

fn stop_app(given: StopApp, host: &Writer) -> Result<impl Reply> {
    control(host, given.runas, &["stop_app"], &[])
}

fn start_app(given: StartApp, host: &Writer) -> Result<impl Reply> {
    control(host, given.runas, &["start_app"], &[])
}

fn reset(given: Reset, host: &Writer) -> Result<impl Reply> {
    control(host, given.runas, &["reset"], &[])
}

fn force_reset(given: ForceReset, host: &Writer) -> Result<impl Reply> {
    control(host, given.runas, &["force_reset"], &[])
}

fn list_queues(given: Queues, host: &Writer) -> Result<impl Reply> {
    queues(host, given.runas, "/", &given.fields)
}

fn list_queues_vhost(given: VhostQueues, host: &Writer) -> Result<impl Reply> {
    queues(host, given.runas, &given.vhost, &given.fields)
}

fn list_available_plugins(given: AvailablePlugins, host: &Writer) -> Result<impl Reply> {
    broker(host, given.runas.as_deref())?.plugin_names(host, None)
}

fn list_enabled_plugins(given: EnabledPlugins, host: &Writer) -> Result<impl Reply> {
    broker(host, given.runas.as_deref())?.plugin_names(host, Some("-e"))
}

fn plugin_is_enabled(given: PluginIsEnabled, host: &Writer) -> Result<impl Reply> {
    broker(host, given.runas.as_deref())?.has_enabled(host, &given.name)
}

fn enable_plugin(given: EnablePlugin, host: &Writer) -> Result<impl Reply> {
    switch_plugin(host, given.runas, &given.name, true).map(told("Enabled"))
}

fn disable_plugin(given: DisablePlugin, host: &Writer) -> Result<impl Reply> {
    switch_plugin(host, given.runas, &given.name, false).map(told("Disabled"))
}

fn switch_plugin(host: &Writer, runas: Option<String>, name: &str, on: bool) -> Result<String> {
    Ok(host.execute(&broker(host, runas.as_deref())?.switch_plugin(name, on)?)?.checked()?.stdout)
}

fn queues(host: &Writer, runas: Option<String>, vhost: &str, fields: &[Value]) -> Result<Map> {
    let fields: Vec<_> = fields.iter().map(Value::to_string).collect();
    let words = ["list_queues", "--no-table-headers", &format!("--vhost={vhost}")];
    let listing = control(host, runas, &words, &Vec::from_iter(fields.iter().map(String::as_str)))?;
    let rows = listing.lines().map(|line| line.split('\t'));
    Ok(rows.map(|mut cells| (cells.next(), cells.collect::<Value>())).collect())
}
