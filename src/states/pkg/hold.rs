use std::collections::HashSet;

use super::functions::{self, PackageList, hold_change, hold_report};
use super::listed;
use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::machine::require_unix;
use crate::value::Map;

/// Packages, each with whether it is to be held.
type Holds = Vec<(String, bool)>;

arguments! {
    /// Ensures that installed packages are held at their present versions.
    pub(super) struct Held {
        /// The package, unless others are listed.
        name: String,
        /// A list of packages.
        pkgs: Option<PackageList>,
        /// Lift every other hold.
        replace: bool = false,
    }
    lacks: version
}

impl State for Held {
    type Change = Holds;

    fn check(&self, on: &Inspect) -> Result<Verdict<Holds>> {
        let (inventory, names) = (on.host.packages()?, names(on.host, &self.name, self.pkgs.as_ref())?);
        let absent = names.iter().find(|name| inventory.version(name).is_none());
        if let Some(name) = absent.filter(|_| !on.host.may_appear(&Creation::Unknown)) {
            return Err(error!("{name} is not installed").hint("use `pkg.installed` with `hold: True`"));
        }
        let named: HashSet<_> = names.iter().collect();
        let others = inventory.held().filter(|name| self.replace && !named.contains(name));
        let missing = names.iter().filter(|name| !inventory.is_held(name)).map(|name| (name.clone(), true));
        Ok(verdict(missing.chain(others.map(|name| (name.clone(), false))).collect()))
    }

    fn apply(&self, holds: Holds, on: &mut Apply) -> Result<String> {
        apply(&holds, on)
    }
}

arguments! {
    /// Ensures that packages are not held.
    pub(super) struct Unheld {
        /// The package, unless others are listed.
        name: String,
        /// A list of packages.
        pkgs: Option<PackageList>,
        /// Lift every hold.
        all: bool = false,
    }
    lacks: version
}

impl State for Unheld {
    type Change = Holds;

    fn check(&self, on: &Inspect) -> Result<Verdict<Holds>> {
        let named: HashSet<_> = names(on.host, &self.name, self.pkgs.as_ref())?.into_iter().collect();
        let inventory = on.host.packages()?;
        let lifted = inventory.held().filter(|name| self.all || named.contains(*name));
        Ok(verdict(lifted.map(|name| (name.clone(), false)).collect()))
    }

    fn apply(&self, holds: Holds, on: &mut Apply) -> Result<String> {
        apply(&holds, on)
    }
}

fn names(host: &Reader, name: &str, pkgs: Option<&PackageList>) -> Result<Vec<String>> {
    require_unix("a hold")?;
    Ok(functions::wanted(host, Some(name), None, pkgs)?.into_iter().map(|wanted| wanted.name).collect())
}

fn verdict(holds: Holds) -> Verdict<Holds> {
    if holds.is_empty() {
        return Verdict::in_place("The holds are as wanted");
    }
    let changes: Map = holds.iter().map(|(name, held)| (name, hold_change(*held))).collect();
    Verdict::change(holds, format!("These holds would be changed: {}", listed(&changes)), changes)
}

fn apply(holds: &Holds, on: &mut Apply) -> Result<String> {
    for held in [true, false] {
        let names: Vec<_> =
            holds.iter().filter(|hold| hold.1 == held).map(|(name, _)| name.as_str()).collect();
        on.host.hold_packages(&names, held)?;
        for name in names {
            on.changed(name, hold_report(name, held, true));
        }
    }
    Ok(format!("These holds were changed: {}", listed(&on.changes)))
}
