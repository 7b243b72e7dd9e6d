//! The local RabbitMQ node, through its command-line tools. They are slow to start, so one export of the
//! definitions answers every question until something changes.

use std::io::Write;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::Digest;

use crate::error::{Error, OrFail, Result, error};
use crate::system::files::Permissions;
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, json, map};

const CONTROL: &str = "rabbitmqctl";
const ACCOUNT: &str = "rabbitmq";
/// Where packages put the tools that their wrappers on the `PATH` start.
const PACKAGED_TOOLS: &str = "/usr/lib/rabbitmq/bin";

#[derive(Clone)]
pub(crate) struct Broker {
    control: Command,
    /// Whom `control` runs as.
    account: Option<String>,
    plugins: Command,
}

/// Users, virtual hosts, permissions, policies and parameters, as the node exports them.
pub(crate) struct Definitions(Value);

struct EnabledPlugins(Vec<String>);

impl Broker {
    pub fn new(host: &Reader, runas: Option<&str>) -> Result<Self> {
        if host.which(CONTROL).is_none() {
            return Err(error!("the host has no {CONTROL}").hint("install RabbitMQ").unanswered());
        }
        let runas = runas.filter(|user| !["", "root"].contains(user));
        // For root, Debian's wrapper switches to this account through a shell, which would expand the arguments.
        let is_packaged = host.is_directory(PACKAGED_TOOLS) && host.user(ACCOUNT)?.is_some();
        // Erlang reads its arguments as Latin-1 in the C locale.
        let tool = |name| Command::new(name).arg("-q").env("LC_ALL", "C.UTF-8").cwd("/");
        let account = runas.or(is_packaged.then_some(ACCOUNT));
        Ok(Self {
            control: tool(CONTROL).maybe(account, Command::user),
            account: account.map(String::from),
            plugins: tool("rabbitmq-plugins").maybe(runas, Command::user),
        })
    }

    /// `rabbitmqctl WORDS -- OPERANDS`.
    pub fn command(&self, words: &[&str], operands: &[&str]) -> Command {
        self.control.clone().args(words).args((!operands.is_empty()).then_some("--")).args(operands)
    }

    pub fn ask(&self, host: &Reader, words: &[&str], operands: &[&str]) -> Result<String> {
        Ok(host.query(&self.command(words, operands))?.checked()?.stdout)
    }

    /// Adds or replaces definitions. A private file keeps passwords out of argv; RabbitMQ 4 reads no standard input.
    pub fn import(&self, host: &Writer, definitions: Map) -> Result<String> {
        let mut file = host.scratch_file(None, ".json")?;
        let text = json::dumps(&definitions.into(), &Default::default());
        file.write_all(text.as_bytes()).or_fail(|| "cannot write the definitions for RabbitMQ")?;
        let reader = self.account.as_ref().map(|name| host.user(name)).transpose()?.flatten();
        host.lend_scratch(
            file.path(),
            Permissions { uid: reader.map(|user| user.uid), ..Permissions::KEEP },
        )?;
        let command = self.command(&["import_definitions"], &[&file.path().to_string_lossy()]);
        Ok(host.execute(&command)?.checked()?.stdout)
    }

    /// As a step of a state.
    pub fn importing(&self, definitions: Map) -> impl FnOnce(&Writer) -> Result<()> + use<> {
        let broker = self.clone();
        move |host| broker.import(host, definitions).map(drop)
    }

    pub fn definitions(&self, host: &Reader) -> Result<Arc<Definitions>> {
        let export = || json::loads(&self.ask(host, &["export_definitions", "-"], &[])?).map(Definitions);
        host.cached(export).map_err(|cause| cause.hint("start RabbitMQ").unanswered())
    }

    /// The names of the cluster's nodes, running or not.
    pub fn nodes(&self, host: &Reader) -> Result<Vec<String>> {
        let status = self.ask(host, &["cluster_status", "--formatter=json"], &[]);
        let status = json::loads(&status.map_err(Error::unanswered)?)?;
        let kinds = ["disk_nodes", "ram_nodes"].into_iter().filter_map(|kind| status.get(kind));
        Ok(kinds.flat_map(Value::one_or_many).map(Value::to_string).collect())
    }

    pub fn join(&self, host: &Writer, node: &str, as_ram_node: bool) -> Result<String> {
        let run = |words: &[&str], operands: &[&str]| host.execute(&self.command(words, operands))?.checked();
        run(&["stop_app"], &[])?;
        let joined = run(if as_ram_node { &["join_cluster", "--ram"] } else { &["join_cluster"] }, &[node]);
        // The node must come back even if it could not join.
        let started = run(&["start_app"], &[]);
        joined.and_then(|output| started.map(|_| output.stdout))
    }

    pub fn plugin_names(&self, host: &Reader, filter: Option<&str>) -> Result<Vec<String>> {
        let listing = host.query(&self.plugins.clone().args(["list", "-m"]).args(filter))?.checked()?.stdout;
        Ok(listing.lines().map(str::trim).filter(|line| is_plugin_name(line)).map(String::from).collect())
    }

    /// Whether a plugin is enabled, by name or because another needs it.
    pub fn has_enabled(&self, host: &Reader, plugin: &str) -> Result<bool> {
        let enabled = host.cached(|| self.plugin_names(host, Some("-e")).map(EnabledPlugins))?;
        Ok(enabled.0.iter().any(|name| name == plugin))
    }

    pub fn switch_plugin(&self, plugin: &str, on: bool) -> Result<Command> {
        if !is_plugin_name(plugin) {
            return Err(error!("'{plugin}' is not the name of a plugin").hint("see `rabbitmq-plugins list`"));
        }
        Ok(self.plugins.clone().args([if on { "enable" } else { "disable" }, plugin]))
    }
}

fn is_plugin_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

impl Definitions {
    /// The entries of one kind, such as `users`, that have all of these fields.
    pub fn select<'a>(&'a self, kind: &str, fields: &[(&str, &str)]) -> Vec<&'a Map> {
        let entries = self.0.get(kind).map_or(&[][..], Value::one_or_many).iter().filter_map(Value::as_map);
        entries.filter(|entry| fields.iter().all(|(name, value)| entry.text(name) == Some(value))).collect()
    }

    pub fn find(&self, kind: &str, fields: &[(&str, &str)]) -> Option<&Map> {
        self.select(kind, fields).pop()
    }

    pub fn named(&self, kind: &str, name: &str) -> Option<&Map> {
        self.find(kind, &[("name", name)])
    }

    pub fn policy(&self, vhost: &str, name: &str) -> Option<&Map> {
        self.find("policies", &[("vhost", vhost), ("name", name)])
    }

    /// The federation upstreams of the default virtual host, by name.
    pub fn upstreams(&self) -> Map {
        let entries = self.select("parameters", &[("component", UPSTREAM), ("vhost", "/")]);
        entries.into_iter().map(|entry| (entry.get("name"), entry.get("value"))).collect()
    }

    /// The permissions whose field `of` (`user` or `vhost`) is `name`, by their other field, `by`.
    pub fn permissions(&self, of: &str, name: &str, by: &str) -> Map {
        let rights = |entry: &Map| RIGHTS.iter().map(|right| (*right, entry.get(*right))).collect::<Map>();
        self.select("permissions", &[(of, name)]).into_iter().map(|it| (it.get(by), rights(it))).collect()
    }
}

pub(crate) const UPSTREAM: &str = "federation-upstream";
pub(crate) const RIGHTS: [&str; 3] = ["configure", "write", "read"];

/// Older nodes export them as one string.
pub(crate) fn tags_of(user: &Map) -> Vec<String> {
    let tags = user.get("tags").map_or(&[][..], Value::one_or_many).iter().map(Value::to_string);
    split_tags(&tags.collect::<Vec<_>>())
}

pub(crate) fn split_tags(tags: &[String]) -> Vec<String> {
    tags.iter()
        .flat_map(|tags| tags.split([',', ' ']))
        .filter(|tag| !tag.is_empty())
        .map(String::from)
        .collect()
}

/// A stored password is four bytes of salt, and then the digest of those and the password.
pub(crate) fn has_password(user: &Map, password: &str) -> bool {
    let stored = BASE64_STANDARD.decode(user.text("password_hash").unwrap_or_default()).unwrap_or_default();
    let Some((salt, digest)) = stored.split_at_checked(4) else { return password.is_empty() };
    let salted = [salt, password.as_bytes()].concat();
    match user.text("hashing_algorithm") {
        Some("rabbit_password_hashing_sha512") => sha2::Sha512::digest(salted)[..] == *digest,
        Some("rabbit_password_hashing_md5") => md5::Md5::digest(salted)[..] == *digest,
        _ => sha2::Sha256::digest(salted)[..] == *digest,
    }
}

/// A user's definition with another password, or with none.
pub(crate) fn with_password(mut user: Map, password: Option<&str>) -> Map {
    user.take("hashing_algorithm");
    user.take("password_hash");
    match password.filter(|password| !password.is_empty()) {
        Some(password) => user.set("password", password),
        None => user.set("password_hash", ""),
    }
    user
}

pub(crate) fn new_user(name: &str, password: Option<&str>) -> Map {
    with_password(map! { "name" => name, "tags" => "" }, password)
}

pub(crate) fn permission(vhost: &str, user: &str, patterns: [&str; 3]) -> Map {
    [("vhost", vhost), ("user", user)].into_iter().chain(RIGHTS.into_iter().zip(patterns)).collect()
}

/// A policy as the node exports it. `definition` is a dictionary, or JSON for one.
pub(crate) fn policy(
    (vhost, name): (&str, &str),
    pattern: &str,
    definition: &Value,
    priority: i64,
    apply_to: &str,
) -> Result<Map> {
    let definition = match definition {
        Value::Str(text) => json::loads(text).map_err(|cause| cause.during("`definition`"))?,
        other => other.clone(),
    };
    if definition.as_map().is_none() {
        return Err(
            error!("`definition` is {}", definition.kind()).hint("give a dictionary, or JSON for one")
        );
    }
    Ok(map! {
        "vhost" => vhost,
        "name" => name,
        "pattern" => pattern,
        "definition" => definition,
        "priority" => priority,
        "apply-to" => apply_to,
    })
}
