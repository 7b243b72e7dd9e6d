//! `lxd_profile.*`

use super::server::{Remote, place};
use super::settings::{bring_into_line, config, devices, set_field};
use crate::arguments::arguments;
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::Result;
use crate::value::{Map, Value, map};

arguments! {
    /// Ensures that a profile has exactly these settings and devices, and its `root` disk.
    pub(super) struct Present {
        /// The profile.
        name: String,
        /// Its description.
        description: Option<String>,
        /// Its settings.
        config: Option<Value>,
        /// Its devices, by their names.
        devices: Map = Map::new(),
        connection: ..Remote,
    }
}

impl State for Present {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, path) = (self.connection.server(host)?, place("profiles", &self.name));
        let found = server.object(host, &path)?;
        let mut profile = found.clone().unwrap_or_else(|| map! { "name" => &self.name });
        let mut changes =
            bring_into_line(&mut profile, config(self.config.as_ref())?, devices(&self.devices)?);
        if let Some(description) = &self.description {
            set_field(&mut profile, &mut changes, "description", description.into());
        }
        let plan = Steps::new(format!("LXD profile {}", self.name));
        let plan = match found {
            None => {
                changes.set("created", &self.name);
                plan.step("created", changes, move |host| {
                    server.change(host, "POST", "/1.0/profiles", profile).map(drop)
                })
            }
            Some(_) if changes.is_empty() => plan,
            Some(_) => plan
                .step("changed", changes, move |host| server.change(host, "PUT", &path, profile).map(drop)),
        };
        plan.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a profile does not exist.
    pub(super) struct Absent {
        /// The profile.
        name: String,
        connection: ..Remote,
    }
}

impl State for Absent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (server, path) = (self.connection.server(host)?, place("profiles", &self.name));
        let plan = Steps::new(format!("LXD profile {}", self.name));
        if server.object(host, &path)?.is_none() {
            return plan.verdict();
        }
        plan.step("removed", map! { "removed" => &self.name }, move |host| {
            server.change(host, "DELETE", &path, ()).map(drop)
        })
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
