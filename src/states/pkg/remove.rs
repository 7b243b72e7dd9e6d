//! `pkg.removed` and `pkg.purged`.

use super::functions::{self, PackageList, removable, removals};
use super::winrepo::{self, Repo};
use super::{listed, warn_of_reboot};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::old_and_new;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Result, error};
use crate::pattern::has_wildcard;
use crate::states::cmd::options::Variables;
use crate::system::Reader;
use crate::system::machine::is_windows;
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
        /// Windows: what follows the `uninstall_flags` of a winrepo definition.
        extra_uninstall_flags: Option<String>,
        /// False is refused for a name that ends with the host's architecture, which brine always leaves out.
        normalize: bool = true,
        /// Variables for the package manager.
        env: Option<Variables>,
    }
    lacks: ignore_epoch
}

pub(super) struct Removal {
    by_manager: Vec<Wanted>,
    by_winrepo: Vec<winrepo::Job>,
}

impl Unwanted {
    fn check(&self, on: &Inspect, purge: bool) -> Result<Verdict<Removal>> {
        let version = self.version.0.as_deref();
        // Unlike in `pkg.installed`, Salt takes an empty list for none.
        let named =
            self.sources.as_ref().map(|sources| sources.0.iter().map(|(name, _)| (name.clone(), None)));
        let named = named.map(|names| PackageList(names.collect()));
        let pkgs = self.pkgs.iter().chain(&named).find(|pkgs| !pkgs.0.is_empty());
        functions::check_normalize(on.host, self.normalize, &self.name, pkgs)?;
        let mut by_manager = functions::wanted(on.host, Some(&self.name), version, pkgs)?;
        let (mut by_winrepo, mut changes) = (Vec::new(), Map::new());
        if is_windows() && named.is_none() {
            let repo = Repo::of(on.run)?;
            by_winrepo = repo.removals(on.host, &mut by_manager)?;
            changes = repo.foreseen(on.host, &by_winrepo)?;
        }
        changes.extend(foreseen(on.host, &by_manager, purge)?);
        if changes.is_empty() {
            return Ok(Verdict::in_place("None of the packages is there"));
        }
        let comment = format!("These packages would be {}: {}", past(purge), listed(&changes));
        let is_lasting = !by_winrepo.is_empty();
        Ok(Verdict::change(Removal { by_manager, by_winrepo }, comment, changes).lasting(is_lasting))
    }

    fn apply(&self, unwanted: Removal, purge: bool, on: &mut Apply) -> Result<String> {
        let environment = self.env.as_ref().map(|env| env.0.clone()).unwrap_or_default();
        let installer_flags = self.uninstall_flags.clone().or_else(|| self.extra_uninstall_flags.clone());
        let options = Options { environment, installer_flags, ..Options::default() };
        if is_windows() && !unwanted.by_winrepo.is_empty() {
            super::with_winrepo(&unwanted.by_winrepo, &options, on)?;
            if removable(on.host, &unwanted.by_manager, purge)?.is_empty() {
                return Ok(format!("These packages were {}: {}", past(purge), listed(&on.changes)));
            }
        }
        apply(&unwanted.by_manager, purge, &options, on)
    }
}

arguments! {
    /// Ensures that packages are not installed. Those that depend on them go too.
    pub(super) struct Removed {
        packages: ..Unwanted,
    }
}

impl State for Removed {
    type Change = Removal;

    fn check(&self, on: &Inspect) -> Result<Verdict<Removal>> {
        self.packages.check(on, false)
    }

    fn apply(&self, unwanted: Removal, on: &mut Apply) -> Result<String> {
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
    type Change = Removal;

    fn check(&self, on: &Inspect) -> Result<Verdict<Removal>> {
        self.packages.check(on, true)
    }

    fn apply(&self, unwanted: Removal, on: &mut Apply) -> Result<String> {
        self.packages.apply(unwanted, true, on)
    }
}

fn past(purge: bool) -> &'static str {
    if purge { "purged" } else { "removed" }
}

fn foreseen(host: &Reader, unwanted: &[Wanted], purge: bool) -> Result<Map> {
    // Salt's state takes a wildcard literally and succeeds. Removing the matches would surprise such a tree.
    for pattern in unwanted.iter().filter(|unwanted| has_wildcard(&unwanted.name)) {
        if let Some(found) = removable(host, std::slice::from_ref(pattern), purge)?.keys().next() {
            return Err(error!("{} is a pattern, and {found} matches it", pattern.name)
                .hint("list the packages by name under `pkgs`"));
        }
    }
    Ok(removable(host, unwanted, purge)?
        .iter()
        .map(|(name, version)| (name, old_and_new(version, "")))
        .collect())
}

fn apply(unwanted: &[Wanted], purge: bool, options: &Options, on: &mut Apply) -> Result<String> {
    let (before, doomed) = (on.host.packages()?, removable(on.host, unwanted, purge)?);
    let names: Vec<_> = doomed.keys().map(String::as_str).collect();
    let outcome = on.host.remove_packages(&doomed, purge, options);
    warn_of_reboot(options, on);
    on.changes.extend(removals(&before, on.host, purge)?);
    outcome?;
    if let Some(name) = removable(on.host, unwanted, purge)?.keys().next() {
        return Err(error!("{name} is still there").hint("try removing it by hand, to see why"));
    }
    Ok(format!("These packages were {}: {}", past(purge), names.join(", ")))
}
