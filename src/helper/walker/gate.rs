//! Whether a step runs, given how its requisites ended.

use indexmap::IndexSet;

use super::Outcome;
use crate::protocol::{Requisite, RequisiteKind, StateResult, Status, Step};

/// What a step's outcome means to the steps that name it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seen {
    pub status: Status,
    pub changed: bool,
    /// False if its own requisites kept it from running.
    pub ran: bool,
}

impl Seen {
    pub fn earlier(result: &StateResult) -> Self {
        Self { status: result.status, changed: !result.changes.is_empty(), ran: true }
    }

    fn failed(self) -> bool {
        self.status == Status::Failed
    }

    fn changed_well(self) -> bool {
        self.changed && !self.failed()
    }
}

#[expect(clippy::large_enum_variant, reason = "there is one at a time")]
pub(super) enum Gate {
    /// The step runs. `changed` names the watched states that have changed.
    Open {
        changed: Vec<String>,
    },
    Closed(Outcome),
}

/// `seen` gives nothing for a step that has not ended, which happens only while a `prereq` is foretold.
pub(super) fn decide(steps: &[Step], index: usize, seen: impl Fn(&Requisite) -> Option<Seen>) -> Gate {
    use RequisiteKind::*;
    let ended: Vec<_> = steps[index]
        .requisites
        .iter()
        .filter_map(|requisite| Some((requisite.kind, steps.get(requisite.step)?, seen(requisite)?)))
        .collect();
    let of = |kinds: &'static [RequisiteKind]| {
        ended.iter().filter(move |(kind, ..)| kinds.contains(kind)).map(|&(_, step, seen)| (step, seen))
    };
    let none_is = |kinds, wanted: fn(Seen) -> bool| {
        of(kinds).next().is_some() && !of(kinds).any(|(_, seen)| wanted(seen))
    };

    let mut blocking: Vec<_> = of(&[Require, Watch, Prereq, PreRequired]).collect();
    for kinds in [&[RequireAny], &[WatchAny]] {
        if none_is(kinds, |seen| seen.ran && !seen.failed()) {
            blocking.extend(of(kinds));
        }
    }
    let failed: IndexSet<_> =
        blocking.iter().filter(|(_, seen)| seen.failed()).map(|(step, _)| qualified_id(step)).collect();
    if !failed.is_empty() {
        let comment = format!("Not run, because a requisite failed: {}", Vec::from_iter(failed).join(", "));
        return Gate::Closed(Outcome { is_held_back: true, ..Outcome::new(Status::Failed, comment) });
    }

    let skipped = |why| Gate::Closed(Outcome::new(Status::Succeeded, format!("Not run, because {why}")));
    if none_is(&[Prereq], |seen| seen.status == Status::Pending) {
        return skipped("no prereq target is about to change");
    }
    // A dry run cannot know that a pending change will succeed, so it shows the handler too.
    let may_fail: fn(Seen) -> bool = |seen| seen.status != Status::Succeeded;
    if none_is(&[OnFail], may_fail) || none_is(&[OnFailAny], may_fail) {
        return skipped("no onfail target failed");
    }
    if !of(&[OnFailAll]).all(|(_, seen)| may_fail(seen)) {
        return skipped("not every onfail_all target failed");
    }
    if none_is(&[OnChanges, OnChangesAny], Seen::changed_well) {
        return skipped("no onchanges target changed");
    }
    let changed = of(&[Watch, WatchAny]).filter(|(_, seen)| seen.changed_well());
    Gate::Open { changed: changed.map(|(step, _)| label(step)).collect() }
}

/// A step as a requisite names it.
pub(super) fn label(step: &Step) -> String {
    format!("{}: {}", step.module, step.id)
}

fn qualified_id(step: &Step) -> String {
    step.sls.as_ref().map_or_else(|| step.id.clone(), |sls| format!("{sls}.{}", step.id))
}
