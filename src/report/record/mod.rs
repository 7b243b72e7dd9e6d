//! The files of `--report`, `--junit` and `--html`. They belong to the process, since a signal or a usage error must
//! be able to write them whatever has become of the run.

mod document;
mod html;
mod jobs;
mod junit;
mod merge;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Instant;

use camino::Utf8PathBuf;
use indexmap::IndexMap;

pub(crate) use document::{Ending, Record, ShardRecord};
pub(crate) use jobs::{JobCache, JobHeading, Keeping, KeptJob};
pub(crate) use junit::of_host as junit_of_host;

use super::{Event, Mask, Masked, Outcome, Palette, format, print_error, replace_file};
use crate::error::{Error, Result};
use crate::sync::locked;
use document::HostRecord;

static RECORDING: Mutex<Option<Recording>> = Mutex::new(None);

#[derive(Default)]
pub(crate) struct RecordFiles {
    pub json: Option<Utf8PathBuf>,
    pub junit: Option<Utf8PathBuf>,
    pub html: Option<Utf8PathBuf>,
    /// `json` is also the list of hosts to retry, which a run that reaches no host must not destroy.
    pub is_retried: bool,
}

struct Recording {
    files: RecordFiles,
    record: Record,
    /// The targeted hosts that have not finished, each with when it began and what it was last busy with.
    awaited: IndexMap<String, Option<(u64, String)>>,
    clock: Instant,
}

impl RecordFiles {
    /// Starts a record. Nothing is written before a run begins or is refused.
    pub fn keep(self) {
        let is_wanted = self.json.is_some() || self.junit.is_some() || self.html.is_some();
        *locked(&RECORDING) = is_wanted.then(|| Recording {
            files: self,
            record: Record::new(),
            awaited: IndexMap::new(),
            clock: Instant::now(),
        });
    }

    /// Records why there is no run: in the files that are kept already, or else in these.
    pub fn refused(self, error: &Error) {
        if locked(&RECORDING).is_none() {
            self.keep();
        }
        record_failure(error);
    }
}

/// Records a failure that is not any one host's.
pub(crate) fn record_failure(error: &Error) {
    let mut error = error.clone();
    error.mask();
    write_or_say(|record| (record.status, record.error) = (Ending::Error, Some(error.to_string())));
}

/// Notes that the run is one shard of several.
pub(crate) fn record_shard(shard: ShardRecord) {
    if let Some(recording) = locked(&RECORDING).as_mut() {
        recording.record.shard = Some(shard);
    }
}

/// Notes what a shard has read of the tree. It is asked only if there is such a report.
pub(crate) fn record_tree(digests: impl FnOnce() -> BTreeMap<String, String>) {
    if let Some(shard) = locked(&RECORDING).as_mut().and_then(|recording| recording.record.shard.as_mut()) {
        shard.files = digests();
    }
}

/// Has the files tell of this in place of what has been noted.
pub(crate) fn record_instead(record: Record) {
    if let Some(recording) = locked(&RECORDING).as_mut() {
        recording.record = record;
    }
}

/// Replaces what an earlier run left, and finds out in time whether the files can be written.
pub(super) fn begin() -> Result<()> {
    write(|_| {})
}

pub(super) fn note(event: &Event) {
    let mut recording = locked(&RECORDING);
    let Some(recording) = recording.as_mut() else { return };
    let now = recording.clock.elapsed().as_millis() as u64;
    match event {
        Event::Expecting(ids) => {
            recording.awaited.extend(ids.iter().map(|id| (id.to_string(), None)));
            // If this fails, so will the last writing, which reports it.
            let _ = recording.write();
        }
        Event::Begun(id) => {
            recording.record.id = Some(id.to_string());
            let _ = recording.write();
        }
        Event::Working { host, task } => {
            if let Some(last) = recording.awaited.get_mut(*host) {
                *last = Some((last.as_ref().map_or(now, |(began, _)| *began), task.to_string()));
            }
        }
        Event::Finished(report) => {
            let span_ms = recording.awaited.swap_remove(&report.id).flatten().map(|(began, _)| [began, now]);
            recording.record.add(&report.id, HostRecord { span_ms, ..HostRecord::of(report) });
        }
        _ => {}
    }
}

pub(super) fn end() -> Result<()> {
    write(|record| {
        if record.status == Ending::Running {
            record.status = Ending::Finished;
        }
    })
}

/// Writes what is known so far, since the process may be about to end.
pub(crate) fn interrupted() {
    write_or_say(|record| {
        if record.status == Ending::Running {
            record.status = Ending::Interrupted;
        }
    });
}

fn write(change: impl FnOnce(&mut Record)) -> Result<()> {
    locked(&RECORDING).as_mut().map_or(Ok(()), |recording| {
        change(&mut recording.record);
        recording.write()
    })
}

fn write_or_say(change: impl FnOnce(&mut Record)) {
    if let Err(error) = write(change) {
        print_error(&error, Palette::default());
    }
}

impl Recording {
    fn write(&self) -> Result<()> {
        let mut record = self.record.clone();
        record.ended = (record.status != Ending::Running).then(document::now);
        for (id, task) in &self.awaited {
            let (outcome, why) = match task {
                Some((_, task)) => {
                    (Outcome::Failed, format!("brine stopped before the host's result: {task}"))
                }
                None => (Outcome::Skipped, "the host had no result when this was written".to_owned()),
            };
            record.add(id, HostRecord::without_result(outcome, why));
        }
        record.sum_up();

        let is_spared = self.files.is_retried && record.hosts.is_empty() && record.status != Ending::Finished;
        let replace =
            |path: &Utf8PathBuf, render| replace_file(path, &Masked::render(record.clone(), render), 0o600);
        let json = self.files.json.as_ref().filter(|_| !is_spared);
        let json = json.map_or(Ok(()), |path| replace(path, |record| format::json(record, Some(2)) + "\n"));
        let junit = self.files.junit.as_ref().map_or(Ok(()), |path| replace(path, junit::render));
        json.and(junit).and(self.files.html.as_ref().map_or(Ok(()), |path| replace(path, html::render)))
    }
}
