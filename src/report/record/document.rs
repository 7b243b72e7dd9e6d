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
        known.states.extend(host.states);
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
        let (of_function, mut texts) = (Scope::of_function(), Vec::from_iter(&mut self.error));
        for host in self.hosts.values_mut() {
            of_function.value(&mut host.value);
            texts.extend(host.errors.iter_mut().chain(&mut host.warnings));
            for state in &mut host.states {
                Scope::default().map(&mut state.changes);
                texts.extend(
                    [&mut state.id, &mut state.name, &mut state.comment]
                        .into_iter()
                        .chain(&mut state.warnings),
                );
            }
        }
        texts.into_iter().for_each(secrets::mask_text);
    }
}

impl HostRecord {
    pub(super) fn without_result(outcome: Outcome, why: String) -> Self {
        Self { outcome, errors: vec![why], warnings: Vec::new(), states: Vec::new(), value: Value::None }
    }

    pub(super) fn of(report: &HostReport) -> Self {
        let mut record = Self {
            outcome: report.outcome(),
            errors: report.errors.iter().map(ToString::to_string).collect(),
            warnings: report.warnings.iter().map(ToString::to_string).collect(),
            states: Vec::new(),
            value: Value::None,
        };
        match &report.body {
            Body::States(states) => record.states = states.iter().map(StateRecord::of).collect(),
            Body::Value(_) | Body::Described { .. } => record.value = report.data(),
            _ if record.outcome == Outcome::Skipped => record.errors.push(report.data().to_string()),
            _ => {}
        }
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
            // JSON has no spelling for the other numbers that a host might send.
            duration_ms: if result.duration_ms.is_finite() { result.duration_ms } else { 0.0 },
        }
    }
}

pub(super) fn now() -> String {
    chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}
