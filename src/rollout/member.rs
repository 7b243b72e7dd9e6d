//! One host of the roster: what is known of it, and its connection, which opens when first needed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::Instant;

use super::Rollout;
use super::budget::Budget;
use super::compile::Compiles;
use super::inspect::Offline;
use super::link::Link;
use super::lockout::Access;
use super::plan::HostPlan;
use super::venue::{Reach, Venue};
use super::wire::{Opened, Wire};
use crate::arguments::FromValue;
use crate::error::{Error, Result, error};
use crate::grains::{self, Layers};
use crate::inventory::Entry;
use crate::profile::{self, Phase};
use crate::protocol::{HostGrains, Identity};
use crate::sync::locked;
use crate::system::Reader;
use crate::system::places::Places;
use crate::transport::{Failure, Login};
use crate::tree::{self, Config, ConfigKind};
use crate::value::{Map, Value};

/// The roster key that holds what is different about the login after this run.
pub(super) const NEXT_LOGIN: &str = "next_login";

pub(super) const LOGIN_SECRETS: &[&str] = &["passwd", "sudo_passwd", "priv_passwd", "priv_text"];

pub(super) struct Member {
    pub id: String,
    pub entry: Entry,
    /// From the roster and the configuration. They win over whatever the host says.
    pub given_grains: Map,
    pub targeted: AtomicBool,
    /// Whether it could not be asked what the target needed to know.
    pub undecided: AtomicBool,
    /// Whether it is this machine, conducting an orchestration.
    pub is_controller: bool,
    pub compiles: Compiles,
    pub planned: Mutex<HostPlan>,
    pub access: Mutex<Access>,
    pub budget: Budget,
    /// Set if its own settings have made the job a dry run.
    pub dry_run: OnceLock<()>,
    /// What stands in for the host's own grains, offline.
    assumed: Option<HostGrains>,
    link: OnceLock<Result<Link, Failure>>,
    /// Whether its connection is still this job's to hand on.
    has_wire: AtomicBool,
    /// In place of `link`, if another run had changed the host by the time that this one got the lock.
    renewed: OnceLock<Link>,
    is_outdated: AtomicBool,
    warnings: Mutex<Vec<Error>>,
}

impl Member {
    pub fn new(entry: &Entry, config: &Config, reach: &Reach) -> Result<Self> {
        crate::secrets::learn_from(&entry.settings);
        // A login's own are secret whatever `secret_keys` says.
        let logins = [Some(&entry.settings), entry.settings.get(NEXT_LOGIN).and_then(Value::as_map)];
        let own = logins
            .into_iter()
            .flatten()
            .flat_map(|login| LOGIN_SECRETS.iter().filter_map(|key| login.get(*key)));
        own.for_each(crate::secrets::learn);
        let of_config = match config.kind() {
            ConfigKind::Master => vec![
                config.get("ssh_minion_opts").and_then(|opts| opts.get("grains")),
                config.get("ssh_grains"),
            ],
            ConfigKind::Minion => vec![config.get("grains")],
        };
        let of_roster = [entry.settings.traverse("minion_opts:grains", ":"), entry.settings.get("grains")];
        let mut given_grains = grains::of_id(&entry.id);
        for layer in of_config.into_iter().chain(of_roster).flatten() {
            let layer = Map::from_value(layer.clone())
                .map_err(|error| error.during(format!("the grains of {}", entry.id)));
            given_grains.extend(layer.map_err(|error| error.at(entry.place.clone()))?);
        }
        given_grains.set("id", &entry.id);
        Ok(Self {
            id: entry.id.clone(),
            entry: entry.clone(),
            given_grains,
            targeted: AtomicBool::new(false),
            undecided: AtomicBool::new(false),
            is_controller: false,
            compiles: Compiles::default(),
            planned: Mutex::default(),
            has_wire: AtomicBool::new(false),
            assumed: if let Reach::Offline(offline) = reach { Some(offline.grains(&entry.id)) } else { None },
            link: OnceLock::new(),
            renewed: OnceLock::new(),
            is_outdated: AtomicBool::new(false),
            access: Mutex::default(),
            budget: Budget::default(),
            dry_run: OnceLock::new(),
            warnings: Mutex::default(),
        })
    }

    pub fn is_targeted(&self) -> bool {
        self.targeted.load(Ordering::Relaxed)
    }

    pub fn is_undecided(&self) -> bool {
        self.undecided.load(Ordering::Relaxed)
    }

    pub fn is_unreachable(&self) -> bool {
        let failure = self.open_link().and_then(|link| link.wire().lost().cloned());
        failure
            .as_ref()
            .or(self.link.get().and_then(|link| link.as_ref().err()))
            .is_some_and(|lost| lost.unreachable)
    }

    pub fn login(&self, config: &Config) -> Result<Login> {
        Login::from_entry(&self.id, &self.entry.settings, config)
            .map_err(|error| error.at(self.entry.place.clone()))
    }

    /// The roster's `next_login`, if it has one, and then the login that the run began with.
    pub fn logins(&self, config: &Config) -> Result<Vec<Login>> {
        let next = self.entry.settings.given(NEXT_LOGIN).map(|next| {
            let changes = Map::from_value(next.clone())?;
            Login::after(&self.id, &self.entry.settings, changes, config)
        });
        let next = next.transpose().map_err(|error| error.during(NEXT_LOGIN).at(self.entry.place.clone()))?;
        Ok(next.into_iter().chain([self.login(config)?]).collect())
    }

    pub fn link(&self, rollout: &Rollout) -> Result<&Link> {
        let link = self.link.get_or_init(|| self.connect(rollout));
        link.as_ref()
            .map(|first| self.renewed.get().unwrap_or(first))
            .map_err(|failure| failure.error.clone())
    }

    /// Forgets all that was read of the host. Says whether that was so for the first time.
    pub fn renew(&self, wire: Arc<Wire>, grains: HostGrains) -> bool {
        let is_first = self.renewed.set(Link::new((wire, grains))).is_ok();
        self.is_outdated.store(is_first, Ordering::Relaxed);
        is_first
    }

    /// Whether the job must start again for that reason. It says so once.
    pub fn is_outdated(&self) -> bool {
        let is_outdated = self.is_outdated.swap(false, Ordering::Relaxed);
        if is_outdated {
            self.compiles.forget();
        }
        is_outdated
    }

    fn connect(&self, rollout: &Rollout) -> Result<Link, Failure> {
        // Logging in and starting the helper are phases of their own.
        let _timed = profile::phase(Phase::Grains, &self.id);
        let for_host = self.entry.settings.get("minion_opts").and_then(Value::as_map);
        for_host
            .map_or(Ok(()), tree::refuse_for_hosts)
            .map_err(|error| error.at(self.entry.place.clone()))?;
        let may_reuse = !self.is_controller && !rollout.is_interrupted();
        let kept = may_reuse.then(|| rollout.venue.borrow_wire(&self.id)).flatten();
        let link = match kept.and_then(|wire| Link::over(wire, self.identity(rollout)).ok()) {
            Some(link) => link,
            None => Link::new(self.dial(rollout, None)?),
        };
        self.has_wire.store(true, Ordering::Relaxed);
        Ok(link)
    }

    /// Starts a helper, by default with the entry's own login.
    pub fn dial(&self, rollout: &Rollout, login: Option<&Login>) -> Result<Opened, Failure> {
        if rollout.is_interrupted() {
            return Err(error!("the run was interrupted").into());
        }
        let config = &rollout.library.config;
        let opened = match rollout.venue.reach {
            _ if self.is_controller => Wire::local(Places::for_controller(), self.identity(rollout)),
            Reach::Local => {
                // A working directory that only holds a tree is no place for this machine's grains.
                let is_bare = config.dir() == "." && !config.dir().join("minion").exists();
                let places =
                    if is_bare { Places::of_this_machine() } else { Places::for_minion(config.dir()) };
                Wire::local(places, self.identity(rollout))
            }
            Reach::Offline(_) => Err(Offline::refusal().into()),
            Reach::Ssh => {
                log::debug!("{}: connecting", self.id);
                let (clock, logins) = (Instant::now(), self.logins(config)?);
                let opened = self.open_over_ssh(rollout, login.unwrap_or(&logins[logins.len() - 1]));
                locked(&self.access).usual = clock.elapsed();
                log::debug!("{}: {}", self.id, if opened.is_ok() { "helper started" } else { "no helper" });
                opened
            }
        }?;
        rollout.venue.adopt(&opened.0);
        Ok(opened)
    }

    fn open_over_ssh(&self, rollout: &Rollout, login: &Login) -> Result<Opened, Failure> {
        loop {
            let streams = rollout.venue.network()?.start_helper(login)?;
            let was_kept = streams.was_kept;
            match Wire::over_ssh(streams, self.identity(rollout)) {
                // Nothing has been asked of it yet, and it is not lent again.
                Err(failure) if was_kept => {
                    log::debug!("{}: the kept connection failed: {}", self.id, failure.error)
                }
                opened => return opened,
            }
        }
    }

    pub fn identity(&self, rollout: &Rollout) -> Identity {
        Identity {
            grains: self.given_grains.clone(),
            operator: operator(),
            run: rollout.job.id.clone(),
            commit: rollout.commit(),
            journals: rollout.settings.journals,
            needs_journal: rollout.job.pace.rollback_on_failure,
            guards_login: rollout.guards_login(self),
        }
    }

    /// What the host said of itself when its helper started.
    pub fn reported(&self, rollout: &Rollout) -> Result<&HostGrains> {
        self.assumed.as_ref().map_or_else(|| Ok(&self.link(rollout)?.grains), Ok)
    }

    pub fn python_grains(&self, rollout: &Rollout) -> Result<&Map> {
        static NONE: LazyLock<Map> = LazyLock::new(Map::new);
        if self.assumed.is_some() {
            return Ok(&NONE);
        }
        let gather = || {
            let _timed = profile::phase(Phase::Grains, &self.id);
            super::python_grains::gather(rollout, self)
        };
        self.link(rollout)?.python_grains.get_or_init(gather).as_ref().map_err(Clone::clone)
    }

    /// Its grains as it was found, without those of the tree's `_grains`.
    pub fn bare_layers(&self, rollout: &Rollout) -> Result<Layers<'_>> {
        let HostGrains { core, stored } = self.reported(rollout)?;
        Ok(Layers { core, python: None, stored, given: &self.given_grains })
    }

    fn layers<'a>(&'a self, rollout: &Rollout, stored: Option<&'a Map>) -> Result<Layers<'a>> {
        let bare = self.bare_layers(rollout)?;
        Ok(Layers {
            python: Some(self.python_grains(rollout)?),
            stored: stored.unwrap_or(bare.stored),
            ..bare
        })
    }

    /// One grain, if the host's grains file were `stored`; `None` stands for the file as it was found.
    pub fn grain(&self, rollout: &Rollout, stored: Option<&Map>, name: &str) -> Result<Option<Value>> {
        // These need no connection.
        if let Some(value) = self.given_grains.get(name) {
            return Ok(Some(value.clone()));
        }
        match self.layers(rollout, stored)?.get(name) {
            Some(value) => Ok(Some(value.clone())),
            None if self.assumed.is_some() => Ok(None),
            None if name == "fqdns" && !wants_fqdns(&rollout.library.config) => {
                Ok(Some(Value::List(Vec::new())))
            }
            None => {
                let _timed = profile::phase(Phase::Grains, &self.id);
                self.link(rollout)?.costly_grain(name)
            }
        }
    }

    /// Every grain but the costly ones.
    pub fn cheap_grains(&self, rollout: &Rollout, stored: Option<&Map>) -> Result<Map> {
        Ok(self.layers(rollout, stored)?.merged())
    }

    pub fn all_grains(&self, rollout: &Rollout, stored: Option<&Map>) -> Result<Map> {
        let mut all = self.cheap_grains(rollout, stored)?;
        for &name in grains::COSTLY {
            all.extend(self.grain(rollout, stored, name)?.map(|value| (name.into(), value)));
        }
        Ok(all)
    }

    pub fn warn(&self, warning: Error) {
        locked(&self.warnings).push(warning);
    }

    pub fn take_warnings(&self) -> Vec<Error> {
        std::mem::take(&mut locked(&self.warnings))
    }

    pub fn release_lock(&self) {
        if let Some(link) = self.open_link() {
            link.wire().release_lock();
        }
    }

    /// Lets the command's next job use the connection.
    pub fn hand_on(&self, venue: &Venue) {
        match self.open_link().filter(|_| self.has_wire.swap(false, Ordering::Relaxed)) {
            Some(link) if self.is_controller => link.wire().close(),
            Some(link) => venue.return_wire(&self.id, link.wire()),
            None => {}
        }
    }

    fn open_link(&self) -> Option<&Link> {
        self.renewed.get().or(self.link.get()?.as_ref().ok())
    }
}

fn wants_fqdns(config: &Config) -> bool {
    const SETTING: &str = "enable_fqdns_grains";
    let for_hosts = config.get("ssh_minion_opts").and_then(|opts| opts.get(SETTING));
    for_hosts.or(config.get(SETTING)).is_none_or(Value::is_truthy)
}

/// Who is running brine, for whoever has to wait for this run.
fn operator() -> String {
    // Cron, containers and CI runners often set none of these.
    static USER: LazyLock<Option<String>> = LazyLock::new(|| {
        let mut named = ["SUDO_USER", "USER", "USERNAME"].iter().filter_map(|name| std::env::var(name).ok());
        named.find(|user| !user.is_empty()).or_else(|| Reader::default().own_name())
    });
    let machine = gethostname::gethostname();
    format!("{}@{} (pid {})", USER.as_deref().unwrap_or("someone"), machine.display(), std::process::id())
}
