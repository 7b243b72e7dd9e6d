//! `pip.*`

pub(crate) mod functions;
mod install;
pub(crate) mod program;
mod requirement;
mod version;

use camino::Utf8PathBuf;

use crate::arguments::{NonEmpty, arguments};
use crate::contract::{Apply, Family, Inspect, Platform, State, StateEntry, Verdict, old_and_new, state};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::packages::explained;
use crate::system::process::Command;
use crate::value::{Map, map};
use functions::{Installation, Items, uninstall, upgrade};
use program::{Distribution, Pip, Requirement, normal};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Both,
    keys_changes_by_name: true,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    state::<Installation>("pip.installed"),
    state::<Removed>("pip.removed"),
    state::<UpToDate>("pip.uptodate"),
];

const UNKNOWN: &str = "What pip has cannot be known until the earlier states have run";

/// `None` in a dry run whose earlier states may bring the pip, the environment or the user that is missing.
fn unless_unmade<T>(host: &Reader, user: Option<&str>, asked: Result<T>) -> Result<Option<T>> {
    let is_new = |name: &str| host.is_pending(&Creation::User(name.into()));
    match asked {
        Err(_) if host.may_appear(&Creation::Unknown) || user.is_some_and(is_new) => Ok(None),
        answer => answer.map(Some),
    }
}

/// What `installation` would change, with what is installed now. No changes at all if nothing is due.
pub(super) fn verdict_of(installation: &Installation, on: &Inspect) -> Result<Verdict<Vec<Distribution>>> {
    let unknown = |installed, why: &str| {
        Verdict::change(installed, why, map! { "packages" => "unknown" }).creating([Creation::Unknown])
    };
    if installation.awaits_file(on.host) {
        return Ok(unknown(Vec::new(), UNKNOWN));
    }
    let order = installation.order(on.host, on.run);
    let asked = order.and_then(|order| Ok((installation.installed(on.host, &order)?, order)));
    let Some((installed, order)) = unless_unmade(on.host, installation.user(), asked)? else {
        return Ok(unknown(Vec::new(), UNKNOWN));
    };
    Ok(match installation.due(on.host, &order, &installed)? {
        None => unknown(installed, "pip would be run: only that can tell whether anything is missing"),
        Some(due) if due.is_empty() => Verdict::in_place("Every package is already installed"),
        Some(due) => {
            Verdict::change(installed, "The packages would be installed", due).creating([Creation::Unknown])
        }
    })
}

impl State for Installation {
    type Change = Vec<Distribution>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Vec<Distribution>>> {
        verdict_of(self, on)
    }

    fn apply(&self, before: Vec<Distribution>, on: &mut Apply) -> Result<String> {
        let order = self.order(on.host, on.run)?;
        let (after, outcome) = self.install(on.host, &order)?;
        let named: Vec<_> = order.wanted.iter().filter_map(|wanted| wanted.find(&after)).collect();
        let is_redone = outcome.is_ok() && (self.force_reinstall || self.ignore_installed);
        let mut changed: Vec<_> =
            after.iter().filter(|now| !before.contains(now) || is_redone && named.contains(now)).collect();
        // An editable checkout can move without a trace in pip's records.
        let has_moved = outcome.is_ok() && !self.editable.0.is_empty();
        if changed.is_empty() && !has_moved {
            return outcome.map(|()| "pip found nothing to change".into());
        }
        let files = [("requirements", &*self.requirements), ("editable", &self.editable)];
        on.changes.extend(
            files
                .iter()
                .filter(|(_, given)| !given.0.is_empty())
                .map(|(key, _)| ((*key).into(), true.into())),
        );
        let comment = changed.iter().map(|now| now.pinned()).collect::<Vec<_>>().join(", ");
        if on.changes.is_empty() {
            // As in Salt, dependencies go without saying.
            if changed.iter().any(|now| named.contains(now)) {
                changed.retain(|now| named.contains(now));
            }
            for now in changed {
                on.changed(now.pinned(), "Installed");
            }
        }
        outcome.map(|()| {
            format!("pip has installed {}", if comment.is_empty() { "the project" } else { &comment })
        })
    }
}

fn find(
    host: &Reader,
    bin_env: &NonEmpty<String>,
    user: &NonEmpty<String>,
    cwd: &NonEmpty<Utf8PathBuf>,
) -> Result<Pip> {
    let pip = Pip::find(host, bin_env.0.as_deref(), user.0.as_deref())?;
    Ok(pip.with(|command| command.maybe(cwd.0.as_ref(), Command::cwd)))
}

arguments! {
    /// Ensures that a Python package is not installed.
    struct Removed {
        /// The package. With a specifier, only a version that suits it is removed.
        name: Items,
        /// A virtual environment, an interpreter or a pip; by default the system's Python.
        bin_env: NonEmpty<String>,
        /// Who runs pip.
        user: NonEmpty<String>,
        /// The folder that pip runs in.
        cwd: NonEmpty<Utf8PathBuf>,
        /// No effect: nothing is downloaded.
        _proxy: NonEmpty<String>,
        /// No effect: nothing is downloaded.
        _timeout: NonEmpty<String>,
    }
    lacks: requirements, log
}

impl Removed {
    /// The packages that are there, with their versions.
    fn present(&self, host: &Reader) -> Result<Vec<(String, String)>> {
        let pip = find(host, &self.bin_env, &self.user, &self.cwd)?;
        let installed = pip.installed(host, None)?;
        let unwanted = self.name.0.iter().map(|name| Requirement::parse(name, false));
        let present = unwanted.filter(|unwanted| pip.is_met(host, unwanted, &installed) != Some(false));
        let found = present.filter_map(|unwanted| unwanted.find(&installed));
        Ok(found.map(|found| (found.name.clone(), found.version.clone())).collect())
    }
}

impl State for Removed {
    type Change = Vec<String>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Vec<String>>> {
        let Some(present) = unless_unmade(on.host, self.user.0.as_deref(), self.present(on.host))? else {
            return Ok(Verdict::change(Vec::new(), UNKNOWN, Map::new()));
        };
        if present.is_empty() {
            return Ok(Verdict::in_place("The package is not installed"));
        }
        let changes = present.iter().map(|(name, version)| (name, old_and_new(version, ""))).collect();
        Ok(Verdict::change(
            present.into_iter().map(|(name, _)| name).collect(),
            "The package would be removed",
            changes,
        ))
    }

    fn apply(&self, names: Vec<String>, on: &mut Apply) -> Result<String> {
        let pip = find(on.host, &self.bin_env, &self.user, &self.cwd)?;
        let output = on.host.execute(&uninstall(&pip, &names))?;
        let left = self.present(on.host)?;
        for name in names.iter().filter(|name| !left.iter().any(|(there, _)| there == *name)) {
            on.changed(name, "Removed");
        }
        explained(output)?;
        match left.first() {
            None => Ok("The package was removed".into()),
            Some((name, _)) => Err(error!("pip succeeded, but {name} is still there")
                .hint("if the system's package manager installed it, use `pkg.removed`")),
        }
    }
}

arguments! {
    /// Ensures that every Python package is at its latest version.
    struct UpToDate {
        /// A virtual environment, an interpreter or a pip; by default the system's Python.
        bin_env: NonEmpty<String>,
        /// Who runs pip.
        user: NonEmpty<String>,
        /// The folder that pip runs in.
        cwd: NonEmpty<Utf8PathBuf>,
    }
}

impl State for UpToDate {
    type Change = Vec<String>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Vec<String>>> {
        let pip = find(on.host, &self.bin_env, &self.user, &self.cwd);
        let asked = pip.and_then(|pip| Ok((pip.outdated(on.host)?, pip)));
        let Some((outdated, pip)) = unless_unmade(on.host, self.user.0.as_deref(), asked)? else {
            return Ok(Verdict::change(Vec::new(), UNKNOWN, Map::new()));
        };
        if outdated.is_empty() {
            return Ok(Verdict::in_place("Every package is already at its latest version"));
        }
        let installed = pip.installed(on.host, None)?;
        let old = |name: &str| {
            installed.iter().find(|found| found.name == normal(name)).map_or("", |found| &found.version)
        };
        let changes =
            outdated.iter().map(|[name, new, _]| (normal(name), old_and_new(old(name), new))).collect();
        let names = outdated.into_iter().map(|[name, ..]| name).collect();
        Ok(Verdict::change(names, "The packages would be upgraded", changes).creating([Creation::Unknown]))
    }

    fn apply(&self, names: Vec<String>, on: &mut Apply) -> Result<String> {
        upgrade(on.host, &find(on.host, &self.bin_env, &self.user, &self.cwd)?, &names, &mut on.changes)?;
        Ok(if on.changes.is_empty() {
            "The later versions conflict with other packages"
        } else {
            "The packages were upgraded"
        }
        .into())
    }
}
