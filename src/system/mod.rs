//! What many families share: files, processes, accounts, packages, services and the journal.
//!
//! Each subject adds its queries to [`Reader`] and its changes to [`Writer`].

pub(crate) mod accounts;
mod claims;
pub(crate) mod elevation;
pub(crate) mod files;
pub(crate) mod journal;
pub(crate) mod lock;
pub(crate) mod machine;
pub(crate) mod network;
mod notes;
pub(crate) mod owed;
pub(crate) mod own_process;
pub(crate) mod packages;
pub(crate) mod places;
pub(crate) mod powershell;
pub(crate) mod process;
mod quiet;
pub(crate) mod reboot;
pub(crate) mod registry;
pub(crate) mod services;
pub(crate) mod settings;
pub(crate) mod socket_http;
pub(crate) mod storage;
pub(crate) mod text;
pub(crate) mod time;
mod umask;

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use camino::Utf8PathBuf;

use crate::creation::Creation;
use crate::error::Result;
use crate::sync::locked;
use places::Places;

/// Windows knows a path or an account whatever its case.
fn folded(creation: Creation) -> Creation {
    let path = |path: Utf8PathBuf| Utf8PathBuf::from(&*files::folded(path).to_string_lossy());
    match creation {
        _ if !cfg!(windows) => creation,
        Creation::User(name) => Creation::User(name.to_uppercase()),
        Creation::Group(name) => Creation::Group(name.to_uppercase()),
        Creation::Directory(at) => Creation::Directory(path(at)),
        Creation::File(at) => Creation::File(path(at)),
        other => other,
    }
}

/// A handle on this machine that cannot change it.
#[derive(Default)]
pub(crate) struct Reader {
    shared: Arc<Shared>,
    /// The state whose changes go through this handle.
    acting: journal::Acting,
    is_for_guard: bool,
}

impl Deref for Reader {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

/// What the handles of all the states of a run have in common.
#[derive(Default)]
pub(crate) struct Shared {
    kinds: journal::Kinds,
    /// `None` for a handle that keeps nothing on the host.
    places: Option<Arc<Places>>,
    /// A dry run reads what is kept there, and adds nothing to it.
    is_rehearsal: bool,
    drafts: files::Drafts,
    caches: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
    quiet: quiet::Quiet,
    environment: process::Overrides,
    journal: journal::Journal,
    package_index: packages::IndexState,
    package_outlook: packages::PackageOutlook,
    forecast: Mutex<std::collections::HashSet<Creation>>,
}

/// The handle that every change goes through.
#[cfg_attr(test, derive(Default))]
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

    /// A handle for another thread.
    fn share(&self) -> Self {
        Self { shared: Arc::clone(&self.shared), acting: journal::Acting::default(), is_for_guard: false }
    }

    /// Notes what a state would have made, had this not been a dry run.
    pub fn record_pending(&self, creations: impl IntoIterator<Item = Creation>) {
        locked(&self.forecast).extend(creations.into_iter().map(folded));
    }

    /// Whether an earlier state of this dry run would have made exactly this. Never true in a real run.
    pub fn is_pending(&self, creation: &Creation) -> bool {
        locked(&self.forecast).contains(&folded(creation.clone()))
    }

    /// Whether a text names a path or an account that an earlier state of this dry run would have made.
    pub fn is_any_pending_in(&self, text: &str) -> bool {
        locked(&self.forecast).iter().any(|creation| match creation {
            Creation::User(name) | Creation::Group(name) => text.contains(name),
            Creation::File(path) | Creation::Directory(path) => {
                text.contains(path.as_str()) && self.entry(path).is_ok_and(|found| found.is_none())
            }
            _ => false,
        })
    }

    pub fn is_rehearsal(&self) -> bool {
        self.is_rehearsal
    }

    /// Whether an earlier state of this dry run would, or for all we know could, have made this.
    pub fn may_appear(&self, creation: &Creation) -> bool {
        self.is_pending(creation) || self.is_pending(&Creation::Unknown)
    }
}

impl Writer {
    pub fn new(places: Arc<Places>, kinds: journal::Kinds) -> Self {
        Self::sharing(Shared { places: Some(places), kinds, ..Shared::default() })
    }

    /// Another handle on the same host, for dry runs.
    pub fn for_rehearsal(&self) -> Self {
        let (places, kinds) = (self.places.clone(), self.kinds.clone());
        Self::sharing(Shared { places, kinds, is_rehearsal: true, ..Shared::default() })
    }

    fn sharing(shared: Shared) -> Self {
        Self(Reader { shared: Arc::new(shared), acting: journal::Acting::default(), is_for_guard: false })
    }

    fn acting_as(&self, acting: journal::Acting) -> Self {
        Self(Reader { acting, ..self.share() })
    }

    /// Drops every cached fact, after something that may have changed them.
    pub fn forget(&self) {
        locked(&self.caches).clear();
    }
}
