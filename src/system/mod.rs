//! The only code that knows an operating system: files, processes, accounts, packages, services.
//!
//! Each subject adds its queries to [`Reader`] and its changes to [`Writer`].

pub(crate) mod accounts;
pub(crate) mod archive;
pub(crate) mod certificates;
pub(crate) mod cron;
pub(crate) mod files;
pub(crate) mod firewall;
pub(crate) mod journal;
pub(crate) mod lock;
pub(crate) mod machine;
pub(crate) mod network;
mod notes;
pub(crate) mod owed;
pub(crate) mod own_process;
pub(crate) mod packages;
pub(crate) mod places;
pub(crate) mod process;
pub(crate) mod reboot;
pub(crate) mod registry;
pub(crate) mod services;
pub(crate) mod settings;
pub(crate) mod socket_http;
pub(crate) mod storage;
pub(crate) mod sudo;
pub(crate) mod text;
mod umask;

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use camino::Utf8PathBuf;

use crate::error::Result;
use places::Places;

/// Something that a state in a dry run would have made, which later states may count on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Creation {
    User(String),
    Group(String),
    Directory(Utf8PathBuf),
    File(Utf8PathBuf),
    /// Anything else, such as a chain or a database, as its kind and its name.
    Named(&'static str, String),
    /// A service that would be started, and may then answer.
    Server,
    /// A mount point that would be freed.
    Unmounting,
    /// A package or a command, which may bring any account, file or service with it.
    Unknown,
}

impl Creation {
    /// Windows knows a path or an account whatever its case.
    fn folded(self) -> Self {
        let path = |path: Utf8PathBuf| Utf8PathBuf::from(&*files::folded(path).to_string_lossy());
        match self {
            _ if !cfg!(windows) => self,
            Self::User(name) => Self::User(name.to_uppercase()),
            Self::Group(name) => Self::Group(name.to_uppercase()),
            Self::Directory(at) => Self::Directory(path(at)),
            Self::File(at) => Self::File(path(at)),
            other => other,
        }
    }
}

/// A handle on this machine that cannot change it.
#[derive(Default)]
pub(crate) struct Reader {
    /// `None` for a handle that keeps nothing on the host.
    places: Option<Arc<Places>>,
    /// A dry run reads what is kept there, and adds nothing to it.
    is_rehearsal: bool,
    drafts: files::Drafts,
    caches: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
    environment: process::Overrides,
    journal: journal::Journal,
    package_index: packages::IndexState,
    forecast: Mutex<std::collections::HashSet<Creation>>,
}

/// The handle that every change goes through.
#[derive(Default)]
pub(crate) struct Writer(Reader);

impl Deref for Writer {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.0
    }
}

impl Reader {
    /// Facts of type `T`, loaded once and kept until [`Writer::forget`].
    pub fn cached<T: Any + Send + Sync>(&self, load: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let known = locked(&self.caches).get(&TypeId::of::<T>()).cloned();
        if let Some(facts) = known.and_then(|facts| facts.downcast().ok()) {
            return Ok(facts);
        }
        let facts = Arc::new(load()?);
        locked(&self.caches).insert(TypeId::of::<T>(), facts.clone());
        Ok(facts)
    }

    /// Notes what a state would have made, had this not been a dry run.
    pub fn foresee(&self, creations: impl IntoIterator<Item = Creation>) {
        locked(&self.forecast).extend(creations.into_iter().map(Creation::folded));
    }

    /// Whether an earlier state of this dry run would have made exactly this. Never true in a real run.
    pub fn foresees(&self, creation: &Creation) -> bool {
        locked(&self.forecast).contains(&creation.clone().folded())
    }

    /// Whether an earlier state of this dry run would, or for all we know could, have made this.
    pub fn may_appear(&self, creation: &Creation) -> bool {
        self.foresees(creation) || self.foresees(&Creation::Unknown)
    }
}

impl Writer {
    pub fn new(places: Arc<Places>) -> Self {
        Self(Reader { places: Some(places), ..Reader::default() })
    }

    /// Another handle on the same host, for dry runs.
    pub fn for_rehearsal(&self) -> Self {
        Self(Reader { places: self.places.clone(), is_rehearsal: true, ..Reader::default() })
    }

    /// Drops every cached fact, after something that may have changed them.
    pub fn forget(&self) {
        locked(&self.caches).clear();
    }
}

/// Locks a mutex whose data stays usable even if another holder panicked.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
