//! `chocolatey.*`

mod bootstrap;
mod functions;

use crate::arguments::{Arguments, Call, NonEmpty, Signature};
use crate::contract::{Apply, Family, Inspect, Platform, State, StateEntry, Verdict, windows_state};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::packages::{REBOOT_IS_DUE, compare_dotted};
use crate::system::process::Command;
use crate::value::map;
use functions::{Installation, Removal, change, choco, find, foreseen, installed, latest};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS, bootstrap::FUNCTIONS],
    platform: Platform::Windows,
    keys_changes_by_name: true,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    windows_state::<bootstrap::Bootstrapped>("chocolatey.bootstrapped"),
    windows_state::<Installation>("chocolatey.installed"),
    windows_state::<Removal>("chocolatey.uninstalled"),
    windows_state::<Upgraded>("chocolatey.upgraded"),
];

/// The package as Chocolatey spells it, and its version. In a dry run Chocolatey itself may be still to come.
fn present(host: &Reader, name: &str) -> Result<Option<(String, String)>> {
    if choco(host).is_err() && host.may_appear(&Creation::Unknown) {
        return Ok(None);
    }
    Ok(find(&installed(host)?, name).cloned())
}

/// Whether `installed` is the version that is `wanted`, if any is.
fn suits(wanted: &NonEmpty<String>, installed: &str) -> bool {
    wanted.0.as_ref().is_none_or(|wanted| compare_dotted(installed, wanted).is_eq())
}

/// Reports a package that was installed over itself, unless its version changed.
fn note_again(name: &str, version: &str, on: &mut Apply) {
    on.changes.entry(name.into()).or_insert(map! { "old" => vec![version], "new" => vec![version] }.into());
}

fn run(command: &Command, on: &mut Apply) -> Result<()> {
    let output = change(on.host, command, &mut on.changes)?;
    if REBOOT_IS_DUE.contains(&output.code) {
        on.warnings.push(super::pkg::REBOOT_WARNING.into());
    }
    Ok(())
}

impl Installation {
    fn due(&self, old: Option<(String, String)>, new: Option<&str>) -> Verdict<()> {
        let (name, old) = old.map_or((self.name.clone(), None), |(name, version)| (name, Some(version)));
        let changes = foreseen(&name, old.as_deref(), new.unwrap_or("installed"));
        Verdict::change((), "The package would be installed", changes).creating([Creation::Unknown])
    }

    fn install(&self, verb: &str, on: &mut Apply) -> Result<String> {
        let mut command = self.command(on.host, verb)?;
        if verb == "upgrade" && self.version.0.is_some() {
            command = command.arg("--allow-downgrade");
        }
        run(&command, on)?;
        let changed = self.force || !on.changes.is_empty();
        let Some((name, version)) =
            present(on.host, &self.name)?.filter(|(_, now)| changed && suits(&self.version, now))
        else {
            return Err(error!("Chocolatey succeeded, but did not install {}", self.name)
                .hint("see whether it is pinned"));
        };
        note_again(&name, &version, on);
        Ok(format!("{name} {version} was installed"))
    }
}

impl State for Installation {
    type Change = ();

    fn check(&self, on: &Inspect) -> Result<Verdict<()>> {
        let (old, wanted) = (present(on.host, &self.name)?, self.version.0.as_deref());
        if !self.force && old.as_ref().is_some_and(|(_, now)| suits(&self.version, now)) {
            return Ok(Verdict::in_place("The package is already installed"));
        }
        Ok(self.due(old, wanted))
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        match present(on.host, &self.name)? {
            // Installing again is no reason to upgrade.
            Some((_, version)) if self.version.0.is_none() => {
                run(&self.command(on.host, "install")?.arg(format!("--version={version}")), on)?;
                note_again(&self.name, &version, on);
                Ok(format!("{} {version} was installed again", self.name))
            }
            Some(_) => self.install("upgrade", on),
            None => self.install("install", on),
        }
    }
}

struct Upgraded(Installation);

impl Arguments for Upgraded {
    const SIGNATURE: &'static Signature = &Installation::SIGNATURE.described(
        " Ensures that a package of Chocolatey's is at least at a version, by default the latest.\n",
    );

    fn take_from(call: &mut Call) -> Result<Self> {
        Installation::take_from(call).map(Self)
    }
}

impl State for Upgraded {
    type Change = ();

    fn check(&self, on: &Inspect) -> Result<Verdict<()>> {
        let Self(given) = self;
        let Some(old) = present(on.host, &given.name)? else {
            return Ok(given.due(None, given.version.0.as_deref()));
        };
        let new = match &given.version.0 {
            Some(version) => version.clone(),
            None => latest(on.host, &given.name, &given.source, given.pre_versions)?.ok_or_else(|| {
                error!("no source has a package named {}", given.name)
                    .hint("check `source`, and Chocolatey's own")
            })?,
        };
        let order = compare_dotted(&old.1, &new);
        if order.is_gt() || order.is_eq() && !given.force {
            return Ok(Verdict::in_place(format!("The package is already at {}", old.1)));
        }
        Ok(given.due(Some(old), Some(&new)))
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        self.0.install("upgrade", on)
    }
}

impl State for Removal {
    type Change = ();

    fn check(&self, on: &Inspect) -> Result<Verdict<()>> {
        Ok(match present(on.host, &self.name)?.filter(|(_, now)| suits(&self.version, now)) {
            None => Verdict::in_place("The package is not installed"),
            Some((name, version)) => {
                Verdict::change((), "The package would be removed", foreseen(&name, Some(&version), ""))
            }
        })
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        run(&self.command(on.host)?, on)?;
        if present(on.host, &self.name)?.is_some() {
            return Err(error!("Chocolatey succeeded, but {} is still there", self.name)
                .hint("try removing it by hand, to see why"));
        }
        Ok("The package was removed".into())
    }
}
