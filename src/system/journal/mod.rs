//! The journal of a run: what each thing was like before a state changed it, written before the change.

mod image;
mod record;
mod shelf;

use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::Write;
use std::sync::Mutex;

use camino::Utf8PathBuf;
pub(crate) use image::{Depth, LARGEST_FILE};
pub(crate) use record::*;
pub(crate) use shelf::Past;

use super::files::{Location, Permissions};
use super::places::Places;
use super::{Reader, Writer, locked};
use crate::error::{Error, OrFail, Result, error};

/// All the copies of one run.
const MOST_COPIED: u64 = 64 << 20;
const MOST_LINES: usize = 400_000;

thread_local! {
    /// The line of the state that this thread is applying. Changes outside a state are not recorded.
    static ACTING: Cell<Option<usize>> = const { Cell::new(None) };
}

#[derive(Default)]
pub(super) struct Journal(Mutex<Keeping>);

#[derive(Default)]
struct Keeping {
    shelf: Option<Utf8PathBuf>,
    /// How many runs stay on the shelf; with 0 none is recorded.
    keep: usize,
    header: Header,
    /// Opened by the first change. After a failure nothing more is written.
    log: Option<Result<Log>>,
    services: HashSet<String>,
}

struct Log {
    folder: Utf8PathBuf,
    file: File,
    lines: usize,
    copied: u64,
}

impl Log {
    fn add(&mut self, record: &Record) -> Result<usize> {
        let full = Record::Gap(format!("the changes after the journal's first {MOST_LINES} lines"));
        let is_full = self.lines >= MOST_LINES;
        let line = serde_json::to_string(if is_full { &full } else { record }).or_fail(|| "cannot record")?;
        self.file
            .write_all((line + "\n").as_bytes())
            .or_fail(|| format!("cannot write in {}", self.folder))?;
        self.lines += 1;
        if is_full { Err(error!("it has {MOST_LINES} lines")) } else { Ok(self.lines - 1) }
    }
}

type Reading = Result<Option<Past>>;

impl Reader {
    /// The journals on this host, oldest first. Each is read only when it is asked for.
    pub fn past_runs(&self) -> Result<Vec<(String, impl Fn() -> Reading)>> {
        let shelf = locked(&self.journal.0).shelf.clone();
        let all = shelf.map_or(Ok(Vec::new()), |shelf| shelf::list(self, &shelf))?;
        Ok(all.into_iter().map(|one| (one.run, move || Past::read(self, &one.folder))).collect())
    }

    /// Why this run's journal is not whole, if it is not.
    pub fn journal_failure(&self) -> Option<Error> {
        locked(&self.journal.0).log.as_ref()?.as_ref().err().cloned()
    }
}

impl Writer {
    /// Has later changes recorded under `header.run`, adding to that run's journal if there is one.
    pub fn start_journal(&self, places: &Places, keep: usize, header: Header) {
        let shelf = places.state.as_ref().map(|folder| folder.join("journal"));
        *locked(&self.journal.0) = Keeping { shelf, keep, header, ..Keeping::default() };
    }

    /// Does `work` as the state `act`. `packages` tells from its outcome which packages it changed.
    pub fn acting<T>(
        &self,
        act: Act,
        work: impl FnOnce() -> T,
        packages: impl FnOnce(&T) -> BTreeMap<String, (String, String)>,
    ) -> T {
        let state = self.write_down(|log| log.add(&Record::State(act)));
        let outer = ACTING.replace(state);
        let outcome = work();
        ACTING.set(outer);
        let versions = packages(&outcome);
        if let Some(state) = state.filter(|_| !versions.is_empty()) {
            self.write_down(|log| log.add(&Record::Packages { state, versions }));
        }
        outcome
    }

    pub(super) fn recording_path<T>(&self, at: &Location, depth: Depth, change: impl FnOnce() -> T) -> T {
        let is_cached = || Places::cache().is_ok_and(|cache| at.path().starts_with(cache));
        if ACTING.get().is_none() || is_cached() {
            return change();
        }
        let image = || self.image_of_path(at, depth);
        let before = Spot::of(at).and_then(|spot| {
            let was = image()?;
            if let Some(Content::File(digest)) = was.content() {
                self.keep_copy(at, digest);
            }
            Ok((Subject::Path(spot), was))
        });
        self.recording(before, change, image)
    }

    pub(super) fn recording_move<T>(&self, from: &Location, to: &Location, change: impl FnOnce() -> T) -> T {
        if ACTING.get().is_none() {
            return change();
        }
        // What is overwritten counts as removed first.
        if let Ok((spot, was @ Image::Entry { .. })) =
            self.image_of_path(to, Depth::Content).and_then(|was| Ok((Spot::of(to)?, was)))
        {
            if let Some(Content::File(digest)) = was.content() {
                self.keep_copy(to, digest);
            }
            self.recording(Ok((Subject::Path(spot), was)), || (), || Ok(Image::Missing));
        }
        let before =
            || Ok((Subject::Move(Spot::of(from)?, Spot::of(to)?), self.image_of_path(from, Depth::Content)?));
        self.recording(before(), change, || self.image_of_path(to, Depth::Content))
    }

    pub(super) fn recording_registry<T>(&self, subject: Subject, change: impl FnOnce() -> T) -> T {
        let image = || self.image_in_registry(&subject);
        self.recording(image().map(|was| (subject.clone(), was)), change, image)
    }

    /// For a change that no rollback can undo.
    pub fn record_gap(&self, why: String) {
        if ACTING.get().is_some() {
            self.write_down(|log| log.add(&Record::Gap(why)));
        }
    }

    /// A service is put back to what it first was, whatever became of it, so once is enough.
    pub(super) fn record_service(&self, name: &str) {
        if ACTING.get().is_some() && locked(&self.journal.0).services.insert(name.to_owned()) {
            self.note_before(self.image_of_service(name).map(|was| (Subject::Service(name.to_owned()), was)));
        }
    }

    fn recording<T>(
        &self,
        before: Result<(Subject, Image)>,
        change: impl FnOnce() -> T,
        after: impl FnOnce() -> Result<Image>,
    ) -> T {
        let before = self.note_before(before);
        let outcome = change();
        if let Some((before, is)) = before.and_then(|before| Some((before, after().ok()?))) {
            self.write_down(|log| log.add(&Record::After { before, is }));
        }
        outcome
    }

    fn note_before(&self, before: Result<(Subject, Image)>) -> Option<usize> {
        let state = ACTING.get()?;
        let (subject, was) = before.map_err(|cause| self.record_gap(cause.to_string())).ok()?;
        self.write_down(|log| log.add(&Record::Before { state, subject, was }))
    }

    /// A copy that cannot be made is missed by the rollback, which then says so.
    fn keep_copy(&self, at: &Location, digest: &str) {
        self.write_down(|log| {
            let size = self.entry(at).ok().flatten().map_or(0, |entry| entry.size);
            let copy = log.folder.join(digest);
            if log.copied + size <= MOST_COPIED && !self.is_file(&copy) {
                let copied =
                    self.open(at).and_then(|file| self.replace_file(&copy, file, Permissions::mode(0o600)));
                log.copied += copied.map_or(0, |()| size);
            }
            Ok(())
        });
    }

    /// A journal that cannot be written does not stop the run: a full disk may be what it is to mend.
    fn write_down<T>(&self, write: impl FnOnce(&mut Log) -> Result<T>) -> Option<T> {
        let mut keeping = locked(&self.journal.0);
        let Keeping { shelf, keep, header, log, .. } = &mut *keeping;
        let shelf = shelf.as_ref().filter(|_| *keep > 0)?;
        // The journal's own files are no part of it.
        let acting = ACTING.take();
        let log = log.get_or_insert_with(|| self.open_log(shelf, *keep, header));
        let written = log.as_mut().map_err(|cause| cause.clone()).and_then(write);
        ACTING.set(acting);
        written.map_err(|cause| *log = Err(cause)).ok()
    }

    fn open_log(&self, shelf: &Utf8PathBuf, keep: usize, header: &Header) -> Result<Log> {
        let all = shelf::list(self, shelf)?;
        let folder = match all.iter().find(|one| one.run == header.run) {
            Some(begun) => begun.folder.clone(),
            None => {
                let number = all.last().map_or(1, |last| last.number.saturating_add(1));
                let folder = shelf.join(format!("{number:06}-{}", header.run));
                self.make_dirs(&folder, Permissions::mode(0o700))?;
                let time = chrono::Local::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, false);
                let first = serde_json::to_string(&Header { version: VERSION, time, ..header.clone() });
                let first = first.or_fail(|| "cannot record")? + "\n";
                self.replace_file(folder.join(shelf::LOG), first.as_bytes(), Permissions::mode(0o600))?;
                let is_undone = |one: &&shelf::Shelved| Some(&one.run) == header.rollback_of.as_ref();
                let old = all.iter().rev().skip(keep - 1).filter(|one| !is_undone(one));
                old.into_iter().try_for_each(|one| self.remove(&one.folder))?;
                folder
            }
        };
        let path = folder.join(shelf::LOG);
        let lines = self.read_text(&path)?.map_or(0, |text| text.lines().count());
        let file = File::options().append(true).open(&path).or_fail(|| format!("cannot open {path}"))?;
        Ok(Log { folder, file, lines, copied: 0 })
    }
}
