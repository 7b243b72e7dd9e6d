//! The journal of a run: what each thing was like before a state changed it, written before the change.

mod chore;
mod image;
mod log;
mod record;
mod recording;
mod setting;
mod shelf;

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::Mutex;

pub(crate) use chore::Chore;
pub(crate) use image::{Depth, LARGEST_FILE};
pub(crate) use record::*;
pub(crate) use setting::Setting;
pub(crate) use shelf::Past;

use self::log::Log;
use super::files::Permissions;
use super::{Reader, Writer, locked};
use crate::error::{Error, Result};

/// The state that a thread is applying. Changes outside a state are not recorded.
#[derive(Clone, Copy, Default)]
struct Acting {
    /// Of its record.
    line: Option<usize>,
    /// Its [`Act::key`].
    key: u128,
    /// Whether what a program does now is accounted for.
    is_covered: bool,
}

thread_local! {
    static ACTING: Cell<Acting> = Cell::default();
}

fn acting_as<T>(acting: Acting, work: impl FnOnce() -> T) -> T {
    let outer = ACTING.replace(acting);
    let outcome = work();
    ACTING.set(outer);
    outcome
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
        ACTING.get().line.is_some()
    }

    pub(super) fn acting_state(&self) -> String {
        format!("{:032x}", ACTING.get().key)
    }
}

impl Writer {
    /// Has later changes recorded under `header.run`, adding to that run's journal if there is one.
    pub fn start_journal(&self, retention: Retention, is_needed: bool, header: Header) {
        *locked(&self.journal.0) = Keeping { retention, is_needed, header, ..Keeping::default() };
    }

    /// Does `work` as the state `act`, whose line in the journal it is told.
    pub fn acting<T>(&self, act: Act, work: impl FnOnce(Option<usize>) -> T) -> Result<T> {
        let key = u128::from_str_radix(&act.key, 16).unwrap_or_default();
        let is_covered = !act.undoable || act.packages || act.replay.is_some();
        let line = self.write_down(|log| log.add(&Record::State(Box::new(act))));
        acting_as(Acting { line, key, is_covered }, || {
            self.journal_verdict()?;
            Ok(work(line))
        })
    }

    pub fn record(&self, record: &Record) {
        self.write_down(|log| log.add(record));
    }

    /// For a state that tells of its change only afterwards.
    pub fn require_writable_journal(&self) -> Result<()> {
        if locked(&self.journal.0).is_needed {
            self.write_down(|_| Ok(()));
        }
        self.journal_verdict()
    }

    fn require_journal(&self) -> Result<()> {
        if self.is_recording() { self.journal_verdict() } else { Ok(()) }
    }

    fn journal_verdict(&self) -> Result<()> {
        let is_needed = locked(&self.journal.0).is_needed;
        self.journal_failure().filter(|_| is_needed).map_or(Ok(()), |cause| {
            Err(cause
                .during("--rollback-on-failure changes nothing that the journal cannot take")
                .hint("make room for the journal, or run without that flag"))
        })
    }

    /// For brine's own files, and for changes that are recorded as a whole.
    pub(super) fn unrecorded<T>(&self, work: impl FnOnce() -> T) -> T {
        acting_as(Acting { line: None, ..ACTING.get() }, work)
    }

    /// For programs that change nothing, or nothing but what has been recorded. Any other leaves a gap.
    pub fn covered<T>(&self, work: impl FnOnce() -> T) -> T {
        acting_as(Acting { is_covered: true, ..ACTING.get() }, work)
    }

    pub(super) fn record_program(&self, name: &str) {
        if !ACTING.get().is_covered {
            self.record_gap(format!("the journal does not keep what {name} did"));
        }
    }

    /// Removes the journals that were to last only until the end of a run.
    pub fn drop_transient_journals(&self) {
        self.places.iter().for_each(|places| drop(self.remove(places.transient(shelf::SHELF))));
    }

    /// Unless the run needs it, a journal that cannot be written does not stop the run: a full disk may be what it
    /// is to mend.
    fn write_down<T>(&self, write: impl FnOnce(&mut Log) -> Result<T>) -> Option<T> {
        let places = self.places.as_ref().filter(|places| places.state.is_some())?;
        let mut keeping = locked(&self.journal.0);
        let Keeping { retention, header, log, is_noted, .. } = &mut *keeping;
        let open = || match (*retention, &places.state) {
            (Retention::Runs(keep), Some(folder)) => {
                Log::open(self, &folder.join(shelf::SHELF), keep, header)
            }
            _ => {
                let shelf = places.transient(shelf::SHELF);
                if self.entry(&shelf)?.is_none_or(|entry| !entry.is_trusted()) {
                    self.make_dir(&shelf, Permissions::mode(0o700))?;
                }
                Log::open(self, &shelf, usize::MAX, header)
            }
        };
        self.unrecorded(|| {
            let written = (*retention != Retention::None).then(|| {
                let log = log.get_or_insert_with(open);
                let written = log.as_mut().map_err(|cause| cause.clone()).and_then(write);
                written.map_err(|cause| *log = Err(cause)).ok()
            });
            let written = written.flatten();
            let is_lasting = written.is_some() && matches!(retention, Retention::Runs(_));
            if !is_lasting && header.rollback_of.is_none() && !std::mem::replace(is_noted, true) {
                self.note_unrecorded(&header.run);
            }
            written
        })
    }
}
