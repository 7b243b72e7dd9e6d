//! `docker_container.run`

use super::attachments::Attachments;
use super::running::Recipe;
use crate::arguments::arguments;
use crate::error::{Result, error};
use crate::functions::docker::engine::{Engine, place};
use crate::functions::docker::settings::Settings;
use crate::functions::docker::state_of;
use crate::functions::plan::OrError;
use crate::states::planned::awaiting;
use crate::states::{Apply, Inspect, State, Verdict};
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
        /// Its settings, as for `docker_container.running`.
        .. settings,
    }
    lacks: skip_translate, ignore_collisions
}

impl State for RunOnce {
    type Action = ();

    fn check(&self, on: &Inspect) -> Result<Verdict<()>> {
        Settings::from_arguments(&self.settings)?;
        let engine = match Engine::find(on.host) {
            Ok(engine) => engine,
            Err(obstacle) => return awaiting(obstacle, on.host, ()),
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
        let (engine, name, mut arguments) =
            (Engine::find(on.host).or_error()?, &self.name, self.settings.clone());
        // Otherwise its output must be read before it goes.
        if self.bg && self.auto_remove {
            arguments.set("auto_remove", true);
        }
        let (settings, networks) =
            (Settings::from_arguments(&arguments)?, Attachments::parse(&self.networks)?);
        let has_terminal = settings.get("Config:Tty").is_truthy();
        let recipe = Recipe {
            engine: engine.clone(),
            name: name.clone(),
            image: self.image.clone(),
            settings,
            networks,
        };
        on.changed("Id", recipe.make(on.host, None)?);
        engine.control(on.host, name, "start")?;
        if self.bg {
            return Ok(format!("Container {name} was started"));
        }
        let ended = engine.post(on.host, &(place("containers", name) + "/wait"), ())?;
        let code = ended.get("StatusCode").and_then(Value::as_int).unwrap_or(-1);
        on.changed("ExitCode", code);
        on.changed("Logs", engine.logs(on.host, name, has_terminal)?);
        if self.auto_remove {
            engine.delete(on.host, &place("containers", name))?;
        }
        if code != 0 && self.failhard {
            return Err(error!("container {name} ended with status {code}").hint("see `Logs` in the changes"));
        }
        Ok(format!("Container {name} ended with status {code}"))
    }
}
