//! `--verify`: the dry run after an apply must find nothing to do.

use std::collections::HashMap;

use crate::error::error;
use crate::protocol::Status;
use crate::report::{Body, HostReport, StateReport};
use crate::value::Value;

/// Fails each state of `report` that would change `again`.
pub(super) fn judge(report: &mut HostReport, again: HostReport) {
    report.errors.extend(again.errors.into_iter().map(|error| error.during("--verify")));
    let (Body::States(states), Body::States(second)) = (&mut report.body, again.body) else { return };
    let places: HashMap<_, _> = states.iter().map(StateReport::key).zip(0..).collect();
    for mut unsettled in second.into_iter().filter(|state| state.result.status != Status::Succeeded) {
        let result = &unsettled.result;
        let attribute = |(name, change): (&Value, &Value)| match change.get("old").zip(change.get("new")) {
            Some((old, new)) => format!("{name} ({old} -> {new})"),
            None => name.to_string(),
        };
        let verdict = match Vec::from_iter(result.changes.iter().map(attribute)).join(", ") {
            _ if result.status == Status::Failed => format!("would fail in the next run: {}", result.comment),
            attributes if attributes.is_empty() => format!("would run again: {}", result.comment),
            attributes => format!("would change again: {attributes}"),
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
