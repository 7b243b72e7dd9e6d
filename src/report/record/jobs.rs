//! The job cache: the masked report of each job, on the controller.
//!
//! A job is `ID.json`, which says what it was, and `ID.hosts`, with a line of JSON for each host that has ended.

use std::fs;
use std::sync::Mutex;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::document::{Ending, HostRecord, Record, now};
use crate::error::{OrFail, Place, Result, error};
use crate::report::{HostReport, Mask, Masked, Outlet, Tally, format};
use crate::secrets::{self, Scope};
use crate::sync::locked;
use crate::tree::Config;
use crate::value::Value;

const FORMAT: &str = "brine-job";
const VERSION: u32 = 1;
const MOST_JOBS: usize = 1000;
const USUAL_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const USUAL_MEGABYTES: u32 = 100;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct JobHeading {
    pub id: String,
    pub function: String,
    pub arguments: Value,
    pub target: String,
    pub target_type: String,
    pub operator: String,
    /// The folder of the configuration.
    pub tree: String,
    pub commit: Option<String>,
    pub is_dry_run: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct KeptJob {
    format: String,
    version: u32,
    #[serde(flatten)]
    pub heading: JobHeading,
    pub status: Ending,
    pub started: String,
    pub ended: Option<String>,
    pub summary: Tally,
}

impl KeptJob {
    pub fn outcome(&self) -> String {
        let hosts = self.summary.line(Default::default());
        match self.status {
            Ending::Finished => hosts,
            Ending::Running => "still running, or killed".into(),
            Ending::Interrupted | Ending::Error => format!("interrupted; {hosts}"),
        }
    }
}

impl Mask for KeptJob {
    fn mask(&mut self) {
        Scope::of_function().value(&mut self.heading.arguments);
        secrets::mask_text(&mut self.heading.target);
    }
}

impl Mask for (String, HostRecord) {
    fn mask(&mut self) {
        self.1.mask();
    }
}

pub(crate) struct JobCache {
    folder: Utf8PathBuf,
    oldest: Duration,
    most_bytes: u64,
}

/// A job that is being written.
pub(crate) struct Keeping<'c> {
    cache: &'c JobCache,
    writing: Mutex<Writing>,
}

struct Writing {
    job: KeptJob,
    hosts: Outlet,
    bytes: u64,
    failure: Option<std::io::Error>,
}

impl JobCache {
    pub fn open(config: &Config) -> Result<Self> {
        let hours = config.setting::<Option<u32>>("keep_jobs")?.map(|hours| u64::from(hours) * 60 * 60);
        let seconds = config.setting::<Option<u32>>("keep_jobs_seconds")?.map(u64::from).or(hours);
        let oldest =
            seconds.map_or(USUAL_AGE, |it| if it == 0 { Duration::MAX } else { Duration::from_secs(it) });
        let megabytes = config.setting::<Option<u32>>("job_cache_megabytes")?.unwrap_or(USUAL_MEGABYTES);
        Ok(Self { folder: config.cache_dir()?.join("jobs"), oldest, most_bytes: u64::from(megabytes) << 20 })
    }

    fn file(&self, id: &str, extension: &str) -> Utf8PathBuf {
        self.folder.join(format!("{id}.{extension}"))
    }

    /// Its arguments are written only at the end, when the secrets among them are known.
    pub fn begin(&self, heading: JobHeading) -> Result<Keeping<'_>> {
        let job = KeptJob {
            format: FORMAT.into(),
            version: VERSION,
            heading,
            status: Ending::Running,
            started: now(),
            ended: None,
            summary: Tally::default(),
        };
        let hosts = Outlet::file(&self.file(&job.heading.id, "hosts"), true, 0o600)?;
        self.write(KeptJob {
            heading: JobHeading { arguments: Value::None, ..job.heading.clone() },
            ..job.clone()
        })?;
        self.prune(&job.heading.id, self.most_bytes);
        Ok(Keeping { cache: self, writing: Mutex::new(Writing { job, hosts, bytes: 0, failure: None }) })
    }

    fn write(&self, job: KeptJob) -> Result<()> {
        let [draft, path] = ["draft", "json"].map(|extension| self.file(&job.heading.id, extension));
        let text = Masked::render(job, |job| format::json(job, Some(2)) + "\n");
        let written =
            Outlet::file(&draft, false, 0o600)?.write(&text).and_then(|()| fs::rename(&draft, &path));
        written.or_fail(|| format!("cannot write {path}"))
    }

    /// Oldest first.
    fn ids(&self) -> Vec<String> {
        let names = self.folder.read_dir_utf8().into_iter().flatten().flatten();
        let mut ids =
            Vec::from_iter(names.filter_map(|it| Some(it.file_name().strip_suffix(".hosts")?.to_owned())));
        ids.sort();
        ids
    }

    /// Another run may be doing the same, so a file that is gone is no failure.
    fn prune(&self, spared: &str, most_bytes: u64) {
        let mut bytes = 0;
        for (newer, id) in self.ids().iter().rev().enumerate() {
            let Ok(found) = self.file(id, "hosts").metadata() else { continue };
            let is_old = found.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > self.oldest));
            bytes += found.len();
            if id != spared && (is_old || newer >= MOST_JOBS || bytes > most_bytes) {
                ["json", "draft", "hosts"]
                    .iter()
                    .for_each(|extension| _ = fs::remove_file(self.file(id, extension)));
            }
        }
    }

    /// Oldest first. One that cannot be read is left out, with a warning.
    pub fn list(&self) -> Vec<KeptJob> {
        let there = self.ids().into_iter().filter(|id| self.file(id, "json").exists());
        there.filter_map(|id| self.job(&id).inspect_err(|cause| log::warn!("{cause}")).ok()).collect()
    }

    pub fn job(&self, id: &str) -> Result<KeptJob> {
        let path = self.file(id, "json");
        if !self.ids().iter().any(|known| known == id) {
            return Err(
                error!("there is no job '{id}' in {}", self.folder).hint("jobs.list_jobs has the ids")
            );
        }
        let job: KeptJob = serde_json::from_slice(&read(&path)?).map_err(|cause| damaged(&path, cause))?;
        if (&*job.format, job.version) != (FORMAT, VERSION) || job.heading.id != id {
            return Err(damaged(
                &path,
                format!("it is {} {} of {}", job.format, job.version, job.heading.id),
            ));
        }
        Ok(job)
    }

    /// With the hosts that had ended, if it has not.
    pub fn record(&self, job: &KeptJob) -> Result<Record> {
        let (path, mut record) = (self.file(&job.heading.id, "hosts"), Record::new());
        (record.id, record.status) = (Some(job.heading.id.clone()), job.status);
        (record.started, record.ended) = (job.started.clone(), job.ended.clone());
        record.partial = job.status == Ending::Running;
        // A run that was killed may have left half a line.
        for line in read(&path)?.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n")) {
            let (id, host): (String, _) =
                serde_json::from_slice(line).map_err(|cause| damaged(&path, cause))?;
            record.add(&id, host);
        }
        record.sum_up();
        Ok(record)
    }
}

fn read(path: &Utf8Path) -> Result<Vec<u8>> {
    fs::read(path).or_fail(|| format!("cannot read {path}"))
}

fn damaged(path: &Utf8Path, cause: impl std::fmt::Display) -> crate::error::Error {
    error!("this is no job that this brine reads: {cause}")
        .at(Place::new(path.as_str(), 0))
        .hint("use the brine that wrote it, or remove the file")
}

impl Keeping<'_> {
    pub fn add(&self, report: &HostReport) {
        let render = |host| Masked::render((report.id.clone(), host), |line| format::json(line, None) + "\n");
        let whole = (!secrets::is_shown()).then(|| render(HostRecord::of(report)));
        let mut writing = locked(&self.writing);
        let fits = |line: &Masked| writing.bytes + line.as_str().len() as u64 <= self.cache.most_bytes;
        let line = whole.filter(fits).unwrap_or_else(|| {
            let why = "the job cache has only the outcome, because of --show-secrets or job_cache_megabytes";
            render(HostRecord::without_result(report.outcome(), why.into()))
        });
        writing.job.summary.add(report);
        writing.bytes += line.as_str().len() as u64;
        let written = writing.hosts.write(&line);
        writing.failure = writing.failure.take().or(written.err());
    }

    pub fn end(&self, commit: Option<String>, was_interrupted: bool) -> Result<()> {
        let mut writing = locked(&self.writing);
        writing
            .failure
            .take()
            .map_or(Ok(()), Err)
            .or_fail(|| format!("cannot write in {}", self.cache.folder))?;
        let mut job = writing.job.clone();
        job.status = if was_interrupted { Ending::Interrupted } else { Ending::Finished };
        (job.ended, job.heading.commit) = (Some(now()), commit);
        if secrets::is_shown() {
            job.heading.arguments = Value::None;
        }
        // What is small can wait for the next job's turn.
        if writing.bytes > self.cache.most_bytes / 100 {
            self.cache.prune(&job.heading.id, self.cache.most_bytes);
        }
        self.cache.write(job)
    }
}
