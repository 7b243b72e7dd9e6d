//! What an orchestration's states ask of the controller, and what reboots and rollbacks exchange with it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{StateResult, Status};
use crate::arguments::Call;
use crate::value::{Map, Value};

/// Only the controller's own helper may give one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Order {
    Job(Box<JobOrder>),
    /// Run at the same time: a label, a runner and its arguments.
    Runners(Vec<(String, String, Call)>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct JobOrder {
    pub target: String,
    pub target_kind: String,
    pub function: String,
    pub call: Call,
    pub batch: Option<String>,
    /// So many of the matching hosts, chosen at random.
    pub subset: Option<u32>,
    /// How many hosts may fail before later batches are left alone.
    pub allow_fail: u32,
    /// Hosts whose failure does not count.
    pub may_fail: Vec<String>,
    /// Whether it is no error that nothing matches.
    pub may_miss: bool,
    pub roster: Option<String>,
}

/// How an order ended for one host or runner.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub id: String,
    pub data: Value,
    pub changed: bool,
    /// What went wrong, in a line.
    pub failure: Option<String>,
}

/// A walk has paused for this.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reboot {
    pub boot_id: String,
    /// For the function `system.reboot`.
    pub arguments: Map,
    /// How long the host may take to come back.
    pub patience: Duration,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Rollback {
    pub run: String,
    pub dry_run: bool,
    pub packages: bool,
    pub force: bool,
    /// Whether to go on although not all can be undone.
    pub partial: bool,
    /// Whether it is to let the operator in again.
    pub is_for_login: bool,
}

/// The runs that have changed a host, by their ids, which sort by time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PastRuns {
    /// The last that was no rollback.
    pub last: Option<String>,
    /// In the order that they ran.
    pub journals: Vec<String>,
    /// Those without a whole journal.
    pub unrecorded: Vec<String>,
    /// Whether there were earlier journals.
    pub has_forgotten: bool,
}

/// One thing that a rollback put back, or could not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Undone {
    pub kind: String,
    pub result: StateResult,
}

impl Undone {
    /// Something to say of the run as a whole.
    pub fn of_run(run: &str, status: Status, comment: &str) -> Self {
        Self {
            kind: "run".into(),
            result: StateResult { status, ..StateResult::failure(0, run, comment.into()) },
        }
    }
}

/// A host must not be able to pass its own event off as the start or the end of a job.
pub(crate) fn is_controllers_tag(tag: &str) -> bool {
    ["salt/job/", "salt/run/", "salt/state_result/", "brine/"].iter().any(|start| tag.starts_with(start))
}
