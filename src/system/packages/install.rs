//! From the packages that a tree wants to one transaction.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Family, Offer, Options, Origin, Reach, Refresh, Requirement, Target, check_names};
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
        let offers = if asked.is_empty() {
            None
        } else {
            self.ask_repositories(refresh, || manager.offers(self, &asked, options))?
        };
        let moves_holds = self.moves_holds(options)?;
        let unmet = wanted.iter().filter_map(|wanted| {
            let candidate = offers.as_ref().and_then(|offers| offers.get(&wanted.name)?.candidate.clone());
            let is_met = match (inventory.version(&wanted.name), &wanted.version) {
                // A name that no real package has is virtual, and any provider will do.
                (None, _) => is_provided(wanted) && candidate.is_none(),
                (Some(_), Some(requirement)) => {
                    inventory.versions(&wanted.name).any(|installed| requirement.accepts(manager, installed))
                }
                (Some(_), None) if inventory.is_held(&wanted.name) && !moves_holds => true,
                (Some(_), None) if offers.is_none() => !wanted.latest,
                (Some(installed), None) => {
                    candidate.as_ref().is_none_or(|new| manager.compare(installed, new).is_ge())
                }
            };
            (!is_met)
                .then(|| (wanted, candidate.or_else(|| wanted.version.as_ref().map(Requirement::to_string))))
        });
        Ok(unmet.collect())
    }

    /// As in Salt, apt changes a held package that is named. With apk, naming a version is what holds it.
    fn moves_holds(&self, options: &Options) -> Result<bool> {
        Ok(options.update_holds || matches!(self.package_family()?, Family::Apt | Family::Apk))
    }

    /// Refuses to change a package whose hold stands in the way.
    pub fn check_hold(&self, name: &str, options: &Options) -> Result<()> {
        if self.packages()?.is_held(name) && !self.moves_holds(options)? {
            return Err(error!("{name} is held").hint("add `update_holds: True` to change it all the same"));
        }
        Ok(())
    }

    /// The files in the manager's cache whose names start with `prefix`, each with its package and version.
    pub fn downloaded_packages(&self, prefix: &str) -> Result<Vec<(Utf8PathBuf, String, String)>> {
        let (manager, inventory) = (self.package_manager()?, self.packages()?);
        let profile = manager.profile();
        let mut found = Vec::new();
        for folder in profile.downloads.iter().map(Utf8Path::new).filter(|folder| self.is_directory(*folder))
        {
            for (at, _) in self.walk(folder, |below| !below.below().ends_with("partial"))? {
                let Ok(path) = Utf8PathBuf::try_from(at.path()) else { continue };
                let file = path.file_name().unwrap_or_default();
                let is_package = file.contains(profile.file_suffix) && !file.ends_with(".sig");
                // A download that was cut short cannot be identified.
                if is_package
                    && file.starts_with(prefix)
                    && let Ok((name, version)) = manager.identify(self, &path)
                {
                    found.push((path, inventory.normal(&name).to_owned(), version));
                }
            }
        }
        Ok(found)
    }

    /// Whether the repositories have them, as far as that is known before a transaction.
    pub fn can_install(&self, wanted: &[Wanted], options: &Options) -> bool {
        check_names(&Vec::from_iter(wanted.iter().map(|one| &*one.name))).is_ok()
            && self.choose(wanted, options).is_ok()
    }

    pub fn reach_of(&self, names: &[&str]) -> Option<Reach> {
        self.package_manager().ok()?.reach(self, names)
    }

    /// Chooses a version of each.
    fn choose(&self, wanted: &[Wanted], options: &Options) -> Result<Vec<Target>> {
        let manager = self.package_manager()?;
        let family = manager.profile().family;
        // apt guesses at a name that it does not know, and dnf leaves an installed package at its version.
        let is_pinned = |wanted: &Wanted| wanted.latest && family == Family::Dnf;
        let may_guess = family == Family::Apt
            && !manager.knows(self, &Vec::from_iter(wanted.iter().map(|one| &*one.name)));
        let is_in_doubt = |wanted: &Wanted| wanted.version.is_some() || may_guess;
        let look_up = |every_version: bool| {
            let asked = wanted
                .iter()
                .filter(|wanted| if every_version { is_in_doubt(wanted) } else { is_pinned(wanted) });
            match asked.map(|wanted| &*wanted.name).collect::<Vec<_>>() {
                names if names.is_empty() => Ok(BTreeMap::new()),
                names => manager.offers(self, &names, &Options { every_version, ..options.clone() }),
            }
        };
        let (offers, candidates) = (look_up(true)?, look_up(false)?);
        let choose = |wanted @ Wanted { name, version, .. }: &Wanted| {
            let origin = match (version, offers.get(name)) {
                (_, None) if is_in_doubt(wanted) => {
                    return Err(error!("no repository has a package named {name}")
                        .hint("check the name, and the host's repositories"));
                }
                (Some(requirement), Some(offer)) => {
                    let suitable =
                        offer.versions.iter().filter(|version| requirement.accepts(manager, version));
                    let best = suitable.max_by(|one, other| manager.compare(one, other));
                    Origin::Version(best.ok_or_else(|| no_such_version(name, requirement, offer))?.clone())
                }
                _ => candidates
                    .get(name)
                    .and_then(|offer| offer.candidate.clone())
                    .map_or(Origin::Candidate, Origin::Version),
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
        let names: Vec<_> = wanted.iter().map(|wanted| &*wanted.name).collect();
        check_names(&names)?;
        self.refresh_packages(refresh)?;
        let (manager, inventory) = (self.package_manager()?, self.packages()?);
        self.lifting_holds(&names, options, &|| {
            let targets = self.choose(wanted, options)?;
            let downgrade =
                targets.iter().any(|target| match (&target.origin, inventory.get(&target.name)) {
                    (Origin::Version(new), Some(old)) => {
                        old.version.split(',').any(|old| manager.compare(new, old).is_lt())
                    }
                    _ => false,
                });
            manager.install(self, &targets, &Options { downgrade, ..options.clone() })
        })?;
        if options.download_only {
            return Ok(());
        }
        match self.unmet(wanted, Refresh::when(false), options)?.first() {
            None => Ok(()),
            Some((wanted, _)) => {
                Err(error!("the package manager succeeded, but did not install {}", wanted.name)
                    .hint("try installing it by hand, to see why"))
            }
        }
    }

    pub fn install_files(&self, targets: &[Target], options: &Options) -> Result<()> {
        let names: Vec<_> = targets.iter().map(|target| &*target.name).collect();
        self.lifting_holds(&names, options, &|| self.package_manager()?.install(self, targets, options))
    }

    /// Removes the versions that are given for each name. Others that are installed beside them stay.
    pub fn remove_packages(
        &self,
        doomed: &BTreeMap<String, String>,
        purge: bool,
        options: &Options,
    ) -> Result<()> {
        let (inventory, mut targets) = (self.packages()?, Vec::new());
        for (name, versions) in doomed {
            if inventory.get(name).is_some_and(|package| package.version != *versions) {
                let target =
                    |version: &str| Target { name: name.clone(), origin: Origin::Version(version.into()) };
                targets.extend(versions.split(',').map(target));
            } else {
                targets.push(Target { name: name.clone(), origin: Origin::Candidate });
            }
        }
        self.package_manager()?.remove(self, &targets, purge, options)
    }

    /// Those of `names` that are held are held again afterwards. Other holds stand in the way.
    fn lifting_holds(
        &self,
        names: &[&str],
        options: &Options,
        change: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        names.iter().try_for_each(|name| self.check_hold(name, options))?;
        let inventory = self.packages()?;
        let held: Vec<_> = names.iter().copied().filter(|name| inventory.is_held(name)).collect();
        self.hold_packages(&held, false)?;
        change().and(self.hold_packages(&held, true))
    }

    /// Sets or lifts holds, and makes sure that it worked.
    pub fn hold_packages(&self, names: &[&str], held: bool) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        check_names(names)?;
        self.package_manager()?.hold(self, names, held)?;
        let inventory = self.packages()?;
        match names.iter().find(|name| inventory.version(name).is_some() && inventory.is_held(name) != held) {
            None => Ok(()),
            Some(name) => Err(error!("the package manager succeeded, but the hold on {name} is as it was")
                .hint("look for a pattern among the holds")),
        }
    }
}
