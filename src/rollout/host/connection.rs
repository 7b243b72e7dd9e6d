//! A host's connection, which opens when it is first needed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Instant;

use super::Host;
use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::profile::{self, Phase};
use crate::protocol::{HostGrains, Identity};
use crate::rollout::link::Link;
use crate::rollout::offline::Offline;
use crate::rollout::session::Reach;
use crate::rollout::wire::{Opened, Wire};
use crate::sync::locked;
use crate::system::Reader;
use crate::system::places::Places;
use crate::transport::{Failure, Login, NEXT_LOGIN};
use crate::tree;
use crate::value::{Map, Value};

#[derive(Default)]
pub(super) struct Connection {
    link: OnceLock<Result<Link, Failure>>,
    /// Whether it is still this job's to hand on.
    has_wire: AtomicBool,
    /// In place of `link`, if another run had changed the host by the time that this one got the lock.
    renewed: OnceLock<Link>,
    is_outdated: AtomicBool,
}

impl Host<'_> {
    pub fn is_unreachable(&self) -> bool {
        let failure = self.open_link().and_then(|link| link.wire().lost().cloned());
        failure
            .as_ref()
            .or(self.connection.link.get().and_then(|link| link.as_ref().err()))
            .is_some_and(|lost| lost.unreachable)
    }

    pub fn login(&self) -> Result<Login> {
        Login::from_entry(&self.id, &self.entry.settings, &self.run.tree.config)
            .map(|login| self.with_edition(login))
            .map_err(|error| error.at(self.entry.place.clone()))
    }

    pub fn is_reached_by_exec(&self) -> bool {
        self.entry.settings.contains_key("exec")
    }

    /// Under `chroot`, a restart would be that of the operator's own machine.
    pub fn allow_reboot(&self) -> Result<()> {
        match self.is_reached_by_exec() {
            true => Err(error!("a host that is reached by `exec` cannot be restarted")
                .hint("keep the reboot from this host, or reach it over SSH")),
            false => Ok(()),
        }
    }

    /// A later login may have to undo what the first one's helper did.
    fn with_edition(&self, login: Login) -> Login {
        let has_full = self.open_link().is_some_and(|link| !link.wire().is_basic);
        if has_full || !self.run.is_likely_basic() { login.for_full_helper() } else { login }
    }

    /// The roster's `next_login`, if it has one, and then the login that the run began with.
    pub fn logins(&self) -> Result<Vec<Login>> {
        let next = self.entry.settings.given(NEXT_LOGIN).map(|next| {
            let changes = Map::from_value(next.clone())?;
            Login::after(&self.id, &self.entry.settings, changes, &self.run.tree.config)
                .map(|login| self.with_edition(login))
        });
        let next = next.transpose().map_err(|error| error.during(NEXT_LOGIN).at(self.entry.place.clone()))?;
        Ok(next.into_iter().chain([self.login()?]).collect())
    }

    pub fn link(&self) -> Result<&Link> {
        let link = self.connection.link.get_or_init(|| self.open());
        link.as_ref()
            .map(|first| self.connection.renewed.get().unwrap_or(first))
            .map_err(|failure| failure.error.clone())
    }

    /// Forgets all that was read of the host. Says whether that was so for the first time.
    pub fn renew(&self, wire: Arc<Wire>, grains: HostGrains) -> bool {
        let is_first = self.connection.renewed.set(Link::new((wire, grains))).is_ok();
        self.connection.is_outdated.store(is_first, Ordering::Relaxed);
        is_first
    }

    /// Whether the job must start again for that reason. It says so once.
    pub fn take_outdated(&self) -> bool {
        self.connection.is_outdated.swap(false, Ordering::Relaxed)
    }

    fn open(&self) -> Result<Link, Failure> {
        // Logging in and starting the helper are phases of their own.
        let _timed = profile::phase(Phase::Grains, &self.id);
        let for_host = self.entry.settings.get("minion_opts").and_then(Value::as_map);
        for_host
            .map_or(Ok(()), tree::refuse_for_hosts)
            .map_err(|error| error.at(self.entry.place.clone()))?;
        let may_reuse = !self.is_controller && !self.run.is_interrupted();
        let kept = may_reuse.then(|| self.run.session.borrow_wire(&self.id)).flatten();
        let link = match kept.and_then(|wire| Link::over(wire, self.identity()).ok()) {
            Some(link) => link,
            None => Link::new(self.dial(None)?),
        };
        self.connection.has_wire.store(true, Ordering::Relaxed);
        Ok(link)
    }

    /// Starts a helper, by default with the entry's own login.
    pub fn dial(&self, login: Option<&Login>) -> Result<Opened, Failure> {
        if self.run.is_interrupted() {
            return Err(error!("the run was interrupted").into());
        }
        let config = &self.run.tree.config;
        let opened = match self.run.session.reach {
            _ if self.is_controller => Wire::local(Places::for_controller(), self.identity()),
            Reach::Local => {
                // A working directory that only holds a tree is no place for this machine's grains.
                let is_bare = config.dir() == "." && !config.dir().join("minion").exists();
                let places =
                    if is_bare { Places::of_this_machine() } else { Places::for_minion(config.dir()) };
                Wire::local(places, self.identity())
            }
            Reach::Offline(_) => Err(Offline::refusal().into()),
            Reach::Ssh => {
                log::debug!("{}: connecting", self.id);
                let (clock, logins) = (Instant::now(), self.logins()?);
                let opened = self.open_over_ssh(login.unwrap_or(&logins[logins.len() - 1]));
                locked(&self.access).usual = clock.elapsed();
                log::debug!("{}: {}", self.id, if opened.is_ok() { "helper started" } else { "no helper" });
                opened
            }
        }?;
        self.run.session.adopt(&opened.0);
        Ok(opened)
    }

    fn open_over_ssh(&self, login: &Login) -> Result<Opened, Failure> {
        loop {
            let streams = self.run.session.network()?.start_helper(login)?;
            let was_kept = streams.was_kept;
            match Wire::over_ssh(streams, self.identity()) {
                // Nothing has been asked of it yet, and it is not lent again.
                Err(failure) if was_kept => {
                    log::debug!("{}: the kept connection failed: {}", self.id, failure.error)
                }
                opened => return opened,
            }
        }
    }

    pub fn identity(&self) -> Identity {
        Identity {
            grains: self.given_grains.clone(),
            operator: operator(),
            run: self.run.job.id.clone(),
            commit: self.run.commit(),
            journals: self.run.settings.journals,
            needs_journal: self.run.job.pace.rollback_on_failure,
            guards_login: super::login::is_guarded(self),
            stamp: None,
        }
    }

    pub fn release_lock(&self) {
        if let Some(link) = self.open_link() {
            link.wire().release_lock();
        }
    }

    /// Lets the command's next job use the connection.
    pub fn hand_on(&self) {
        match self.open_link().filter(|_| self.connection.has_wire.swap(false, Ordering::Relaxed)) {
            Some(link) if self.is_controller => link.wire().close(),
            Some(link) => self.run.session.return_wire(&self.id, link.wire()),
            None => {}
        }
    }

    pub(super) fn open_link(&self) -> Option<&Link> {
        self.connection.renewed.get().or(self.connection.link.get()?.as_ref().ok())
    }
}

/// Who is running brine, for whoever has to wait for this run.
pub(crate) fn operator() -> String {
    // Cron, containers and CI runners often set none of these.
    static USER: LazyLock<Option<String>> = LazyLock::new(|| {
        let mut named = ["SUDO_USER", "USER", "USERNAME"].iter().filter_map(|name| std::env::var(name).ok());
        named.find(|user| !user.is_empty()).or_else(|| Reader::default().own_name())
    });
    let machine = gethostname::gethostname();
    format!("{}@{} (pid {})", USER.as_deref().unwrap_or("someone"), machine.display(), std::process::id())
}
