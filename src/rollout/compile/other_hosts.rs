//! What a render may ask about other hosts. The fleet answers, and in doing so compiles those hosts in turn.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use super::CompileContext;
use crate::arguments::Call;
use crate::error::{Error, Result};
use crate::protocol::{Ending, GrainsRead, Order, Returned};
use crate::rollout::host::Host;
use crate::value::Value;

pub(in crate::rollout) trait OtherHosts: Sync {
    /// Runs one of `mine.*` and `fleet.*`. `note` hears of each query that the answer came from.
    fn ask(
        &self,
        context: &CompileContext,
        function: &str,
        call: Call,
        note: &mut dyn FnMut(Asked),
    ) -> Result<Value>;

    /// What a render in this round is told.
    fn answer_for(&self, query: &Arc<Query>, round: Round) -> Arc<Answer>;

    /// Makes a call on a host once in the run, however many ask.
    fn once(
        &self,
        host: &Host,
        function: &str,
        call: &Call,
        make: &dyn Fn() -> Result<Returned>,
    ) -> Result<Returned>;

    /// The grains that queries have read of any host so far.
    fn grains_read(&self) -> GrainsRead;

    /// Lets `work` use the host of the roster that has this id.
    fn with_host(&self, id: &str, work: &dyn Fn(&CompileContext) -> Result<Value>) -> Result<Value>;

    /// Carries out a step of an orchestration.
    fn orchestrate(&self, asker: &Host, order: Order) -> Result<Vec<Ending>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::rollout) enum Round {
    Settled,
    /// From 0.
    Number(usize),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(in crate::rollout) struct Query {
    pub target: String,
    pub target_kind: String,
    pub wanted: Wanted,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(in crate::rollout) enum Wanted {
    /// Each host's address, and these grains or else all.
    Hosts(Option<Vec<String>>),
    /// For each value of a key, the hosts that have it.
    Index {
        key: String,
        delimiter: String,
        of_pillar: bool,
    },
    Mine {
        name: String,
        needs_definition: bool,
    },
}

impl fmt::Display for Query {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.wanted {
            Wanted::Hosts(_) => write!(out, "fleet.hosts('{}')", self.target),
            Wanted::Index { key, .. } => write!(out, "fleet.index('{key}')"),
            Wanted::Mine { name, .. } => write!(out, "mine.get('{}', '{name}')", self.target),
        }
    }
}

pub(in crate::rollout) struct Answer {
    pub value: Result<Value>,
    /// The hosts that might belong in it, and why they could not be asked.
    pub missing: Vec<(String, Error)>,
    /// What the hosts in it asked in turn.
    pub depends_on: HashSet<Arc<Query>>,
}

impl Answer {
    pub fn of(value: Result<Value>) -> Arc<Self> {
        Arc::new(Self { value, missing: Vec::new(), depends_on: HashSet::new() })
    }

    pub fn same(self: &Arc<Self>, other: &Arc<Self>) -> bool {
        let ids = |answer: &Self| answer.missing.iter().map(|(id, _)| id.clone()).collect::<Vec<_>>();
        Arc::ptr_eq(self, other) || (self.value == other.value && ids(self) == ids(other))
    }
}

/// A query that a render made, and what it was told.
#[derive(Clone)]
pub(in crate::rollout) struct Asked {
    pub query: Arc<Query>,
    pub answer: Arc<Answer>,
}
