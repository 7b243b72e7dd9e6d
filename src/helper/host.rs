//! What the helper keeps about its host from one request to the next.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::error::{Result, error};
use crate::grains::{self, Layers};
use crate::protocol::{HostGrains, Identity};
use crate::system::journal::Header;
use crate::system::lock::RunLock;
use crate::system::places::Places;
use crate::system::{Writer, locked};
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
    /// Taken before the first change and held until the run ends, so that it covers every pass.
    lock: Mutex<Option<RunLock>>,
    stop: AtomicBool,
}

impl Host {
    /// One that knows nothing yet.
    pub fn blank(places: Arc<Places>) -> Self {
        Self {
            machine: Writer::default(),
            rehearsal: Mutex::default(),
            accumulators: Arc::default(),
            places,
            identity: Mutex::default(),
            grains: Mutex::default(),
            lock: Mutex::default(),
            stop: AtomicBool::new(false),
        }
    }

    pub fn discover(places: Arc<Places>) -> (Self, Result<HostGrains>) {
        let host = Self::blank(places);
        let grains = host.reload_grains().map(|()| locked(&host.grains).clone());
        (host, grains)
    }

    pub fn introduce(&self, identity: Identity) {
        *locked(&self.identity) = identity;
        self.start_journal(None);
    }

    pub fn run_id(&self) -> String {
        locked(&self.identity).run.clone()
    }

    /// A run that undoes itself does so in a journal of its own.
    pub fn start_journal(&self, rollback_of: Option<String>) {
        let Identity { mut run, operator, commit, journals, .. } = locked(&self.identity).clone();
        if rollback_of.as_ref() == Some(&run) {
            run += "-undo";
        }
        let header = Header { run, operator, commit, rollback_of, ..Header::default() };
        self.machine.start_journal(&self.places, journals, header);
    }

    /// Forgets what earlier walks have foreseen and accumulated.
    pub fn start_afresh(&self) {
        *locked(&self.rehearsal) = Arc::default();
        locked(&self.accumulators).clear();
    }

    pub fn rehearsal(&self) -> Arc<Writer> {
        Arc::clone(&locked(&self.rehearsal))
    }

    pub fn reload_grains(&self) -> Result<()> {
        let stored = self.read_grains_file()?;
        *locked(&self.grains) = HostGrains { core: grains::core(&self.machine), stored };
        Ok(())
    }

    fn read_grains_file(&self) -> Result<Map> {
        let path = self.places.grains_file.as_ref();
        path.map_or_else(|| Ok(Map::new()), |path| grains::stored::load(&self.machine, path))
    }

    /// All grains, as they would be with this grains file.
    pub fn grains_with(&self, stored: Map) -> Map {
        let (own, identity) = (locked(&self.grains), locked(&self.identity));
        Layers { core: &own.core, python: None, stored: &stored, given: &identity.grains }.merged()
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
    pub fn take_lock(&self, waiting: impl FnOnce(String)) -> Result<()> {
        let mut held = locked(&self.lock);
        if held.is_some() {
            return Ok(());
        }
        let lock = RunLock::open(&self.places.lock_file)?;
        let operator = locked(&self.identity).operator.clone();
        let mut waiting = Some(waiting);
        while let Some(holder) = lock.try_take(&operator)? {
            if self.stop_requested() {
                return Err(error!("interrupted while waiting for the run of {holder}"));
            }
            if let Some(waiting) = waiting.take() {
                waiting(holder);
            }
            std::thread::sleep(LOCK_POLL);
        }
        *held = Some(lock);
        // Another run may have ended since this helper started.
        self.machine.forget();
        locked(&self.grains).stored = self.read_grains_file()?;
        Ok(())
    }

    pub fn release_lock(&self) {
        locked(&self.lock).take();
    }

    pub fn request_stop(&self) {
        self.stop.store(true, Ordering::Relaxed);
    }

    pub fn stop_requested(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}
