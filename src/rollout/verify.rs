//! `--verify` and `brine test`: the run after an apply must find nothing to do.

use std::collections::HashMap;

use crate::error::error;
use crate::protocol::Status;
use crate::report::{Body, HostReport, StateReport};
use crate::value::Value;

/// Fails each state of `report` that would change `again`.
pub(super) fn judge(report: &mut HostReport, again: HostReport) {
    compare(report, again, true);
}

/// Fails each state of `report` that has changed `again`, in a real run.
pub(crate) fn judge_second_run(report: &mut HostReport, again: HostReport) {
    compare(report, again, false);
}

fn compare(report: &mut HostReport, again: HostReport, is_dry_run: bool) {
    let [during, fails, runs, changes] = match is_dry_run {
        true => ["--verify", "would fail in the next run", "would run again", "would change again"],
        false => {
            ["the second run", "failed in the second run", "ran again", "changed again in the second run"]
        }
    };
    report.errors.extend(again.errors.into_iter().map(|error| error.during(during)));
    let (Body::States(states), Body::States(second)) = (&mut report.body, again.body) else { return };
    let places: HashMap<_, _> = states.iter().map(StateReport::key).zip(0..).collect();
    let is_settled = |state: &StateReport| {
        state.result.status == Status::Succeeded && (is_dry_run || state.result.changes.is_empty())
    };
    for mut unsettled in second.into_iter().filter(|state| !is_settled(state)) {
        let result = &unsettled.result;
        let attribute = |(name, change): (&Value, &Value)| match change.get("old").zip(change.get("new")) {
            Some((old, new)) => format!("{name} ({old} -> {new})"),
            None => name.to_string(),
        };
        let verdict = match Vec::from_iter(result.changes.iter().map(attribute)).join(", ") {
            _ if result.status == Status::Failed => format!("{fails}: {}", result.comment),
            attributes if attributes.is_empty() => format!("{runs}: {}", result.comment),
            attributes => format!("{changes}: {attributes}"),
        };
        let error = error!("the state '{}' {verdict}", unsettled.id);
        report.errors.push(error.hint("give it a guard such as `unless`, or find what undoes it"));
        let diff = result.changes.text("diff").map(|diff| format!("\n{diff}")).unwrap_or_default();
        let state = match places.get(&unsettled.key()) {
            Some(&place) => &mut states[place],
            None => {
                unsettled.result.changes.clear();
                states.push_mut(unsettled)
            }
        };
        state.result.status = Status::Failed;
        state.result.comment += &format!("\nIt {verdict}{diff}");
    }
}
