//! Fetches the packages of later states while earlier ones run.

use std::collections::VecDeque;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};

use camino::{Utf8Path, Utf8PathBuf};

use super::apt_get;
use super::excerpt::Excerpt;
use crate::sync::locked;
use crate::system::Reader;
use crate::system::packages::{Expected, Options, check_names, dpkg};
use crate::system::process::Command;

#[derive(Default)]
pub(super) struct Downloads(OnceLock<Option<Worker>>);

struct Worker {
    queue: Arc<Mutex<VecDeque<Arc<Fetch>>>>,
    is_over: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

/// The packages of one state.
struct Fetch {
    names: Vec<String>,
    command: Command,
    /// Set by the worker when it has them, or by the state if its turn comes first.
    settled: OnceLock<()>,
}

/// Links in apt's cache. Those that a transaction has not installed go again.
pub(super) struct Loan(Vec<Utf8PathBuf>);

impl Excerpt {
    /// Gives apt what has come so far, once any fetch of `names` that is under way has ended.
    pub(super) fn lend_downloads(&self, host: &Reader, names: &[&str]) -> Loan {
        let Some(worker) = self.downloads.0.get_or_init(|| self.start_downloads(host, names)) else {
            return Loan(Vec::new());
        };
        let is_own = |fetch: &&Arc<Fetch>| fetch.names.iter().any(|name| names.contains(&name.as_str()));
        let own = Vec::from_iter(locked(&worker.queue).iter().filter(is_own).cloned());
        own.iter().for_each(|fetch| *fetch.settled.get_or_init(|| ()));
        Loan(link_packages(&self.folder.join("archives"), &self.origin.archives))
    }

    fn start_downloads(&self, host: &Reader, current: &[&str]) -> Option<Worker> {
        let (archives, status) = (self.folder.join("archives"), self.folder.join("status"));
        let (inventory, expected) = (host.packages().ok()?, host.expected_packages());
        let fetch = |Expected { wanted, options, is_sure }: &Expected| {
            let due =
                wanted.iter().filter(|one| one.version.is_none() && !current.contains(&one.name.as_str()));
            let due = due.filter(|one| one.latest || !inventory.satisfies(&one.name));
            let names = Vec::from_iter(due.map(|one| one.name.as_str()).filter(|name| self.graph.has(name)));
            // What is fetched without its signature must not lie where another state would take it.
            let is_plain = !(options.skip_verify || options.force) && check_names(&names).is_ok();
            let command = self
                .reading(apt_get(&Options { download_only: true, ..options.clone() }))
                .args(["-o", "Debug::NoLocking=true", "-o", &format!("Dir::Cache::archives={archives}")])
                .args(["-o", &format!("Dir::State::status={status}"), "install", "--"])
                .args(&names);
            (*is_sure && is_plain && !names.is_empty()).then(|| {
                let names = names.into_iter().map(String::from).collect();
                Arc::new(Fetch { names, command, settled: OnceLock::new() })
            })
        };
        let queue =
            Some(VecDeque::from_iter(expected.iter().filter_map(fetch))).filter(|all| !all.is_empty())?;
        // The real status is in flux while dpkg works.
        fs::create_dir_all(archives.join("partial")).and_then(|()| fs::copy(dpkg::STATUS, &status)).ok()?;
        link_packages(&self.origin.archives, &archives);
        let (queue, is_over) = (Arc::new(Mutex::new(queue)), Arc::new(AtomicBool::new(false)));
        let shared = (host.share(), Arc::clone(&queue), Arc::clone(&is_over));
        let thread = thread::Builder::new().spawn(move || work(&shared.0, &shared.1, &shared.2)).ok();
        Some(Worker { queue, is_over, thread })
    }
}

/// A failure is left for the state to meet in its own turn.
fn work(host: &Reader, queue: &Mutex<VecDeque<Arc<Fetch>>>, is_over: &Arc<AtomicBool>) {
    let next = || locked(queue).front().filter(|_| !is_over.load(Ordering::SeqCst)).cloned();
    while let Some(fetch) = next() {
        fetch.settled.get_or_init(|| drop(host.query(&fetch.command.clone().until(is_over))));
        locked(queue).pop_front();
    }
}

/// Gives the links that it has made.
fn link_packages(from: &Utf8Path, to: &Utf8Path) -> Vec<Utf8PathBuf> {
    let files = from.read_dir_utf8().into_iter().flatten().flatten();
    let packages = files.filter(|file| file.path().extension() == Some("deb"));
    let links = packages.map(|file| (to.join(file.file_name()), file));
    links.filter(|(link, file)| fs::hard_link(file.path(), link).is_ok()).map(|(link, _)| link).collect()
}

impl Loan {
    pub fn end(self, host: &Reader, excerpt: &Excerpt) {
        let inventory = host.packages().unwrap_or_default();
        for link in self.0 {
            // NAME_VERSION_ARCHITECTURE.deb
            let file = link.file_name().unwrap_or_default();
            let mut parts = file.split('_');
            let (name, version) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
            let is_used = inventory.version(name) == Some(&version.replace("%3a", ":"));
            // Either may be gone already, and neither is in the way if it stays.
            let _ = fs::remove_file(if is_used {
                excerpt.folder.join("archives").join(file)
            } else {
                link.clone()
            });
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::SeqCst);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
