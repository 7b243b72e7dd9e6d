//! All the hosts of a job, and answers about them.
//!
//! An answer may depend on pillar and states that themselves ask about the fleet, so answers are found in
//! rounds. Each round reads the answers of the one before, the first reads none, and an answer is settled once
//! those it depends on have stopped changing. Rounds only ever wait for lower ones, so nothing can deadlock.

mod functions;
pub(super) mod mine;
mod peer;
mod query;

use std::collections::HashMap;
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

pub(super) use peer::Peer;

use super::compile::other_hosts::{Answer, Asked, OtherHosts, Query, Round};
use super::compile::{CompileContext, RosterHost};
use super::host::Host;
use super::job_run::JobRun;
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::memo::Memo;
use crate::protocol::{Ending, GrainsRead, Order, Returned};
use crate::sync::locked;
use crate::tree::Matcher;
use crate::value::{Map, Value};
use peer::Prospect;

/// The fewest rounds that answers get to settle in, whatever `max_passes` is.
const LEAST_ROUNDS: usize = 5;

/// Each takes a thread, an open file and a third of a megabyte.
const MOST_IDLE_CONNECTIONS: usize = 50;

/// Carries out the steps of an orchestration.
pub(crate) type OrderHandler<'a> = dyn Fn(Order) -> Result<Vec<Ending>> + Sync + 'a;

pub(super) struct Fleet<'a> {
    pub run: Arc<JobRun<'a>>,
    /// The whole roster.
    pub hosts: Vec<RosterHost<'a>>,
    /// For a job on this machine, to which the roster's hosts are only there to be asked about.
    controller: Option<(RosterHost<'a>, &'a OrderHandler<'a>)>,
    /// The target that all shards have, if this is one of them.
    pub shared_target: OnceLock<Matcher>,
    answers: Memo<(Arc<Query>, usize), Arc<Answer>>,
    settled: Memo<Arc<Query>, Arc<Answer>>,
    /// By host and round.
    prospects: Memo<(String, usize), Result<Arc<Prospect>>>,
    /// By host, function and arguments.
    mine_calls: Memo<(String, String, String), Result<Returned>>,
    /// What `mine.send` has published, by host and name. `None` for what is deleted.
    sent: Mutex<HashMap<(String, String), Option<Value>>>,
    grains_read: Mutex<GrainsRead>,
    /// Whether any host has asked about another.
    is_consulted: AtomicBool,
    /// How many hosts have had their turn.
    finished: AtomicUsize,
}

impl<'a> Fleet<'a> {
    pub fn new(
        run: Arc<JobRun<'a>>,
        controller: Option<(RosterHost<'a>, &'a OrderHandler<'a>)>,
    ) -> Result<Self> {
        let hosts = run.session.roster.iter().map(|entry| Host::new(&run, entry, false).map(RosterHost::new));
        let hosts = hosts.collect::<Result<_>>()?;
        let (shared_target, answers, settled, prospects, mine_calls, sent, grains_read) = Default::default();
        Ok(Self {
            run,
            hosts,
            controller,
            shared_target,
            answers,
            settled,
            prospects,
            mine_calls,
            sent,
            grains_read,
            is_consulted: AtomicBool::new(false),
            finished: AtomicUsize::new(0),
        })
    }

    /// After a host's turn. Beyond the first hosts, its connection is kept only if others are likely to ask about it.
    pub fn retire(&self, host: &RosterHost, has_failed: bool) {
        match self.run.job.inspection.is_some() && !self.is_consulted.load(Ordering::SeqCst) {
            true => host.compiles.discard(),
            false => host.compiles.retire(),
        }
        if self.finished.fetch_add(1, Ordering::SeqCst) >= MOST_IDLE_CONNECTIONS && !has_failed {
            host.disconnect_unless(|| self.is_consulted.load(Ordering::SeqCst));
        }
    }

    pub fn targeted(&self) -> Vec<&RosterHost<'a>> {
        let of_roster = self.hosts.iter().filter(|host| host.is_targeted());
        self.controller.iter().map(|(host, _)| host).chain(of_roster).collect()
    }

    pub fn targeted_ids(&self) -> Vec<&str> {
        self.targeted().into_iter().map(|host| host.id.as_str()).collect()
    }

    /// For compiling `host` with its grains as they were found.
    pub fn context<'c>(&'c self, host: &'c RosterHost<'c>, round: Round) -> CompileContext<'c> {
        CompileContext { run: &self.run, host, others: self, stored: None, round }
    }

    /// Has later queries answered afresh.
    pub fn forget(&self) {
        self.answers.clear();
        self.settled.clear();
        self.prospects.clear();
        *locked(&self.grains_read) = GrainsRead::default();
    }

    /// What the hosts say when they are compiled in this round.
    fn answer_of(&self, query: &Arc<Query>, round: usize) -> Arc<Answer> {
        self.answers.get((Arc::clone(query), round), || Arc::new(query::put(self, query, round)))
    }

    fn settle(&self, query: &Arc<Query>) -> Arc<Answer> {
        let rounds = self.run.settings.max_passes.max(LEAST_ROUNDS);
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

impl OtherHosts for Fleet<'_> {
    fn ask(
        &self,
        context: &CompileContext,
        function: &str,
        call: Call,
        note: &mut dyn FnMut(Asked),
    ) -> Result<Value> {
        self.is_consulted.store(true, Ordering::SeqCst);
        functions::answer(self, context, function, call, note)
    }

    fn with_host(&self, id: &str, work: &dyn Fn(&CompileContext) -> Result<Value>) -> Result<Value> {
        self.is_consulted.store(true, Ordering::SeqCst);
        let missing = || {
            error!("the roster has no host '{id}'")
                .suggest(id, self.hosts.iter().map(|host| &host.id))
                .hint("add it")
        };
        let host = self.hosts.iter().find(|host| host.id == id).ok_or_else(missing)?;
        work(&self.context(host, Round::Settled))
            .map_err(|cause| cause.of_kind(Default::default()).during(format_args!("on {id}")))
    }

    fn answer_for(&self, query: &Arc<Query>, round: Round) -> Arc<Answer> {
        match round {
            Round::Number(0) => Answer::of(Ok(Map::new().into())),
            Round::Number(round) => self.answer_of(query, round - 1),
            Round::Settled => self.settled.get(Arc::clone(query), || self.settle(query)),
        }
    }

    fn once(
        &self,
        host: &Host,
        function: &str,
        call: &Call,
        make: &dyn Fn() -> Result<Returned>,
    ) -> Result<Returned> {
        self.mine_calls.get((host.id.clone(), function.to_owned(), format!("{call:?}")), make)
    }

    fn grains_read(&self) -> GrainsRead {
        locked(&self.grains_read).clone()
    }

    fn orchestrate(&self, asker: &Host, order: Order) -> Result<Vec<Ending>> {
        let Some((_, handle)) = self.controller.as_ref().filter(|_| asker.is_controller) else {
            return Err(
                error!("only an orchestration can reach other hosts").hint("use brine run state.orchestrate")
            );
        };
        self.hosts.iter().for_each(|host| host.hand_on());
        handle(order)
    }
}
