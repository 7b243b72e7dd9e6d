//! SELinux's mode, booleans and modules.

use camino::Utf8Path;

use crate::arguments::{Filled, FromValue, arguments};
use crate::error::{OrFail, error};
use crate::functions::Run;
use crate::functions::file::source::Payload;
use crate::functions::plan::{Attempt, Obstacle, Plan, Planner, old_and_new};
use crate::functions::selinux::on_or_off;
use crate::system::Reader;
use crate::system::process::Command;
use crate::system::settings::selinux::mode_named;
use crate::value::{Map, Value, map};

arguments! {
    /// Ensures SELinux's mode, now and after a boot. Only a boot can switch it off or on.
    pub(super) struct Mode {
        /// `enforcing`, `permissive` or `disabled`.
        name: String,
    }
}

impl Planner for Mode {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        let (wanted, running) =
            (mode_named(&self.name)?, host.selinux_running_mode().map_err(Obstacle::unanswered)?);
        let (plan, configured) = (Plan::new("SELinux"), host.selinux_configured_mode()?);
        let reachable = if wanted == "Disabled" && running != wanted { "Permissive" } else { wanted };
        if configured == Some(wanted) && running == "Disabled" && wanted != running {
            return Err(error!("SELinux is set to be {wanted}, but was switched off at boot")
                .hint("reboot the host")
                .into());
        }
        if configured == Some(wanted) && running == reachable {
            return Ok(plan);
        }
        let old = if running == reachable { configured } else { Some(running) };
        Ok(plan.step(format!("made {wanted}"), old_and_new(old, wanted), move |host| {
            host.set_selinux_mode(wanted)
        }))
    }
}

arguments! {
    /// Ensures that SELinux's booleans have these values.
    pub(super) struct Boolean {
        /// The boolean.
        name: String,
        /// Its value.
        value: Option<bool>,
        /// Several, in place of `name`: names, which get `value`, and dictionaries.
        booleans: Vec<Value>,
        /// Keep them after the next boot.
        persist: bool = false,
    }
}

impl Planner for Boolean {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        let own = [Value::from(&self.name)];
        let listed = if self.booleans.is_empty() { &own } else { &self.booleans[..] };
        let wanted =
            listed.iter().flat_map(|it| it.as_map().cloned().unwrap_or_else(|| map! { it => self.value }));
        let known = host.selinux_booleans().map_err(Obstacle::unanswered)?;
        let (mut changes, mut values, persist) = (Map::new(), Vec::new(), self.persist);
        for (name, value) in wanted {
            let name = name.to_string();
            let value = Option::<bool>::from_value(value)?
                .ok_or_else(|| error!("{name} has no `value`").hint("add it"))?;
            let unknown =
                || Obstacle::unanswered(error!("SELinux has no boolean {name}").suggest(&name, known.keys()));
            let &(now, default) = known.get(&name).ok_or_else(unknown)?;
            if now != value || (persist && default != value) {
                changes.set(&name, old_and_new(on_or_off(!value), on_or_off(value)));
                values.push((name, value));
            }
        }
        let plan = Plan::new(format!("SELinux boolean {}", self.name));
        Ok(if values.is_empty() {
            plan
        } else {
            plan.step("set", changes, move |host| host.set_selinux_booleans(&values, persist))
        })
    }
}

fn semodule(option: &str, operand: &str) -> Command {
    Command::new("semodule").arg(format!("--{option}={operand}"))
}

fn is_enabled(host: &Reader, name: &str) -> Attempt<Option<bool>> {
    Ok(host.selinux_modules().map_err(Obstacle::unanswered)?.remove(name))
}

fn installing(plan: Plan, host: &Reader, run: &dyn Run, source: &str) -> Attempt<Plan> {
    // semodule names the module after its file.
    let name = Utf8Path::new(source).file_name().unwrap_or(source).to_owned();
    let file = Payload::at(host, run, source, None).map_err(Obstacle::unanswered)?.on_disk(host, run, "")?;
    Ok(plan.step("installed", map! { "installed" => source }, move |host| {
        let folder = host.scratch_directory()?;
        let copy = folder.path().join(name);
        std::fs::copy(file.path(), &copy).or_fail(|| format!("cannot copy {}", file.path()))?;
        host.execute(&semodule("install", &copy.to_string_lossy()))?.checked().map(drop)
    }))
}

fn removal(host: &Reader, name: &str) -> Attempt<Plan> {
    let plan = Plan::new(format!("SELinux module {name}"));
    Ok(match is_enabled(host, name)? {
        Some(_) => plan.running("removed", map! { "removed" => name }, semodule("remove", name)),
        None => plan,
    })
}

arguments! {
    /// Ensures that an SELinux module is enabled or disabled.
    pub(super) struct Module {
        /// The module.
        name: String,
        /// `Enabled` or `Disabled`.
        module_state: String = "Enabled",
        /// Install it if it is missing.
        install: bool = false,
        /// The `.pp` or `.cil` file to install.
        source: Filled<String>,
        /// Remove it instead.
        remove: bool = false,
        /// Only `any`: SELinux no longer keeps versions.
        version: String = "any",
    }
}

impl Planner for Module {
    fn plan(&self, host: &Reader, run: &dyn Run) -> Attempt<Plan> {
        let name = &self.name;
        if self.version != "any" || (self.install && self.remove) {
            return Err(error!("`version`, or `install` with `remove`, cannot be met")
                .hint("remove it")
                .into());
        }
        if self.remove {
            return removal(host, name);
        }
        let wanted = match self.module_state.to_lowercase().as_str() {
            "enabled" => true,
            "disabled" => false,
            other => bool::from_value(other.into())?,
        };
        let (mut plan, old) = (Plan::new(format!("SELinux module {name}")), is_enabled(host, name)?);
        if old.is_none() && !self.install {
            return Err(Obstacle::unanswered(
                error!("SELinux has no module {name}").hint("set `install` and `source`"),
            ));
        }
        if old.is_none() {
            plan = installing(plan, host, run, self.source.0.as_ref().unwrap_or(name))?;
        }
        if old.unwrap_or(true) == wanted {
            return Ok(plan);
        }
        let verb = if wanted { "enable" } else { "disable" };
        Ok(plan.running(
            format!("{verb}d"),
            map! { "enabled" => old_and_new(old, wanted) },
            semodule(verb, name),
        ))
    }
}

arguments! {
    /// Installs an SELinux module from a file, on every run.
    pub(super) struct Install {
        /// The `.pp` or `.cil` file.
        name: String,
    }
}

impl Planner for Install {
    fn plan(&self, host: &Reader, run: &dyn Run) -> Attempt<Plan> {
        installing(Plan::new(format!("SELinux module {}", self.name)).repeating(true), host, run, &self.name)
    }
}

arguments! {
    /// Ensures that an SELinux module is not installed.
    pub(super) struct Remove {
        /// The module.
        name: String,
    }
}

impl Planner for Remove {
    fn plan(&self, host: &Reader, _: &dyn Run) -> Attempt<Plan> {
        removal(host, &self.name)
    }
}
