//! `docker_container.run`

use super::engine::place;
use super::functions::state_of;
use super::recipe::Recipe;
use crate::arguments::{FromValue, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::value::{Value, map};

arguments! {
    /// Runs a container to its end, on every run, and reports what it printed.
    pub(super) struct RunOnce {
        /// The container.
        name: String,
        /// Its image, which is pulled if the host lacks it.
        image: String,
        /// Do not wait for it.
        bg: bool = false,
        /// Fail unless it ends with status 0.
        failhard: bool = true,
        /// Replace a stopped container of this name.
        replace: bool = false,
        /// With `replace`, a running one too.
        force: bool = false,
        /// Remove it when it has ended.
        auto_remove: bool = false,
        /// More networks, as for `docker_container.running`.
        networks: Vec<Value>,
        /// No effect: brine waits for as long as the engine takes.
        _client_timeout: Option<Value>,
        /// No effect: the engine checks addresses.
        _validate_ip_addrs: bool = true,
        /// Its settings, as for `docker_container.running`.
        .. settings,
    }
    lacks: skip_translate, ignore_collisions
}

impl RunOnce {
    /// `rm` is another name for `auto_remove`.
    fn removes(&self) -> Result<bool> {
        Ok(self.auto_remove || bool::from_value(self.settings.get("rm").into())?)
    }

    fn recipe(&self, host: &Reader) -> Result<Recipe> {
        let mut settings = self.settings.clone();
        settings.take("rm");
        // The engine may remove only a container whose output will not be read.
        if self.removes()? && self.bg {
            settings.set("auto_remove", true);
        }
        Recipe::new(host, &self.name, &self.image, &settings, &self.networks)
    }
}

impl State for RunOnce {
    type Change = ();

    fn check(&self, on: &Inspect) -> Result<Verdict<()>> {
        let engine = match self.recipe(on.host) {
            Ok(recipe) => recipe.engine,
            Err(cause) => return Err(cause),
        };
        let name = &self.name;
        match engine.inspect(on.host, "containers", name)?.as_ref().map(state_of) {
            Some(_) if !self.replace => {
                Err(error!("there is a container {name} already").hint("set `replace: True`"))
            }
            Some("running" | "paused") if !self.force => {
                Err(error!("container {name} is running").hint("set `force: True`"))
            }
            _ => Ok(Verdict::change(
                (),
                format!("Container {name} would be run"),
                map! { "image" => &self.image },
            )),
        }
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        let recipe = self.recipe(on.host)?;
        let Recipe { engine, name, settings, .. } = &recipe;
        on.changed("Id", recipe.make(on.host, None)?);
        engine.control(on.host, name, "start")?;
        if self.bg {
            return Ok(format!("Container {name} was started"));
        }
        let ended = engine.post(on.host, &(place("containers", name) + "/wait"), ())?;
        let code = ended.get("StatusCode").and_then(Value::as_int).unwrap_or(-1);
        on.changed("ExitCode", code);
        on.changed("Logs", engine.logs(on.host, name, settings.get("Config:Tty").is_truthy())?);
        if self.removes()? {
            engine.delete(on.host, &place("containers", name))?;
        }
        if code != 0 && self.failhard {
            return Err(error!("container {name} ended with status {code}").hint("see `Logs` in the changes"));
        }
        Ok(format!("Container {name} ended with status {code}"))
    }
}
