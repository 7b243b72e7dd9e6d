//! Packages on Windows by the names of their winrepo definitions, which the controller renders.

mod installer;

use std::cmp::Ordering;
use std::collections::BTreeMap;

use crate::contract::{Run, old_and_new};
use crate::error::{Error, Result, error};
use crate::protocol::winrepo::Index;
use crate::system::packages::{Inventory, Options, Wanted, compare_dotted};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};
use installer::Installer;

/// The version of a definition whose installer always brings the newest.
const LATEST: &str = "latest";
/// The version of a program that names none.
const UNKNOWN: &str = "Not Found";
const WHERE_FROM: &str =
    "put definitions in salt://win/repo-ng, or name their repository in `winrepo_remotes_ng`";

pub(super) fn compare(one: &str, other: &str) -> Ordering {
    let rank = |version: &str| i8::from(version == LATEST) - i8::from(version == UNKNOWN);
    rank(one).cmp(&rank(other)).then_with(|| compare_dotted(one, other))
}

pub(super) struct Repo(std::sync::Arc<Index>);

/// One installer or uninstaller that is due.
pub(super) struct Job {
    name: String,
    /// As it is defined or, for a removal, installed.
    version: String,
    is_removal: bool,
}

/// A program as Windows lists it.
struct Program<'a> {
    display_name: &'a str,
    listed_version: &'a str,
    /// Its definition's, if it names none.
    version: &'a str,
}

impl Repo {
    pub fn of(run: &dyn Run) -> Result<Self> {
        run.winrepo().map(Self)
    }

    pub fn defines(&self, name: &str) -> bool {
        self.0.packages.contains_key(name)
    }

    /// What `pkg.refresh_db` returns.
    pub fn summary(&self, must_be_whole: bool) -> Result<Map> {
        let Index { files, failures, .. } = &*self.0;
        if let Some((file, cause)) = failures.first_key_value().filter(|_| must_be_whole) {
            return Err(error!("{} of {files} definitions do not render; {file}: {cause}", failures.len())
                .hint("mend them, or give failhard=False"));
        }
        let mut summary = crate::value::map! {
            "total" => *files as i64, "success" => (files - failures.len()) as i64, "failed" => failures.len() as i64,
        };
        if !failures.is_empty() {
            summary.set("failed_list", failures.iter().collect::<Map>());
        }
        Ok(summary)
    }

    /// The defined versions, the newest last.
    pub fn versions(&self, name: &str) -> Vec<&str> {
        let defined = self.0.packages.get(name).into_iter().flat_map(BTreeMap::keys);
        let mut versions = Vec::from_iter(defined.map(String::as_str));
        versions.sort_by(|one, other| compare(one, other));
        versions
    }

    fn programs<'a>(&'a self, inventory: &'a Inventory, name: &str) -> Vec<Program<'a>> {
        let mut by_display_name = BTreeMap::new();
        for (version, display_name) in self.0.packages.get(name).into_iter().flatten() {
            by_display_name.insert(display_name.as_str(), version.as_str());
        }
        let mut programs = Vec::new();
        for (display_name, defined) in by_display_name {
            let listed =
                inventory.packages.get(display_name).into_iter().flat_map(|it| it.version.split(','));
            programs.extend(listed.map(|listed_version| Program {
                display_name,
                listed_version,
                version: if listed_version == UNKNOWN { defined } else { listed_version },
            }));
        }
        programs.sort_by(|one, other| compare(one.version, other.version));
        programs
    }

    /// The installed versions of a package or, for a name that nothing defines, of the program of that name.
    pub fn installed<'a>(&'a self, inventory: &'a Inventory, name: &str) -> Vec<&'a str> {
        match self.defines(name) {
            true => self.programs(inventory, name).iter().map(|program| program.version).collect(),
            false => inventory.versions(name).collect(),
        }
    }

    /// Every program, under its package's name if it has one.
    pub fn listing(&self, inventory: &Inventory) -> BTreeMap<String, String> {
        let mut listing: BTreeMap<_, _> = inventory
            .packages
            .iter()
            .map(|(name, package)| (name.clone(), package.version.clone()))
            .collect();
        for name in self.0.packages.keys() {
            let programs = self.programs(inventory, name);
            programs.iter().for_each(|program| drop(listing.remove(program.display_name)));
            if !programs.is_empty() {
                listing.insert(name.clone(), self.installed(inventory, name).join(","));
            }
        }
        listing
    }

    /// The newest defined version, if it is newer than all that are installed.
    pub fn upgrade<'a>(&'a self, inventory: &Inventory, name: &str) -> Option<&'a str> {
        let installed = self.installed(inventory, name);
        self.versions(name).pop().filter(|newest| installed.iter().all(|old| compare(old, newest).is_lt()))
    }

    fn undefined(&self, name: &str) -> Error {
        let lack =
            error!("no winrepo definition has the package '{name}'").suggest(name, self.0.packages.keys());
        match self.0.failures.first_key_value() {
            Some((file, cause)) => lack.hint(format!("it may be in {file}, which does not render: {cause}")),
            None => lack.hint(format!("{WHERE_FROM}; or give its installer under `sources`")),
        }
    }

    /// Without all definitions, a package that is not found might well be installed under its program's name.
    fn require_certainty(&self, inventory: &Inventory, name: &str) -> Result<()> {
        let is_like_package = !name.contains(|letter: char| letter.is_uppercase() || " *?".contains(letter));
        let is_whole = self.0.files > 0 && self.0.failures.is_empty();
        if is_whole || !is_like_package || self.defines(name) || inventory.get(name).is_some() {
            return Ok(());
        }
        Err(error!("no winrepo definition says which program '{name}' is").hint(
            match self.0.failures.first_key_value() {
                Some((file, cause)) => format!("mend {file}: {cause}"),
                None => format!("{WHERE_FROM}; or write the program's own name, with a capital"),
            },
        ))
    }

    pub fn installations(
        &self,
        host: &Reader,
        wanted: &[Wanted],
        allow_updates: bool,
        reinstall: bool,
    ) -> Result<Vec<Job>> {
        let (manager, inventory, mut jobs) = (host.package_manager()?, host.packages()?, Vec::new());
        for Wanted { name, version, latest } in wanted {
            let accepts = |found: &&str| version.as_ref().is_none_or(|wanted| wanted.accepts(manager, found));
            let is_ahead =
                |found: &&str| version.as_ref().is_some_and(|it| it.is_surpassed_by(manager, found));
            let installed = self.installed(&inventory, name);
            let is_met = match latest {
                true => self.defines(name) && self.upgrade(&inventory, name).is_none(),
                false => installed.iter().any(|found| accepts(found) || allow_updates && is_ahead(found)),
            };
            if is_met && !reinstall {
                continue;
            }
            let defined = self.versions(name);
            let again = defined.iter().rfind(|version| is_met && installed.contains(version));
            let Some(version) = again.or_else(|| defined.iter().rfind(|version| accepts(version))) else {
                return Err(match defined.last() {
                    Some(newest) => error!("no definition of {name} has that version")
                        .hint(format!("`pkg.list_available {name}` lists them; the newest is {newest}")),
                    None => self.undefined(name),
                });
            };
            jobs.push(Job { name: name.clone(), version: (*version).to_owned(), is_removal: false });
        }
        Ok(jobs)
    }

    /// Takes the defined packages out of `unwanted`, which leaves the names of programs.
    pub fn removals(&self, host: &Reader, unwanted: &mut Vec<Wanted>) -> Result<Vec<Job>> {
        let (manager, inventory, mut jobs) = (host.package_manager()?, host.packages()?, Vec::new());
        unwanted.iter().try_for_each(|one| self.require_certainty(&inventory, &one.name))?;
        for Wanted { name, version, .. } in
            &Vec::from_iter(unwanted.extract_if(.., |one| self.defines(&one.name)))
        {
            let versions = self.programs(&inventory, name).into_iter().map(|program| program.version);
            let meant = versions.filter(|found| version.as_ref().is_none_or(|it| it.accepts(manager, found)));
            jobs.extend(meant.map(|version| Job {
                name: name.clone(),
                version: version.into(),
                is_removal: true,
            }));
        }
        Ok(jobs)
    }

    /// What a dry run reports.
    pub fn foreseen(&self, host: &Reader, jobs: &[Job]) -> Result<Map> {
        let inventory = host.packages()?;
        let change = |job: &Job| {
            let new = if job.is_removal { "" } else { &job.version };
            old_and_new(self.installed(&inventory, &job.name).join(","), new)
        };
        Ok(jobs.iter().map(|job| (&job.name, change(job))).collect())
    }

    /// Adds every version that changes to `changes`, even if a job fails.
    pub fn carry_out(
        &self,
        jobs: &[Job],
        (host, run): (&Writer, &dyn Run),
        options: &Options,
        changes: &mut Map,
    ) -> Result<()> {
        let before = self.listing(&*host.packages()?);
        let outcome = jobs.iter().try_for_each(|job| {
            host.record_gap(format!("a rollback does not run the installers of {}", job.name));
            if job.is_removal {
                self.remove(job, host, run, options)
            } else {
                self.install(job, host, run, options)
            }
        });
        let after = self.listing(&*host.packages()?);
        for name in before.keys().chain(after.keys()).filter(|name| before.get(*name) != after.get(*name)) {
            let [old, new] = [&before, &after].map(|side| side.get(name).map_or("", String::as_str));
            changes.insert(Value::from(name), old_and_new(old, new).into());
        }
        outcome
    }

    fn install(
        &self,
        Job { name, version, .. }: &Job,
        host: &Writer,
        run: &dyn Run,
        options: &Options,
    ) -> Result<()> {
        let is_done = |inventory: &Inventory| {
            let installed = self.installed(inventory, name);
            installed.iter().any(|found| version == LATEST || compare(found, version).is_eq())
        };
        let ran = Installer::of(run, name, version)?.install(host, run, options, &is_done);
        ran.map_err(|cause| cause.during(format_args!("the installer of {name}")))?;
        let inventory = host.packages()?;
        if is_done(&inventory) {
            return Ok(());
        }
        Err(match self.installed(&inventory, name).last() {
            Some(found) => error!("the installer left {name} at {found}, not at {version}"),
            None => error!("the installer succeeded, but Windows does not list {name}"),
        }
        .hint("give its definition the `full_name` and the version that `pkg.list_pkgs` shows"))
    }

    fn remove(
        &self,
        Job { name, version, .. }: &Job,
        host: &Writer,
        run: &dyn Run,
        options: &Options,
    ) -> Result<()> {
        let is_gone = |inventory: &Inventory| !self.installed(inventory, name).contains(&version.as_str());
        let (inventory, defined) = (host.packages()?, self.versions(name));
        let programs = self.programs(&inventory, name);
        let Some(program) = programs.iter().find(|program| program.version == version) else { return Ok(()) };
        let definition = defined.iter().find(|it| compare(it, version).is_eq() || **it == LATEST);
        let installer = definition.map(|version| Installer::of(run, name, version)).transpose()?;
        match installer.filter(Installer::can_remove) {
            Some(installer) => installer
                .remove(host, run, options, &is_gone)
                .map_err(|cause| cause.during(format_args!("the uninstaller of {name}")))?,
            // A program that has updated itself still names its own uninstaller.
            None => {
                let doomed = [(program.display_name.to_owned(), program.listed_version.to_owned())];
                host.remove_packages(&doomed.into(), false, options)?;
            }
        }
        match is_gone(&*host.packages()?) {
            true => Ok(()),
            false => Err(error!("{name} is still there").hint("try removing it by hand, to see why")),
        }
    }
}
