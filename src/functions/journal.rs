//! `state.history`: the runs that have changed this host.

use super::functions;
use crate::error::Result;
use crate::system::Reader;
use crate::system::journal::{Past, Record};
use crate::value::{Value, map};

functions! {
    /// The runs that changed this host and whose journals it still holds, newest first.
    "state.history" History {} => |_, host, _| history(host);
}

fn history(host: &Reader) -> Result<Value> {
    let mut runs = Vec::new();
    for (_, read) in host.past_runs()?.into_iter().rev() {
        runs.extend(read()?.map(describe));
    }
    Ok(runs.into())
}

fn describe(Past { header, records, .. }: Past) -> Value {
    let changed = records.into_iter().filter_map(|(_, record)| match record {
        Record::State(act) => Some(map! {
            "id" => act.id,
            "function" => act.function,
            "changes" => act.changes,
            "undoable" => act.undoable,
        }),
        _ => None,
    });
    let run = map! {
        "run" => header.run,
        "time" => header.time,
        "operator" => header.operator,
        "commit" => header.commit,
        "rollback_of" => header.rollback_of,
        "changed" => changed.collect::<Value>(),
    };
    run.into()
}
