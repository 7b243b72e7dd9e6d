//! The JSON of `--report`. Fields may be added within a version; anything else needs a new one.

use std::collections::BTreeMap;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use crate::error::{Place, Result, error};
use crate::inventory::Shard;
use crate::report::{Body, HostReport, Mask, Outcome, StateOutcome, StateReport, Tally};
use crate::secrets::{self, Scope};
use crate::tree::read_text;
use crate::value::{Map, Value};

const FORMAT: &str = "brine-report";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    format: String,
    version: u32,
    /// The version of the program.
    brine: String,
    /// As `state.rollback` takes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub status: Ending,
    pub started: String,
    pub ended: Option<String>,
    /// What stopped the run as a whole.
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<ShardRecord>,
    /// It was merged from reports that may not list every targeted host.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    pub summary: Tally,
    pub hosts: BTreeMap<String, HostRecord>,
}

/// Which shard a run was, and of what.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ShardRecord {
    #[serde(flatten)]
    pub shard: Shard,
    pub target: String,
    pub function: String,
    #[serde(rename = "dry_run")]
    pub is_dry_run: bool,
    #[serde(rename = "retry")]
    pub is_retry: bool,
    /// What the shards of one run are all called.
    #[serde(default)]
    pub run: Option<String>,
    /// A digest of the function's arguments.
    #[serde(default)]
    pub arguments: Option<String>,
    /// A digest of each file that it read of the state tree.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Ending {
    /// Not yet, or brine was killed.
    Running,
    Finished,
    Interrupted,
    /// Bad usage or configuration.
    Error,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct HostRecord {
    pub outcome: Outcome,
    /// For a skipped host, the reason.
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    /// In the order they ran.
    pub states: Vec<StateRecord>,
    /// What a function other than `state.*` returned.
    pub value: Value,
    /// Of a function's command that has failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i64>,
    /// When its turn began and ended, from the start of the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span_ms: Option<[u64; 2]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StateRecord {
    pub id: String,
    pub sls: Option<String>,
    pub function: String,
    pub name: String,
    pub outcome: StateOutcome,
    pub comment: String,
    pub changes: Map,
    pub warnings: Vec<String>,
    pub duration_ms: f64,
    /// By the host's clock.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub start_time: String,
    /// Its requisites, by their places among the host's states.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<usize>,
    #[serde(default, skip_serializing_if = "is_empty")]
    pub new_files: Map,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
    /// It has failed only because a requisite did.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub held_back: bool,
}

fn is_empty(map: &Map) -> bool {
    map.is_empty()
}

impl Record {
    pub(super) fn new() -> Self {
        Self {
            format: FORMAT.into(),
            version: VERSION,
            brine: env!("CARGO_PKG_VERSION").into(),
            id: None,
            status: Ending::Running,
            started: now(),
            ended: None,
            error: None,
            shard: None,
            partial: false,
            summary: Tally::default(),
            hosts: BTreeMap::new(),
        }
    }

    pub fn read(path: &Utf8Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Heading {
            format: String,
            version: u32,
        }
        let text = read_text(path)?;
        let refuse = |problem: String| error!("{problem}").at(Place::new(path.as_str(), 0));
        let foreign = |problem| refuse(problem).hint("give a file that --report wrote");
        let damaged = |cause| foreign(format!("the file is not a report: {cause}"));
        match serde_json::from_str(&text).map_err(damaged)? {
            Heading { format, .. } if format != FORMAT => Err(foreign("the file is not a report".into())),
            Heading { version: VERSION, .. } => serde_json::from_str(&text).map_err(damaged),
            Heading { version, .. } => {
                Err(refuse(format!("the report has version {version}, and this brine reads {VERSION}"))
                    .hint("use the brine that wrote it"))
            }
        }
    }

    /// Whether there may be targeted hosts that it does not list.
    pub fn may_lack_hosts(&self) -> bool {
        self.partial || (self.hosts.is_empty() && self.status != Ending::Finished)
    }

    pub fn why_unfinished(&self) -> Option<&str> {
        match self.status {
            Ending::Finished => None,
            Ending::Running => Some("the run has not ended"),
            Ending::Interrupted => Some("the run was interrupted"),
            Ending::Error => self.error.as_deref().or(Some("the run was refused")),
        }
    }

    /// A host that is there already keeps its states, and the worse of the two outcomes.
    pub fn add(&mut self, id: &str, host: HostRecord) {
        let Some(known) = self.hosts.get_mut(id) else {
            self.hosts.insert(id.to_owned(), host);
            return;
        };
        let severity = |outcome: &Outcome| {
            let order =
                [Outcome::Ok, Outcome::Changed, Outcome::Skipped, Outcome::Unreachable, Outcome::Failed];
            order.iter().position(|listed| listed == outcome)
        };
        known.outcome = std::cmp::max_by_key(known.outcome, host.outcome, severity);
        known.errors.extend(host.errors);
        known.warnings.extend(host.warnings);
        let earlier = known.states.len();
        known.states.extend(host.states.into_iter().map(|state| StateRecord {
            after: state.after.iter().map(|place| place.saturating_add(earlier)).collect(),
            ..state
        }));
        known.value = host.value;
    }

    /// Counts the hosts.
    pub fn sum_up(&mut self) {
        self.summary = Tally::default();
        self.hosts.values().for_each(|host| self.summary.count(host.outcome));
    }
}

impl Mask for Record {
    fn mask(&mut self) {
        self.error.iter_mut().for_each(secrets::mask_text);
        self.hosts.values_mut().for_each(Mask::mask);
    }
}

impl Mask for HostRecord {
    fn mask(&mut self) {
        if !self.value.is_none() {
            Scope::of_function().value(&mut self.value);
        }
        let mut texts = Vec::from_iter(self.errors.iter_mut().chain(&mut self.warnings));
        for state in &mut self.states {
            Scope::default().map(&mut state.changes);
            Scope::default().map(&mut state.new_files);
            texts.extend([&mut state.id, &mut state.name, &mut state.comment]);
            texts.extend(&mut state.warnings);
        }
        texts.into_iter().for_each(secrets::mask_text);
    }
}

impl HostRecord {
    pub(super) fn without_result(outcome: Outcome, why: String) -> Self {
        let (warnings, states, value, exit_code, span_ms) = Default::default();
        match outcome.is_success() {
            true => {
                Self { outcome, errors: warnings, warnings: vec![why], states, value, exit_code, span_ms }
            }
            false => Self { outcome, errors: vec![why], warnings, states, value, exit_code, span_ms },
        }
    }

    pub(super) fn of(report: &HostReport) -> Self {
        let mut record = Self {
            outcome: report.outcome(),
            errors: report.errors.iter().map(ToString::to_string).collect(),
            warnings: report.warnings.iter().map(ToString::to_string).collect(),
            states: Vec::new(),
            value: Value::None,
            exit_code: report.exit_code,
            span_ms: None,
        };
        match &report.body {
            Body::States(states) => record.states = states.iter().map(StateRecord::of).collect(),
            Body::Value(_) | Body::Described { .. } => record.value = report.data(),
            _ if record.outcome == Outcome::Skipped => record.errors.push(report.data().to_string()),
            _ => {}
        }
        record.states.extend(report.tests.iter().map(StateRecord::of));
        record
    }
}

impl StateRecord {
    fn of(state: &StateReport) -> Self {
        let result = &state.result;
        Self {
            id: state.id.clone(),
            sls: state.sls.clone(),
            function: state.full_function(),
            name: result.name.clone(),
            outcome: state.outcome(),
            comment: result.comment.clone(),
            changes: result.changes.clone(),
            warnings: result.warnings.clone(),
            start_time: result.start_time.clone(),
            after: state.after.clone(),
            new_files: result.new_files.clone(),
            caveat: result.caveat.clone(),
            held_back: result.is_held_back,
            // JSON has no spelling for the other numbers that a host might send.
            duration_ms: if result.duration_ms.is_finite() { result.duration_ms } else { 0.0 },
        }
    }
}

pub(super) fn now() -> String {
    chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}
