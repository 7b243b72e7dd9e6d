//! From the packages that a tree wants to one transaction.

use std::collections::BTreeMap;

use super::{Offer, Options, Origin, Refresh, Requirement, Target};
use crate::error::{Error, Result, error};
use crate::system::{Reader, Writer};

/// A package from a repository.
#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    pub name: String,
    pub version: Option<Requirement>,
    /// Whether it must be at the version that the manager would choose.
    pub latest: bool,
}

impl Reader {
    /// Those of `wanted` that are not installed as wanted, each with its new version if that is known.
    /// Asks the repositories only for `latest`, and about a name that an installed package provides.
    pub fn unmet<'a>(
        &self,
        wanted: &'a [Wanted],
        refresh: Refresh,
        options: &Options,
    ) -> Result<Vec<(&'a Wanted, Option<String>)>> {
        let (manager, inventory) = (self.package_manager()?, self.packages()?);
        let is_provided = |Wanted { name, version, .. }: &Wanted| {
            version.is_none() && inventory.version(name).is_none() && inventory.provided.contains(name)
        };
        let asked = wanted.iter().filter(|wanted| wanted.latest || is_provided(wanted));
        let asked: Vec<_> = asked.map(|wanted| &*wanted.name).collect();
        let mut offers = BTreeMap::new();
        if !asked.is_empty() {
            self.refresh_packages(refresh)?;
            offers = manager.offers(self, &asked, options)?;
        }
        let unmet = wanted.iter().filter_map(|wanted| {
            let candidate = offers.get(&wanted.name).and_then(|offer| offer.candidate.clone());
            let is_met = match (inventory.version(&wanted.name), &wanted.version) {
                // A name that no real package has is virtual, and any provider will do.
                (None, _) => is_provided(wanted) && candidate.is_none(),
                (Some(installed), Some(requirement)) => requirement.accepts(manager, installed),
                (Some(installed), None) => {
                    candidate.as_ref().is_none_or(|new| manager.compare(installed, new).is_ge())
                }
            };
            (!is_met)
                .then(|| (wanted, candidate.or_else(|| wanted.version.as_ref().map(Requirement::to_string))))
        });
        Ok(unmet.collect())
    }

    /// Chooses a version of each. Every name is looked up first, since apt guesses at those it does not know.
    fn choose(&self, wanted: &[Wanted], options: &Options) -> Result<Vec<Target>> {
        let manager = self.package_manager()?;
        let names: Vec<_> = wanted.iter().map(|wanted| &*wanted.name).collect();
        let offers = manager.offers(self, &names, options)?;
        let choose = |Wanted { name, version, .. }: &Wanted| {
            let offer = offers.get(name).ok_or_else(|| {
                error!("no repository has a package named {name}")
                    .hint("check the name, and the host's repositories")
            })?;
            let origin = match version {
                None => Origin::Candidate,
                Some(requirement) => {
                    let suitable =
                        offer.versions.iter().filter(|version| requirement.accepts(manager, version));
                    let best = suitable.max_by(|one, other| manager.compare(one, other));
                    Origin::Version(best.ok_or_else(|| no_such_version(name, requirement, offer))?.clone())
                }
            };
            Ok(Target { name: name.clone(), origin })
        };
        wanted.iter().map(choose).collect()
    }
}

fn no_such_version(name: &str, requirement: &Requirement, offer: &Offer) -> Error {
    let error = error!("no repository has version {requirement} of {name}");
    match &offer.versions[..] {
        [] => error.hint("it is a virtual or withdrawn package; name a real one"),
        versions => error.hint(format!("there is {}", versions.join(", "))),
    }
}

impl Writer {
    /// Installs from the repositories, and makes sure that it worked.
    pub fn install_packages(&self, wanted: &[Wanted], refresh: Refresh, options: &Options) -> Result<()> {
        if wanted.is_empty() {
            return Ok(());
        }
        self.refresh_packages(refresh)?;
        let targets = self.choose(wanted, options)?;
        let (manager, inventory) = (self.package_manager()?, self.packages()?);
        let downgrade = targets.iter().any(|target| match (&target.origin, inventory.get(&target.name)) {
            (Origin::Version(new), Some(old)) => manager.compare(new, &old.version).is_lt(),
            _ => false,
        });
        self.install_targets(&targets, &Options { downgrade, ..options.clone() })?;
        match self.unmet(wanted, Refresh::when(false), options)?.first() {
            None => Ok(()),
            Some((wanted, _)) => {
                Err(error!("the package manager succeeded, but did not install {}", wanted.name)
                    .hint("try installing it by hand, to see why"))
            }
        }
    }

    /// A held package that is named is changed and stays held, as in Salt. Other holds stand in the way.
    pub fn install_targets(&self, targets: &[Target], options: &Options) -> Result<()> {
        let (manager, inventory) = (self.package_manager()?, self.packages()?);
        let held: Vec<_> =
            targets.iter().map(|target| &*target.name).filter(|name| inventory.is_held(name)).collect();
        self.hold_packages(&held, false)?;
        let outcome = manager.install(self, targets, options);
        outcome.and(self.hold_packages(&held, true))
    }

    pub fn hold_packages(&self, names: &[&str], held: bool) -> Result<()> {
        if names.is_empty() { Ok(()) } else { self.package_manager()?.hold(self, names, held) }
    }
}
