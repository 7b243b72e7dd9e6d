//! When to fetch the repositories' index: once in a run, and again only if it may be out of date.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::Profile;
use crate::creation::Creation;
use crate::error::Result;
use crate::sync::locked;
use crate::system::{Reader, Writer};
use crate::value::Map;

/// How a state asks for the index to be fetched.
#[derive(Clone, Copy)]
pub(crate) struct Refresh {
    /// `None` is once in a run, and again after the list of repositories changes.
    /// `Some(true)` is also again after any other program has been run.
    pub wanted: Option<bool>,
    /// An index younger than this many seconds will do.
    pub valid_for: i64,
}

impl Refresh {
    pub fn when(wanted: bool) -> Self {
        Self { wanted: Some(wanted), valid_for: 0 }
    }
}

/// The repositories as they were at this run's last fetch.
#[derive(Default)]
pub(crate) struct IndexState(Mutex<Option<Repositories>>);

/// Each file that defines them, with its contents.
type Repositories = Vec<(PathBuf, Option<Vec<u8>>)>;

/// Kept among the cached facts, so it is cleared whenever a program changes the machine.
#[derive(Default)]
struct JustFetched(AtomicBool);

/// What a change to the repositories makes, as far as the later states of a dry run are concerned.
pub(crate) fn new_index() -> Creation {
    Creation::named("index", "packages")
}

impl Reader {
    pub fn refresh_packages(&self, refresh: Refresh) -> Result<()> {
        if refresh.wanted == Some(false) {
            return Ok(());
        }
        let Profile { sources, index, .. } = self.package_manager()?.profile();
        let last = locked(&self.package_index.0).clone();
        let is_current = last == Some(self.repositories(sources)?)
            && (refresh.wanted.is_none() || self.just_fetched()?.0.load(Ordering::SeqCst));
        let now = chrono::Utc::now().timestamp();
        let age = self.followed(Path::new(index))?.map(|index| now.saturating_sub(index.modified));
        if is_current || age.is_some_and(|age| (0..refresh.valid_for).contains(&age)) {
            return Ok(());
        }
        self.with_new_index(|manager| manager.renew(self)).map(drop)
    }

    pub fn fetch_package_index(&self) -> Result<Map> {
        self.with_new_index(|manager| manager.refresh(self))
    }

    fn with_new_index(&self, fetch: impl FnOnce(&dyn super::PackageManager) -> Result<Map>) -> Result<Map> {
        let manager = self.package_manager()?;
        let repositories = self.repositories(manager.profile().sources)?;
        let fetched = fetch(manager)?;
        *locked(&self.package_index.0) = Some(repositories);
        self.just_fetched()?.0.store(true, Ordering::SeqCst);
        Ok(fetched)
    }

    /// Asks the repositories. `None` in a dry run whose earlier states would have changed the answer, or may
    /// have mended the failure.
    pub fn ask_repositories<T>(
        &self,
        refresh: Refresh,
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        if self.is_pending(&new_index()) {
            return Ok(None);
        }
        match self.refresh_packages(refresh).and_then(|()| ask()) {
            Err(_) if self.may_appear(&Creation::Unknown) => Ok(None),
            answer => answer.map(Some),
        }
    }

    fn just_fetched(&self) -> Result<Arc<JustFetched>> {
        self.cached(|| Ok(JustFetched::default()))
    }

    fn repositories(&self, sources: &[&str]) -> Result<Repositories> {
        let mut files = Vec::new();
        for source in sources.iter().map(Path::new) {
            if self.is_directory(source) {
                files.extend(self.list(source)?.into_iter().map(|name| source.join(name)));
            } else {
                files.push(source.to_owned());
            }
        }
        files.retain(|file| self.is_file(file.as_path()));
        Ok(files.into_iter().map(|file| (file.clone(), self.read(file.as_path()).ok().flatten())).collect())
    }
}

impl Writer {
    /// Changes a file that defines repositories, in a part that does not.
    pub(super) fn keeping_repositories(&self, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let sources = self.package_manager()?.profile().sources;
        let before = Some(self.repositories(sources)?);
        self.keeping_index(change)?;
        let (after, mut last) = (self.repositories(sources)?, locked(&self.package_index.0));
        if *last == before {
            *last = Some(after);
        }
        Ok(())
    }

    /// For the package manager and the journal, which unlike other programs cannot have changed what repositories offer.
    pub(in crate::system) fn keeping_index<T>(&self, run: impl FnOnce() -> Result<T>) -> Result<T> {
        let fresh = self.just_fetched()?.0.load(Ordering::SeqCst);
        let outcome = run();
        self.just_fetched()?.0.store(fresh, Ordering::SeqCst);
        outcome
    }
}
