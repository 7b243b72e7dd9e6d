//! `pkg.removed` and `pkg.purged`.

use super::functions::{self, PackageList, removable, removals};
use super::{listed, warn_of_reboot};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::old_and_new;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Result, error};
use crate::pattern::has_wildcard;
use crate::states::cmd::options::Variables;
use crate::system::Reader;
use crate::system::packages::{Options, Wanted};
use crate::value::Map;

arguments! {
    /// What `pkg.removed` and `pkg.purged` take.
    pub(super) struct Unwanted {
        /// The package, unless others are listed.
        name: String,
        /// Remove `name` only if it has this version, written as for `pkg.installed`.
        version: NonEmpty<String>,
        /// Packages to remove in one transaction, each alone or as `name: version`.
        pkgs: Option<PackageList>,
        /// The `sources` of `pkg.installed`, of which only the names count.
        sources: Option<PackageList>,
        /// Windows: what goes on the uninstaller's command line.
        uninstall_flags: Option<String>,
        /// False is refused for a name that ends with the host's architecture, which brine always leaves out.
        normalize: bool = true,
        /// Variables for the package manager.
        env: Option<Variables>,
    }
    lacks: ignore_epoch
}

impl Unwanted {
    fn check(&self, on: &Inspect, purge: bool) -> Result<Verdict<Vec<Wanted>>> {
        let version = self.version.0.as_deref();
        // Unlike in `pkg.installed`, Salt takes an empty list for none.
        let named =
            self.sources.as_ref().map(|sources| sources.0.iter().map(|(name, _)| (name.clone(), None)));
        let named = named.map(|names| PackageList(names.collect()));
        let pkgs = self.pkgs.iter().chain(&named).find(|pkgs| !pkgs.0.is_empty());
        functions::check_normalize(on.host, self.normalize, &self.name, pkgs)?;
        check(on.host, functions::wanted(on.host, Some(&self.name), version, pkgs)?, purge)
    }

    fn apply(&self, unwanted: Vec<Wanted>, purge: bool, on: &mut Apply) -> Result<String> {
        let environment = self.env.as_ref().map(|env| env.0.clone()).unwrap_or_default();
        let options =
            Options { environment, installer_flags: self.uninstall_flags.clone(), ..Options::default() };
        apply(&unwanted, purge, &options, on)
    }
}

arguments! {
    /// Ensures that packages are not installed. Those that depend on them go too.
    pub(super) struct Removed {
        packages: ..Unwanted,
    }
}

impl State for Removed {
    type Change = Vec<Wanted>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Vec<Wanted>>> {
        self.packages.check(on, false)
    }

    fn apply(&self, unwanted: Vec<Wanted>, on: &mut Apply) -> Result<String> {
        self.packages.apply(unwanted, false, on)
    }
}

arguments! {
    /// Ensures that neither packages nor their configuration files are there. Those that depend on them go too.
    pub(super) struct Purged {
        packages: ..Unwanted,
    }
}

impl State for Purged {
    type Change = Vec<Wanted>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Vec<Wanted>>> {
        self.packages.check(on, true)
    }

    fn apply(&self, unwanted: Vec<Wanted>, on: &mut Apply) -> Result<String> {
        self.packages.apply(unwanted, true, on)
    }
}

fn past(purge: bool) -> &'static str {
    if purge { "purged" } else { "removed" }
}

fn check(host: &Reader, unwanted: Vec<Wanted>, purge: bool) -> Result<Verdict<Vec<Wanted>>> {
    // Salt's state takes a wildcard literally and succeeds. Removing the matches would surprise such a tree.
    for pattern in unwanted.iter().filter(|unwanted| has_wildcard(&unwanted.name)) {
        if let Some(found) = removable(host, std::slice::from_ref(pattern), purge)?.keys().next() {
            return Err(error!("{} is a pattern, and {found} matches it", pattern.name)
                .hint("list the packages by name under `pkgs`"));
        }
    }
    let doomed = removable(host, &unwanted, purge)?;
    if doomed.is_empty() {
        return Ok(Verdict::in_place("None of the packages is there"));
    }
    let changes: Map = doomed.iter().map(|(name, version)| (name, old_and_new(version, ""))).collect();
    Ok(Verdict::change(
        unwanted,
        format!("These packages would be {}: {}", past(purge), listed(&changes)),
        changes,
    ))
}

fn apply(unwanted: &[Wanted], purge: bool, options: &Options, on: &mut Apply) -> Result<String> {
    let (before, doomed) = (on.host.packages()?, removable(on.host, unwanted, purge)?);
    let names: Vec<_> = doomed.keys().map(String::as_str).collect();
    let outcome = on.host.remove_packages(&doomed, purge, options);
    warn_of_reboot(options, on);
    on.changes = removals(&before, on.host, purge)?;
    outcome?;
    if let Some(name) = removable(on.host, unwanted, purge)?.keys().next() {
        return Err(error!("{name} is still there").hint("try removing it by hand, to see why"));
    }
    Ok(format!("These packages were {}: {}", past(purge), names.join(", ")))
}
