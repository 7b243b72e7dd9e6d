//! `apache.configfile`, `apache_module`, `apache_site` and `apache_conf`.

use camino::Utf8PathBuf;

use super::planned::planned;
use super::{Effect, Entry};
use crate::arguments::arguments;
use crate::error::error;
use crate::functions::Run;
use crate::functions::apache::config;
use crate::functions::apache::switch::{CONF, MODULE, SITE};
use crate::functions::plan::{Attempt, Plan, Planner, old_and_new, require_folder_of};
use crate::system::files::Permissions;
use crate::system::{Creation, Reader};
use crate::value::Map;

pub(super) static STATES: &[Entry] = &[
    planned::<ConfigFile>("apache.configfile").with(Effect::Recorded),
    planned::<ConfDisabled>("apache_conf.disabled"),
    planned::<ConfEnabled>("apache_conf.enabled"),
    planned::<ModuleDisabled>("apache_module.disabled"),
    planned::<ModuleEnabled>("apache_module.enabled"),
    planned::<SiteDisabled>("apache_site.disabled"),
    planned::<SiteEnabled>("apache_site.enabled"),
];

macro_rules! switches {
    ($(#[doc = $doc:literal] $state:ident => $switch:ident, $wanted:literal;)*) => {$(
        arguments! {
            #[doc = $doc]
            struct $state {
                /// The name of its file under /etc/apache2, with or without the ending.
                name: String,
            }
        }

        impl Planner for $state {
            fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
                $switch.plan(host, &self.name, $wanted)
            }
        }
    )*};
}

switches! {
    /// Ensures that a module is enabled.
    ModuleEnabled => MODULE, true;
    /// Ensures that a module is disabled.
    ModuleDisabled => MODULE, false;
    /// Ensures that a site is enabled.
    SiteEnabled => SITE, true;
    /// Ensures that a site is disabled.
    SiteDisabled => SITE, false;
    /// Ensures that a piece of configuration is enabled.
    ConfEnabled => CONF, true;
    /// Ensures that a piece of configuration is disabled.
    ConfDisabled => CONF, false;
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

impl Planner for ConfigFile {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        if self.config.is_empty() || !self.name.is_absolute() {
            return Err(error!("it needs an absolute path and a `config`").hint("give both").into());
        }
        let (text, path) = (config::render(&self.config)?, host.real_path(&self.name)?);
        let (current, mut plan) = (host.read_text(&path)?.unwrap_or_default(), Plan::new(self.name.as_str()));
        if current.trim() == text.trim() {
            return Ok(plan);
        }
        require_folder_of(&path, host)?;
        plan.creates.push(Creation::File(self.name.clone()));
        Ok(plan.step("written", old_and_new(current, &text), move |host| {
            host.replace_file(path, format!("{text}\n").as_bytes(), Permissions::KEEP)
        }))
    }
}
