//! The events of a job, under Salt's tags where Salt has them, and the file that they are written to.

use std::fs::File;
use std::io::Write;
use std::sync::Mutex;

use camino::Utf8PathBuf;

use crate::error::{OrFail, Result, error};
use crate::inventory::Target;
use crate::report::{self, HostReport, Outcome, Secrets};
use crate::rollout::Job;
use crate::system::locked;
use crate::tree::{Config, expand_home};
use crate::value::{Map, Value, map};

const VERSION: i64 = 1;

#[derive(Clone)]
pub(super) struct Fired {
    pub tag: String,
    pub data: Map,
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
        let mut secrets = Secrets::default();
        secrets.learn_from(&named);
        named.take("pillar");
        let named = Some(named).filter(|named| !named.is_empty()).map(Value::from);
        let mut arguments = job.call.positional.iter().cloned().chain(named).collect();
        secrets.mask_value(&mut arguments);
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
pub(super) struct Stream(Option<Mutex<Result<File>>>);

impl Stream {
    pub fn open(config: &Config) -> Result<Self> {
        let Some(path) = config.setting::<Option<Utf8PathBuf>>("events_file")? else { return Ok(Self(None)) };
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.create(true).append(true).open(expand_home(&path));
        let file = file
            .or_fail(|| format!("cannot write {path}"))
            .map_err(|cause| cause.hint("name a file that you may write"))?;
        Ok(Self(Some(Mutex::new(Ok(file)))))
    }

    pub fn is_open(&self) -> bool {
        self.0.is_some()
    }

    pub fn write(&self, event: &Fired) {
        let Some(mut stream) = self.0.as_ref().map(locked) else { return };
        let Ok(file) = &mut *stream else { return };
        let line = serde_json::to_string(
            &map! { "version" => VERSION, "tag" => &event.tag, "data" => event.data.clone() },
        );
        if let Err(cause) = line.map_err(Into::into).and_then(|line| file.write_all((line + "\n").as_bytes()))
        {
            let failure = error!("cannot write the events: {cause}");
            report::print_error(&failure, Default::default());
            *stream = Err(failure);
        }
    }

    pub fn is_whole(&self) -> bool {
        self.0.as_ref().is_none_or(|stream| locked(stream).is_ok())
    }
}
