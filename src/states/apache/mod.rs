//! `apache.configfile`, `apache_module`, `apache_site` and `apache_conf`.

mod config;
mod functions;
mod switch;

use camino::Utf8PathBuf;

use crate::arguments::arguments;
use crate::contract::steps::{Steps, require_folder_of};
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, old_and_new, state, undoable};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::files::Permissions;
use crate::value::Map;
use switch::{CONF, MODULE, SITE};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    undoable::<ConfigFile>("apache.configfile"),
    state::<ConfDisabled>("apache_conf.disabled"),
    state::<ConfEnabled>("apache_conf.enabled"),
    state::<ModuleDisabled>("apache_module.disabled"),
    state::<ModuleEnabled>("apache_module.enabled"),
    state::<SiteDisabled>("apache_site.disabled"),
    state::<SiteEnabled>("apache_site.enabled"),
];

arguments! {
    /// One of the files that Apache can be made to load.
    struct Named {
        /// The name of its file under /etc/apache2, with or without the ending.
        name: String,
    }
}

arguments! {
    /// Ensures that a module is enabled.
    struct ModuleEnabled {
        file: ..Named,
    }
}

impl State for ModuleEnabled {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        MODULE.plan(on.host, &self.file.name, true)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a module is disabled.
    struct ModuleDisabled {
        file: ..Named,
    }
}

impl State for ModuleDisabled {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        MODULE.plan(on.host, &self.file.name, false)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a site is enabled.
    struct SiteEnabled {
        file: ..Named,
    }
}

impl State for SiteEnabled {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        SITE.plan(on.host, &self.file.name, true)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a site is disabled.
    struct SiteDisabled {
        file: ..Named,
    }
}

impl State for SiteDisabled {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        SITE.plan(on.host, &self.file.name, false)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a piece of configuration is enabled.
    struct ConfEnabled {
        file: ..Named,
    }
}

impl State for ConfEnabled {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        CONF.plan(on.host, &self.file.name, true)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that a piece of configuration is disabled.
    struct ConfDisabled {
        file: ..Named,
    }
}

impl State for ConfDisabled {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        CONF.plan(on.host, &self.file.name, false)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Writes a file of Apache's configuration from data.
    struct ConfigFile {
        /// The file.
        name: Utf8PathBuf,
        /// Directives by name. A dictionary is a section, with its argument under `this`; a list repeats the directive.
        config: Vec<Map>,
    }
}

impl State for ConfigFile {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        if self.config.is_empty() || !self.name.is_absolute() {
            return Err(error!("it needs an absolute path and a `config`").hint("give both"));
        }
        let (text, path) = (config::render(&self.config)?, host.real_path(&self.name)?);
        let (current, mut plan) =
            (host.read_text(&path)?.unwrap_or_default(), Steps::new(self.name.as_str()));
        if current.trim() == text.trim() {
            return plan.verdict();
        }
        require_folder_of(&path, host)?;
        plan.creates.push(Creation::File(self.name.clone()));
        plan.step("written", old_and_new(current, &text), move |host| {
            host.replace_file(path, format!("{text}\n").as_bytes(), Permissions::KEEP)
        })
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
