//! SELinux's mode, booleans and modules.

use camino::Utf8Path;

use super::functions::on_or_off;
use super::tools::mode_named;
use crate::arguments::{FromValue, NonEmpty, Source, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, Inspect, Run, State, Verdict, old_and_new};
use crate::error::{Error, OrFail, Result, error};
use crate::states::file::source::Payload;
use crate::system::Reader;
use crate::system::process::Command;
use crate::value::{Map, Value, map};

arguments! {
    /// Ensures SELinux's mode, now and after a boot. Only a boot can switch it off or on.
    pub(super) struct Mode {
        /// `enforcing`, `permissive` or `disabled`.
        name: String,
    }
}

impl State for Mode {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let (wanted, running) =
            (mode_named(&self.name)?, host.selinux_running_mode().map_err(Error::unanswered)?);
        let (plan, configured) = (Steps::new("SELinux"), host.selinux_configured_mode()?);
        let reachable = if wanted == "Disabled" && running != wanted { "Permissive" } else { wanted };
        if configured == Some(wanted) && running == "Disabled" && wanted != running {
            return Err(
                error!("SELinux is set to be {wanted}, but was switched off at boot").hint("reboot the host")
            );
        }
        if configured == Some(wanted) && running == reachable {
            return plan.verdict();
        }
        let old = if running == reachable { configured } else { Some(running) };
        plan.step(format!("made {wanted}"), old_and_new(old, wanted), move |host| {
            host.set_selinux_mode(wanted)
        })
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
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

impl State for Boolean {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        let own = [Value::from(&self.name)];
        let listed = if self.booleans.is_empty() { &own } else { &self.booleans[..] };
        let wanted =
            listed.iter().flat_map(|it| it.as_map().cloned().unwrap_or_else(|| map! { it => self.value }));
        let known = host.selinux_booleans().map_err(Error::unanswered)?;
        let (mut changes, mut values, persist) = (Map::new(), Vec::new(), self.persist);
        for (name, value) in wanted {
            let name = name.to_string();
            let value = Option::<bool>::from_value(value)?
                .ok_or_else(|| error!("{name} has no `value`").hint("add it"))?;
            let unknown =
                || error!("SELinux has no boolean {name}").suggest(&name, known.keys()).unanswered();
            let &(now, default) = known.get(&name).ok_or_else(unknown)?;
            if now != value || (persist && default != value) {
                changes.set(&name, old_and_new(on_or_off(!value), on_or_off(value)));
                values.push((name, value));
            }
        }
        let plan = Steps::new(format!("SELinux boolean {}", self.name));
        if values.is_empty() {
            return plan.verdict();
        }
        plan.step("set", changes, move |host| host.set_selinux_booleans(&values, persist)).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

fn semodule(option: &str, operand: &str) -> Command {
    Command::new("semodule").arg(format!("--{option}={operand}"))
}

fn is_enabled(host: &Reader, name: &str) -> Result<Option<bool>> {
    Ok(host.selinux_modules().map_err(Error::unanswered)?.remove(name))
}

fn installing(plan: Steps, host: &Reader, run: &dyn Run, source: &str) -> Result<Steps> {
    // semodule names the module after its file.
    let name = Utf8Path::new(source).file_name().unwrap_or(source).to_owned();
    let file = Payload::at(host, run, source, None).map_err(Error::unanswered)?.on_disk(host, run, "")?;
    Ok(plan.step("installed", map! { "installed" => source }, move |host| {
        let folder = host.scratch_directory()?;
        let copy = folder.path().join(name);
        std::fs::copy(file.path(), &copy).or_fail(|| format!("cannot copy {}", file.path()))?;
        host.execute(&semodule("install", &copy.to_string_lossy()))?.checked().map(drop)
    }))
}

fn removal(host: &Reader, name: &str) -> Result<Steps> {
    let plan = Steps::new(format!("SELinux module {name}"));
    // semodule looks only at the priority that it is told, and the policy's own modules have another than its default.
    let listing = host.ask_selinux("semodule", &["-lfull"]).map_err(Error::unanswered)?;
    let own = listing.lines().filter(|row| row.split_whitespace().nth(1) == Some(name));
    let priorities = own.filter_map(|row| row.split_whitespace().next());
    let options =
        Vec::from_iter(priorities.flat_map(|it| [format!("--priority={it}"), format!("--remove={name}")]));
    Ok(match options.is_empty() {
        true => plan,
        false => plan.running("removed", map! { "removed" => name }, Command::new("semodule").args(options)),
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
        source: Source<NonEmpty<String>>,
        /// Remove it instead.
        remove: bool = false,
        /// Only `any`: SELinux no longer keeps versions.
        version: String = "any",
    }
}

impl State for Module {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        let name = &self.name;
        if self.version != "any" || (self.install && self.remove) {
            return Err(error!("`version`, or `install` with `remove`, cannot be met").hint("remove it"));
        }
        if self.remove {
            return removal(host, name)?.verdict();
        }
        let wanted = match self.module_state.to_lowercase().as_str() {
            "enabled" => true,
            "disabled" => false,
            other => bool::from_value(other.into())?,
        };
        let (mut plan, old) = (Steps::new(format!("SELinux module {name}")), is_enabled(host, name)?);
        if old.is_none() && !self.install {
            return Err(error!("SELinux has no module {name}")
                .hint("set `install` and `source`")
                .unanswered());
        }
        if old.is_none() {
            plan = installing(plan, host, run, self.source.0.as_ref().unwrap_or(name))?;
        }
        if old.unwrap_or(true) == wanted {
            return plan.verdict();
        }
        let verb = if wanted { "enable" } else { "disable" };
        plan.running(format!("{verb}d"), map! { "enabled" => old_and_new(old, wanted) }, semodule(verb, name))
            .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Installs an SELinux module from a file, on every run.
    pub(super) struct Install {
        /// The `.pp` or `.cil` file.
        name: Source<String>,
    }
}

impl State for Install {
    type Change = Steps;

    fn check(&self, &Inspect { host, run }: &Inspect) -> Result<Verdict<Steps>> {
        installing(
            Steps::new(format!("SELinux module {}", self.name)).repeating(true),
            host,
            run,
            &self.name,
        )?
        .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

arguments! {
    /// Ensures that an SELinux module is not installed.
    pub(super) struct Remove {
        /// The module.
        name: String,
    }
}

impl State for Remove {
    type Change = Steps;

    fn check(&self, &Inspect { host, .. }: &Inspect) -> Result<Verdict<Steps>> {
        removal(host, &self.name)?.verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
