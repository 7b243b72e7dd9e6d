//! `docker_volume.*`

use super::engine::{Engine, field, place};
use super::settings::dictionary;
use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::{Result, error};
use crate::value::{Map, Value, map};

arguments! {
    /// Ensures that a volume exists.
    pub(super) struct Present {
        /// The volume.
        name: String,
        /// Its driver.
        driver: NonEmpty<String>,
        /// The driver's options, for a new volume.
        driver_opts: Value = Map::new(),
        /// Replace a volume that has another driver, and lose what it holds.
        force: bool = false,
    }
}

impl State for Present {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (engine, name) = (Engine::find(host)?, &self.name);
        let options = if self.driver_opts.is_truthy() { dictionary(&self.driver_opts)? } else { Value::None };
        let request = map! { "Name" => name, "Driver" => self.driver.0.clone(), "DriverOpts" => options };
        let mut plan = Steps::new(format!("Volume {name}"));
        if let Some(volume) = engine.inspect(host, "volumes", name)? {
            let old = field(&volume, "Driver").to_string();
            let Some(new) = self.driver.0.as_ref().filter(|driver| **driver != old) else {
                return plan.verdict();
            };
            if !self.force {
                return Err(error!("volume {name} has the driver {old}, not {new}")
                    .hint("set `force: True` to replace it and lose what it holds"));
            }
            let (engine, path) = (engine.clone(), place("volumes", name));
            plan = plan.step("removed", map! { "driver" => old_and_new(old, new) }, move |host| {
                engine.delete(host, &path)
            });
        }
        plan.step("created", map! { "created" => name }, move |host| {
            engine.post(host, "/volumes/create", request).map(drop)
        })
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a volume does not exist.
    pub(super) struct Absent {
        /// The volume.
        name: String,
        /// No effect, as in Salt.
        _driver: Option<String>,
    }
}

impl State for Absent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (engine, name) = (Engine::find(host)?, &self.name);
        let (plan, path) = (Steps::new(format!("Volume {name}")), place("volumes", name));
        if engine.inspect(host, "volumes", name)?.is_none() {
            return plan.verdict();
        }
        plan.step("removed", map! { "removed" => name }, move |host| engine.delete(host, &path)).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
