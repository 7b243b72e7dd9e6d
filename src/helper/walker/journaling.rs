//! What the journal is told about a state that acts.

use std::collections::BTreeMap;

use super::{Outcome, Walker};
use crate::system::journal::{Act, Watcher};
use crate::value::{Map, Value};

/// The families that change nothing but what the journal records.
const UNDOABLE: &[&str] = &[
    "alias",
    "archive",
    "environ",
    "event",
    "file",
    "grains",
    "host",
    "ini",
    "reg",
    "service",
    "ssh_auth",
    "ssh_known_hosts",
    "test",
    "win_path",
];
const PACKAGE_STATES: &[&str] = &["installed", "latest", "removed", "uptodate"];

impl Walker<'_> {
    /// Does a step's `work`, with its debts and its journal written first.
    pub(super) fn journaled(&self, index: usize, foreseen: &Map, work: impl FnOnce() -> Outcome) -> Outcome {
        let step = &self.walk.steps[index];
        let watching = self.debts.watching(index).map(|watch| &self.walk.steps[watch.watcher]);
        let services = watching.filter(|step| step.module == "service" && step.function == "running");
        let is_pkg = step.module == "pkg" && PACKAGE_STATES.contains(&step.function.as_str());
        let act = Act {
            id: self.walk.masked_ids.get(&index).unwrap_or(&step.id).clone(),
            function: step.full_function(),
            changes: foreseen.keys().map(Value::to_string).collect(),
            undoable: !step.python && (is_pkg || UNDOABLE.contains(&step.module.as_str())),
            watchers: services
                .map(|step| Watcher { service: step.name.clone(), reload: step.arguments.flag("reload") })
                .collect(),
        };
        self.session.about_to_act();
        self.debts.incur(index);
        let packages = |outcome: &Outcome| match step.module.as_str() {
            "pkg" => versions(&outcome.changes),
            _ => BTreeMap::new(),
        };
        let mut outcome = self.host.acting(act, work, packages);
        let failure = self.host.journal_failure();
        outcome.warnings.extend(failure.map(|cause| format!("This is not in the journal: {cause}")));
        outcome
    }
}

fn versions(changes: &Map) -> BTreeMap<String, (String, String)> {
    let pair = |change: &Value| {
        Some((change.get("old")?.as_str()?.to_owned(), change.get("new")?.as_str()?.to_owned()))
    };
    changes.iter().filter_map(|(name, change)| Some((name.to_string(), pair(change)?))).collect()
}
