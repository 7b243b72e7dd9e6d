//! A compiled graph on its way to a host, and each state's result on its way back.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::{Blob, Content, SourceEntry, Supplies, TreeSource};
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
    pub is_probe: bool,
    /// The grains that the templates rendered ahead have read.
    pub template_grains: GrainsRead,
    /// Whether it follows on no other: what earlier walks foresaw and accumulated is forgotten.
    pub is_first: bool,
    /// Whether it waits until no other run is changing the host.
    pub exclusive: bool,
    /// Whether each result is to have its `files_fingerprint`.
    pub is_fingerprinted: bool,
    /// What this very walk did before the host rebooted.
    pub done: Vec<StateResult>,
    /// For the journal, the steps that hold a secret, each with its id without one.
    pub masked_ids: BTreeMap<usize, String>,
    /// From the tree's `_grains`.
    pub python_grains: Map,
    /// Whether the output of commands is sent as it comes.
    pub streams: bool,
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

    #[cfg(feature = "controller")]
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
    /// The secrets in its arguments that are too short to be known by their text alone. They stay on the controller.
    #[serde(default)]
    pub secrets: Vec<String>,
}

impl Step {
    /// Salt's key for its result.
    pub fn key(&self) -> String {
        state_key(&self.module, &self.id, &self.name, &self.function)
    }

    /// Such as `file.managed`.
    pub fn full_function(&self) -> String {
        format!("{}.{}", self.module, self.function)
    }

    /// Whether something that is asked of the machine may skip it.
    pub fn has_guard(&self) -> bool {
        ["unless", "onlyif", "creates"].iter().any(|guard| self.arguments.contains_key(*guard))
    }

    /// Whether a guard or a requisite may keep it from running.
    pub fn may_be_skipped(&self) -> bool {
        use RequisiteKind::*;
        let is_condition =
            |kind| matches!(kind, OnChanges | OnChangesAny | OnFail | OnFailAny | OnFailAll | Prereq);
        self.has_guard() || self.requisites.iter().any(|requisite| is_condition(requisite.kind))
    }

    /// The environment of its sources.
    pub fn environment(&self) -> &str {
        self.arguments.text("saltenv").or(self.arguments.text("__env__")).unwrap_or("base")
    }

    /// Whether a real run ends once the step has this status. Its own `failhard` wins over the setting.
    pub fn ends_run(&self, status: Status, failhard: bool) -> bool {
        status == Status::Failed && self.arguments.get("failhard").map_or(failhard, |flag| flag.is_truthy())
    }

    pub fn has_late_template(&self) -> bool {
        self.contents().iter().any(|(_, content)| matches!(content, Content::Template { ahead: None, .. }))
    }

    #[cfg(feature = "controller")]
    pub fn broken_template(&self) -> Option<Error> {
        self.contents().into_iter().find_map(|(_, content)| match content {
            Content::Failed(error) => Some(error.clone()),
            _ => None,
        })
    }

    /// Where each of its blobs probably goes.
    pub fn destinations(&self) -> impl Iterator<Item = (Utf8PathBuf, Blob)> {
        self.contents().into_iter().filter_map(|(path, content)| Some((path, content.blob()?)))
    }

    fn contents(&self) -> Vec<(Utf8PathBuf, &Content)> {
        let name = Utf8Path::new(&self.name);
        let mut all: Vec<_> =
            self.supplies.inline.values().map(|content| (name.to_owned(), content)).collect();
        for source in self.supplies.sources.values() {
            match source {
                TreeSource::File(file) => all.push((name.to_owned(), &file.content)),
                TreeSource::Directory(entries) => {
                    all.extend(entries.iter().filter_map(|(path, entry)| match entry {
                        SourceEntry::File(file) => Some((name.join(path), &file.content)),
                        _ => None,
                    }))
                }
            }
        }
        all
    }
}

pub(crate) fn state_key(module: &str, id: &str, name: &str, function: &str) -> String {
    [module, id, name, function].join("_|-")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Requisite {
    pub kind: RequisiteKind,
    /// An index into the walk's steps.
    pub step: usize,
}

impl Requisite {
    /// Whether it has a say in when its step runs.
    pub fn orders(&self) -> bool {
        !matches!(self.kind, RequisiteKind::Listen | RequisiteKind::ListenIn)
    }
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
    /// For a saved plan, a digest of the files that the step may replace.
    #[serde(rename = "basis")]
    pub files_fingerprint: Option<String>,
    /// For a saved plan, a digest of all else that the change destroys or reads.
    #[serde(default)]
    pub stakes: Option<String>,
    /// For a pending change, what stands in the way of a rollback.
    #[serde(default)]
    pub caveat: Option<String>,
    /// Whether it may have changed the host.
    #[serde(default)]
    pub has_acted: bool,
    /// Whether its changes tell of a file that others cannot read.
    #[serde(default)]
    pub is_private: bool,
    /// In a saved plan, a digest of the changes before they were masked.
    #[serde(default)]
    pub fingerprint: Option<String>,
    /// What became of the file that the state keeps, for `sub_state_run`.
    #[serde(default)]
    pub file_changes: Map,
    #[serde(default)]
    pub is_parallel: bool,
    /// In a dry run, the `diff` of each file that would be new, by its path.
    #[serde(default)]
    pub new_files: Map,
    /// Whether it has made the path in its name, or started the service.
    #[serde(default)]
    pub is_new: bool,
    /// Whether it has failed only because a requisite did.
    #[serde(default)]
    pub is_held_back: bool,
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
            files_fingerprint: None,
            stakes: None,
            caveat: None,
            has_acted: false,
            is_private: false,
            fingerprint: None,
            file_changes: Map::new(),
            is_parallel: false,
            new_files: Map::new(),
            is_new: false,
            is_held_back: false,
        }
    }
}
