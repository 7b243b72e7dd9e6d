//! One host in one job: what is known of it, and the connection that it owns.

mod budget;
mod connection;
mod grains;
pub(super) mod health_check;
pub(super) mod login;
mod python_grains;
pub(super) mod reboot;
mod requests;
pub(super) mod transfer;
pub(super) mod undo;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use super::job_run::JobRun;
use super::offline::{Answers, Assumed};
use super::session::Reach;
use crate::error::{Error, Result};
use crate::inventory::Entry;
use crate::protocol::is_controllers_tag;
use crate::report::{Body, Event, HostReport, Outcome};
use crate::secrets::{self, Scope};
use crate::sync::locked;
use crate::transport::{LOGIN_SECRETS, NEXT_LOGIN};
use crate::value::{Map, Value};
use budget::Budget;
use connection::Connection;
pub(crate) use connection::operator;
use login::Access;

pub(super) struct Host<'a> {
    pub run: Arc<JobRun<'a>>,
    pub id: String,
    pub entry: Entry,
    /// From the roster and the configuration. They win over whatever the host says.
    pub given_grains: Map,
    /// Whether it is this machine, conducting an orchestration.
    pub is_controller: bool,
    pub budget: Budget,
    /// Set if its own settings have made the job a dry run.
    pub dry_run: OnceLock<()>,
    connection: Connection,
    helpers: Mutex<requests::Helpers>,
    access: Mutex<Access>,
    /// What stands in for the host's own grains, offline.
    pub assumed: Option<Assumed<'a>>,
    warnings: Mutex<Vec<Error>>,
    /// By step, and whether it is standard error.
    streams: Mutex<HashMap<(usize, bool), secrets::Stream>>,
    /// Of the job's own command, if that has failed.
    pub exit_code: OnceLock<i64>,
}

impl<'a> Host<'a> {
    pub fn new(run: &Arc<JobRun<'a>>, entry: &Entry, is_controller: bool) -> Result<Self> {
        secrets::learn_from(&entry.settings);
        let logins = [Some(&entry.settings), entry.settings.get(NEXT_LOGIN).and_then(Value::as_map)];
        let own = logins
            .into_iter()
            .flatten()
            .flat_map(|login| LOGIN_SECRETS.iter().filter_map(|key| login.get(*key)));
        own.for_each(secrets::learn);
        let assumed = match &run.session.reach {
            Reach::Offline(offline) if !is_controller => Some(offline.grains(entry)),
            _ => None,
        };
        Ok(Self {
            run: Arc::clone(run),
            id: entry.id.clone(),
            entry: entry.clone(),
            given_grains: grains::given(entry, &run.tree.config)?,
            is_controller,
            budget: Budget::default(),
            dry_run: OnceLock::new(),
            connection: Connection::default(),
            helpers: Mutex::default(),
            access: Mutex::default(),
            assumed,
            warnings: Mutex::default(),
            streams: Mutex::default(),
            exit_code: OnceLock::new(),
        })
    }

    /// What stands in for its functions, in `brine check`.
    pub fn answers(&self) -> Option<&'a Answers> {
        self.assumed.as_ref()?.answers
    }

    /// Whether a state of this job may have changed it.
    pub fn has_changed(&self) -> bool {
        locked(&self.access).has_suspect()
    }

    /// Tells the operator what it is doing.
    pub fn working(&self, task: &str) {
        log::debug!("{}: {task}", self.id);
        (self.run.tell)(Event::Working { host: &self.id, task });
    }

    pub fn notice(&self, text: &str) {
        (self.run.tell)(Event::Notice { host: &self.id, text });
    }

    /// Shows lines of a step's command, or of the job's.
    pub fn printed(&self, stream: (usize, bool), lines: &str, scope: &Scope) {
        let lines = locked(&self.streams).entry(stream).or_default().masked(lines, scope);
        if !lines.is_empty() {
            (self.run.tell)(Event::Printed { host: &self.id, lines: &lines, is_stderr: stream.1 });
        }
    }

    /// Adds a warning to its report.
    pub fn warn(&self, warning: Error) {
        locked(&self.warnings).push(warning);
    }

    /// Passes on an event that the host has sent.
    pub fn hear(&self, tag: &str, data: Value) {
        if !is_controllers_tag(tag) {
            self.fire(tag, data);
        }
    }

    pub fn fire(&self, tag: &str, mut data: Value) {
        // A reaction may hand it to another host.
        secrets::mask_value(&mut data);
        let tag = secrets::mask(tag);
        (self.run.tell)(Event::Fired { host: &self.id, tag: &tag, data: &data });
    }

    pub fn report(&self, mut report: HostReport) {
        if matches!(report.body, Body::Nothing) && self.is_unreachable() {
            report.body = Body::Unreachable;
        }
        if matches!(self.run.session.reach, Reach::Local) {
            // What salt-call calls its one self.
            report.id = "local".into();
        }
        report.errors.extend(self.budget.overrun().filter(|overrun| !report.errors.contains(overrun)));
        report.exit_code = self.exit_code.get().copied();
        report.warnings.extend(std::mem::take(&mut *locked(&self.warnings)));
        // An orchestration or a reaction may hand it on, and errors are alike only once they are masked.
        report.mask_all_but_value();
        if let Body::States(states) = &report.body {
            for state in states {
                let name = || format!("{}.{} {}", state.module, state.function, state.id);
                crate::profile::state(name, &self.id, state.result.duration_ms);
            }
        }
        if !matches!(report.outcome(), Outcome::Ok | Outcome::Changed) {
            self.run.note_fault();
        }
        (self.run.tell)(Event::Finished(report));
    }
}
