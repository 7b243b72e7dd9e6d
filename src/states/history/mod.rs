//! `state.history`: the runs that have changed this host.

use crate::contract::{Family, Platform, Reply, functions};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::journal::Past;
use crate::value::{Map, Value, map};

pub(super) static FAMILY: Family =
    Family { functions: &[FUNCTIONS], platform: Platform::Both, ..Family::DEFAULT };

functions! {
    /// The runs that changed this host and whose journals it still holds, newest first.
    "state.history" History {
        /// Only this one, with the states that it changed.
        run: Option<String>,
        /// Print those states for every run. They are always there for `--out json`.
        _details: bool = false,
    } => state_history(given, host);
}

fn state_history(given: History, host: &Reader) -> Result<impl Reply> {
    history(host, given.run.as_deref())
}

fn history(host: &Reader, wanted: Option<&str>) -> Result<Value> {
    let is_wanted = |run: &str| wanted.is_none_or(|wanted| wanted == run);
    let (mut runs, mut unrecorded) = (Vec::new(), host.unrecorded_runs());
    unrecorded.retain(|run| is_wanted(run));
    let without_journal =
        |run: String| map! { "run" => run, "changed" => Value::List(Vec::new()), "whole" => false };
    for stored in host.journals()?.into_iter().rev().filter(|stored| is_wanted(&stored.run)) {
        runs.extend(std::iter::from_fn(|| unrecorded.pop_if(|run| *run > stored.run)).map(without_journal));
        let is_whole = unrecorded.pop_if(|run| *run == stored.run).is_none();
        runs.extend(Past::read(host, &stored.folder)?.map(|past| describe(&past, is_whole)));
    }
    runs.extend(unrecorded.into_iter().rev().map(without_journal));
    match wanted {
        Some(run) if runs.is_empty() => Err(error!("this host knows no run {run}").hint("leave the id out")),
        _ => Ok(runs.into()),
    }
}

fn describe(past: &Past, is_whole: bool) -> Map {
    let changed = past.acts().map(|(_, act)| {
        map! {
            "id" => &act.id,
            "function" => &act.function,
            "changes" => act.changes.clone(),
            "undoable" => act.undoable,
        }
    });
    let header = past.header.clone();
    map! {
        "run" => header.run,
        "time" => header.time,
        "operator" => header.operator,
        "commit" => header.commit,
        "rollback_of" => header.rollback_of,
        "changed" => changed.collect::<Value>(),
        "whole" => is_whole,
    }
}
