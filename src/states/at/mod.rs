//! `at.*`: commands that atd runs once.

use crate::arguments::{NonEmpty, arguments};
use crate::contract::steps::Steps;
use crate::contract::{Apply, CanWait, Family, Inspect, State, StateEntry, Verdict, Waiting, state};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::process::Command;
use crate::value::map;

pub(super) static FAMILY: Family = Family { states: STATES, ..Family::DEFAULT };

static STATES: &[StateEntry] =
    &[state::<Absent>("at.absent"), state::<Present>("at.present"), state::<Waiting<Present>>("at.watch")];

/// Salt's, so that each tool finds the other's jobs.
const TAG: &str = "### SALT: ";

/// The numbers of the jobs that have this tag and this user, where those are given.
fn jobs(host: &Reader, tag: Option<&str>, user: Option<&str>) -> Result<Vec<String>> {
    host.require_program("at", "at").map_err(|cause| cause.lacking(Creation::Unknown))?;
    let (queue, mut found) = (host.query(&Command::new("atq"))?.checked()?.stdout, Vec::new());
    for line in queue.lines().filter(|line| user.is_none() || line.split_whitespace().next_back() == user) {
        let Some(number) = line.split_whitespace().next() else { continue };
        let has_tag = |tag| -> Result<bool> {
            let script = host.query(&Command::new("at").args(["-c", number]))?.stdout;
            Ok(script.lines().any(|line| line.strip_prefix(TAG) == Some(tag)))
        };
        found.extend(tag.map_or(Ok(true), has_tag)?.then(|| number.to_owned()));
    }
    Ok(found)
}

arguments! {
    /// Queues a command, on every run unless `unique_tag` is set.
    struct Present {
        /// The command, unless `job` is given.
        name: String,
        /// When, as `at` reads it.
        timespec: String,
        /// A name by which to find the job.
        tag: NonEmpty<String>,
        /// Who runs it.
        user: NonEmpty<String>,
        /// The command.
        job: NonEmpty<String>,
        /// Do nothing if a job with this tag is waiting.
        unique_tag: bool = false,
    }
}

impl State for Present {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        let (tag, command) = (self.tag.0.as_deref(), self.job.0.as_ref().unwrap_or(&self.name));
        if tag.map_or(self.unique_tag, |tag| tag.contains('\n')) {
            return Err(error!("the job needs a `tag` of one line").hint("give one"));
        }
        // It may run at once, and then be gone.
        let steps = Steps::new("The job").repeating(true);
        if !jobs(on.host, tag, None)?.is_empty() && self.unique_tag {
            return steps.verdict();
        }
        let script = tag.map(|tag| format!("{TAG}{tag}\n")).unwrap_or_default() + command + "\n";
        let at = Command::new("at").arg("--").args(self.timespec.split_whitespace()).stdin(script);
        let changes = map! { "timespec" => &self.timespec, "tag" => tag };
        steps.running("queued", changes, at.maybe(self.user.0.as_deref(), Command::user)).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}

impl CanWait for Present {
    const WAITING_DOC: &'static str = " Queues a command only when a state that it watches has changed.\n";
}

arguments! {
    /// Takes jobs out of the queue.
    struct Absent {
        /// `all` for every job.
        name: String,
        /// A job's number.
        jobid: Option<String>,
        /// Its tag.
        tag: Option<String>,
        /// Its user.
        runas: Option<String>,
    }
    lacks: limit, hour, minute, day, month, year, job, user, queue, date, time
}

impl State for Absent {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        // A tag from a pillar key that is missing must not widen it to every job.
        if [&self.jobid, &self.tag, &self.runas].into_iter().all(Option::is_none) && self.name != "all" {
            return Err(
                error!("nothing says which jobs to remove").hint("give `tag`, or `name: all` for every one")
            );
        }
        let mut found = jobs(on.host, self.tag.as_deref(), self.runas.as_deref())?;
        found.retain(|number| self.jobid.as_ref().is_none_or(|only| only == number));
        if found.is_empty() {
            return Ok(Verdict::in_place("No such job is waiting"));
        }
        let remove = Command::new("atrm").args(&found);
        Steps::new("The job").running("removed", map! { "removed" => found }, remove).verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
