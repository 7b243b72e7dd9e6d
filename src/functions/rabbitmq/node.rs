//! The `rabbitmq.*` functions about the node itself: its status, cluster, queues and plugins.

use super::{broker, control, told};
use crate::error::Result;
use crate::functions::functions;
use crate::system::Writer;
use crate::value::{Map, Value};

functions! {
    /// The node's status, as text.
    "rabbitmq.status" Status {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => |given, host, _| control(host, given.runas, &["status"], &[]);

    /// The cluster's status, as text.
    "rabbitmq.cluster_status" ClusterStatus {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => |given, host, _| control(host, given.runas, &["cluster_status"], &[]);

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
    } => |given, host, _| {
        let node = format!("{}@{}", given.user, given.host);
        broker(host, given.runas.as_deref())?.join(host, &node, given.ram_node).map(told("Join"))
    };

    /// Stops RabbitMQ, and leaves its Erlang node running.
    "rabbitmq.stop_app" StopApp {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => |given, host, _| control(host, given.runas, &["stop_app"], &[]);

    /// Starts RabbitMQ in its Erlang node.
    "rabbitmq.start_app" StartApp {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => |given, host, _| control(host, given.runas, &["start_app"], &[]);

    /// Empties the stopped node, and leaves its cluster.
    "rabbitmq.reset" Reset {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => |given, host, _| control(host, given.runas, &["reset"], &[]);

    /// Empties the stopped node without asking its cluster.
    "rabbitmq.force_reset" ForceReset {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => |given, host, _| control(host, given.runas, &["force_reset"], &[]);

    /// The queues of the default virtual host, by their first field.
    "rabbitmq.list_queues" Queues {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
        /// What to list of each, such as `name` and `messages`.
        * fields,
    } => |given, host, _| queues(host, given.runas, "/", &given.fields);

    /// The queues of a virtual host, by their first field.
    "rabbitmq.list_queues_vhost" VhostQueues {
        /// The virtual host.
        vhost: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
        /// What to list of each, such as `name` and `messages`.
        * fields,
    } => |given, host, _| queues(host, given.runas, &given.vhost, &given.fields);

    /// The names of all plugins.
    "rabbitmq.list_available_plugins" AvailablePlugins {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => |given, host, _| broker(host, given.runas.as_deref())?.plugin_names(host, None);

    /// The names of the enabled plugins.
    "rabbitmq.list_enabled_plugins" EnabledPlugins {
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => |given, host, _| broker(host, given.runas.as_deref())?.plugin_names(host, Some("-e"));

    /// Whether a plugin is enabled.
    "rabbitmq.plugin_is_enabled" PluginIsEnabled {
        /// The plugin.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => |given, host, _| broker(host, given.runas.as_deref())?.has_enabled(host, &given.name);

    /// Enables a plugin.
    "rabbitmq.enable_plugin" EnablePlugin {
        /// The plugin.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => |given, host, _| switch_plugin(host, given.runas, &given.name, true).map(told("Enabled"));

    /// Disables a plugin.
    "rabbitmq.disable_plugin" DisablePlugin {
        /// The plugin.
        name: String,
        /// The user to run rabbitmqctl as.
        runas: Option<String>,
    } => |given, host, _| switch_plugin(host, given.runas, &given.name, false).map(told("Disabled"));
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
