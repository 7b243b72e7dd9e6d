//! One host as a query or a target sees it. It is connected to only if the roster does not say enough.

use std::sync::{Arc, Mutex, OnceLock};

use super::{Asked, Round};
use crate::error::{Result, error};
use crate::protocol::GrainsRead;
use crate::rollout::Rollout;
use crate::rollout::compile::CompiledPillar;
use crate::rollout::member::Member;
use crate::rollout::view::{Calls, Premise, Record};
use crate::sync::locked;
use crate::tree::Subject;
use crate::value::{Map, Value};

/// The grains file that a targeted host is going to have.
pub(super) struct Prospect {
    stored: Map,
    asked: Vec<Asked>,
}

pub(in crate::rollout) struct Peer<'a> {
    /// With the grains as they were found.
    found: Premise<'a>,
    foreseen: OnceLock<Result<Premise<'a>>>,
    pillar: OnceLock<Result<Arc<Map>>>,
    record: Mutex<Record>,
}

impl<'a> Peer<'a> {
    pub fn new(rollout: &'a Rollout<'a>, member: &'a Member, round: Round) -> Self {
        let found = Premise { rollout, member, stored: None, round };
        Self { found, foreseen: OnceLock::new(), pillar: OnceLock::new(), record: Mutex::default() }
    }

    pub(super) fn member(&self) -> &'a Member {
        self.found.member
    }

    /// With the grains that this run is going to set, if it sets any on this host.
    pub(super) fn premise(&self) -> Result<&Premise<'a>> {
        self.foreseen.get_or_init(|| self.foresee()).as_ref().map_err(Clone::clone)
    }

    fn foresee(&self) -> Result<Premise<'a>> {
        let Premise { rollout, member, round, .. } = self.found;
        let applied = rollout.job.applied_states().filter(|_| rollout.settings.max_passes > 1);
        let (Some(job), Round::Number(round)) = (applied, round) else { return Ok(self.found.clone()) };
        if !member.is_targeted() && !self.is_targeted_by_another_shard()? {
            return Ok(self.found.clone());
        }
        let prospect = rollout.fleet.prospects.get((member.id.clone(), round), || {
            let outlook = self.found.look_ahead(job, &GrainsRead { all: true, ..GrainsRead::default() })?;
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
        let Premise { rollout, member, round, .. } = self.found;
        let Some(target) = rollout.shared_target.get().filter(|_| !rollout.is_in_shard(member)) else {
            return Ok(false);
        };
        let as_found = Self::new(rollout, member, round);
        as_found.foreseen.get_or_init(|| Ok(self.found.clone()));
        let verdict = target.matches(&as_found);
        locked(&self.record).asked.extend(as_found.into_record().asked);
        verdict
    }

    pub(super) fn shared_pillar(&self) -> Result<&Arc<Map>> {
        self.pillar.get_or_init(|| self.accept(&self.premise()?.pillar())).as_ref().map_err(Clone::clone)
    }

    /// A pillar key as it is with the roster's grains alone, so that no host can talk its way into an answer.
    pub(super) fn trusted_pillar(&self, key: &str, delimiter: &str) -> Result<Option<Value>> {
        let compiled = self.found.compile_pillar(Calls::OnControllerDistrusting);
        let value = compiled.pillar.data.traverse(key, delimiter).cloned();
        locked(&self.record).asked.extend(compiled.record.asked.iter().cloned());
        let (read, given) = (&compiled.record.grains, &self.member().given_grains);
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
        &self.found.member.id
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        let member = self.member();
        if let Some(given) = member.given_grains.get(name) {
            return Ok(Some(given.clone()));
        }
        locked(&self.record).grains.names.insert(name.to_owned());
        member.grain(self.found.rollout, self.premise()?.stored.as_ref(), name)
    }

    fn grains(&self) -> Result<Map> {
        locked(&self.record).grains.all = true;
        self.member().all_grains(self.found.rollout, self.premise()?.stored.as_ref())
    }

    fn pillar(&self) -> Result<&Map> {
        Ok(self.shared_pillar()?)
    }
}
