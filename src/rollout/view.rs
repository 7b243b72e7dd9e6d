//! A host as one render sees it, and the record of what that render read.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use super::Rollout;
use super::depot::Depot;
use super::fleet::{Asked, Round};
use super::job::Task;
use super::member::Member;
use crate::arguments::Call;
use crate::error::{Error, Kind, Result, error};
use crate::graph::{self, Selection};
use crate::protocol::{GrainsRead, Returned, Step};
use crate::render;
use crate::sync::locked;
use crate::value::{Map, Value};

/// All that a compile depends on, apart from the tree.
#[derive(Clone)]
pub(super) struct Premise<'a> {
    pub rollout: &'a Rollout<'a>,
    pub member: &'a Member,
    /// The host's grains file; `None` for the file as it was found, which may spare a connection.
    pub stored: Option<Map>,
    pub round: Round,
}

impl Premise<'_> {
    pub fn with_grains(&self, stored: Map) -> Self {
        Self { rollout: self.rollout, member: self.member, stored: Some(stored), round: self.round }
    }

    pub fn stored_grains(&self) -> Result<&Map> {
        self.stored.as_ref().map_or_else(|| Ok(&self.member.reported(self.rollout)?.stored), Ok)
    }

    /// Whether a render that left this record, given the grains file `then`, would come out the same now.
    pub fn upholds(&self, record: &Record, then: Option<&Map>) -> bool {
        let found = || self.member.reported(self.rollout).ok().map(|reported| &reported.stored);
        let same_grains = self.stored.as_ref() == then
            || (then.or_else(found).zip(self.stored_grains().ok()))
                .is_some_and(|(then, now)| record.grains.changed(then, now).is_empty());
        same_grains && record.asked.iter().all(|asked| asked.holds(self.rollout, self.round))
    }
}

#[derive(Clone, Default)]
pub(super) struct Record {
    pub grains: GrainsRead,
    /// Those of them that were read by a file that then failed to render.
    pub before_failure: GrainsRead,
    pub asked: Vec<Asked>,
}

/// Where the functions that need a machine run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Calls {
    OnHost,
    /// On the host, for a template that is rendered when its state runs.
    Late,
    /// On the host, but each call only once in the run, for the mine.
    OnHostOnce,
    /// For pillar.
    OnController,
    /// For pillar that must not depend on anything the host says: it has only the roster's grains.
    OnControllerDistrusting,
    /// For rendering ahead, which stops at the first one.
    Nowhere,
}

pub(super) struct View<'a> {
    premise: Premise<'a>,
    calls: Calls,
    record: Mutex<Record>,
    /// Since the last file ended.
    recent: Mutex<GrainsRead>,
    /// By the id of the state that was written with them.
    short_secrets: Mutex<HashMap<String, BTreeSet<String>>>,
}

impl<'a> View<'a> {
    pub fn new(premise: &Premise<'a>, calls: Calls) -> Self {
        let (record, recent, short_secrets) = Default::default();
        Self { premise: premise.clone(), calls, record, recent, short_secrets }
    }

    pub fn give_secrets(&self, steps: &mut [Step]) {
        let by_id = locked(&self.short_secrets);
        for step in steps.iter_mut().filter(|_| !by_id.is_empty()) {
            // `#!stateconf` has turned `.name` into `sls::name`.
            let own = || by_id.get(&format!(".{}", step.id.rsplit("::").next()?));
            step.secrets.extend(by_id.get(&step.id).or_else(own).into_iter().flatten().cloned());
        }
    }

    /// What has been read since the last time.
    pub fn take_record(&self) -> Record {
        render::Host::file_ended(self, true);
        std::mem::take(&mut locked(&self.record))
    }
}

fn needs_host() -> Error {
    error!("it needs the host, so it is rendered when its state runs").of_kind(Kind::NeedsHost)
}

impl render::Host for View<'_> {
    fn id(&self) -> &str {
        &self.premise.member.id
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        let Premise { rollout, member, stored, .. } = &self.premise;
        locked(&self.recent).names.insert(name.to_owned());
        match self.calls {
            Calls::OnControllerDistrusting => Ok(member.given_grains.get(name).cloned()),
            _ => member.grain(rollout, stored.as_ref(), name),
        }
    }

    fn grains(&self) -> Result<Map> {
        let Premise { rollout, member, stored, .. } = &self.premise;
        locked(&self.recent).all = true;
        match self.calls {
            Calls::OnControllerDistrusting => Ok(member.given_grains.clone()),
            _ => member.all_grains(rollout, stored.as_ref()),
        }
    }

    fn call(&self, function: &str, call: Call) -> Result<Returned> {
        let Premise { rollout, member, .. } = &self.premise;
        let on_host = |call| Depot::new(&self.premise).call(function, call);
        match self.calls {
            Calls::OnHost | Calls::Late => on_host(call),
            Calls::OnHostOnce => rollout.fleet.once(member, function, &call, || on_host(call.clone())),
            Calls::OnController | Calls::OnControllerDistrusting => rollout.venue.here.call(function, call),
            Calls::Nowhere => Err(needs_host()),
        }
    }

    fn ask_fleet(&self, function: &str, call: Call) -> Result<Value> {
        if matches!(function, "mine.send" | "mine.update")
            && !matches!(self.calls, Calls::OnHost | Calls::Late)
        {
            return Err(match self.calls {
                Calls::Nowhere => needs_host(),
                _ => {
                    error!("{function} cannot be called from pillar or the mine").hint("call it from a state")
                }
            });
        }
        let Premise { rollout, member, .. } = self.premise;
        if let Task::Planned(plan) = &rollout.job.task {
            return plan.answer(&member.id, function, &call);
        }
        let to_keep = (rollout.job.saves_plan && self.calls == Calls::Late).then(|| call.clone());
        let answer =
            self.premise.ask_fleet(function, call, &mut |asked| locked(&self.record).asked.push(asked))?;
        if let Some(call) = to_keep {
            member.plan_answer(function, call, &answer);
        }
        Ok(answer)
    }

    fn state_ids(&self, renderer: &render::Renderer, names: Vec<String>) -> Result<Vec<String>> {
        let gathered = graph::gather(renderer, &Selection::Sls { names, exclude: Vec::new() });
        gathered.errors.into_iter().next().map_or_else(|| Ok(gathered.high.ids()), Err)
    }

    fn note_secret(&self, id: &str, secret: &str) {
        locked(&self.short_secrets).entry(id.to_owned()).or_default().insert(secret.to_owned());
    }

    fn answer(&self, work: &mut dyn FnMut() -> Result<Value>) -> Result<Value> {
        self.premise.member.budget.answer(work, Value::size)
    }

    fn settings(&self) -> Map {
        let settings = self.premise.member.entry.settings.get("minion_opts");
        settings.and_then(Value::as_map).cloned().unwrap_or_default()
    }

    fn file_ended(&self, rendered: bool) {
        let recent = std::mem::take(&mut *locked(&self.recent));
        let mut record = locked(&self.record);
        record.grains.absorb(&recent);
        if !rendered {
            record.before_failure.absorb(&recent);
        }
    }
}
