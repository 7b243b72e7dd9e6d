//! The journal of a run: what each thing was like before a state changed it, written before the change.

mod chore;
mod image;
mod log;
mod record;
mod recording;
mod setting;
mod store;

use std::collections::HashSet;
use std::sync::Mutex;

pub(crate) use chore::{Chore, ChoreKind};
pub(crate) use image::{Depth, LARGEST_FILE};
pub(crate) use record::*;
pub(crate) use setting::{Setting, SettingKind};
pub(crate) use store::Past;

use self::log::Log;
use super::files::Permissions;
use super::{Reader, Writer};
use crate::error::{Error, Result};
use crate::sync::locked;

/// What the families put in journals.
#[derive(Clone, Default)]
pub(crate) struct Kinds {
    pub settings: Vec<&'static SettingKind>,
    pub chores: Vec<&'static ChoreKind>,
}

fn unknown_kind(name: &str) -> Error {
    crate::error::error!("the journal holds a '{name}', which this brine does not know")
        .hint("use a newer brine")
}

/// The state that a handle is applying. Changes outside a state are not recorded.
#[derive(Clone, Copy, Default)]
pub(super) struct Acting {
    /// Of its record.
    line: Option<usize>,
    /// Its [`Act::key`].
    key: u128,
    /// Whether what a program does now is accounted for.
    is_covered: bool,
}

#[derive(Default)]
pub(super) struct Journal(Mutex<Keeping>);

/// How long a run's journal lasts.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Retention {
    #[default]
    None,
    /// Only in memory-backed storage, and only until the run ends.
    ThisRun,
    /// Among so many of the last runs.
    Runs(usize),
}

#[derive(Default)]
struct Keeping {
    retention: Retention,
    /// Whether nothing may change that is not in it.
    is_needed: bool,
    header: Header,
    /// Opened by the first change. After a failure nothing more is written.
    log: Option<Result<Log>>,
    services: HashSet<String>,
    /// Whether the host has been told that the run has no lasting, whole journal.
    is_noted: bool,
}

impl Reader {
    /// Why this run's journal is not whole, if it is not.
    pub fn journal_failure(&self) -> Option<Error> {
        locked(&self.journal.0).log.as_ref()?.as_ref().err().cloned()
    }

    fn is_recording(&self) -> bool {
        self.acting.line.is_some()
    }

    pub(super) fn acting_state(&self) -> String {
        format!("{:032x}", self.acting.key)
    }
}

impl Writer {
    /// Has later changes recorded under `header.run`, adding to that run's journal if there is one.
    pub fn start_journal(&self, retention: Retention, is_needed: bool, header: Header) {
        *locked(&self.journal.0) = Keeping { retention, is_needed, header, ..Keeping::default() };
    }

    /// Writes `act` down, and gives the handle whose changes are recorded as that state's.
    pub fn acting(&self, act: Act) -> Result<Self> {
        let key = u128::from_str_radix(&act.key, 16).unwrap_or_default();
        let is_covered = !act.undoable || act.packages || act.replay.is_some();
        let line = self.write_down(|log| log.add(&Record::State(Box::new(act))));
        self.write_down(Log::flush);
        self.journal_verdict().map(|()| self.acting_as(Acting { line, key, is_covered }))
    }

    /// Adds a record about the acting state, made from its line.
    pub fn record(&self, record: impl FnOnce(usize) -> Record) {
        if let Some(state) = self.acting.line {
            self.write_down(|log| log.add(&record(state)));
        }
    }

    /// For a state that tells of its change only afterwards.
    pub fn require_writable_journal(&self) -> Result<()> {
        if locked(&self.journal.0).is_needed {
            self.write_down(|_| Ok(()));
        }
        self.journal_verdict()
    }

    fn require_journal(&self) -> Result<()> {
        if !self.is_recording() {
            return Ok(());
        }
        self.write_down(Log::flush);
        self.journal_verdict()
    }

    fn journal_verdict(&self) -> Result<()> {
        let is_needed = locked(&self.journal.0).is_needed;
        self.journal_failure().filter(|_| is_needed).map_or(Ok(()), |cause| {
            Err(cause
                .during("--rollback-on-failure changes nothing that the journal cannot take")
                .hint("make room for the journal, or run without that flag"))
        })
    }

    /// A handle for brine's own files, and for changes that are recorded as a whole.
    pub(super) fn unrecorded(&self) -> Self {
        self.acting_as(Acting { line: None, ..self.acting })
    }

    /// A handle for programs that change nothing, or nothing but what has been recorded. Any other leaves a gap.
    pub fn covered(&self) -> Self {
        self.acting_as(Acting { is_covered: true, ..self.acting })
    }

    pub(super) fn record_program(&self, name: &str) {
        if !self.acting.is_covered {
            self.record_gap(format!("the journal does not keep what {name} did"));
        }
    }

    /// Removes the journals that were to last only until the end of a run.
    pub fn drop_transient_journals(&self) {
        self.places.iter().for_each(|places| drop(self.remove(places.transient(store::FOLDER))));
    }

    /// Unless the run needs it, a journal that cannot be written does not stop the run: a full disk may be what it
    /// is to mend.
    fn write_down<T>(&self, write: impl FnOnce(&mut Log) -> Result<T>) -> Option<T> {
        let (mut write, mut written) = (Some(write), None);
        self.with_log(&mut |log| {
            write.take().map(|write| write(log)).transpose().map(|value| written = value)
        });
        written
    }

    /// Apart from [`Self::write_down`], so that the helper has one copy of it.
    fn with_log(&self, write: &mut dyn FnMut(&mut Log) -> Result<()>) -> Option<()> {
        let places = self.places.as_ref().filter(|places| places.state.is_some())?;
        let mut keeping = locked(&self.journal.0);
        let Keeping { retention, header, log, is_noted, .. } = &mut *keeping;
        let host = &self.unrecorded();
        let open = || match (*retention, &places.state) {
            (Retention::Runs(keep), Some(folder)) => {
                host.keeping_index(|| Log::open(host, &folder.join(store::FOLDER), keep, header))
            }
            _ => {
                let journals = places.transient(store::FOLDER);
                if host.entry(&journals)?.is_none_or(|entry| !entry.is_trusted()) {
                    host.make_dir(&journals, Permissions::mode(0o700))?;
                }
                Log::open(host, &journals, usize::MAX, header)
            }
        };
        let written = (*retention != Retention::None).then(|| {
            let log = log.get_or_insert_with(open);
            let written = log.as_mut().map_err(|cause| cause.clone()).and_then(write);
            written.map_err(|cause| *log = Err(cause)).ok()
        });
        let written = written.flatten();
        let is_lasting = written.is_some() && matches!(retention, Retention::Runs(_));
        if !is_lasting && header.rollback_of.is_none() && !std::mem::replace(is_noted, true) {
            host.note_unrecorded(&header.run);
        }
        written
    }
}
