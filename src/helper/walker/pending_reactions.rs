//! Reactions that a change has made due. The host keeps each until it has succeeded.

use std::collections::HashSet;
use std::sync::Mutex;

use crate::error::Result;
use crate::protocol::{RequisiteKind, Step};
use crate::sync::locked;
use crate::system::Writer;
use crate::system::owed::{Owed, OwedReaction, Standing, digest};

/// A step that reacts when another changes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Watch {
    pub watcher: usize,
    pub source: usize,
    /// Whether it reacts at the end of the walk, and not in its own turn.
    pub listens: bool,
}

pub(super) struct PendingReactions<'a> {
    host: &'a Writer,
    steps: &'a [Step],
    dry_run: bool,
    /// For each step, the watches that it is a part of.
    watches: Vec<Vec<Watch>>,
    /// Those that an earlier run left owed.
    inherited: HashSet<Watch>,
    /// Those and the ones of this walk, until they are settled.
    open: Mutex<HashSet<Watch>>,
}

/// By which debts and unfinished work name a step.
pub(crate) fn key(step: &Step) -> String {
    digest(&[&step.module, &step.id, &step.name])
}

fn source_key(step: &Step, listens: bool) -> String {
    digest(&[&key(step), &listens.to_string()])
}

fn sls_key(step: &Step) -> String {
    digest(&[step.sls.as_deref().unwrap_or_default()])
}

impl<'a> PendingReactions<'a> {
    pub fn load(host: &'a Writer, steps: &'a [Step], dry_run: bool) -> Result<Self> {
        use RequisiteKind::*;
        let mut watches = vec![Vec::new(); steps.len()];
        for (index, step) in steps.iter().enumerate() {
            for requisite in step.requisites.iter().filter(|requisite| requisite.step < steps.len()) {
                let (watcher, source, listens) = match requisite.kind {
                    Watch | WatchAny | OnChanges | OnChangesAny => (index, requisite.step, false),
                    Listen => (index, requisite.step, true),
                    ListenIn => (requisite.step, index, true),
                    _ => continue,
                };
                for end in [watcher, source] {
                    watches[end].push(self::Watch { watcher, source, listens });
                }
            }
        }
        let mut reactions =
            Self { host, steps, dry_run, watches, inherited: HashSet::new(), open: Mutex::default() };
        let owed = host.owed()?;
        if owed != Owed::default() {
            let sources = reactions.source_keys();
            let all = reactions.watches.iter().flatten().copied();
            reactions.inherited = all.filter(|watch| reactions.is_among(*watch, &owed, &sources)).collect();
            reactions.open = Mutex::new(reactions.inherited.clone());
        }
        Ok(reactions)
    }

    /// A debt outlasts an edit of either state: a new watcher takes it over, and so does a new source.
    fn is_among(&self, watch: Watch, owed: &Owed, sources: &HashSet<String>) -> bool {
        let own = self.debt(watch);
        let is_new =
            !owed.reactions.iter().any(|(debt, _)| debt.source == own.source && debt.watcher == own.watcher);
        let mut open = owed.reactions.iter().filter(|(_, standing)| *standing != Standing::Made);
        owed.of_version_1.contains(&self.name_in_version_1(watch))
            || open.any(|(debt, _)| match (debt.source == own.source, debt.watcher == own.watcher) {
                (true, true) => true,
                (true, false) => is_new,
                (false, true) => !sources.contains(&debt.source),
                (false, false) => false,
            })
    }

    fn source_keys(&self) -> HashSet<String> {
        self.watches
            .iter()
            .flatten()
            .map(|watch| source_key(&self.steps[watch.source], watch.listens))
            .collect()
    }

    pub fn debt(&self, watch: Watch) -> OwedReaction {
        let watcher = &self.steps[watch.watcher];
        OwedReaction {
            source: source_key(&self.steps[watch.source], watch.listens),
            watcher: key(watcher),
            sls: sls_key(watcher),
        }
    }

    fn name_in_version_1(&self, watch: Watch) -> String {
        digest(&[
            &self.steps[watch.watcher].key(),
            &self.steps[watch.source].key(),
            &watch.listens.to_string(),
        ])
    }

    pub fn watching(&self, source: usize) -> impl Iterator<Item = Watch> {
        self.watches[source].iter().copied().filter(move |watch| watch.source == source)
    }

    pub fn watched_by(&self, watcher: usize, listens: bool) -> impl Iterator<Item = Watch> {
        self.watches[watcher].iter().copied().filter(move |it| it.watcher == watcher && it.listens == listens)
    }

    /// Whether an earlier run made the change, and the reaction has not succeeded since.
    pub fn is_inherited(&self, watch: Watch) -> bool {
        self.inherited.contains(&watch)
    }

    /// Before their source changes.
    pub fn incur(&self, watches: impl Iterator<Item = Watch>) -> Result<()> {
        let watches = Vec::from_iter(watches.filter(|_| !self.dry_run));
        if watches.is_empty() {
            return Ok(());
        }
        locked(&self.open).extend(&watches);
        self.host
            .update_owed(|owed| watches.iter().for_each(|watch| owed.set(self.debt(*watch), Standing::Owed)))
    }

    /// When `source` has made no change after all.
    pub fn cancel(&self, source: usize) {
        self.settle(self.watching(source).filter(|watch| !self.is_inherited(*watch)), &Standing::Made);
    }

    /// If this cannot be written, the next run reacts once more.
    pub fn settle(&self, watches: impl Iterator<Item = Watch>, standing: &Standing) {
        let watches =
            Vec::from_iter(watches.filter(|watch| !self.dry_run && locked(&self.open).remove(watch)));
        if watches.is_empty() {
            return;
        }
        let _ = self.host.update_owed(|owed| {
            let inherited = Vec::from_iter(watches.iter().copied().filter(|watch| self.is_inherited(*watch)));
            if !inherited.is_empty() {
                self.drop_taken_over(&inherited, owed);
            }
            watches.iter().for_each(|watch| owed.set(self.debt(*watch), standing.clone()));
        });
    }

    /// Drops what these have settled in the place of states that are gone from the tree.
    fn drop_taken_over(&self, watches: &[Watch], owed: &mut Owed) {
        let (sources, states) = (self.source_keys(), HashSet::<_>::from_iter(self.steps.iter().map(key)));
        let files = HashSet::<_>::from_iter(self.steps.iter().map(sls_key));
        for watch in watches {
            let own = self.debt(*watch);
            owed.of_version_1.remove(&self.name_in_version_1(*watch));
            owed.reactions.retain(|(debt, _)| {
                let is_gone = files.contains(&debt.sls) && !states.contains(&debt.watcher);
                !(debt.source == own.source && is_gone
                    || debt.watcher == own.watcher && !sources.contains(&debt.source))
            });
        }
    }
}
