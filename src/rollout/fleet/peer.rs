//! One host as a query or a target sees it. It is connected to only if the roster does not say enough.

use std::sync::{Arc, Mutex, OnceLock};

use super::Fleet;
use crate::error::{Result, error};
use crate::protocol::GrainsRead;
use crate::rollout::compile::other_hosts::{Asked, Round};
use crate::rollout::compile::view::{Calls, Record};
use crate::rollout::compile::{CompileContext, CompiledPillar, RosterHost};
use crate::rollout::look_ahead;
use crate::sync::locked;
use crate::tree::Subject;
use crate::value::{Map, Value};

/// The grains file that a targeted host is going to have.
pub(super) struct Prospect {
    stored: Map,
    asked: Vec<Asked>,
}

pub(in crate::rollout) struct Peer<'a> {
    pub(super) fleet: &'a Fleet<'a>,
    /// With the grains as they were found.
    found: CompileContext<'a>,
    foreseen: OnceLock<Result<CompileContext<'a>>>,
    pillar: OnceLock<Result<Arc<Map>>>,
    record: Mutex<Record>,
}

impl<'a> Peer<'a> {
    pub fn new(fleet: &'a Fleet<'a>, host: &'a RosterHost<'a>, round: Round) -> Self {
        let found = fleet.context(host, round);
        Self { fleet, found, foreseen: OnceLock::new(), pillar: OnceLock::new(), record: Mutex::default() }
    }

    pub(super) fn host(&self) -> &'a RosterHost<'a> {
        self.found.host
    }

    /// With the grains that this run is going to set, if it sets any on this host.
    pub(super) fn context(&self) -> Result<&CompileContext<'a>> {
        self.foreseen.get_or_init(|| self.foresee()).as_ref().map_err(Clone::clone)
    }

    fn foresee(&self) -> Result<CompileContext<'a>> {
        let CompileContext { run, host, round, .. } = self.found;
        let applied = run.job.applied_states().filter(|_| run.settings.max_passes > 1);
        let (Some(job), Round::Number(round)) = (applied, round) else { return Ok(self.found.clone()) };
        if !host.is_targeted() && !self.is_targeted_by_another_shard()? {
            return Ok(self.found.clone());
        }
        let prospect = self.fleet.prospects.get((host.id.clone(), round), || {
            let outlook =
                look_ahead::look_ahead(&self.found, job, &GrainsRead { all: true, ..GrainsRead::default() })?;
            let compiles = outlook.stages.iter().map(|stage| &stage.compiled).chain([&outlook.compiled]);
            let asked = compiles.flat_map(|compiled| [&compiled.pillar.record, &compiled.record]);
            let asked = asked.flat_map(|record| record.asked.iter().cloned()).collect();
            Ok(Arc::new(Prospect { stored: outlook.stored, asked }))
        })?;
        locked(&self.record).asked.extend(prospect.asked.iter().cloned());
        Ok(self.found.with_grains(prospect.stored.clone()))
    }

    /// Every shard must get the same answers, whichever of them has got furthest.
    fn is_targeted_by_another_shard(&self) -> Result<bool> {
        let CompileContext { run, host, round, .. } = self.found;
        let Some(target) = self.fleet.shared_target.get().filter(|_| !run.is_in_shard(&host.id)) else {
            return Ok(false);
        };
        let as_found = Self::new(self.fleet, host, round);
        as_found.foreseen.get_or_init(|| Ok(self.found.clone()));
        let verdict = target.matches(&as_found);
        locked(&self.record).asked.extend(as_found.into_record().asked);
        verdict
    }

    pub(super) fn shared_pillar(&self) -> Result<&Arc<Map>> {
        self.pillar.get_or_init(|| self.accept(&self.context()?.pillar())).as_ref().map_err(Clone::clone)
    }

    /// A pillar key as it is with the roster's grains alone, so that no host can talk its way into an answer.
    pub(super) fn trusted_pillar(&self, key: &str, delimiter: &str) -> Result<Option<Value>> {
        let compiled = self.found.compile_pillar(Calls::OnControllerDistrusting);
        let value = compiled.pillar.data.traverse(key, delimiter).cloned();
        locked(&self.record).asked.extend(compiled.record.asked.iter().cloned());
        let (read, given) = (&compiled.record.grains, &self.host().given_grains);
        let lacked_grain = read.names.iter().find(|name| !given.contains_key(name.as_str()));
        let is_sure = compiled.errors.is_empty() && !read.all && lacked_grain.is_none();
        // A file that needs the host's grains is no obstacle, as long as it leaves this key alone.
        if !is_sure
            && !self.is_guessing(&compiled)
            && self.shared_pillar()?.traverse(key, delimiter) != value.as_ref()
        {
            let such_as = lacked_grain.map(|name| format!(", such as '{name}'")).unwrap_or_default();
            let doubt = format!("'{key}' depends on grains that the host reports{such_as}");
            let doubt = compiled.data().err().map_or_else(|| error!("{doubt}"), |error| error.during(&doubt));
            return Err(doubt.hint("set those grains in the roster, or give the key by the host's id"));
        }
        Ok(value)
    }

    fn accept(&self, compiled: &CompiledPillar) -> Result<Arc<Map>> {
        self.absorb(compiled.record.clone());
        if self.is_guessing(compiled) { Ok(compiled.pillar.data.clone()) } else { compiled.data() }
    }

    /// The first round is told nothing about the fleet, so the errors of a pillar that asked mean nothing.
    fn is_guessing(&self, compiled: &CompiledPillar) -> bool {
        self.found.round == Round::Number(0) && !compiled.record.asked.is_empty()
    }

    pub(super) fn absorb(&self, other: Record) {
        let mut record = locked(&self.record);
        record.grains.absorb(&other.grains);
        record.asked.extend(other.asked);
    }

    pub(super) fn into_record(self) -> Record {
        std::mem::take(&mut locked(&self.record))
    }
}

impl Subject for Peer<'_> {
    fn id(&self) -> &str {
        &self.found.host.id
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        let host = self.host();
        if let Some(given) = host.given_grains.get(name) {
            return Ok(Some(given.clone()));
        }
        locked(&self.record).grains.names.insert(name.to_owned());
        host.grain(self.context()?.stored.as_ref(), name)
    }

    fn grains(&self) -> Result<Map> {
        locked(&self.record).grains.all = true;
        self.host().all_grains(self.context()?.stored.as_ref())
    }

    fn pillar(&self) -> Result<&Map> {
        Ok(self.shared_pillar()?)
    }
}
