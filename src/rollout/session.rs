//! What all the jobs of one command share: the tree, the roster, and connections that stay open between them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::controller_host::ControllerHost;
use super::offline::Offline;
use super::wire::Wire;
use crate::error::Result;
use crate::inventory::Entry;
use crate::render::LoadedTree;
use crate::sync::locked;
use crate::transport::{Network, persistence};

const INTERRUPTION_POLL: Duration = Duration::from_millis(50);

/// How the hosts of the roster are reached.
pub(crate) enum Reach {
    Ssh,
    /// The one host is this machine.
    Local,
    /// No host is connected to.
    Offline(Box<Offline>),
}

pub(crate) struct Session<'a> {
    pub tree: &'a LoadedTree,
    pub controller: &'a ControllerHost,
    pub roster: &'a [Entry],
    pub(super) reach: Reach,
    all_wires: Mutex<Vec<Arc<Wire>>>,
    /// By host, those that no job is using.
    idle_wires: Mutex<HashMap<String, Arc<Wire>>>,
    network: OnceLock<Result<Network>>,
    commit: OnceLock<Option<String>>,
    interrupted: AtomicBool,
    /// The first host that took no new login, in any job.
    pub(super) locked_out: OnceLock<String>,
}

impl<'a> Session<'a> {
    pub fn new(
        tree: &'a LoadedTree,
        controller: &'a ControllerHost,
        roster: &'a [Entry],
        reach: Reach,
    ) -> Self {
        Self {
            tree,
            controller,
            roster,
            reach,
            all_wires: Mutex::default(),
            idle_wires: Mutex::default(),
            network: OnceLock::new(),
            commit: OnceLock::new(),
            interrupted: AtomicBool::new(false),
            locked_out: OnceLock::new(),
        }
    }

    /// Starts no more jobs, hosts or states.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::SeqCst);
        self.network.get().into_iter().flatten().for_each(Network::interrupt);
        let wires = locked(&self.all_wires).clone();
        wires.iter().for_each(|wire| wire.stop());
    }

    /// Stops waiting for what is running on hosts.
    pub fn abandon(&self) {
        self.network.get().into_iter().flatten().for_each(Network::abandon);
        let wires = locked(&self.all_wires).clone();
        wires.iter().for_each(|wire| wire.abandon());
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::SeqCst)
    }

    /// Sleeps, unless it is interrupted.
    pub fn pause(&self, length: Duration) {
        let clock = Instant::now();
        while let Some(left) = length.checked_sub(clock.elapsed()).filter(|_| !self.is_interrupted()) {
            std::thread::sleep(left.min(INTERRUPTION_POLL));
        }
    }

    pub(super) fn network(&self) -> Result<&Network> {
        self.network
            .get_or_init(|| Network::new(persistence(&self.tree.config)?))
            .as_ref()
            .map_err(Clone::clone)
    }

    pub fn commit(&self) -> Option<String> {
        self.commit.get_or_init(|| self.tree.states.commit()).clone()
    }

    pub(super) fn adopt(&self, wire: &Arc<Wire>) {
        locked(&self.all_wires).push(Arc::clone(wire));
    }

    pub(super) fn borrow_wire(&self, host: &str) -> Option<Arc<Wire>> {
        locked(&self.idle_wires).remove(host)
    }

    pub(super) fn return_wire(&self, host: &str, wire: Arc<Wire>) {
        locked(&self.idle_wires).insert(host.to_owned(), wire);
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        locked(&self.all_wires).iter().for_each(|wire| wire.close());
    }
}
