//! Lets a family do the work of several steps at once.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ptr;

use super::journaling::Undoing;
use super::{Outcome, Walker, slots};
use crate::contract::{Batching, Joining, Joint, Risk, Share};
use crate::protocol::{RequisiteKind, Status, Step};
use crate::states;
use crate::sync::locked;
use crate::value::Map;

/// With one of these, more happens in a step's turn than its state.
const WRAPPING: [&str; 7] = ["check_cmd", "parallel", "reload_grains", "retry", "runas", "test", "umask"];

#[derive(Default)]
pub(super) struct Batches {
    /// The steps that have been in a joint. They are in no second one, which would fail in the same way.
    joined: BTreeSet<usize>,
    /// What a joint has done for steps that have not been reported yet.
    shares: BTreeMap<usize, Share>,
    /// Those steps, which have their turns next.
    due: VecDeque<usize>,
}

fn batching_of(step: &Step) -> Option<&'static Batching> {
    states::of_step(step)?.family.batching
}

impl Walker<'_> {
    /// Runs `walk` between the families' preparations and what they have put off.
    pub(super) fn with_foresight(&self, walk: impl FnOnce()) {
        let steps = self.walk.steps.iter().filter(|step| step.earlier.is_none());
        let steps = Vec::from_iter(steps.filter_map(|step| Some((batching_of(step)?, step))));
        let mut finishes = Vec::new();
        for batching in states::families().filter_map(|family| family.batching) {
            let own = steps.iter().filter(|(other, _)| ptr::eq(*other, batching));
            let own = Vec::from_iter(own.map(|(_, step)| *step));
            if !own.is_empty() {
                (batching.foresee)(self.host, &own);
                finishes.extend(batching.finish);
            }
        }
        walk();
        self.host.end_quiet();
        for cause in finishes.into_iter().filter_map(|finish| finish(self.host).err()) {
            self.progress.notice(format!("what was put off until the end has failed: {cause}"));
        }
    }

    /// Says whether the change that the step is about to make may have been made, with those of later steps.
    pub(super) fn join(&self, index: usize) -> bool {
        let step = &self.walk.steps[index];
        let Some(join) = batching_of(step).and_then(|batching| batching.join) else { return false };
        if !self.is_plain(index) {
            return false;
        }
        let joining = if step.arguments.flag("aggregate") { Joining::Asked } else { Joining::Unnoticed };
        let mut candidates = self.candidates(index, joining);
        let joint = loop {
            let steps = Vec::from_iter(candidates.iter().map(|&candidate| &self.walk.steps[candidate]));
            let Some(Joint { members, apply }) =
                (steps.len() > 1).then(|| join(self.host, &steps, joining)).flatten()
            else {
                return false;
            };
            // The family may have left out a step that another one requires.
            let members = Vec::from_iter(members.into_iter().map(|position| candidates[position]));
            candidates = vec![index];
            for &member in &members[1..] {
                candidates.extend(self.is_free(member, &candidates).then_some(member));
            }
            if candidates == members {
                break apply;
            }
        };
        locked(&self.batches).joined.extend(&candidates);
        if candidates.iter().any(|&member| self.prepare_to_act(member).is_err()) {
            return false;
        }
        let mut shares = Vec::new();
        let journal = |member, work: &mut dyn FnMut(&_) -> Map| {
            let outcome = |host: &_| Outcome { changes: work(host), ..Outcome::new(Status::Succeeded, "") };
            self.journaled(member, (&Map::new(), Undoing::Packages), outcome);
        };
        let mut joint = Some(joint);
        journal(index, &mut |host| {
            shares = joint.take().and_then(|apply| apply(host).ok()).unwrap_or_default();
            shares.first().map(|share| share.changes.clone()).unwrap_or_default()
        });
        if shares.iter().any(|share| !share.changes.is_empty()) {
            for (&member, share) in candidates.iter().zip(&shares).skip(1) {
                if !share.changes.is_empty() {
                    journal(member, &mut |_| share.changes.clone());
                }
            }
            let mut batches = locked(&self.batches);
            batches.shares.extend(candidates.iter().copied().zip(shares));
            batches.due.extend(&candidates[1..]);
        }
        true
    }

    fn candidates(&self, index: usize, joining: Joining) -> Vec<usize> {
        let (first, mut found) = (&self.walk.steps[index], vec![index]);
        for (later, step) in self.walk.steps.iter().enumerate().skip(index + 1) {
            if self.seen(later).is_some() {
                continue;
            }
            let is_kin = step.module == first.module && states::holds(step, |it| it.joins);
            let is_willing = match joining {
                Joining::Unnoticed => step.arguments.get("aggregate").is_none_or(|asked| asked.is_truthy()),
                Joining::Asked => step.arguments.flag("aggregate"),
            };
            // If a requisite in the same transaction fails, it is too late to hold back.
            let along = if joining == Joining::Asked { &found[..] } else { &[] };
            if is_kin
                && is_willing
                && self.is_plain(later)
                && !step.may_be_skipped()
                && self.is_free(later, along)
            {
                found.push(later);
            } else if joining == Joining::Unnoticed || (!is_kin && states::bears_on_packages(step)) {
                break;
            }
        }
        found
    }

    fn is_plain(&self, index: usize) -> bool {
        let step = &self.walk.steps[index];
        states::holds(step, |it| it.joins)
            && step.refusal.is_none()
            && !step.ends_run(Status::Failed, self.walk.failhard)
            && states::risk(step) < Risk::Connection
            && !WRAPPING.iter().any(|name| step.arguments.flag(name))
            && !slots::occur_in(&step.arguments)
            && !locked(&self.batches).joined.contains(&index)
    }

    /// Whether each of its requisites has succeeded, or is among `along`.
    fn is_free(&self, index: usize, along: &[usize]) -> bool {
        self.walk.steps[index].requisites.iter().filter(|requisite| requisite.orders()).all(|requisite| {
            let has_succeeded =
                self.seen(requisite.step).is_some_and(|seen| seen.status == Status::Succeeded);
            matches!(requisite.kind, RequisiteKind::Require | RequisiteKind::Watch)
                && (has_succeeded || along.binary_search(&requisite.step).is_ok())
        })
    }

    /// Gives the members of a joint their turns at once, since their changes are made and must be reported.
    pub(super) fn run_joined(&self) {
        let next = || locked(&self.batches).due.pop_front();
        while let Some(member) = next() {
            self.progress.started(member);
            self.run_step(member);
        }
    }

    /// Adds what a joint has done for the step to what its own turn has.
    pub(super) fn with_share(&self, index: usize, mut own: Outcome) -> Outcome {
        let Some(Share { mut changes, comment, failure }) = locked(&self.batches).shares.remove(&index)
        else {
            return own;
        };
        if let Some(cause) = failure {
            (own.status, own.comment) = (Status::Failed, cause.to_string());
        } else if own.status == Status::Succeeded && !changes.is_empty() {
            own.comment = comment;
        }
        own.has_acted |= !changes.is_empty();
        for (name, change) in own.changes {
            changes.entry(name).or_insert(change);
        }
        Outcome { changes, ..own }
    }
}
