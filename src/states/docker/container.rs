//! `docker_container.stopped` and `docker_container.absent`

use super::engine::{Engine, field};
use super::functions::state_of;
use crate::arguments::arguments;
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::{Result, error};
use crate::value::map;

arguments! {
    /// Ensures that containers are not running.
    pub(super) struct Stopped {
        /// The container.
        name: String,
        /// Several, in place of `name`.
        containers: Vec<String>,
        /// Seconds until they are killed.
        shutdown_timeout: Option<u32>,
        /// Stop a paused one too, which is otherwise an error.
        unpause: bool = false,
        /// Fail if one does not exist.
        error_on_absent: bool = true,
    }
}

impl State for Stopped {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let names =
            if self.containers.is_empty() { std::slice::from_ref(&self.name) } else { &self.containers };
        let (engine, timeout) = (Engine::find(host)?, self.shutdown_timeout);
        let mut plan = Steps::new(format!("Container {}", names.join(", ")));
        let mut is_removed = false;
        for name in names {
            let container = engine.inspect(host, "containers", name)?;
            let state = match container.as_ref().map(state_of) {
                None if self.error_on_absent => {
                    return Err(error!("there is no container {name}").hint("set `error_on_absent: False`"));
                }
                Some("paused") if !self.unpause => {
                    return Err(error!("container {name} is paused").hint("set `unpause: True`"));
                }
                None | Some("stopped") => continue,
                Some(state) => state,
            };
            let name = name.clone();
            is_removed |= container.is_some_and(|it| field(&it, "HostConfig:AutoRemove").is_truthy());
            let (engine, changes) =
                (engine.clone(), map! { &name => map! { "state" => old_and_new(state, "stopped") } });
            plan = plan.step("stopped", changes, move |host| {
                if state == "paused" {
                    engine.control(host, &name, "unpause")?;
                }
                engine.stop(host, &name, timeout)
            });
        }
        // One that removes itself cannot be looked at again.
        plan.repeating(is_removed).verdict()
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
        /// Stop it if it is running, which is otherwise an error.
        force: bool = false,
    }
}

impl State for Absent {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (engine, name) = (Engine::find(host)?, self.name.clone());
        let plan = Steps::new(format!("Container {name}"));
        let Some(mut container) = engine.inspect(host, "containers", &name)? else { return plan.verdict() };
        if state_of(&container) != "stopped" && !self.force {
            return Err(error!("container {name} is running").hint("set `force: True`"));
        }
        let changes = map! { "removed" => vec![container.take("Id")] };
        plan.step("removed", changes, move |host| engine.remove_container(host, &name, None)).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
