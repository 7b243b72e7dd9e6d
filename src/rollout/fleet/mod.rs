//! Answers about other hosts.
//!
//! An answer may depend on pillar and states that themselves ask about the fleet, so answers are found in
//! rounds. Each round reads the answers of the one before, the first reads none, and an answer is settled once
//! those it depends on have stopped changing. Rounds only ever wait for lower ones, so nothing can deadlock.

mod functions;
mod mine;
mod peer;
mod query;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

pub(super) use peer::Peer;

use super::Rollout;
use super::member::Member;
use crate::arguments::Call;
use crate::error::{Error, Result, error};
use crate::memo::Memo;
use crate::protocol::{GrainsRead, Returned};
use crate::sync::locked;
use crate::value::{Map, Value};
use peer::Prospect;
use query::Query;

/// The fewest rounds that answers get to settle in, whatever `max_passes` is.
const LEAST_ROUNDS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Round {
    Settled,
    /// From 0.
    Number(usize),
}

#[derive(Default)]
pub(super) struct Fleet {
    answers: Memo<(Arc<Query>, usize), Arc<Answer>>,
    settled: Memo<Arc<Query>, Arc<Answer>>,
    /// By host and round.
    prospects: Memo<(String, usize), Result<Arc<Prospect>>>,
    /// By host, function and arguments.
    mine_calls: Memo<(String, String, String), Result<Returned>>,
    /// What `mine.send` has published, by host and name.
    sent: Mutex<Map>,
    grains_read: Mutex<GrainsRead>,
}

struct Answer {
    value: Result<Value>,
    /// The hosts that might belong in it, and why they could not be asked.
    missing: Vec<(String, Error)>,
    /// What the hosts in it asked in turn.
    depends_on: HashSet<Arc<Query>>,
}

impl Answer {
    fn of(value: Result<Value>) -> Arc<Self> {
        Arc::new(Self { value, missing: Vec::new(), depends_on: HashSet::new() })
    }

    fn same(self: &Arc<Self>, other: &Arc<Self>) -> bool {
        let ids = |answer: &Self| answer.missing.iter().map(|(id, _)| id.clone()).collect::<Vec<_>>();
        Arc::ptr_eq(self, other) || (self.value == other.value && ids(self) == ids(other))
    }
}

/// A query that a render made, and what it was told.
#[derive(Clone)]
pub(super) struct Asked {
    query: Arc<Query>,
    answer: Arc<Answer>,
}

impl Asked {
    pub fn holds(&self, rollout: &Rollout, round: Round) -> bool {
        rollout.answer_for(&self.query, round).same(&self.answer)
    }
}

impl Fleet {
    /// The grains that queries have read of any host so far.
    pub fn grains_read(&self) -> GrainsRead {
        locked(&self.grains_read).clone()
    }

    /// Has later queries answered afresh.
    pub fn forget(&self) {
        self.answers.clear();
        self.settled.clear();
        self.prospects.clear();
        *locked(&self.grains_read) = GrainsRead::default();
    }

    /// Makes a call on a host once in the run, however many ask.
    pub fn once(
        &self,
        member: &Member,
        function: &str,
        call: &Call,
        make: impl FnOnce() -> Result<Returned>,
    ) -> Result<Returned> {
        self.mine_calls.get((member.id.clone(), function.to_owned(), format!("{call:?}")), make)
    }
}

impl Rollout<'_> {
    /// What a render in this round is told.
    fn answer_for(&self, query: &Arc<Query>, round: Round) -> Arc<Answer> {
        match round {
            Round::Number(0) => Answer::of(Ok(Map::new().into())),
            Round::Number(round) => self.answer_of(query, round - 1),
            Round::Settled => self.fleet.settled.get(Arc::clone(query), || self.settle(query)),
        }
    }

    /// What the hosts say when they are compiled in this round.
    fn answer_of(&self, query: &Arc<Query>, round: usize) -> Arc<Answer> {
        self.fleet.answers.get((Arc::clone(query), round), || Arc::new(query.put_to(self, round)))
    }

    fn settle(&self, query: &Arc<Query>) -> Arc<Answer> {
        let rounds = self.settings.max_passes.max(LEAST_ROUNDS);
        let mut restless = Arc::clone(query);
        for round in 0..=rounds {
            match self.first_restless(query, round) {
                Some(found) => restless = found,
                None => return self.answer_of(query, round),
            }
        }
        Answer::of(Err(error!("a cycle: after {rounds} rounds the answer to {restless} still changes")
            .hint("make what it asks about independent of its answer")))
    }

    /// A query that this one depends on, and whose answer in this round is not the one that the round read.
    fn first_restless(&self, query: &Arc<Query>, round: usize) -> Option<Arc<Query>> {
        let mut seen = HashSet::new();
        let mut unvisited = Vec::from_iter(self.answer_of(query, round).depends_on.iter().cloned());
        while let Some(query) = unvisited.pop() {
            if !seen.insert(Arc::clone(&query)) {
                continue;
            }
            if round == 0 || !self.answer_of(&query, round).same(&self.answer_of(&query, round - 1)) {
                return Some(query);
            }
            unvisited.extend(self.answer_of(&query, round).depends_on.iter().cloned());
        }
        None
    }
}
