//! When to fetch the repositories' index: once in a run, and again only if it may be out of date.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::error::Result;
use crate::system::{Reader, Writer, locked};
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

impl Reader {
    pub fn refresh_packages(&self, refresh: Refresh) -> Result<()> {
        if refresh.wanted == Some(false) {
            return Ok(());
        }
        let (sources, index) = self.package_manager()?.index_paths();
        let last = locked(&self.package_index.0).clone();
        let is_current = last == Some(self.repositories(sources)?)
            && (refresh.wanted.is_none() || self.just_fetched()?.0.load(Ordering::SeqCst));
        let now = chrono::Utc::now().timestamp();
        let age = self.followed(Path::new(index))?.map(|index| now.saturating_sub(index.modified));
        if is_current || age.is_some_and(|age| (0..refresh.valid_for).contains(&age)) {
            return Ok(());
        }
        self.fetch_package_index().map(drop)
    }

    pub fn fetch_package_index(&self) -> Result<Map> {
        let manager = self.package_manager()?;
        let repositories = self.repositories(manager.index_paths().0)?;
        let fetched = manager.refresh(self)?;
        *locked(&self.package_index.0) = Some(repositories);
        self.just_fetched()?.0.store(true, Ordering::SeqCst);
        Ok(fetched)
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
    /// Runs the package manager, which unlike other programs cannot have changed what repositories offer.
    pub(super) fn keeping_index<T>(&self, run: impl FnOnce() -> Result<T>) -> Result<T> {
        let fresh = self.just_fetched()?.0.load(Ordering::SeqCst);
        let outcome = run();
        self.just_fetched()?.0.store(fresh, Ordering::SeqCst);
        outcome
    }
}
