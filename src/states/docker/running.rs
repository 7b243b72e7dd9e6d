//! `docker_container.running`

use super::attachments::{disconnect, networks_of, require_network};
use super::engine::{Engine, field};
use super::functions::state_of;
use super::recipe::Recipe;
use crate::arguments::arguments;
use crate::contract::old_and_new;
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::value::{Value, map};

arguments! {
    /// Ensures that a container runs with these settings, and replaces one that differs.
    pub(super) struct Running {
        /// The container.
        name: String,
        /// Its image, which is pulled if the host lacks it.
        image: String,
        /// Replace it on every run.
        force: bool = false,
        /// What `watch` does: `force` replaces it; anything else is a signal to send it, such as `SIGHUP`.
        watch_action: String = "force",
        /// With False, it is only created.
        start: bool = true,
        /// Seconds that an old container has to stop.
        shutdown_timeout: Option<u32>,
        /// More networks, each perhaps with `aliases`, `ipv4_address` and `ipv6_address`.
        networks: Vec<Value>,
        /// No effect: brine waits for as long as the engine takes.
        _client_timeout: Option<Value>,
        /// No effect: the engine checks addresses.
        _validate_ip_addrs: bool = true,
        /// No effect: it always runs detached.
        _detach: bool = true,
        /// Its settings, such as `binds`, `port_bindings` and `environment`.
        .. settings,
    }
    lacks: skip_translate, ignore_collisions
}

impl Running {
    fn plan(&self, host: &Reader, force: bool) -> Result<Steps> {
        let recipe = Recipe::new(host, &self.name, &self.image, &self.settings, &self.networks)?;
        let (engine, name) = (recipe.engine.clone(), self.name.clone());
        let container = engine.inspect(host, "containers", &name)?;
        let mut plan = Steps::new(format!("Container {name}"));
        let mut differences = match &container {
            Some(container) => recipe.differences(host, container)?,
            None => map! { "name" => old_and_new((), &name) },
        };
        if force && container.is_some() {
            differences.set("forced", true);
        }
        let old_state = container.as_ref().map(state_of);
        let mut state = old_state;
        if let Some(container) = container.as_ref().filter(|_| differences.is_empty()) {
            let (missing, leaving) = recipe.networks.missing_from(container);
            if !missing.names().is_empty() || !leaving.is_empty() {
                let held: Value = networks_of(container).keys().collect();
                let changes = map! { "networks" => old_and_new(held, recipe.networks.names()) };
                plan = plan.step("given its networks", changes, move |host| {
                    missing.names().iter().try_for_each(|it| require_network(&recipe.engine, host, it))?;
                    leaving.iter().try_for_each(|it| disconnect(&recipe.engine, host, it, &recipe.name))?;
                    missing.make(&recipe.engine, host, &recipe.name)
                });
            }
        } else {
            let (deed, timeout) =
                (if container.is_some() { "replaced" } else { "created" }, self.shutdown_timeout);
            plan = plan.step(deed, map! { "container" => differences }, move |host| {
                recipe.make(host, timeout).map(drop)
            });
            state = None;
        }
        if !self.start || state == Some("running") {
            return Ok(plan);
        }
        let verb = if state == Some("paused") { "unpause" } else { "start" };
        Ok(plan.step("started", map! { "state" => old_and_new(old_state, "running") }, move |host| {
            engine.control(host, &name, verb)?;
            match engine.inspect(host, "containers", &name)? {
                Some(container) if state_of(&container) == "running" => Ok(()),
                ended => {
                    let code = field(&ended.unwrap_or_default(), "State:ExitCode").clone();
                    Err(error!("container {name} ended at once, with status {code}")
                        .hint(format!("see `docker logs {name}`")))
                }
            }
        }))
    }

    fn signal(&self, host: &Reader) -> Result<Steps> {
        let (engine, name, signal) = (Engine::find(host)?, self.name.clone(), self.watch_action.clone());
        let plan = Steps::new(format!("Container {name}"));
        let (deed, changes) = (format!("sent {signal}"), map! { "signal" => &signal });
        Ok(plan.step(deed, changes, move |host| engine.signal(host, &name, &signal)))
    }
}

impl State for Running {
    type Change = Steps;

    const REACTS: bool = true;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        self.plan(on.host, self.force)?.verdict()
    }

    fn react(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        if self.watch_action == "force" { self.plan(on.host, true) } else { self.signal(on.host) }?.verdict()
    }

    fn apply(&self, plan: Steps, on: &mut Apply) -> Result<String> {
        plan.apply_until(on, &|on| self.plan(on.host, false))
    }
}
