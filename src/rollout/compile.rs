//! Compiles a host's pillar and states, again only when something that they read has changed.

use std::sync::{Arc, Mutex};

use super::job::{Action, StateJob};
use super::look_ahead::grain_of;
use super::view::{Calls, Premise, Record, View};
use crate::error::{Error, Result};
use crate::graph::{Gathered, Graph};
use crate::pillar::{self, Pillar};
use crate::profile::{self, Phase};
use crate::protocol::Step;
use crate::render::Renderer;
use crate::sync::locked;
use crate::value::Map;

/// One host's compiles so far.
#[derive(Default)]
pub(super) struct Compiles {
    pillars: Mutex<Vec<Arc<CompiledPillar>>>,
    states: Mutex<Vec<Arc<CompiledStates>>>,
}

impl Compiles {
    pub fn all_states(&self) -> Vec<Arc<CompiledStates>> {
        locked(&self.states).clone()
    }

    /// Gives a saved plan's pillar, in place of any compile.
    pub fn preset(&self, data: Map) {
        let mut pillar = Pillar::default();
        pillar.data = Arc::new(data);
        let compiled = CompiledPillar { pillar, errors: Vec::new(), record: Record::default(), stored: None };
        *locked(&self.pillars) = vec![Arc::new(compiled)];
    }

    /// Frees the states of a host that has had its turn. Other hosts can still ask which grains they set.
    pub fn retire(&self) {
        for compiled in locked(&self.states).iter_mut().filter_map(Arc::get_mut) {
            (compiled.graph, compiled.gathered.high) = Default::default();
            if compiled.steps.iter().all(|step| grain_of(step).is_none()) {
                compiled.steps = Vec::new();
            }
        }
    }

    pub fn forget(&self) {
        locked(&self.pillars).clear();
        self.forget_states();
    }

    /// Has the states rendered again, as the next run would.
    pub fn forget_states(&self) {
        locked(&self.states).clear();
    }
}

pub(super) struct CompiledPillar {
    /// With errors, only what the files that did render gave.
    pub pillar: Pillar,
    pub errors: Vec<Error>,
    pub record: Record,
    stored: Option<Map>,
}

pub(super) struct CompiledStates {
    pub pillar: Arc<CompiledPillar>,
    /// With what the SLS files have changed in it.
    pillar_after: Arc<Map>,
    /// Its high data is kept only to be shown.
    pub gathered: Gathered,
    /// Kept only to be shown.
    pub graph: Option<Graph>,
    /// With errors, whatever could be made of the rest, which only the look-ahead may use.
    pub steps: Vec<Step>,
    errors: Vec<Error>,
    pub record: Record,
    stored: Option<Map>,
}

impl CompiledPillar {
    pub fn data(&self) -> Result<Arc<Map>> {
        match self.errors.first() {
            Some(error) => Err(error.clone().during("the pillar does not compile")),
            None => Ok(self.pillar.data.clone()),
        }
    }
}

impl CompiledStates {
    pub fn pillar_for_templates(&self) -> Result<Arc<Map>> {
        self.pillar.data().map(|_| self.pillar_after.clone())
    }

    /// The pillar's, if it has any: those of the states would only follow from them.
    pub fn errors(&self) -> &[Error] {
        if self.pillar.errors.is_empty() { &self.errors } else { &self.pillar.errors }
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

impl Premise<'_> {
    pub fn pillar(&self) -> Arc<CompiledPillar> {
        let holds = |known: &CompiledPillar| self.upholds(&known.record, known.stored.as_ref());
        reuse_or_make(&self.member.compiles.pillars, holds, || self.compile_pillar(Calls::OnController))
    }

    pub fn compile_pillar(&self, calls: Calls) -> CompiledPillar {
        log::debug!("{}: compiling pillar", self.member.id);
        let _timed = profile::phase(Phase::Pillar, &self.member.id);
        let view = View::new(self, calls);
        let (pillar, errors) = pillar::compile(self.rollout.library, &view, &self.rollout.job.pillar);
        crate::secrets::learn_from(&pillar.data);
        CompiledPillar { pillar, errors, record: view.take_record(), stored: self.stored.clone() }
    }

    pub fn states(&self, job: &StateJob) -> Arc<CompiledStates> {
        let pillar = self.pillar();
        let holds = |known: &CompiledStates| {
            Arc::ptr_eq(&known.pillar, &pillar) && self.upholds(&known.record, known.stored.as_ref())
        };
        reuse_or_make(&self.member.compiles.states, holds, || self.compile_states(job, Arc::clone(&pillar)))
    }

    fn compile_states(&self, job: &StateJob, pillar: Arc<CompiledPillar>) -> CompiledStates {
        log::debug!("{}: compiling states", self.member.id);
        let _timed = profile::phase(Phase::Render, &self.member.id);
        // With a broken pillar this is only a look ahead, which must not run commands made of wrong values.
        let view = View::new(self, if pillar.errors.is_empty() { Calls::OnHost } else { Calls::Nowhere });
        let renderer = self.renderer(&view, pillar.pillar.data.clone());
        let mut gathered = job.gather(&renderer);

        let is_shown = job.action == Action::ShowHigh;
        let high = if is_shown { gathered.high.clone() } else { std::mem::take(&mut gathered.high) };
        let (mut graph, faults) = Graph::build(high, &self.rollout.library.config);
        let mut errors = if gathered.errors.is_empty() { faults } else { gathered.errors.clone() };
        if let Some(id) = &job.only_id {
            graph = graph.and_then(|graph| graph.only(id).map_err(|error| errors.push(error)).ok());
        }
        let mut steps = graph.as_ref().map(Graph::steps).unwrap_or_default();
        view.give_secrets(&mut steps);
        errors.extend(self.fill_in_defaults(&mut steps, &pillar.pillar.data).err());
        CompiledStates {
            pillar,
            pillar_after: renderer.current_pillar(),
            gathered,
            graph: graph.filter(|_| job.action != Action::Apply || self.rollout.job.inspection.is_some()),
            steps,
            errors,
            record: view.take_record(),
            stored: self.stored.clone(),
        }
    }

    pub fn renderer<'a>(&'a self, view: &'a View, pillar: Arc<Map>) -> Renderer<'a> {
        let mut options = self.rollout.job.render.clone();
        options.test = options.test || self.asks_for_dry_run(&pillar);
        Renderer::for_states(self.rollout.library, view, pillar, options)
    }
}
