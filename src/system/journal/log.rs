//! Writing one run's journal.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Write};

use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};

use super::record::{Header, Record, Subject, VERSION};
use super::store;
use crate::error::{OrFail, Result, error};
use crate::system::Writer;
use crate::system::files::Permissions;

/// All the copies of one run.
const MOST_COPIED: u64 = 64 << 20;
const MOST_LINES: usize = 400_000;
/// So many changes of one state each wait for the disk. Beyond that, as in an archive, one does after each pause.
const MOST_FLUSHED: usize = 64;
const FLUSH_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Log {
    folder: Utf8PathBuf,
    file: File,
    lines: usize,
    copied: u64,
    /// The number of lines that are on the disk, and since when.
    flushed: (usize, Instant),
    flushes_of_state: usize,
    /// Those whose first version it has seen. A rollback needs no later one.
    seen: HashSet<Subject>,
}

impl Drop for Log {
    fn drop(&mut self) {
        self.flushes_of_state = 0;
        let _ = self.flush();
    }
}

impl Log {
    /// Adds to the run's journal if there is one, and otherwise makes room for it among the last `keep`.
    pub fn open(host: &Writer, journals: &Utf8Path, keep: usize, header: &Header) -> Result<Self> {
        let all = store::list(host, journals)?;
        let folder = match all.iter().find(|one| one.run == header.run) {
            Some(begun) => begun.folder.clone(),
            None => {
                let number = all.last().map_or(1, |last| last.number.saturating_add(1));
                let folder = journals.join(format!("{number:06}-{}", header.run));
                host.make_dirs(&folder, Permissions::mode(0o700))?;
                let time = chrono::Local::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, false);
                let first = serde_json::to_string(&Header { version: VERSION, time, ..header.clone() });
                let first = first.or_fail(|| "cannot record")? + "\n";
                host.replace_file(folder.join(store::LOG), first.as_bytes(), Permissions::mode(0o600))?;
                let is_undone = |one: &&store::StoredJournal| Some(&one.run) == header.rollback_of.as_ref();
                let old = all.iter().rev().skip(keep - 1).filter(|one| !is_undone(one));
                old.into_iter().try_for_each(|one| host.remove(&one.folder))?;
                folder
            }
        };
        let path = folder.join(store::LOG);
        let lines = host.read_text(&path)?.map_or(0, |text| text.lines().count());
        let file = File::options().append(true).open(&path).or_fail(|| format!("cannot open {path}"))?;
        Ok(Self {
            folder,
            file,
            lines,
            copied: 0,
            flushed: (lines, Instant::now()),
            flushes_of_state: 0,
            seen: HashSet::new(),
        })
    }

    /// Gives the number of the line.
    pub fn add(&mut self, record: &Record) -> Result<usize> {
        if self.lines >= MOST_LINES {
            return Err(error!("it has {MOST_LINES} lines"));
        }
        if matches!(record, Record::Before { subject: Subject::Move(..), .. }) {
            // The same names now mean other things.
            self.seen.clear();
        }
        if matches!(record, Record::State(_)) {
            self.flushes_of_state = 0;
        }
        let line = serde_json::to_string(record).or_fail(|| "cannot record")? + "\n";
        self.file.write_all(line.as_bytes()).or_fail(|| format!("cannot write in {}", self.folder))?;
        self.lines += 1;
        Ok(self.lines - 1)
    }

    /// Comes before a change, so that a power cut does not keep the change and lose its record.
    pub fn flush(&mut self) -> Result<()> {
        let (lines, when) = self.flushed;
        if lines < self.lines && (self.flushes_of_state < MOST_FLUSHED || when.elapsed() > FLUSH_PAUSE) {
            self.file.sync_data().or_fail(|| format!("cannot write in {}", self.folder))?;
            self.flushed = (self.lines, Instant::now());
            self.flushes_of_state += 1;
        }
        Ok(())
    }

    /// Says whether this is the first version of `subject` in the run.
    pub fn sees_first(&mut self, subject: &Subject) -> bool {
        self.seen.insert(subject.plain())
    }

    /// A copy that there is no room for is missed by the rollback, which then says so.
    pub fn keep_copy(&mut self, host: &Writer, digest: &str, size: u64, content: impl Read) -> Result<()> {
        let copy = self.folder.join(digest);
        if self.copied + size <= MOST_COPIED && !host.is_file(&copy) {
            host.replace_file(&copy, content, Permissions::mode(0o600))?;
            self.copied += size;
        }
        Ok(())
    }
}
