//! Runs the steps of a graph in order, each as its requisites allow.

mod batches;
mod gate;
mod globals;
mod guards;
mod journaling;
mod pending_reactions;
mod perform;
mod plan_fingerprint;
mod python;
pub(crate) mod slots;
#[cfg(test)]
mod tests;
mod vet;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, RwLock};
use std::thread;
use std::time::Instant;

use indexmap::{IndexMap, IndexSet};

#[cfg(feature = "controller")]
pub(crate) use globals::is_for_walker;
#[cfg(feature = "controller")]
pub(crate) use slots::occur_in as has_slots;
#[cfg(feature = "controller")]
pub(crate) use vet::vet;

use crate::contract::ActingRun;
use crate::error::Result;
use crate::protocol::{Requisite, RequisiteKind, StateResult, Status, Step, Walk};
use crate::states;
use crate::system::Writer;
use crate::system::owed::Standing;
use crate::value::Map;
use gate::{Gate, Seen};
use pending_reactions::{PendingReactions, Watch};
use perform::Purpose;

/// The run that a walk belongs to.
pub(crate) trait Progress: Sync {
    /// What the step with this index may ask of the run.
    fn run_for(&self, step: usize) -> Box<dyn ActingRun + '_>;

    /// Always followed by one `finished`. Parallel steps start in order, but may finish in any.
    fn started(&self, step: usize);

    /// Comes before anything that may change the host, and so may end this process.
    fn about_to_act(&self) {}

    /// Comes before a change that may cut the connection.
    fn arm_undo(&self) -> Result<()> {
        Ok(())
    }

    fn finished(&self, result: StateResult);

    /// A line for the operator that belongs to no state.
    fn notice(&self, _text: String) {}

    /// Waits for as long as the controller is not heard from.
    fn stop_requested(&self) -> bool;

    fn reload_grains(&self);

    /// Whether a step has asked for a reboot, which pauses the walk.
    fn awaits_reboot(&self) -> bool {
        false
    }
}

/// Walks the graph. Steps that keep their earlier result, and steps left out by `failhard` or a stop, report nothing.
pub(crate) fn walk(walk: &Walk, host: &Writer, progress: &dyn Progress) -> Result<()> {
    let walker = Walker::new(walk, host, progress)?;
    walker.resume()?;
    walker.with_foresight(|| {
        walker.run_steps();
        walker.run_listeners();
    });
    walker.reactions.tidy();
    Ok(())
}

/// Has the walk's only step react. The session is told nothing of it.
pub(super) fn replay(walk: &Walk, host: &Writer, progress: &dyn Progress) -> Result<StateResult> {
    let Outcome { status, comment, changes, .. } =
        Walker::new(walk, host, progress)?.perform(0, Purpose::Listen(&[]));
    host.end_quiet();
    Ok(StateResult { status, changes, ..StateResult::failure(0, "", comment) })
}

struct Walker<'a> {
    walk: &'a Walk,
    host: &'a Writer,
    progress: &'a dyn Progress,
    /// How each step ended, once it has; `None` for one that the walk was halted before.
    seen: Vec<OnceLock<Option<Seen>>>,
    /// Whether each step ended in this walk, and not in an earlier pass.
    fresh: Vec<AtomicBool>,
    /// What a dry run of each `prereq` target said.
    prereq_checks: Vec<OnceLock<Seen>>,
    /// Set by a `failhard` failure.
    halted: AtomicBool,
    /// Whether this dry run has left a change unmade, so that later steps see a machine they would not.
    changes_pending: AtomicBool,
    /// The umask belongs to the whole process, so a step that changes it runs alone.
    umask: RwLock<()>,
    reactions: PendingReactions<'a>,
    batches: Mutex<batches::Batches>,
    /// Whether no step runs beside another.
    is_sequential: bool,
}

/// How one step ended.
struct Outcome {
    status: Status,
    comment: String,
    changes: Map,
    warnings: Vec<String>,
    /// The name with its slots filled, if it came to that.
    name: Option<String>,
    stakes: Option<String>,
    caveat: Option<&'static str>,
    has_acted: bool,
    is_private: bool,
    /// Whether its change leaves a reaction still to be made.
    is_no_reaction: bool,
    file_changes: Map,
    new_files: Map,
    is_new: bool,
    is_held_back: bool,
}

impl Outcome {
    fn new(status: Status, comment: impl Into<String>) -> Self {
        Self {
            status,
            comment: comment.into(),
            changes: Map::new(),
            warnings: Vec::new(),
            name: None,
            stakes: None,
            caveat: None,
            has_acted: false,
            is_private: false,
            is_no_reaction: false,
            file_changes: Map::new(),
            new_files: Map::new(),
            is_new: false,
            is_held_back: false,
        }
    }

    fn seen(&self, ran: bool) -> Seen {
        Seen { status: self.status, changed: !self.changes.is_empty(), ran }
    }
}

impl<'a> Walker<'a> {
    fn new(walk: &'a Walk, host: &'a Writer, progress: &'a dyn Progress) -> Result<Self> {
        Ok(Self {
            walk,
            host,
            progress,
            seen: walk.steps.iter().map(|_| OnceLock::new()).collect(),
            fresh: walk.steps.iter().map(|_| AtomicBool::new(false)).collect(),
            prereq_checks: walk.steps.iter().map(|_| OnceLock::new()).collect(),
            halted: AtomicBool::new(false),
            changes_pending: AtomicBool::new(false),
            umask: RwLock::new(()),
            batches: Mutex::default(),
            is_sequential: !walk.steps.iter().any(|step| step.arguments.flag("parallel")),
            reactions: PendingReactions::load(host, &walk.steps, walk.dry_run)?,
        })
    }

    /// Takes up what earlier passes did, and this walk before a reboot.
    fn resume(&self) -> Result<()> {
        let steps = &self.walk.steps;
        let has_changed =
            |&step: &usize| steps[step].earlier.as_ref().is_some_and(|it| !it.changes.is_empty());
        let is_to_run =
            |step: usize| steps[step].earlier.is_none() && self.walk.done.iter().all(|it| it.step != step);
        let watches = (0..steps.len()).filter(has_changed).flat_map(|source| self.reactions.watching(source));
        self.reactions.incur(watches.filter(|watch| is_to_run(watch.watcher)))?;
        for result in self.walk.done.iter().filter(|result| !result.listener) {
            let Some(step) = self.walk.steps.get(result.step) else { continue };
            if states::holds(step, |it| it.lives_in_memory)
                && result.status == Status::Succeeded
                && matches!(self.gate(result.step), Gate::Open { .. })
            {
                self.perform(result.step, Purpose::Run(&[]));
                self.reactions.cancel(result.step);
            }
            self.fresh[result.step].store(true, Ordering::SeqCst);
            self.seen[result.step].get_or_init(|| Some(Seen::earlier(result)));
        }
        Ok(())
    }

    fn run_steps(&self) {
        thread::scope(|scope| {
            for (index, step) in self.walk.steps.iter().enumerate() {
                if self.seen[index].get().is_some() {
                    continue;
                }
                if let Some(earlier) = step.earlier.as_ref().filter(|earlier| !self.is_woken(index, earlier))
                {
                    self.seen[index].get_or_init(|| Some(Seen::earlier(earlier)));
                    continue;
                }
                let parallel = step.arguments.flag("parallel");
                // A target of `prereq` may be reported early, which only this thread may do.
                if !parallel || targets(step, RequisiteKind::Prereq).next().is_some() {
                    self.await_requisites(index, index);
                    self.check_prereqs(index);
                }
                if self.is_over() {
                    break;
                }
                self.progress.started(index);
                let spawn = || thread::Builder::new().spawn_scoped(scope, move || self.run_step(index));
                if !parallel || spawn().is_err() {
                    self.run_step(index);
                    self.run_joined();
                }
            }
        });
    }

    fn is_over(&self) -> bool {
        self.halted.load(Ordering::SeqCst) || self.progress.stop_requested() || self.progress.awaits_reboot()
    }

    /// Waits for those requisites of a step that were started before the step `reached`.
    fn await_requisites(&self, index: usize, reached: usize) {
        for requisite in &self.walk.steps[index].requisites {
            if requisite.orders() && requisite.step < reached {
                self.seen[requisite.step].wait();
            }
        }
    }

    fn seen(&self, index: usize) -> Option<Seen> {
        let earlier = || self.walk.steps[index].earlier.as_ref().map(Seen::earlier);
        self.seen.get(index)?.get().map_or_else(earlier, |seen| *seen)
    }

    fn fresh(&self, index: usize) -> Option<Seen> {
        self.seen(index).filter(|_| self.fresh[index].load(Ordering::SeqCst))
    }

    /// Whether something in this walk calls for a step that has run in an earlier pass to run again.
    fn is_woken(&self, index: usize, earlier: &StateResult) -> bool {
        use RequisiteKind::*;
        self.await_requisites(index, index);
        self.walk.steps[index].requisites.iter().any(|requisite| {
            self.fresh(requisite.step).is_some_and(|seen| match requisite.kind {
                Watch | WatchAny | OnChanges | OnChangesAny if seen.changed => true,
                OnFail | OnFailAny | OnFailAll => seen.status == Status::Failed,
                Listen | ListenIn => false,
                _ => earlier.status == Status::Failed && seen.status != Status::Failed,
            })
        })
    }

    fn gate(&self, index: usize) -> Gate {
        gate::decide(&self.walk.steps, index, |requisite| match requisite.kind {
            RequisiteKind::Prereq => self.prereq_checks.get(requisite.step)?.get().copied(),
            _ => self.seen(requisite.step).map(|seen| {
                let watch = Watch { watcher: index, source: requisite.step, listens: false };
                Seen { changed: seen.changed || self.reactions.is_inherited(watch), ..seen }
            }),
        })
    }

    fn run_step(&self, index: usize) {
        self.await_requisites(index, index);
        let step = &self.walk.steps[index];
        let abandoned = |requisite: &Requisite| {
            self.seen.get(requisite.step).and_then(OnceLock::get).is_some_and(Option::is_none)
        };
        let waited = step.arguments.flag("parallel") && !step.requisites.is_empty();
        if step.requisites.iter().any(abandoned) || (waited && self.is_over()) {
            self.report(index, false, || {
                Outcome::new(Status::Failed, "Not run, because the run ended first")
            });
            self.seen[index].get_or_init(|| None);
            return;
        }
        match self.gate(index) {
            Gate::Closed(outcome) => self.conclude(index, false, || outcome),
            Gate::Open { changed } => {
                self.conclude(index, true, || self.perform(index, Purpose::Run(&changed)))
            }
        }
    }

    /// Reports a step's outcome, and only then lets the steps that wait for it go on.
    fn conclude(&self, index: usize, ran: bool, work: impl FnOnce() -> Outcome) {
        let seen = Seen { ran, ..self.report(index, false, || self.with_share(index, work())) };
        self.settle(index, false, seen);
        self.fresh[index].store(true, Ordering::SeqCst);
        self.seen[index].get_or_init(|| Some(seen));
    }

    /// A reaction stays owed until it has succeeded, after a source that has succeeded too.
    fn settle(&self, index: usize, listens: bool, seen: Seen) {
        if seen.status == Status::Succeeded {
            let is_sound =
                |watch: &Watch| self.seen(watch.source).is_some_and(|it| it.status == Status::Succeeded);
            let boot = self.progress.awaits_reboot().then(|| self.host.boot_id()).flatten();
            let watches = self.reactions.watched_by(index, listens).filter(is_sound);
            self.reactions.settle(watches, &boot.map_or(Standing::Made, Standing::Rebooting));
        }
        if !seen.changed && !listens {
            self.reactions.cancel(index);
        }
    }

    fn report(&self, index: usize, listener: bool, work: impl FnOnce() -> Outcome) -> Seen {
        let step = &self.walk.steps[index];
        let start_time = chrono::Local::now().format("%H:%M:%S%.6f").to_string();
        let clock = Instant::now();
        let mut outcome = work();
        let seen = outcome.seen(true);
        if step.ends_run(outcome.status, self.walk.failhard) && !self.walk.dry_run {
            self.halted.store(true, Ordering::SeqCst);
        }
        if step.arguments.flag("no_log") {
            outcome.comment = "Hidden by no_log".into();
            outcome.changes.values_mut().for_each(|change| *change = "hidden by no_log".into());
            outcome.warnings.clear();
            outcome.file_changes.clear();
            outcome.new_files.clear();
            outcome.name = None;
        }
        let is_witnessed =
            self.walk.is_fingerprinted && (seen.status == Status::Pending || step.has_late_template());
        self.progress.finished(StateResult {
            files_fingerprint: is_witnessed.then(|| plan_fingerprint::of(step, self.host)).flatten(),
            stakes: outcome.stakes,
            caveat: outcome.caveat.map(String::from),
            has_acted: outcome.has_acted,
            is_private: outcome.is_private,
            fingerprint: None,
            file_changes: outcome.file_changes,
            new_files: outcome.new_files,
            is_new: outcome.is_new,
            is_held_back: outcome.is_held_back,
            is_parallel: !listener && step.arguments.flag("parallel"),
            step: index,
            listener,
            name: outcome.name.unwrap_or_else(|| step.name.clone()),
            status: outcome.status,
            comment: outcome.comment
                + &outcome.caveat.map(|caveat| format!("\nThis {caveat}.")).unwrap_or_default(),
            changes: outcome.changes,
            warnings: [step.warnings.clone(), outcome.warnings].concat(),
            start_time,
            duration_ms: clock.elapsed().as_micros() as f64 / 1000.0,
        });
        seen
    }

    /// Finds out whether the `prereq` targets of a step, and theirs in turn, are about to change.
    fn check_prereqs(&self, index: usize) {
        let mut found = BTreeSet::new();
        let mut unvisited = vec![index];
        while let Some(holder) = unvisited.pop() {
            unvisited.extend(targets(&self.walk.steps[holder], RequisiteKind::Prereq).filter(|&target| {
                self.prereq_checks.get(target).is_some_and(|known| known.get().is_none())
                    && found.insert(target)
            }));
        }
        // A target runs after the step that names it, so the last one depends on no other.
        for target in found.into_iter().rev() {
            self.await_requisites(target, index);
            if self.is_over() {
                return;
            }
            let seen = match (self.seen(target), self.gate(target)) {
                // It ran in an earlier pass, so its change is no longer to come.
                (Some(earlier), _) => earlier,
                (None, Gate::Open { changed }) => {
                    self.perform(target, Purpose::CheckPrereq(&changed)).seen(true)
                }
                (None, Gate::Closed(outcome)) => {
                    let seen = outcome.seen(false);
                    self.progress.started(target);
                    self.conclude(target, false, || outcome);
                    seen
                }
            };
            self.prereq_checks[target].get_or_init(|| seen);
        }
    }

    /// Lets each listener react once. As in Salt, a `failhard` failure does not cancel what is owed.
    fn run_listeners(&self) {
        let steps = &self.walk.steps;
        let mut heard = IndexMap::<usize, IndexSet<String>>::new();
        for (index, step) in steps.iter().enumerate() {
            let own = targets(step, RequisiteKind::Listen).map(|source| (index, source));
            let others = targets(step, RequisiteKind::ListenIn).map(|listener| (listener, index));
            for (listener, source) in own.chain(others) {
                let (Some(listening), Some(changing)) = (steps.get(listener), steps.get(source)) else {
                    continue;
                };
                let answered = listening.earlier.is_some() && self.fresh(source).is_none();
                let is_owed = self.reactions.is_inherited(Watch { watcher: listener, source, listens: true });
                let is_due = |seen: Seen| seen.changed || (is_owed && seen.status != Status::Failed);
                if !answered && self.seen(source).is_some_and(is_due) {
                    heard.entry(listener).or_default().insert(gate::label(changing));
                }
            }
        }
        heard
            .retain(|listener, _| !self.walk.done.iter().any(|done| done.listener && done.step == *listener));
        self.halted.store(false, Ordering::SeqCst);
        for (listener, changed) in heard {
            if self.is_over() {
                break;
            }
            self.progress.started(listener);
            let changed = Vec::from_iter(changed);
            let seen = self.report(listener, true, || self.perform(listener, Purpose::Listen(&changed)));
            self.settle(listener, true, seen);
            // Nothing reacts to a listener's reaction.
            if self.seen(listener).is_none_or(|own| !own.changed) {
                self.reactions.cancel(listener);
            }
        }
    }
}

fn targets(step: &Step, kind: RequisiteKind) -> impl Iterator<Item = usize> {
    step.requisites.iter().filter(move |requisite| requisite.kind == kind).map(|requisite| requisite.step)
}
