//! Debian's way to switch modules, sites and pieces of configuration on and off.

use camino::{Utf8Path, Utf8PathBuf};

use crate::contract::old_and_new;
use crate::contract::steps::Steps;
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::process::Command;

const ROOT: &str = "/etc/apache2";

#[derive(Clone, Copy)]
pub(crate) struct Switch {
    pub noun: &'static str,
    /// What follows `a2en` and `a2dis`.
    tool: &'static str,
    /// What comes before `-available` and `-enabled`.
    folder: &'static str,
    suffix: &'static str,
    /// A name for which the tools take another.
    alias: Option<(&'static str, &'static str)>,
}

pub(crate) const MODULE: Switch =
    Switch { noun: "Mod", tool: "mod", folder: "mods", suffix: ".load", alias: Some(("cgi", "cgid")) };
pub(crate) const SITE: Switch = Switch {
    noun: "Site",
    tool: "site",
    folder: "sites",
    suffix: ".conf",
    alias: Some(("default", "000-default")),
};
pub(crate) const CONF: Switch =
    Switch { noun: "Conf", tool: "conf", folder: "conf", suffix: ".conf", alias: None };

impl Switch {
    fn bare(self, name: &str) -> Result<&str> {
        if name.is_empty() || name.starts_with('-') || name.contains(['/', '*', '?', '[', '\n']) {
            return Err(error!("'{name}' is not the name of one file")
                .hint(format!("see {}", self.place("available"))));
        }
        Ok(name.strip_suffix(self.suffix).or(name.strip_suffix(".conf")).unwrap_or(name))
    }

    fn place(self, which: &str) -> Utf8PathBuf {
        Utf8Path::new(ROOT).join(format!("{}-{which}", self.folder))
    }

    fn file(self, which: &str, name: &str) -> Utf8PathBuf {
        self.place(which).join(format!("{name}{}", self.suffix))
    }

    /// The name itself, and then its alias.
    fn spellings(self, name: &str) -> impl Iterator<Item = &str> {
        [name].into_iter().chain(self.alias.filter(|(short, _)| *short == name).map(|(_, full)| full))
    }

    pub fn is_on(self, host: &Reader, name: &str) -> Result<bool> {
        Ok(self.spellings(self.bare(name)?).any(|name| host.is_file(self.file("enabled", name))))
    }

    pub fn plan(self, host: &Reader, given: &str, wanted: bool) -> Result<Steps> {
        let (name, plan) =
            (self.bare(given)?, Steps::new(format!("Apache {} {given}", self.noun.to_lowercase())));
        let tool = format!("a2{}{}", if wanted { "en" } else { "dis" }, self.tool);
        if host.which(&tool).is_none() || !host.is_directory(self.place("enabled")) {
            let cause = error!("the host has no {tool}, or no {}", self.place("enabled"));
            return Err(cause.hint("install Debian's apache2; elsewhere, manage the files").unanswered());
        }
        let command = |name| Command::new(&tool).args(["--quiet", name]);
        if !wanted {
            // A link whose file is gone counts too, since it stops Apache from starting.
            let linked = self
                .spellings(name)
                .find(|name| matches!(host.entry(self.file("enabled", name)), Ok(Some(_))));
            let Some(name) = linked else { return Ok(plan) };
            return Ok(plan.running("disabled", old_and_new(given, ()), command(name)));
        }
        if self.is_on(host, name)? {
            return Ok(plan);
        }
        let is_there = |file: Utf8PathBuf| host.is_file(&file) || host.is_pending(&Creation::File(file));
        let Some(name) = self.spellings(name).find(|name| is_there(self.file("available", name))) else {
            let cause = error!("there is no {}", self.file("available", name));
            return Err(cause.hint("check the name, or install or write that file first").unanswered());
        };
        let mut plan = plan.running("enabled", old_and_new((), given), command(name));
        plan.creates.push(Creation::File(self.file("enabled", name)));
        Ok(plan)
    }
}
