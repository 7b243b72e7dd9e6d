//! A compiled graph on its way to a host, and each state's result on its way back.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Supplies;
use crate::error::{Error, Place};
use crate::value::Map;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Walk {
    /// In the order they run.
    pub steps: Vec<Step>,
    pub dry_run: bool,
    /// Stop at the first failure.
    pub failhard: bool,
    /// The grains file that the steps were compiled for. A dry run takes it for the host's own.
    pub compiled_grains: Map,
    /// For a dry run that only asks a question: what it foresees is forgotten afterwards.
    pub aside: bool,
    /// The grains that the templates rendered ahead have read.
    pub template_grains: GrainsRead,
}

/// Top-level names of grains, misses included.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct GrainsRead {
    pub names: BTreeSet<String>,
    /// Something went through all of them.
    pub all: bool,
}

impl GrainsRead {
    pub fn contains(&self, name: &str) -> bool {
        self.all || self.names.contains(name)
    }

    pub fn absorb(&mut self, other: &Self) {
        self.all |= other.all;
        self.names.extend(other.names.iter().cloned());
    }

    /// The grains that were read and differ between two grains files.
    pub fn changed(&self, before: &Map, after: &Map) -> BTreeSet<String> {
        let differing =
            before.keys().chain(after.keys()).filter(|name| before.get(*name) != after.get(*name));
        differing.map(ToString::to_string).filter(|name| self.contains(name)).collect()
    }
}

/// One state: a function, a name and arguments.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Step {
    pub id: String,
    pub sls: Option<String>,
    /// Where it was declared.
    pub place: Option<Place>,
    /// The `file` of `file.managed`.
    pub module: String,
    pub function: String,
    pub name: String,
    /// Untyped, with `name` and the global arguments, without the requisites.
    pub arguments: Map,
    pub requisites: Vec<Requisite>,
    pub supplies: Supplies,
    /// What an earlier pass gave. It stands, unless something that the step reacts to changes or fails anew.
    pub earlier: Option<StateResult>,
    /// Why the step fails without running, where Salt fails one state and not the whole compile.
    pub refusal: Option<Error>,
    /// Whether the tree's own `_states` give it.
    pub python: bool,
    /// What the compile found odd about it, to be shown with its result.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Requisite {
    pub kind: RequisiteKind,
    /// An index into the walk's steps.
    pub step: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum RequisiteKind {
    Require,
    RequireAny,
    Watch,
    WatchAny,
    OnChanges,
    OnChangesAny,
    OnFail,
    OnFailAny,
    OnFailAll,
    /// Points forwards, at the step whose coming change is the condition.
    Prereq,
    /// Points back at a step that names this one in `prereq`.
    PreRequired,
    Listen,
    /// Held by the step that is listened to, and points at the listener.
    ListenIn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Status {
    Succeeded,
    /// A dry run found something to change.
    Pending,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StateResult {
    /// An index into the walk's steps.
    pub step: usize,
    /// Whether this is the extra reaction that `listen` adds at the end of a walk.
    pub listener: bool,
    /// The state's name once slots are filled.
    pub name: String,
    pub status: Status,
    pub comment: String,
    pub changes: Map,
    pub warnings: Vec<String>,
    /// The host's local time, as `HH:MM:SS.ffffff`.
    pub start_time: String,
    pub duration_ms: f64,
}

impl StateResult {
    /// A failure that the controller has to record itself.
    pub fn failure(step: usize, name: &str, comment: String) -> Self {
        Self {
            step,
            listener: false,
            name: name.to_owned(),
            status: Status::Failed,
            comment,
            changes: Map::new(),
            warnings: Vec::new(),
            start_time: String::new(),
            duration_ms: 0.0,
        }
    }
}
