//! The events of a job, under Salt's tags where Salt has them, and the file that they are written to.

use std::sync::Mutex;

use camino::Utf8PathBuf;

use crate::error::{Result, error};
use crate::inventory::Target;
use crate::report::{self, HostReport, Mask, Masked, Outcome, Outlet};
use crate::rollout::Job;
use crate::secrets::{self, Scope};
use crate::sync::locked;
use crate::tree::Config;
use crate::value::{Map, Value, map};

const VERSION: i64 = 1;

#[derive(Clone)]
pub(super) struct Fired {
    pub tag: String,
    pub data: Map,
}

impl Mask for Fired {
    fn mask(&mut self) {
        secrets::mask_text(&mut self.tag);
        let is_of_states = self
            .data
            .text("fun")
            .is_some_and(|function| function.starts_with("state.") && !function.contains("show"));
        for (key, value) in self.data.iter_mut() {
            match key.as_str().unwrap_or_default() {
                "id" | "jid" | "minions" | "outcomes" | "_stamp" => {}
                "return" if is_of_states => value.mask(),
                "return" | "data" | "arg" | "fun_args" => _ = Scope::of_function().value(value),
                _ => value.mask(),
            }
        }
    }
}

pub(super) fn stamped(tag: String, mut data: Map) -> Fired {
    data.set("_stamp", chrono::Utc::now().format("%Y-%m-%dT%H:%M:%S%.6f").to_string());
    Fired { tag, data }
}

/// The id is the roster's, whatever the host says.
pub(super) fn from_host(host: &str, tag: &str, data: &Value) -> (String, Map) {
    (tag.to_owned(), map! { "id" => host, "tag" => tag, "data" => data })
}

/// What every event of one job holds.
pub(super) struct About {
    pub is_runner: bool,
    jid: String,
    common: Map,
}

impl About {
    pub fn of(job: &Job, is_runner: bool) -> Self {
        let mut named = job.call.named.clone();
        named.take("pillar");
        let named = Some(named).filter(|named| !named.is_empty()).map(Value::from);
        let arguments: Value = job.call.positional.iter().cloned().chain(named).collect();
        let common = map! { "jid" => &job.id, "fun" => &job.function, "fun_args" => arguments, "test" => job.is_dry_run() };
        Self { is_runner, jid: job.id.clone(), common }
    }

    fn with(&self, more: Map) -> Map {
        self.common.iter().chain(&more).collect()
    }

    fn kind(&self) -> &'static str {
        if self.is_runner { "run" } else { "job" }
    }

    pub fn start(&self, target: Option<&Target>, hosts: Vec<&str>) -> (String, Map) {
        let data = map! {
            "arg" => self.common.get("fun_args"),
            "tgt" => target.map(|target| &target.expression),
            "tgt_type" => target.map(|target| target.kind),
            "minions" => hosts,
        };
        (format!("salt/{}/{}/new", self.kind(), self.jid), self.with(data))
    }

    pub fn ending(&self, report: &HostReport) -> (String, Map) {
        let (jid, id, outcome) = (&self.jid, &report.id, report.outcome());
        let tag = match outcome {
            Outcome::Unreachable => format!("brine/job/{jid}/unreachable/{id}"),
            _ if self.is_runner => format!("salt/run/{jid}/ret"),
            _ => format!("salt/job/{jid}/ret/{id}"),
        };
        let data = map! {
            "id" => id,
            "outcome" => outcome.word(),
            "success" => outcome.is_success(),
            "retcode" => i64::from(!outcome.is_success()),
            "return" => report.data(),
        };
        (tag, self.with(data))
    }

    pub fn finish(&self, outcomes: Map) -> (String, Map) {
        (format!("brine/{}/{}/finish", self.kind(), self.jid), self.with(outcomes))
    }
}

/// `--events`: a line of JSON for each event.
pub(super) struct Stream(Option<Mutex<Result<Outlet>>>);

impl Stream {
    pub fn open(config: &Config) -> Result<Self> {
        let Some(path) = config.setting::<Option<Utf8PathBuf>>("events_file")? else { return Ok(Self(None)) };
        Ok(Self(Some(Mutex::new(Ok(Outlet::file(&path, true, 0o600)?)))))
    }

    pub fn is_open(&self) -> bool {
        self.0.is_some()
    }

    pub fn write(&self, event: &Fired) {
        let Some(mut stream) = self.0.as_ref().map(locked) else { return };
        let Ok(file) = &mut *stream else { return };
        let line = Masked::render(event.clone(), |event| {
            let line = map! { "version" => VERSION, "tag" => &event.tag, "data" => event.data.clone() };
            serde_json::to_string(&line).unwrap_or_default() + "\n"
        });
        if let Err(cause) = file.write(&line) {
            let failure = error!("cannot write the events: {cause}");
            report::print_error(&failure, Default::default());
            *stream = Err(failure);
        }
    }

    pub fn is_whole(&self) -> bool {
        self.0.as_ref().is_none_or(|stream| locked(stream).is_ok())
    }
}
