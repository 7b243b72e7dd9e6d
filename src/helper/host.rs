//! What the helper keeps about its host from one request to the next.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::self_undo::Arm;
use crate::error::{Result, error};
use crate::grains::{self, Layers};
use crate::protocol::{HostGrains, Identity};
use crate::states;
use crate::sync::locked;
use crate::system::Writer;
use crate::system::journal::{Header, Retention};
use crate::system::lock::{Attempt, RunLock, Stamp};
use crate::system::places::Places;
use crate::value::Map;

const LOCK_POLL: Duration = Duration::from_millis(50);

/// For each managed file, its accumulators by name.
pub(super) type Accumulators = Mutex<HashMap<String, Map>>;

pub(super) struct Host {
    pub machine: Writer,
    /// The handle of dry runs, which remembers what their states would have made.
    rehearsal: Mutex<Arc<Writer>>,
    /// Kept from pass to pass, since the states that filled them do not run again.
    pub accumulators: Arc<Accumulators>,
    pub places: Arc<Places>,
    identity: Mutex<Identity>,
    grains: Mutex<HostGrains>,
    python_grains: Mutex<Map>,
    pub arm: Arm,
    /// The lock's, when this run last knew what was on the host.
    stamp: Mutex<Stamp>,
    /// How many requests are open, and how many of those may change the host.
    open: AtomicUsize,
    changing: AtomicUsize,
    /// Taken before the first change and held until the run ends, so that it covers every pass.
    lock: Mutex<Option<RunLock>>,
    stop: AtomicBool,
}

impl Host {
    /// A host whose grains have not been read yet.
    pub fn blank(places: Arc<Places>) -> Self {
        let machine = Writer::new(Arc::clone(&places), states::journaled());
        Self {
            rehearsal: Mutex::new(Arc::new(machine.for_rehearsal())),
            machine,
            accumulators: Arc::default(),
            places,
            identity: Mutex::default(),
            grains: Mutex::default(),
            python_grains: Mutex::default(),
            arm: Arm::default(),
            stamp: Mutex::default(),
            open: AtomicUsize::new(0),
            changing: AtomicUsize::new(0),
            lock: Mutex::default(),
            stop: AtomicBool::new(false),
        }
    }

    pub fn discover(places: Arc<Places>) -> (Self, Result<HostGrains>) {
        let host = Self::blank(places);
        *locked(&host.stamp) = Stamp::of(&host.machine, &host.places.lock_file);
        let grains = host.reload_grains();
        (host, grains)
    }

    /// Does the work of one request.
    pub fn serving<T>(&self, changes_host: bool, work: impl FnOnce() -> T) -> T {
        self.open.fetch_add(1, Ordering::SeqCst);
        self.changing.fetch_add(changes_host.into(), Ordering::SeqCst);
        let outcome = work();
        self.changing.fetch_sub(changes_host.into(), Ordering::SeqCst);
        if self.open.fetch_sub(1, Ordering::SeqCst) == 1 {
            self.machine.close_drafts();
        }
        outcome
    }

    pub fn is_changing(&self) -> bool {
        self.changing.load(Ordering::SeqCst) > 0
    }

    pub fn guards_login(&self) -> bool {
        locked(&self.identity).guards_login
    }

    pub fn introduce(&self, identity: Identity) {
        if let Some(stamp) = &identity.stamp {
            *locked(&self.stamp) = Stamp(stamp.clone());
        }
        *locked(&self.identity) = identity;
        self.start_journal(None);
    }

    pub fn run_id(&self) -> String {
        locked(&self.identity).run.clone()
    }

    /// A run that undoes itself does so in a journal of its own.
    pub fn start_journal(&self, rollback_of: Option<String>) {
        let Identity { mut run, operator, commit, journals, needs_journal, guards_login, .. } =
            locked(&self.identity).clone();
        let is_needed = needs_journal && rollback_of.is_none();
        if rollback_of.as_ref() == Some(&run) {
            run += "-undo";
        }
        let header = Header { run, operator, commit, rollback_of, ..Header::default() };
        let retention = match journals {
            0 if guards_login => Retention::ThisRun,
            0 => Retention::None,
            keep => Retention::Runs(keep),
        };
        self.machine.start_journal(retention, is_needed, header);
    }

    /// Forgets what earlier walks have foreseen and accumulated.
    pub fn start_afresh(&self) {
        *locked(&self.rehearsal) = Arc::new(self.machine.for_rehearsal());
        locked(&self.accumulators).clear();
    }

    pub fn rehearsal(&self) -> Arc<Writer> {
        Arc::clone(&locked(&self.rehearsal))
    }

    pub fn reload_grains(&self) -> Result<HostGrains> {
        let grains = HostGrains {
            stored: self.read_grains_file()?,
            core: grains::core(&self.machine),
            is_basic: states::is_basic(),
            stamp: locked(&self.stamp).0.clone(),
            claims: self.machine.claims_note().lines().next().unwrap_or_default().into(),
        };
        *locked(&self.grains) = grains.clone();
        Ok(grains)
    }

    pub fn learn_python_grains(&self, grains: Map) {
        *locked(&self.python_grains) = grains;
    }

    fn read_grains_file(&self) -> Result<Map> {
        let path = self.places.grains_file.as_ref();
        path.map_or_else(|| Ok(Map::new()), |path| grains::stored::load(&self.machine, path))
    }

    /// All grains, as they would be with this grains file.
    pub fn grains_with(&self, stored: Map) -> Map {
        let (own, identity) = (locked(&self.grains), locked(&self.identity));
        let python = locked(&self.python_grains);
        Layers { core: &own.core, python: Some(&python), stored: &stored, given: &identity.grains }.merged()
    }

    pub fn stored_grains(&self) -> Map {
        locked(&self.grains).stored.clone()
    }

    pub fn store_grains(&self, machine: &Writer, stored: Map) -> Result<()> {
        let path = self
            .places
            .grains_file
            .as_ref()
            .ok_or_else(|| error!("pillar and rosters cannot set grains").hint("set them in a state"))?;
        let mut grains = locked(&self.grains);
        grains::stored::save(machine, path, &stored)?;
        grains.stored = stored;
        Ok(())
    }

    /// Waits until no other run is changing this host. `waiting` is told once whose run that is.
    ///
    /// Gives the grains anew if another run has had the host since this one looked at it.
    pub fn take_lock(&self, waiting: impl FnOnce(String)) -> Result<Option<HostGrains>> {
        if self.holds_lock() {
            return Ok(None);
        }
        let lock = RunLock::open(&self.places.lock_file)?;
        let operator = locked(&self.identity).operator.clone();
        let mut waiting = Some(waiting);
        let found = loop {
            let holder = match lock.try_take(&operator)? {
                Attempt::Taken(found) => break found,
                Attempt::HeldBy(holder) => holder,
            };
            if self.stop_requested() {
                return Err(error!("interrupted while waiting for the run of {holder}"));
            }
            if let Some(waiting) = waiting.take() {
                waiting(holder);
            }
            std::thread::sleep(LOCK_POLL);
        };
        *locked(&self.lock) = Some(lock);
        self.machine.sweep_drafts();
        self.machine.forget();
        if waiting.is_some() && locked(&self.stamp).was_free_until(&found) {
            locked(&self.grains).stored = self.read_grains_file()?;
            return Ok(None);
        }
        self.machine.drop_transient_journals();
        self.reload_grains().map(Some)
    }

    pub fn holds_lock(&self) -> bool {
        locked(&self.lock).is_some()
    }

    pub fn release_lock(&self) {
        if let Some(lock) = locked(&self.lock).take() {
            self.arm.clear();
            self.machine.drop_transient_journals();
            *locked(&self.stamp) = lock.release();
        }
    }

    pub fn request_stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    pub fn stop_requested(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}
