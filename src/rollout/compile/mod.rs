//! Compiles a host's pillar and states, again only when something that they read has changed.

mod compiles;
pub(super) mod content;
pub(super) mod guesses;
pub(super) mod hints;
pub(super) mod options;
pub(super) mod other_hosts;
mod roster_host;
pub(super) mod view;

use std::sync::{Arc, Mutex};

pub(super) use compiles::{CompiledPillar, CompiledStates};
pub(super) use roster_host::RosterHost;

use super::job::{Action, StateJob};
use super::job_run::JobRun;
use crate::error::Result;
use crate::graph::Graph;
use crate::pillar;
use crate::profile::{self, Phase};
use crate::render::Renderer;
use crate::sync::locked;
use crate::value::Map;
use other_hosts::{Asked, OtherHosts, Round};
use view::{Calls, Record, View};

/// All that a compile depends on.
#[derive(Clone)]
pub(super) struct CompileContext<'a> {
    pub run: &'a JobRun<'a>,
    pub host: &'a RosterHost<'a>,
    pub others: &'a dyn OtherHosts,
    /// The host's grains file; `None` for the file as it was found, which may spare a connection.
    pub stored: Option<Map>,
    pub round: Round,
}

impl CompileContext<'_> {
    pub fn with_grains(&self, stored: Map) -> Self {
        Self { stored: Some(stored), ..*self }
    }

    pub fn stored_grains(&self) -> Result<&Map> {
        self.stored.as_ref().map_or_else(|| Ok(&self.host.reported()?.stored), Ok)
    }

    /// Whether a render that left this record, given the grains file `then`, would come out the same now.
    pub fn upholds(&self, record: &Record, then: Option<&Map>) -> bool {
        let found = || self.host.reported().ok().map(|reported| &reported.stored);
        let same_grains = self.stored.as_ref() == then
            || (then.or_else(found).zip(self.stored_grains().ok()))
                .is_some_and(|(then, now)| record.grains.changed(then, now).is_empty());
        let holds = |asked: &Asked| self.others.answer_for(&asked.query, self.round).same(&asked.answer);
        same_grains && record.asked.iter().all(holds)
    }

    pub fn pillar(&self) -> Arc<CompiledPillar> {
        let holds = |known: &CompiledPillar| self.upholds(&known.record, known.stored.as_ref());
        reuse_or_make(&self.host.compiles.pillars, holds, || self.compile_pillar(Calls::OnController))
    }

    pub fn compile_pillar(&self, calls: Calls) -> CompiledPillar {
        log::debug!("{}: compiling pillar", self.host.id);
        let _timed = profile::phase(Phase::Pillar, &self.host.id);
        let view = View::new(self, calls);
        let (pillar, errors) = pillar::compile(self.run.tree, &view, &self.run.job.pillar);
        crate::secrets::learn_from(&pillar.data);
        CompiledPillar { pillar, errors, record: view.take_record(), stored: self.stored.clone() }
    }

    pub fn states(&self, job: &StateJob) -> Arc<CompiledStates> {
        let pillar = self.pillar();
        let holds = |known: &CompiledStates| {
            Arc::ptr_eq(&known.pillar, &pillar) && self.upholds(&known.record, known.stored.as_ref())
        };
        reuse_or_make(&self.host.compiles.states, holds, || self.compile_states(job, Arc::clone(&pillar)))
    }

    fn compile_states(&self, job: &StateJob, pillar: Arc<CompiledPillar>) -> CompiledStates {
        log::debug!("{}: compiling states", self.host.id);
        let _timed = profile::phase(Phase::Render, &self.host.id);
        // With a broken pillar this is only a look ahead, which must not run commands made of wrong values.
        let view = View::new(self, if pillar.errors.is_empty() { Calls::OnHost } else { Calls::Nowhere });
        let renderer = self.renderer(&view, pillar.pillar.data.clone());
        let mut gathered = job.gather(&renderer);

        let is_shown = job.action == Action::ShowHigh;
        let high = if is_shown { gathered.high.clone() } else { std::mem::take(&mut gathered.high) };
        let is_partial_check = !gathered.errors.is_empty() && self.host.answers().is_some();
        let malformed = if is_partial_check { high.faults() } else { Vec::new() };
        let (mut graph, faults) = Graph::build(high, &self.run.tree.config);
        // Other faults may follow from the files that are missing. These do not, and keep all else from being checked.
        let is_cycle = is_partial_check && graph.is_none() && faults.len() == 1;
        gathered.errors.extend(faults.iter().filter(|fault| is_cycle || malformed.contains(fault)).cloned());
        let mut errors = if gathered.errors.is_empty() { faults } else { gathered.errors.clone() };
        if let Some(id) = &job.only_id {
            graph = graph.and_then(|graph| graph.only(id).map_err(|error| errors.push(error)).ok());
        }
        let mut steps = graph.as_ref().map(Graph::steps).unwrap_or_default();
        view.give_secrets(&mut steps);
        errors.extend(options::fill_in_defaults(self, &mut steps, &pillar.pillar.data).err());
        CompiledStates {
            pillar,
            pillar_after: renderer.current_pillar(),
            gathered,
            graph: graph.filter(|_| job.action != Action::Apply || self.run.job.inspection.is_some()),
            steps,
            errors,
            record: view.take_record(),
            stored: self.stored.clone(),
        }
    }

    pub fn renderer<'a>(&'a self, view: &'a View, pillar: Arc<Map>) -> Renderer<'a> {
        let mut options = self.run.job.render.clone();
        options.test = options.test || options::asks_for_dry_run(self, &pillar);
        Renderer::for_states(self.run.tree, view, pillar, options)
    }
}

/// No lock is held meanwhile, since a compile may ask about the fleet and so about this very host.
fn reuse_or_make<T>(
    made: &Mutex<Vec<Arc<T>>>,
    still_holds: impl Fn(&T) -> bool,
    make: impl FnOnce() -> T,
) -> Arc<T> {
    let known = locked(made).clone();
    known.into_iter().rfind(|compiled| still_holds(compiled)).unwrap_or_else(|| {
        let compiled = Arc::new(make());
        locked(made).push(Arc::clone(&compiled));
        compiled
    })
}
