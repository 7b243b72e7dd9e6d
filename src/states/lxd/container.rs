//! `lxd_container.*`

use super::server::{Remote, Server, place};
use super::settings::{bring_into_line, config, devices, set_field};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::{Steps, in_server};
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::value::{Map, Value, map};

pub(super) fn subject(name: &str) -> String {
    format!("LXD container {name}")
}

/// `Running`, `Frozen` or `Stopped`.
pub(super) fn status_of(container: &Map) -> String {
    container.text("status").unwrap_or_default().to_owned()
}

fn status(server: &Server, host: &Reader, name: &str) -> Result<String> {
    let missing = || {
        let error = error!("there is no container {name}").hint("make it with `lxd_container.present`");
        error.lacking(in_server(&subject(name)))
    };
    server.object(host, &place("instances", name))?.as_ref().map(status_of).ok_or_else(missing)
}

/// Adds the steps from one status to another. `force` kills.
fn moving(plan: Steps, server: &Server, name: &str, (old, new): (&str, &str), force: bool) -> Steps {
    let actions: &[&str] = match (old, new) {
        _ if old == new => return plan,
        ("Frozen", "Running") => &["unfreeze"],
        ("Frozen", _) => &["unfreeze", "stop"],
        (_, "Running") => &["start"],
        ("Running", "Frozen") => &["freeze"],
        (_, "Frozen") => &["start", "freeze"],
        _ => &["stop"],
    };
    let deed = if new == "Running" { "started".into() } else { new.to_lowercase() };
    let (server, name) = (server.clone(), name.to_owned());
    plan.step(deed, map! { "status" => old_and_new(old, new) }, move |host| {
        actions.iter().try_for_each(|action| server.control(host, &name, action, force))
    })
}

fn restarting(plan: Steps, server: Server, name: &str) -> Steps {
    let name = name.to_owned();
    plan.step("restarted", map! { "restarted" => true }, move |host| {
        server.control(host, &name, "restart", true)
    })
}

arguments! {
    /// Ensures that a container exists with exactly these profiles, settings and devices.
    pub(super) struct Present {
        /// The container.
        name: String,
        /// Whether it runs; by default that is not managed.
        running: Option<bool>,
        /// What a new one is made from: an image's alias, or a source as the API takes it.
        source: Option<Value>,
        /// Its profiles; by default `default`.
        profiles: Option<Vec<String>>,
        /// Its settings.
        config: Option<Value>,
        /// Its devices, by their names.
        devices: Map = Map::new(),
        /// The architecture of a new one; by default the image's.
        architecture: NonEmpty<String>,
        /// Whether a new one is removed when it stops.
        ephemeral: bool = false,
        /// Restart it if it runs and was changed.
        restart_on_change: bool = false,
        connection: ..Remote,
    }
}

impl State for Present {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, name, path) =
            (self.connection.server(host)?, &self.name, place("instances", &self.name));
        let found = server.object(host, &path)?;
        let mut container = found.clone().unwrap_or_default();
        let mut changes =
            bring_into_line(&mut container, config(self.config.as_ref())?, devices(&self.devices)?);
        let profiles = self.profiles.clone().unwrap_or_else(|| vec!["default".into()]);
        set_field(&mut container, &mut changes, "profiles", profiles.into());
        let (mut plan, changer, is_changed) =
            (Steps::new(subject(name)), server.clone(), !changes.is_empty());
        let old = found.as_ref().map_or_else(|| "Stopped".into(), status_of);
        if found.is_none() {
            let source = match &self.source {
                Some(Value::Map(source)) => source.clone(),
                Some(alias) => map! { "type" => "image", "alias" => alias.to_string() },
                None => return Err(error!("a new container needs a `source`").hint("name an image")),
            };
            let architecture = self.architecture.0.clone();
            container.extend(map! { "name" => name, "source" => source, "architecture" => architecture, "ephemeral" => self.ephemeral });
            changes.set("created", name);
            plan = plan.creating_it().step("created", changes, move |host| {
                changer.change(host, "POST", "/1.0/instances", container).map(drop)
            });
        } else if is_changed {
            plan = plan.step("changed", changes, move |host| {
                changer.change(host, "PUT", &path, container).map(drop)
            });
        }
        let new = self.running.map_or(old.as_str(), |runs| if runs { "Running" } else { "Stopped" });
        if self.restart_on_change && is_changed && old == "Running" && new == old {
            return restarting(plan, server, name).verdict();
        }
        moving(plan, &server, name, (&old, new), false).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a container runs.
    pub(super) struct Running {
        /// The container.
        name: String,
        /// Restart it if it runs already.
        restart: bool = false,
        connection: ..Remote,
    }
}

impl State for Running {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, name) = (self.connection.server(host)?, &self.name);
        let (plan, old) = (Steps::new(subject(name)).repeating(self.restart), status(&server, host, name)?);
        if self.restart && old == "Running" {
            return restarting(plan, server, name).verdict();
        }
        moving(plan, &server, name, (&old, "Running"), false).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a container is frozen.
    pub(super) struct Frozen {
        /// The container.
        name: String,
        /// Start it first if it is stopped, which is otherwise an error.
        start: bool = true,
        connection: ..Remote,
    }
}

impl State for Frozen {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, name) = (self.connection.server(host)?, &self.name);
        let old = status(&server, host, name)?;
        if old == "Stopped" && !self.start {
            return Err(error!("container {name} is stopped").hint("set `start: True`"));
        }
        moving(Steps::new(subject(name)), &server, name, (&old, "Frozen"), false).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a container is stopped.
    pub(super) struct Stopped {
        /// The container.
        name: String,
        /// Kill it, in place of asking it to shut down.
        kill: bool = false,
        connection: ..Remote,
    }
}

impl State for Stopped {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, name) = (self.connection.server(host)?, &self.name);
        let old = status(&server, host, name)?;
        moving(Steps::new(subject(name)), &server, name, (&old, "Stopped"), self.kill).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a container does not exist.
    pub(super) struct Absent {
        /// The container.
        name: String,
        /// Stop it if it runs, which is otherwise an error.
        stop: bool = false,
        connection: ..Remote,
    }
}

impl State for Absent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, name, path) =
            (self.connection.server(host)?, &self.name, place("instances", &self.name));
        let plan = Steps::new(subject(name));
        let Some(old) = server.object(host, &path)?.as_ref().map(status_of) else { return plan.verdict() };
        if old != "Stopped" && !self.stop {
            return Err(error!("container {name} is {}", old.to_lowercase()).hint("set `stop: True`"));
        }
        moving(plan, &server, name, (&old, "Stopped"), true)
            .step("removed", map! { "deleted" => name }, move |host| {
                // An ephemeral one went when it stopped.
                server
                    .object(host, &path)?
                    .map_or(Ok(()), |_| server.change(host, "DELETE", &path, ()).map(drop))
            })
            .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
