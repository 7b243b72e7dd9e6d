//! `state.history` for a terminal: a line for each run.

use crate::arguments::Call;
use crate::protocol::Returned;
use crate::report::Body;
use crate::value::Value;

/// So many of a run's states are named.
const NAMED: usize = 3;

pub(super) fn describe(call: &Call, returned: Returned) -> Body {
    let wants_details = !call.positional.is_empty() || call.named.flag("run") || call.named.flag("details");
    match &returned.value {
        Value::List(runs) if returned.succeeded && !wants_details && !runs.is_empty() => {
            Body::Described { text: runs.iter().map(line).collect(), data: returned.value }
        }
        _ => Body::Value(returned),
    }
}

fn line(run: &Value) -> String {
    let field = |name| run.get(name).filter(|value| !value.is_none()).map(Value::to_string);
    let changed = run.get("changed").map_or(&[][..], Value::one_or_many);
    let mut ids: Vec<_> =
        changed.iter().take(NAMED).filter_map(|state| Some(state.get("id")?.to_string())).collect();
    ids.extend((changed.len() > NAMED).then(|| format!("{} more", changed.len() - NAMED)));
    let lasting = changed.iter().filter(|state| state.get("undoable") == Some(&false.into())).count();
    let parts = [
        field("run"),
        field("operator").map(|operator| operator.split(" (pid").next().unwrap_or_default().to_owned()),
        field("commit").map(|commit| commit.chars().take(8).collect()),
        field("rollback_of").map(|run| format!("undid {run}")).or((!ids.is_empty()).then(|| ids.join(", "))),
        (lasting > 0).then(|| format!("({lasting} cannot be undone)")),
        (run.get("whole") == Some(&false.into())).then(|| "(no whole journal)".into()),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join("  ").replace('\n', " ") + "\n"
}
