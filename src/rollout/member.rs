//! One host of the roster: what is known of it, and its connection, which opens when first needed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock};

use super::Rollout;
use super::compile::Compiles;
use super::inspect::Offline;
use super::link::Link;
use crate::arguments::FromValue;
use crate::error::{Error, Result, error};
use crate::inventory::Entry;
use crate::protocol::{HostGrains, Identity};
use crate::report::Secrets;
use crate::system::locked;
use crate::system::places::Places;
use crate::transport::{Failure, Login};
use crate::tree::{Config, ConfigKind};
use crate::value::{Map, Value};

/// How the hosts of a rollout are reached.
pub(crate) enum Reach {
    Ssh,
    /// The one host is this machine.
    Local,
    /// No host is connected to.
    Offline(Offline),
}

pub(super) struct Member {
    pub id: String,
    pub entry: Entry,
    /// From the roster and the configuration. They win over whatever the host says.
    pub given_grains: Map,
    pub targeted: AtomicBool,
    pub compiles: Compiles,
    /// What stands in for the host's own grains, offline.
    assumed: Option<HostGrains>,
    link: OnceLock<Result<Link, Failure>>,
    python_grains: OnceLock<Result<Map>>,
    secrets: Mutex<Secrets>,
    warnings: Mutex<Vec<Error>>,
}

impl Member {
    pub fn new(entry: &Entry, config: &Config, reach: &Reach) -> Result<Self> {
        let of_config = match config.kind() {
            ConfigKind::Master => vec![
                config.get("ssh_minion_opts").and_then(|opts| opts.get("grains")),
                config.get("ssh_grains"),
            ],
            ConfigKind::Minion => vec![config.get("grains")],
        };
        let of_roster = [entry.settings.traverse("minion_opts:grains", ":"), entry.settings.get("grains")];
        let mut given_grains = crate::grains::of_id(&entry.id);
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
            compiles: Compiles::default(),
            assumed: if let Reach::Offline(offline) = reach { Some(offline.grains(&entry.id)) } else { None },
            link: OnceLock::new(),
            python_grains: OnceLock::new(),
            secrets: Mutex::default(),
            warnings: Mutex::default(),
        })
    }

    pub fn is_targeted(&self) -> bool {
        self.targeted.load(Ordering::Relaxed)
    }

    pub fn is_unreachable(&self) -> bool {
        let failure = self.link.get().and_then(|link| link.as_ref().map_or_else(Some, Link::lost));
        failure.is_some_and(|failure| failure.unreachable)
    }

    pub fn login(&self, config: &Config) -> Result<Login> {
        Login::from_entry(&self.id, &self.entry.settings, config)
            .map_err(|error| error.at(self.entry.place.clone()))
    }

    pub fn link(&self, rollout: &Rollout) -> Result<&Link> {
        let link = self.link.get_or_init(|| self.connect(rollout));
        link.as_ref().map_err(|failure| failure.error.clone())
    }

    fn connect(&self, rollout: &Rollout) -> Result<Link, Failure> {
        if rollout.is_interrupted() {
            return Err(error!("the run was interrupted").into());
        }
        let identity = Identity { grains: self.given_grains.clone(), operator: operator() };
        let config = &rollout.library.config;
        match rollout.reach {
            Reach::Local => {
                // A working directory that only holds a tree is no place for this machine's grains.
                let is_bare = config.dir() == "." && !config.dir().join("minion").exists();
                Link::local(
                    if is_bare { Places::of_this_machine() } else { Places::for_minion(config.dir()) },
                    identity,
                )
            }
            Reach::Offline(_) => Err(Offline::refusal().into()),
            Reach::Ssh => {
                log::debug!("{}: connecting", self.id);
                let link = Link::over_ssh(rollout.network()?.start_helper(&self.login(config)?)?, identity);
                log::debug!("{}: {}", self.id, if link.is_ok() { "helper started" } else { "no helper" });
                link
            }
        }
    }

    /// What the host said of itself when its helper started.
    pub fn reported(&self, rollout: &Rollout) -> Result<&HostGrains> {
        self.assumed.as_ref().map_or_else(|| Ok(&self.link(rollout)?.grains), Ok)
    }

    fn python_grains(&self, rollout: &Rollout) -> Result<&Map> {
        self.python_grains
            .get_or_init(|| {
                if self.assumed.is_some() {
                    Ok(Map::new())
                } else {
                    super::python_grains::gather(rollout, self)
                }
            })
            .as_ref()
            .map_err(Clone::clone)
    }

    /// One grain, if the host's grains file were `stored`; `None` stands for the file as it was found.
    pub fn grain(&self, rollout: &Rollout, stored: Option<&Map>, name: &str) -> Result<Option<Value>> {
        if let Some(value) = self.given_grains.get(name) {
            return Ok(Some(value.clone()));
        }
        let reported = self.reported(rollout)?;
        let layers = [stored.unwrap_or(&reported.stored), self.python_grains(rollout)?, &reported.core];
        match layers.iter().find_map(|layer| layer.get(name)) {
            Some(value) => Ok(Some(value.clone())),
            None if self.assumed.is_some() => Ok(None),
            None if name == "fqdns" && !wants_fqdns(&rollout.library.config) => {
                Ok(Some(Value::List(Vec::new())))
            }
            None => self.link(rollout)?.costly_grain(name),
        }
    }

    /// Every grain but the costly ones.
    pub fn cheap_grains(&self, rollout: &Rollout, stored: Option<&Map>) -> Result<Map> {
        let reported = self.reported(rollout)?;
        let mut all = reported.core.clone();
        all.extend(self.python_grains(rollout)?.clone());
        all.extend(stored.unwrap_or(&reported.stored).clone());
        all.extend(self.given_grains.clone());
        Ok(all)
    }

    pub fn all_grains(&self, rollout: &Rollout, stored: Option<&Map>) -> Result<Map> {
        let mut all = self.cheap_grains(rollout, stored)?;
        for &name in crate::grains::COSTLY {
            all.extend(self.grain(rollout, stored, name)?.map(|value| (name.into(), value)));
        }
        Ok(all)
    }

    pub fn secrets(&self) -> MutexGuard<'_, Secrets> {
        locked(&self.secrets)
    }

    pub fn warn(&self, warning: Error) {
        locked(&self.warnings).push(warning);
    }

    pub fn take_warnings(&self) -> Vec<Error> {
        std::mem::take(&mut locked(&self.warnings))
    }

    pub fn stop(&self) {
        self.open_link().into_iter().for_each(Link::stop);
    }

    pub fn release_lock(&self) {
        self.open_link().into_iter().for_each(Link::release_lock);
    }

    pub fn close(&self) {
        self.open_link().into_iter().for_each(Link::close);
    }

    fn open_link(&self) -> Option<&Link> {
        self.link.get()?.as_ref().ok()
    }
}

fn wants_fqdns(config: &Config) -> bool {
    const SETTING: &str = "enable_fqdns_grains";
    let for_hosts = config.get("ssh_minion_opts").and_then(|opts| opts.get(SETTING));
    for_hosts.or(config.get(SETTING)).is_none_or(Value::is_truthy)
}

/// Who is running brine, for whoever has to wait for this run.
fn operator() -> String {
    let user = ["SUDO_USER", "USER", "USERNAME"].iter().find_map(|name| std::env::var(name).ok());
    let machine = gethostname::gethostname();
    format!("{}@{} (pid {})", user.as_deref().unwrap_or("someone"), machine.display(), std::process::id())
}
