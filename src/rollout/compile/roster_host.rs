//! A host with what this job has made of it.

use std::ops::Deref;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::compiles::Compiles;
use crate::rollout::host::Host;
use crate::rollout::plan::HostPlan;

pub(in crate::rollout) struct RosterHost<'a> {
    host: Host<'a>,
    pub compiles: Compiles,
    /// What a dry run has recorded for a saved plan.
    pub planned: Mutex<HostPlan>,
    is_targeted: AtomicBool,
    is_undecided: AtomicBool,
}

impl<'a> Deref for RosterHost<'a> {
    type Target = Host<'a>;

    fn deref(&self) -> &Host<'a> {
        &self.host
    }
}

impl<'a> RosterHost<'a> {
    pub fn new(host: Host<'a>) -> Self {
        let (compiles, planned, is_targeted, is_undecided) = Default::default();
        Self { host, compiles, planned, is_targeted, is_undecided }
    }

    pub fn is_targeted(&self) -> bool {
        self.is_targeted.load(Ordering::Relaxed)
    }

    pub fn set_targeted(&self, is_targeted: bool) {
        self.is_targeted.store(is_targeted, Ordering::Relaxed);
    }

    /// Whether it could not be asked what the target needed to know.
    pub fn is_undecided(&self) -> bool {
        self.is_undecided.load(Ordering::Relaxed)
    }

    pub fn set_undecided(&self) {
        self.is_undecided.store(true, Ordering::Relaxed);
    }

    /// Says whether another run has changed the host since it was compiled, and then drops those compiles.
    pub fn forget_if_outdated(&self) -> bool {
        let is_outdated = self.take_outdated();
        if is_outdated {
            log::info!("{}: compiling again, as another run has changed the host", self.id);
            self.compiles.forget();
        }
        is_outdated
    }
}
