//! Reactions that a change has made due. The host keeps each until it has succeeded.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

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
    /// For each step, once they are needed.
    keys: Vec<OnceLock<Keys>>,
    /// Whether the host's note may list reactions that are settled.
    is_untidy: AtomicBool,
}

struct Keys {
    own: String,
    sls: String,
    /// As the source of a watch, and of a listener.
    as_source: [String; 2],
}

/// By which debts and unfinished work name a step.
pub(crate) fn key(step: &Step) -> String {
    digest(&[&step.module, &step.id, &step.name])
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
        let (inherited, open, is_untidy) = Default::default();
        let keys = steps.iter().map(|_| OnceLock::new()).collect();
        let mut reactions = Self { host, steps, dry_run, watches, inherited, open, keys, is_untidy };
        let owed = host.owed()?;
        if owed != Owed::default() {
            reactions.inherited = reactions.among(&owed);
            reactions.open = Mutex::new(reactions.inherited.clone());
        }
        Ok(reactions)
    }

    fn keys(&self, step: usize) -> &Keys {
        self.keys[step].get_or_init(|| {
            let own = key(&self.steps[step]);
            let as_source = ["false", "true"].map(|listens| digest(&[&own, listens]));
            Keys { own, sls: sls_key(&self.steps[step]), as_source }
        })
    }

    fn source_key(&self, watch: Watch) -> &str {
        &self.keys(watch.source).as_source[usize::from(watch.listens)]
    }

    /// A debt outlasts an edit of either state: a new watcher takes it over, and so does a new source.
    fn among(&self, owed: &Owed) -> HashSet<Watch> {
        let (sources, mut is_open) = (self.source_keys(), HashMap::new());
        let (mut open_sources, mut orphans) = (HashSet::new(), HashSet::new());
        for (OwedReaction { source, watcher, .. }, standing) in &owed.reactions {
            *is_open.entry((&**source, &**watcher)).or_default() |= *standing != Standing::Made;
            if *standing != Standing::Made {
                open_sources.insert(&**source);
                orphans.extend((!sources.contains(&**source)).then_some(&**watcher));
            }
        }
        let is_among = |watch: &Watch| {
            let (source, watcher) = (self.source_key(*watch), &*self.keys(watch.watcher).own);
            is_open.get(&(source, watcher)).copied().unwrap_or(open_sources.contains(source))
                || orphans.contains(watcher)
                || (!owed.of_version_1.is_empty()
                    && owed.of_version_1.contains(&self.name_in_version_1(*watch)))
        };
        self.watches.iter().flatten().copied().filter(is_among).collect()
    }

    fn source_keys(&self) -> HashSet<&str> {
        self.watches.iter().flatten().map(|watch| self.source_key(*watch)).collect()
    }

    pub fn debt(&self, watch: Watch) -> OwedReaction {
        let Keys { own, sls, .. } = self.keys(watch.watcher);
        OwedReaction { source: self.source_key(watch).to_owned(), watcher: own.clone(), sls: sls.clone() }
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
        self.host.note_owed(watches.iter().map(|watch| self.debt(*watch)).collect(), &Standing::Owed)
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
        let debts = watches.iter().map(|watch| self.debt(*watch));
        let inherited = Vec::from_iter(watches.iter().copied().filter(|watch| self.is_inherited(*watch)));
        let is_last = locked(&self.open).is_empty();
        self.is_untidy.store(inherited.is_empty() && !is_last, Ordering::SeqCst);
        let _ = match inherited.is_empty() && !is_last {
            true => self.host.note_owed(debts.collect(), standing),
            false => self.host.update_owed(|owed| {
                self.drop_taken_over(&inherited, owed);
                owed.set(debts.map(|debt| (debt, standing.clone())));
            }),
        };
    }

    /// At the end of a walk.
    pub fn tidy(&self) {
        if self.is_untidy.load(Ordering::SeqCst) {
            let _ = self.host.update_owed(|_| ());
        }
    }

    /// Drops what these have settled in the place of states that are gone from the tree.
    fn drop_taken_over(&self, watches: &[Watch], owed: &mut Owed) {
        if watches.is_empty() {
            return;
        }
        let (sources, all) = (self.source_keys(), (0..self.steps.len()).map(|step| self.keys(step)));
        let (states, files): (HashSet<_>, HashSet<_>) = all.map(|keys| (&*keys.own, &*keys.sls)).unzip();
        let ends = watches.iter().map(|watch| (self.source_key(*watch), &*self.keys(watch.watcher).own));
        let (own_sources, own_watchers): (HashSet<_>, HashSet<_>) = ends.unzip();
        for watch in watches {
            owed.of_version_1.remove(&self.name_in_version_1(*watch));
        }
        owed.reactions.retain(|(OwedReaction { source, watcher, sls }, _)| {
            let is_gone = files.contains(&**sls) && !states.contains(&**watcher);
            !(own_sources.contains(&**source) && is_gone
                || own_watchers.contains(&**watcher) && !sources.contains(&**source))
        });
    }
}
