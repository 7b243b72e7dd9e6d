//! What a host's pillar and states have been compiled to.

use std::sync::{Arc, Mutex};

use super::view::Record;
use crate::error::{Error, Result};
use crate::graph::{Gathered, Graph};
use crate::pillar::Pillar;
use crate::protocol::Step;
use crate::states;
use crate::sync::locked;
use crate::tree::top::Top;
use crate::value::Map;

/// One host's compiles so far.
#[derive(Default)]
pub(in crate::rollout) struct Compiles {
    pub(super) pillars: Mutex<Vec<Arc<CompiledPillar>>>,
    pub(super) states: Mutex<Vec<Arc<CompiledStates>>>,
    /// By environment.
    pub(super) winrepo: Mutex<std::collections::HashMap<String, Arc<super::content::Catalogue>>>,
    /// Of compiles that have been discarded.
    tops: Mutex<[Vec<Top>; 2]>,
}

impl Compiles {
    /// The top files of its states, and those of its pillar.
    pub fn tops(&self) -> [Vec<Top>; 2] {
        let [mut of_states, mut of_pillar] = locked(&self.tops).clone();
        for compiled in locked(&self.states).iter() {
            of_states.extend(compiled.gathered.top.iter().cloned());
            of_pillar.extend(compiled.pillar.pillar.tops.iter().cloned());
        }
        [of_states, of_pillar]
    }

    /// For a host that no other is likely to ask about. If one does, it is compiled again.
    pub fn discard(&self) {
        let tops = self.tops();
        *locked(&self.tops) = tops;
        self.forget();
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
        locked(&self.winrepo).clear();
        locked(&self.pillars).iter().for_each(|compiled| compiled.pillar.forget_origins());
        for compiled in locked(&self.states).iter_mut().filter_map(Arc::get_mut) {
            (compiled.graph, compiled.gathered.high) = Default::default();
            if compiled.steps.iter().all(|step| !states::holds(step, |it| it.predict.is_some())) {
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

pub(in crate::rollout) struct CompiledPillar {
    /// With errors, only what the files that did render gave.
    pub pillar: Pillar,
    pub errors: Vec<Error>,
    pub record: Record,
    pub(super) stored: Option<Map>,
}

pub(in crate::rollout) struct CompiledStates {
    pub pillar: Arc<CompiledPillar>,
    /// With what the SLS files have changed in it.
    pub(super) pillar_after: Arc<Map>,
    /// Its high data is kept only to be shown.
    pub gathered: Gathered,
    /// Kept only to be shown.
    pub graph: Option<Graph>,
    /// With errors, whatever could be made of the rest, which only the look-ahead may use.
    pub steps: Vec<Step>,
    pub(super) errors: Vec<Error>,
    pub record: Record,
    pub(super) stored: Option<Map>,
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
