//! `lxd_profile.*`

use super::settings::{bring_into_line, config, devices, set_field};
use crate::functions::Run;
use crate::functions::lxd::server::{place, server_arguments};
use crate::functions::plan::{Attempt, Plan, Planner};
use crate::system::Reader;
use crate::value::{Map, Value, map};

server_arguments! {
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
    }
}

impl Planner for Present {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        let (server, path) = (self.server(host)?, place("profiles", &self.name));
        let found = server.object(host, &path)?;
        let mut profile = found.clone().unwrap_or_else(|| map! { "name" => &self.name });
        let mut changes =
            bring_into_line(&mut profile, config(self.config.as_ref())?, devices(&self.devices)?);
        if let Some(description) = &self.description {
            set_field(&mut profile, &mut changes, "description", description.into());
        }
        let plan = Plan::new(format!("LXD profile {}", self.name));
        Ok(match found {
            None => {
                changes.set("created", &self.name);
                plan.step("created", changes, move |host| {
                    server.change(host, "POST", "/1.0/profiles", profile).map(drop)
                })
            }
            Some(_) if changes.is_empty() => plan,
            Some(_) => plan
                .step("changed", changes, move |host| server.change(host, "PUT", &path, profile).map(drop)),
        })
    }
}

server_arguments! {
    /// Ensures that a profile does not exist.
    pub(super) struct Absent {
        /// The profile.
        name: String,
    }
}

impl Planner for Absent {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        let (server, path) = (self.server(host)?, place("profiles", &self.name));
        let plan = Plan::new(format!("LXD profile {}", self.name));
        if server.object(host, &path)?.is_none() {
            return Ok(plan);
        }
        Ok(plan.step("removed", map! { "removed" => &self.name }, move |host| {
            server.change(host, "DELETE", &path, ()).map(drop)
        }))
    }
}
