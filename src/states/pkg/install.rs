//! `pkg.installed` and `pkg.latest`.

use super::files::{self, DueFile};
use super::functions::{self, PackageList, hold_change};
use super::installers::{self, Installer};
use super::repositories::Repositories;
use super::winrepo::{self, Repo};
use super::{listed, recording, warn_of_reboot};
use crate::arguments::{Arguments, Call, NonEmpty, Sources, arguments};
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::protocol::Step;
use crate::states::cmd::options::Variables;
use crate::system::Reader;
use crate::system::machine::{is_windows, require_unix, require_windows};
use crate::system::packages::{Family, Options, Refresh, Wanted};
use crate::value::Map;

arguments! {
    /// What `pkg.installed` and `pkg.latest` share.
    pub(super) struct Request {
        /// The package, unless others are listed.
        name: String,
        /// Packages to install in one transaction, each alone or as `name: version`.
        pkgs: Option<PackageList>,
        /// Whether to fetch the repositories' index first; by default once in a run, when it is needed.
        refresh: Option<bool>,
        /// Do not fetch an index that is younger than this many seconds.
        cache_valid_time: NonEmpty<i64>,
        /// With apt the release to prefer, such as `bookworm-backports`; otherwise the repository to use.
        fromrepo: NonEmpty<String>,
        /// Accept packages that are not signed.
        skip_verify: bool = false,
        /// Whether to install recommended packages; by default as the host is set up.
        install_recommends: Option<bool>,
        /// Replace edited configuration files with the package's.
        force_conf_new: bool = false,
        /// Go ahead with changes that apt finds dangerous.
        force_yes: bool = false,
        /// Change a held package that is named, and hold it again. apt and apk always do.
        update_holds: bool = false,
        repositories: ..Repositories,
        /// The opposite of `install_recommends`.
        no_recommends: bool = false,
        /// pacman: upgrade every other package in the same transaction.
        sysupgrade: bool = false,
        /// No effect: a name that a package provides is always understood.
        _resolve_capabilities: bool = false,
        /// False is refused for a name that ends with the host's architecture, which brine always leaves out.
        normalize: bool = true,
        /// Windows: what follows the `install_flags` of a winrepo definition.
        extra_install_flags: Option<String>,
        /// Variables for the package manager.
        env: Option<Variables>,
    }
    lacks: debconf, downloadonly, only_upgrade
}

impl Request {
    fn refresh(&self) -> Refresh {
        Refresh { wanted: self.refresh, valid_for: self.cache_valid_time.0.unwrap_or_default() }
    }

    fn options(&self) -> Options {
        Options {
            skip_verify: self.skip_verify,
            recommends: self.install_recommends.or(self.no_recommends.then_some(false)),
            update_holds: self.update_holds,
            full_upgrade: self.sysupgrade,
            new_configuration: self.force_conf_new,
            force: self.force_yes,
            installer_flags: self.extra_install_flags.clone(),
            environment: self.env.as_ref().map(|env| env.0.clone()).unwrap_or_default(),
            ..self.repositories.options(&self.fromrepo)
        }
    }
}

arguments! {
    /// Ensures that packages are installed. A virtual package is installed if any provider is.
    pub(super) struct Installed {
        request: ..Request,
        /// The version of `name`: exact, with a wildcard, as conditions such as `>=1.2, <2`, or `latest`.
        version: NonEmpty<String>,
        /// Package files, each as `name: source`, in place of `pkgs`.
        sources: Sources<Option<PackageList>>,
        /// Windows: what goes on the installer's command line. An `.exe` needs those that make it silent.
        install_flags: Option<String>,
        /// Accept an installed version that is later than the one given.
        allow_updates: bool = false,
        /// Whether versions are compared without their epochs; by default only for equality.
        ignore_epoch: Option<bool>,
        /// Install the packages again on every run.
        reinstall: bool = false,
        /// Whether the packages are held at their versions; by default that is not managed.
        hold: Option<bool>,
        /// No effect: brine suggests no other packages.
        _skip_suggestions: bool = false,
        /// Only `root`, who installs them anyway.
        runas: NonEmpty<String>,
    }
    lacks: pkg_verify
}

arguments! {
    /// Ensures that packages are at the version that the repositories prefer.
    pub(super) struct Latest {
        request: ..Request,
    }
    lacks: sources, runas
}

#[derive(Default)]
pub(super) struct Transaction {
    from_repositories: Vec<Wanted>,
    from_files: Vec<DueFile>,
    installers: Vec<Installer>,
    from_winrepo: Vec<winrepo::Job>,
    /// The packages whose hold is managed.
    holds: Vec<String>,
    changes: Map,
}

impl Transaction {
    /// The new version may not be known until the repositories are asked, or the file is fetched.
    fn note(&mut self, host: &Reader, name: &str, new: Option<&str>, options: &Options) -> Result<()> {
        host.check_hold(name, options)?;
        let old = host.packages()?.shown_version(name);
        self.changes.set(name, old_and_new(&old, new.unwrap_or("installed")));
        Ok(())
    }

    fn add(&mut self, host: &Reader, due: Vec<(&Wanted, Option<String>)>, options: &Options) -> Result<()> {
        for (wanted, new) in due {
            require_unix("a joint transaction")?;
            self.note(host, &wanted.name, new.as_deref(), options)?;
            self.from_repositories.push(wanted.clone());
        }
        Ok(())
    }

    fn of_winrepo(on: &Inspect, wanted: &[Wanted], allow_updates: bool, reinstall: bool) -> Result<Self> {
        let repo = Repo::of(on.run)?;
        let from_winrepo = repo.installations(on.host, wanted, allow_updates, reinstall)?;
        Ok(Self { changes: repo.foreseen(on.host, &from_winrepo)?, from_winrepo, ..Self::default() })
    }

    fn verdict(self, in_place: &str) -> Verdict<Self> {
        if self.changes.is_empty() {
            return Verdict::in_place(in_place);
        }
        let is_lasting = !self.from_winrepo.is_empty();
        let installs = is_lasting
            || !(self.from_repositories.is_empty()
                && self.from_files.is_empty()
                && self.installers.is_empty());
        let changes = self.changes.clone();
        let comment = format!("These packages would be installed or changed: {}", listed(&changes));
        Verdict::change(self, comment, changes)
            .creating(installs.then_some(Creation::Unknown))
            .lasting(is_lasting)
    }
}

pub(super) fn installed_comment(changes: &Map) -> String {
    if changes.is_empty() {
        return "The package manager found nothing to change".into();
    }
    format!("These packages were installed or changed: {}", listed(changes))
}

impl Installed {
    fn own_options(&self) -> Options {
        Options {
            reinstall: self.reinstall,
            installer_flags: self.install_flags.clone().or_else(|| self.request.extra_install_flags.clone()),
            ..self.request.options()
        }
    }

    fn wanted(&self, host: &Reader) -> Result<Vec<Wanted>> {
        functions::check_normalize(
            host,
            self.request.normalize,
            &self.request.name,
            self.request.pkgs.as_ref(),
        )?;
        let mut wanted = functions::wanted(
            host,
            Some(&self.request.name),
            self.version.0.as_deref(),
            self.request.pkgs.as_ref(),
        )?;
        for requirement in wanted.iter_mut().filter_map(|wanted| wanted.version.as_mut()) {
            requirement.ignore_epoch = self.ignore_epoch;
        }
        Ok(wanted)
    }

    /// Returns the names of all the packages.
    fn plan_repositories(&self, host: &Reader, plan: &mut Transaction) -> Result<Vec<String>> {
        let (wanted, manager, inventory) = (self.wanted(host)?, host.package_manager()?, host.packages()?);
        let is_ahead = |wanted: &Wanted| match (&wanted.version, inventory.version(&wanted.name)) {
            (Some(requirement), Some(installed)) => requirement.is_surpassed_by(manager, installed),
            _ => false,
        };
        let mut due = if self.reinstall {
            wanted.iter().map(|wanted| (wanted, None)).collect()
        } else {
            host.unmet(&wanted, self.request.refresh(), &self.request.options())?
        };
        due.retain(|(wanted, _)| !(self.allow_updates && is_ahead(wanted)));
        plan.add(host, due, &self.request.options())?;
        Ok(wanted.into_iter().map(|wanted| wanted.name).collect())
    }

    /// Returns the names of all the packages.
    fn plan_files(&self, on: &Inspect, sources: &PackageList, plan: &mut Transaction) -> Result<Vec<String>> {
        if self.request.pkgs.as_ref().is_some_and(|pkgs| !pkgs.0.is_empty()) {
            return Err(error!("`pkgs` and `sources` are both given").hint("make them two states"));
        }
        functions::check_normalize(on.host, self.request.normalize, &self.request.name, Some(sources))?;
        let options = self.own_options();
        if on.host.package_family()? == Family::Windows {
            for installer in installers::due(on.host, on.run, sources, self.version.0.as_deref(), &options)? {
                plan.note(on.host, &installer.name, self.version.0.as_deref(), &options)?;
                plan.installers.push(installer);
            }
        } else {
            for file in files::due(on.host, on.run, sources, self.reinstall)? {
                plan.note(on.host, &file.name, file.version(), &options)?;
                plan.from_files.push(file);
            }
        }
        Ok(sources.0.iter().map(|(name, _)| name.clone()).collect())
    }
}

impl State for Installed {
    type Change = Transaction;

    fn check(&self, on: &Inspect) -> Result<Verdict<Transaction>> {
        if self.runas.0.as_ref().is_some_and(|user| user != "root") {
            return Err(error!("only root can install packages").hint("remove `runas`"));
        }
        if self.install_flags.is_some() {
            require_windows("`install_flags`")?;
        }
        if self.hold == Some(true) {
            require_unix("`hold`")?;
        }
        let mut plan = Transaction::default();
        let names = match self.sources.as_ref().filter(|sources| !sources.0.is_empty()) {
            None if is_windows() => {
                plan =
                    Transaction::of_winrepo(on, &self.wanted(on.host)?, self.allow_updates, self.reinstall)?;
                Vec::new()
            }
            None => self.plan_repositories(on.host, &mut plan)?,
            Some(sources) => self.plan_files(on, sources, &mut plan)?,
        };
        if let Some(held) = self.hold {
            let inventory = on.host.packages()?;
            plan.holds = names;
            for name in plan.holds.iter().filter(|name| inventory.is_held(name) != held) {
                plan.changes.entry(name.into()).or_insert_with(|| hold_change(held).into());
            }
        }
        Ok(plan.verdict("Every package is already installed"))
    }

    fn apply(&self, plan: Transaction, on: &mut Apply) -> Result<String> {
        let (options, run) = (self.own_options(), on.run);
        if is_windows() && !plan.from_winrepo.is_empty() {
            super::with_winrepo(&plan.from_winrepo, &options, on)?;
            for (name, change) in plan.changes.into_iter().filter(|_| self.reinstall) {
                on.changes.entry(name).or_insert(change);
            }
            return Ok(installed_comment(&on.changes));
        } else if !plan.installers.is_empty() {
            recording(on, |host| {
                plan.installers.iter().try_for_each(|installer| installer.run(host, run, &options))
            })?;
            warn_of_reboot(&options, on);
        } else if plan.from_files.is_empty() {
            recording(on, |host| {
                host.install_packages(&plan.from_repositories, self.request.refresh(), &options)
            })?;
        } else {
            recording(on, |host| {
                files::install(host, run, plan.from_files, self.request.refresh(), options)
            })?;
        }
        let inventory = on.host.packages()?;
        for name in plan.changes.keys().filter(|_| self.reinstall) {
            let version = inventory.version(&name.to_string()).unwrap_or_default();
            on.changes.entry(name.clone()).or_insert_with(|| old_and_new(version, version).into());
        }
        if let Some(held) = self.hold {
            let due: Vec<_> = plan
                .holds
                .iter()
                .map(String::as_str)
                .filter(|name| inventory.is_held(name) != held)
                .collect();
            on.host.hold_packages(&due, held)?;
            for name in due {
                on.changes.entry(name.into()).or_insert_with(|| hold_change(held).into());
            }
        }
        Ok(installed_comment(&on.changes))
    }
}

impl Latest {
    fn wanted(&self, host: &Reader) -> Result<Vec<Wanted>> {
        let Request { name, pkgs, normalize, .. } = &self.request;
        functions::check_normalize(host, *normalize, name, pkgs.as_ref())?;
        let named = functions::wanted(host, Some(name), None, pkgs.as_ref())?;
        Ok(named.into_iter().map(|named| Wanted { version: None, latest: true, ..named }).collect())
    }

    fn plan(&self, host: &Reader) -> Result<Transaction> {
        let (wanted, options, mut plan) =
            (self.wanted(host)?, self.request.options(), Transaction::default());
        plan.add(host, host.unmet(&wanted, self.request.refresh(), &options)?, &options)?;
        Ok(plan)
    }
}

/// A step that installs from the repositories, read ahead of its turn.
pub(super) enum Order {
    Installed(Box<Installed>),
    Latest(Box<Latest>),
}

impl Order {
    pub fn of(step: &Step) -> Option<Self> {
        let call = Call::named(step.arguments.clone());
        match &*step.function {
            "installed" => {
                let own = Installed::bind_loosely(call).ok()?.0;
                let is_plain = own.sources.is_none() && own.install_flags.is_none() && !own.reinstall;
                is_plain.then(|| Self::Installed(own.into()))
            }
            "latest" => Some(Self::Latest(Latest::bind_loosely(call).ok()?.0.into())),
            _ => None,
        }
    }

    fn request(&self) -> &Request {
        match self {
            Self::Installed(own) => &own.request,
            Self::Latest(own) => &own.request,
        }
    }

    pub fn options(&self) -> Options {
        self.request().options()
    }

    pub fn refresh(&self) -> Refresh {
        self.request().refresh()
    }

    pub fn wanted(&self, host: &Reader) -> Result<Vec<Wanted>> {
        match self {
            Self::Installed(own) => own.wanted(host),
            Self::Latest(own) => own.wanted(host),
        }
    }

    /// What it would install now.
    pub fn due(&self, host: &Reader) -> Result<Vec<Wanted>> {
        let mut plan = Transaction::default();
        match self {
            Self::Installed(own) => drop(own.plan_repositories(host, &mut plan)?),
            Self::Latest(own) => plan = own.plan(host)?,
        }
        Ok(plan.from_repositories)
    }
}

impl State for Latest {
    type Change = Transaction;

    fn check(&self, on: &Inspect) -> Result<Verdict<Transaction>> {
        let plan = match is_windows() {
            true => Transaction::of_winrepo(on, &self.wanted(on.host)?, false, false)?,
            false => self.plan(on.host)?,
        };
        Ok(plan.verdict("Every package is already at its latest version"))
    }

    fn apply(&self, plan: Transaction, on: &mut Apply) -> Result<String> {
        if is_windows() {
            super::with_winrepo(&plan.from_winrepo, &self.request.options(), on)?;
            return Ok(installed_comment(&on.changes));
        }
        recording(on, |host| {
            host.install_packages(&plan.from_repositories, self.request.refresh(), &self.request.options())
        })?;
        Ok(installed_comment(&on.changes))
    }
}
