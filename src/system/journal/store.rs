//! The journals that a host holds: a folder for each run, numbered in the order they ran.

use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::record::{Act, Header, Record, VERSION};
use crate::error::{OrFail, Result, error};
use crate::system::{Reader, Writer};

pub(super) const FOLDER: &str = "journal";
/// A note with the ids of the last runs that changed the host and left no whole journal, one on each line.
const UNRECORDED: &str = "unrecorded";
const MOST_UNRECORDED: usize = 50;

pub(super) const LOG: &str = "journal.jsonl";

/// One run's journal, read whole.
pub(crate) struct Past {
    pub folder: Utf8PathBuf,
    pub header: Header,
    /// Each with the number of its line.
    pub records: Vec<(usize, Record)>,
}

pub(crate) struct StoredJournal {
    /// Counted from 1, for as long as the host has kept journals.
    pub number: u64,
    pub run: String,
    pub folder: Utf8PathBuf,
}

impl Reader {
    /// The journals that last, oldest first.
    pub fn journals(&self) -> Result<Vec<StoredJournal>> {
        let folder = self.places.as_ref().and_then(|places| places.state.as_ref());
        folder.map_or(Ok(Vec::new()), |folder| list(self, &folder.join(FOLDER)))
    }

    /// Oldest first.
    pub fn unrecorded_runs(&self) -> Vec<String> {
        self.note(UNRECORDED).lines().map(String::from).collect()
    }

    /// One run's journal. If that is not whole, its last record says so.
    pub fn journal_of(&self, run: &str) -> Result<Option<Past>> {
        let transient = self.places.iter().map(|places| places.transient(FOLDER));
        for journals in
            transient.filter(|journals| self.entry(journals).ok().flatten().is_some_and(|it| it.is_trusted()))
        {
            if let Some(found) = list(self, &journals)?.into_iter().find(|one| one.run == run) {
                return Past::read(self, &found.folder);
            }
        }
        let Some(found) = self.journals()?.into_iter().find(|one| one.run == run) else { return Ok(None) };
        let mut past = Past::read(self, &found.folder)?;
        if let Some(past) = past.as_mut().filter(|_| self.unrecorded_runs().iter().any(|it| it == run)) {
            let gap = Record::Gap("the journal broke off, and lacks the later changes".into());
            past.records.push((past.records.len() + 1, gap));
        }
        Ok(past)
    }
}

impl Writer {
    pub(super) fn note_unrecorded(&self, run: &str) {
        let mut runs = self.unrecorded_runs();
        runs.retain(|known| known != run);
        runs.push(run.to_owned());
        let _ = self.write_note(
            UNRECORDED,
            &runs[runs.len().saturating_sub(MOST_UNRECORDED)..].join("\n"),
            false,
        );
    }
}

/// Oldest first.
pub(super) fn list(host: &Reader, journals: &Utf8Path) -> Result<Vec<StoredJournal>> {
    let names = if host.is_directory(journals) { host.list(journals)? } else { Vec::new() };
    let stored = |name: &str| {
        let (number, run) = name.split_once('-')?;
        Some(StoredJournal { number: number.parse().ok()?, run: run.to_owned(), folder: journals.join(name) })
    };
    let mut all: Vec<_> = names.iter().filter_map(|name| stored(name.to_str()?)).collect();
    all.sort_by_key(|one| one.number);
    Ok(all)
}

impl Past {
    /// The states that changed something, each with its line.
    pub fn acts(&self) -> impl Iterator<Item = (usize, &Act)> {
        let idle = |record: &Record| if let Record::Idle { state } = record { Some(*state) } else { None };
        let idle: HashSet<_> = self.records.iter().filter_map(|(_, record)| idle(record)).collect();
        self.records.iter().filter_map(move |(line, record)| match record {
            Record::State(act) if !idle.contains(line) => Some((*line, &**act)),
            _ => None,
        })
    }

    /// `None` for a run that was killed before it had written anything.
    pub fn read(host: &Reader, folder: &Utf8Path) -> Result<Option<Self>> {
        let path = folder.join(LOG);
        let Some(text) = host.read_text(&path)? else { return Ok(None) };
        let damaged = |line: usize| format!("the journal {path} is damaged at line {}", line + 1);
        // A last line with no end is one that a killed run did not finish, and so did not act on.
        let mut lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n')).enumerate();
        let first = lines.next().map_or("", |(_, line)| line);
        let header: serde_json::Value = serde_json::from_str(first).or_fail(|| damaged(0))?;
        if !(1..=VERSION).any(|known| header["version"] == known) {
            return Err(
                error!("the journal {path} has version {}", header["version"]).hint("use a newer brine")
            );
        }
        let record = |(number, line)| Ok((number, serde_json::from_str(line).or_fail(|| damaged(number))?));
        Ok(Some(Self {
            folder: folder.to_owned(),
            header: serde_json::from_str(first).or_fail(|| damaged(0))?,
            records: lines.map(record).collect::<Result<_>>()?,
        }))
    }
}
