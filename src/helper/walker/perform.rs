//! One step whose requisites let it run: guards, slots, check and apply, reaction, retries.

use std::sync::PoisonError;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::globals::Globals;
use super::guards::Guards;
use super::journaling::{Occasion, Undoing};
use super::python::PythonState;
use super::{Outcome, Walker, plan_fingerprint, slots, vet};
use crate::contract::{ActingRun, Apply, Bound, Deferred, Inspect, StateEntry, Verdict};
use crate::creation::Creation;
use crate::error::{Error, Result, error};
use crate::protocol::{RequisiteKind, Status, Step};
use crate::value::Map;

/// How often a pause between attempts looks for a stop request.
const STOP_POLL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose<'a> {
    /// The step's own turn, with the watched states that have changed.
    Run(&'a [String]),
    /// The reaction at the end of the walk, with the states heard to change.
    Listen(&'a [String]),
    /// A dry run on behalf of a step that names this one in `prereq`.
    CheckPrereq(&'a [String]),
}

impl Walker<'_> {
    pub(super) fn perform(&self, index: usize, purpose: Purpose) -> Outcome {
        let step = &self.walk.steps[index];
        let run = self.progress.run_for(index);
        match Performance::prepare(self, index, &*run, purpose) {
            Ok(performance) => performance.with_retries(),
            Err(cause) => misdeclared(step, cause),
        }
    }
}

/// A failure that is mended in the tree, so it says where.
fn misdeclared(step: &Step, cause: Error) -> Outcome {
    Outcome::new(Status::Failed, cause.at(step.place.clone()).to_string())
}

struct Performance<'a> {
    walker: &'a Walker<'a>,
    index: usize,
    step: &'a Step,
    run: &'a dyn ActingRun,
    purpose: Purpose<'a>,
    /// `None` for a state written in Python.
    entry: Option<&'static StateEntry>,
    globals: Globals,
    check_only: bool,
}

impl<'a> Performance<'a> {
    fn prepare(
        walker: &'a Walker<'a>,
        index: usize,
        run: &'a dyn ActingRun,
        purpose: Purpose<'a>,
    ) -> Result<Self> {
        let step = &walker.walk.steps[index];
        let entry = vet::entry_of(step)?;
        if matches!(purpose, Purpose::Listen(_))
            && let Some(StateEntry { name, reacts: false, .. }) = entry
        {
            return Err(error!("{name} has no reaction for `listen` to call").hint("use `onchanges`"));
        }
        let globals = Globals::split(step, entry)?;
        vet::check_host(entry, &globals)?;
        let check_only = walker.walk.dry_run || globals.test || matches!(purpose, Purpose::CheckPrereq(_));
        Ok(Self { walker, index, step, run, purpose, entry, globals, check_only })
    }

    fn with_retries(&self) -> Outcome {
        let mut outcome = self.attempt();
        if let Some(retry) = self.globals.retry.as_ref().filter(|_| !self.check_only) {
            let mut history = String::new();
            for attempt in 1..retry.attempts {
                if (outcome.status == Status::Succeeded) == retry.until || !self.pause(retry.pause()) {
                    break;
                }
                let ending = if outcome.status == Status::Failed { "failed" } else { "succeeded" };
                history += &format!("Attempt {attempt} {ending}: {}\n", outcome.comment);
                // What an earlier attempt changed stays changed.
                let (mut changes, has_acted) = (outcome.changes, outcome.has_acted);
                outcome = self.attempt();
                outcome.has_acted |= has_acted;
                changes.extend(std::mem::take(&mut outcome.changes));
                outcome.changes = changes;
            }
            outcome.comment.insert_str(0, &history);
        }
        if !self.check_only {
            let asked = |name| self.step.arguments.flag(name);
            if asked("reload_grains") {
                self.walker.progress.reload_grains();
            }
            if asked("force_reload_modules") || (asked("reload_modules") && !outcome.changes.is_empty()) {
                self.walker.host.forget();
            }
        }
        outcome
    }

    /// Sleeps, and says whether the walk should go on.
    fn pause(&self, length: Duration) -> bool {
        let clock = Instant::now();
        while !self.walker.progress.stop_requested() {
            match length.checked_sub(clock.elapsed()) {
                Some(left) => std::thread::sleep(left.min(STOP_POLL)),
                None => return true,
            }
        }
        false
    }

    fn attempt(&self) -> Outcome {
        // A tree's Python may change anything without a word.
        match self.walker.is_sequential && self.entry.is_some() {
            true => self.walker.host.begin_quiet(),
            false => self.walker.host.end_quiet(),
        }
        let mut warnings = self.globals.warnings.clone();
        let mut outcome = self.guarded(&mut warnings).unwrap_or_else(|cause| misdeclared(self.step, cause));
        outcome.warnings.append(&mut warnings);
        if outcome.status == Status::Pending && self.is_rehearsal() {
            self.walker.changes_pending.store(true, Ordering::SeqCst);
        }
        outcome
    }

    /// Whether this stands in for the step's turn in a real run, so that later steps count on its changes.
    fn is_rehearsal(&self) -> bool {
        self.walker.walk.dry_run && !matches!(self.purpose, Purpose::CheckPrereq(_))
    }

    /// Whether what is missing now might be there in a real run.
    fn follows_unmade_changes(&self) -> bool {
        self.walker.changes_pending.load(Ordering::SeqCst)
    }

    fn requires_unmade_change(&self) -> bool {
        let earlier = self.step.requisites.iter().filter(|requisite| requisite.orders());
        earlier
            .filter_map(|requisite| self.walker.seen(requisite.step))
            .any(|seen| seen.status == Status::Pending)
    }

    fn guarded(&self, warnings: &mut Vec<String>) -> Result<Outcome> {
        if ["unless", "onlyif", "check_cmd"].iter().any(|command| self.step.arguments.contains_key(*command))
        {
            self.walker.progress.about_to_act();
        }
        let guards = Guards { step: self.step, host: self.walker.host, run: self.run };
        let reason_to_skip = match guards.reason_to_skip(warnings) {
            Ok(reason) => reason,
            Err(cause) if self.follows_unmade_changes() => {
                warnings.push(format!("A guard cannot be asked before earlier changes are made: {cause}"));
                None
            }
            Err(cause) => {
                let directory = guards.missing_directory().ok_or(cause)?;
                warnings.push(format!("Its guard cannot run, because {directory} is not a directory"));
                Some("Skipped: its guard cannot run".into())
            }
        };
        let mut outcome = match reason_to_skip {
            Some(reason) => Outcome::new(Status::Succeeded, reason),
            None => self.bind_and_run(warnings)?,
        };
        // `check_cmd` judges the machine after the change, which a dry run has not made.
        let commands = &self.globals.check_commands;
        if !commands.is_empty() && outcome.status != Status::Pending && !self.follows_unmade_changes() {
            let (status, verdict) = match guards.confirm(commands) {
                Ok(true) => (Status::Succeeded, "check_cmd passed".into()),
                Ok(false) => (Status::Failed, "check_cmd failed".into()),
                Err(cause) => (Status::Failed, cause.to_string()),
            };
            outcome.status = status;
            outcome.comment = format!("{}\n{verdict}", outcome.comment);
        }
        Ok(outcome)
    }

    fn bind_and_run(&self, warnings: &mut Vec<String>) -> Result<Outcome> {
        let mut arguments = self.globals.arguments.clone();
        match slots::fill(&mut arguments, self.walker.host, self.run) {
            Err(cause) if self.follows_unmade_changes() => {
                let comment = format!("Cannot be checked before earlier changes are made: {cause}");
                return Ok(Outcome::new(Status::Pending, comment));
            }
            filled => filled?,
        }
        let name = arguments.get("name").map(ToString::to_string);
        let Some(entry) = self.entry else { return Ok(Outcome { name, ..self.run_python(arguments) }) };
        vet::check_paths(entry, &arguments, self.walker.host)?;
        let (mut state, unread) = (entry.bind)(arguments)?;
        warnings.extend(vet::unread_warnings(self.step, entry, &unread).iter().map(Error::to_string));
        let lock = &self.walker.umask;
        let outcome = match self.globals.umask {
            Some(mask) => {
                let _alone = lock.write().unwrap_or_else(PoisonError::into_inner);
                self.walker.host.with_umask(mask, || self.run_state(&mut *state))
            }
            None => {
                let _shared = lock.read().unwrap_or_else(PoisonError::into_inner);
                self.run_state(&mut *state)
            }
        };
        Ok(Outcome { name, ..outcome })
    }

    fn run_python(&self, arguments: Map) -> Outcome {
        let Self { step, run, check_only, walker: &Walker { host, .. }, .. } = *self;
        let perform =
            |state: &dyn Bound| self.act(state, state.check(&Inspect { host, run }), Occasion::OwnTurn);
        let state = PythonState { step, host, run, check_only, umask: self.globals.umask, perform: &perform };
        let _shared = self.walker.umask.read().unwrap_or_else(PoisonError::into_inner);
        self.walker.progress.about_to_act();
        if let Some(Err(cause)) = (!check_only).then(|| self.walker.prepare_to_act(self.index)) {
            return Outcome::new(Status::Failed, cause.to_string());
        }
        let mut outcome = match self.purpose {
            Purpose::Run(changed) | Purpose::CheckPrereq(changed) => state.run(arguments, true, changed),
            Purpose::Listen(changed) => state.run(arguments, false, changed),
        };
        if outcome.status == Status::Pending && self.is_rehearsal() {
            host.record_pending([Creation::Unknown]);
        }
        outcome.caveat = Undoing::Never.remark().filter(|_| outcome.status == Status::Pending);
        // It tells of its change only once it has made it.
        match check_only || (outcome.changes.is_empty() && outcome.status == Status::Succeeded) {
            true => outcome,
            false => {
                self.walker.journaled(self.index, (&outcome.changes.clone(), Undoing::Never), |_| outcome)
            }
        }
    }

    fn run_state(&self, state: &mut dyn Bound) -> Outcome {
        let on = Inspect { host: self.walker.host, run: self.run };
        let (changed, own) = match self.purpose {
            Purpose::Listen(changed) => (changed, None),
            Purpose::Run(changed) | Purpose::CheckPrereq(changed) => {
                let is_trigger =
                    |kind| matches!(kind, RequisiteKind::OnChanges | RequisiteKind::OnChangesAny);
                let is_prompted =
                    !changed.is_empty() || self.step.requisites.iter().any(|it| is_trigger(it.kind));
                let mut verdict = if self.check_only { state.rehearse(&on) } else { state.check(&on) };
                if !self.check_only
                    && matches!(verdict, Ok(Verdict::Change(_)))
                    && self.walker.join(self.index)
                {
                    verdict = state.check(&on);
                }
                let own = self.act(
                    state,
                    verdict,
                    if is_prompted { Occasion::Prompted } else { Occasion::OwnTurn },
                );
                let settled = own.status == Status::Failed || !(own.changes.is_empty() || own.is_no_reaction);
                if changed.is_empty() || self.entry.is_none_or(|entry| !entry.reacts) || settled {
                    return own;
                }
                (changed, Some(own).filter(|own| !own.changes.is_empty()))
            }
        };
        state.notify(changed);
        let mut reaction = self.act(state, state.react(&on), Occasion::Reaction);
        if let Some(mut own) = own {
            own.changes.extend(reaction.changes);
            (reaction.changes, reaction.has_acted) = (own.changes, own.has_acted || reaction.has_acted);
            reaction.comment = format!("{}\n{}", own.comment, reaction.comment);
        }
        reaction
    }

    fn act(&self, state: &dyn Bound, verdict: Result<Verdict<Deferred>>, occasion: Occasion) -> Outcome {
        let change = match verdict {
            Err(cause) => return Outcome::new(Status::Failed, cause.to_string()),
            Ok(Verdict::InPlace(why)) => return Outcome::new(Status::Succeeded, why),
            Ok(Verdict::Accumulate { file, name, texts }) => {
                self.run.accumulate(&file, &name, texts);
                return Outcome::new(Status::Succeeded, format!("Collected for {file}"));
            }
            Ok(Verdict::Change(change)) => change,
        };
        let host = self.walker.host;
        let undoing = match self.entry.filter(|_| !change.notes.is_lasting) {
            Some(entry) => self.walker.undoing(self.index, entry.effect, occasion),
            None => Undoing::Never,
        };
        let (is_no_reaction, file_changes) = (change.notes.is_no_reaction, change.notes.file_changes);
        let is_private = plan_fingerprint::is_private(self.step, &change.changes, host);
        let is_new = change.notes.creates.iter().any(|creation| match creation {
            Creation::File(path) | Creation::Directory(path) => *path == *self.step.name,
            other => *other == Creation::Server && occasion != Occasion::Reaction,
        });
        if self.check_only {
            let mut warnings = Vec::new();
            if let Some((refusal, may_pass_later)) = change.notes.objection {
                if !may_pass_later && !self.requires_unmade_change() {
                    let refused = Outcome::new(Status::Failed, refusal.to_string());
                    return Outcome { new_files: change.notes.new_files, ..refused };
                }
                warnings.push(format!("Unless an earlier state mends it, this will fail: {refusal}"));
            }
            if self.is_rehearsal() {
                host.record_pending(change.notes.creates);
            }
            let stakes = || plan_fingerprint::of_stakes(self.step, &change.notes.stakes, host);
            return Outcome {
                stakes: self.walker.walk.is_fingerprinted.then(stakes).flatten(),
                caveat: undoing.remark().filter(|_| !change.changes.is_empty()),
                changes: change.changes,
                is_no_reaction,
                is_private,
                file_changes,
                new_files: change.notes.new_files,
                warnings,
                ..Outcome::new(state.foreseen_status(), change.comment)
            };
        }
        self.walker.journaled(self.index, (&change.changes, undoing), |host| {
            let mut on = Apply { host, run: self.run, changes: Map::new(), warnings: Vec::new() };
            let ended = match (change.change)(&mut on) {
                Ok(comment) => Outcome::new(Status::Succeeded, comment),
                Err(cause) => Outcome::new(Status::Failed, cause.to_string()),
            };
            let file_changes = if ended.status == Status::Succeeded { file_changes } else { Map::new() };
            Outcome {
                changes: on.changes,
                warnings: on.warnings,
                is_no_reaction,
                is_private,
                file_changes,
                is_new,
                ..ended
            }
        })
    }
}
