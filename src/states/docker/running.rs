//! `docker_container.running`

use super::attachments::{Attachments, disconnect, networks_of, require_network};
use crate::arguments::arguments;
use crate::error::{Result, error};
use crate::functions::docker::engine::{Engine, field, place, pull};
use crate::functions::docker::settings::Settings;
use crate::functions::docker::state_of;
use crate::functions::plan::{Attempt, Plan, old_and_new};
use crate::states::planned::{follow, judge};
use crate::states::{Apply, Inspect, State, Verdict};
use crate::system::socket_http::escaped;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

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

/// All that makes a container.
pub(super) struct Recipe {
    pub engine: Engine,
    pub name: String,
    pub image: String,
    pub settings: Settings,
    pub networks: Attachments,
}

impl Recipe {
    /// The old container goes only once the engine has accepted the new one.
    pub fn make(&self, host: &Writer, shutdown_timeout: Option<u32>) -> Result<String> {
        let Self { engine, name, image, .. } = self;
        // The engine would miss a network only when the container starts.
        let is_network = |mode: &&str| !["", "default"].contains(mode) && !mode.contains(':');
        let own = self.settings.get("HostConfig:NetworkMode").as_str().filter(is_network).map(String::from);
        own.into_iter().chain(self.networks.names()).try_for_each(|it| require_network(engine, host, &it))?;
        if engine.image_id(host, image)?.is_none() {
            pull(host, image)?;
        }
        let replaces = engine.inspect(host, "containers", name)?.is_some();
        let first_name =
            if replaces { format!("{name}-brine-{:08x}", fastrand::u32(..)) } else { name.clone() };
        let path = format!("/containers/create?name={}", escaped(&first_name));
        let id = engine.post(host, &path, self.settings.request(image))?.get("Id").map(Value::to_string);
        let id = id.unwrap_or(first_name);
        let finish = || {
            self.networks.make(engine, host, &id)?;
            if replaces {
                engine.remove_container(host, name, shutdown_timeout)?;
            }
            Ok(())
        };
        finish().or_else(|cause| engine.delete(host, &place("containers", &id)).and(Err(cause)))?;
        if replaces {
            engine.control(host, &id, &format!("rename?name={}", escaped(name)))?;
        }
        Ok(id)
    }

    fn differences(&self, host: &Reader, container: &Map) -> Result<Map> {
        let image = self.engine.inspect(host, "images", &self.image)?.unwrap_or_default();
        if image.get("Id") != container.get("Image") {
            let new = image.get("Id").cloned().unwrap_or_else(|| Value::from(&self.image));
            return Ok(map! { "image" => old_and_new(container.get("Image"), new) });
        }
        let info = self.engine.get(host, "/info")?.as_map().cloned().unwrap_or_default();
        Ok(self.settings.differences(container, &image, &info))
    }
}

impl Running {
    fn plan(&self, host: &Reader, force: bool) -> Attempt<Plan> {
        let (settings, networks) =
            (Settings::from_arguments(&self.settings)?, Attachments::parse(&self.networks)?);
        let (engine, name) = (Engine::find(host)?, self.name.clone());
        let recipe = Recipe {
            engine: engine.clone(),
            name: name.clone(),
            image: self.image.clone(),
            settings,
            networks,
        };
        let container = engine.inspect(host, "containers", &name)?;
        let mut plan = Plan::new(format!("Container {name}"));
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

    fn signal(&self, host: &Reader) -> Attempt<Plan> {
        let (engine, name, signal) = (Engine::find(host)?, self.name.clone(), self.watch_action.clone());
        let plan = Plan::new(format!("Container {name}"));
        let (deed, changes) = (format!("sent {signal}"), map! { "signal" => &signal });
        Ok(plan.step(deed, changes, move |host| engine.signal(host, &name, &signal)))
    }
}

impl State for Running {
    type Action = Plan;

    const REACTS: bool = true;

    fn check(&self, on: &Inspect) -> Result<Verdict<Plan>> {
        judge(self.plan(on.host, self.force), on.host)
    }

    fn react(&self, on: &Inspect) -> Result<Verdict<Plan>> {
        judge(
            if self.watch_action == "force" { self.plan(on.host, true) } else { self.signal(on.host) },
            on.host,
        )
    }

    fn apply(&self, plan: Plan, on: &mut Apply) -> Result<String> {
        follow(plan, on, &|on| self.plan(on.host, false))
    }
}
