//! The journals that a host holds: a folder for each run, numbered in the order they ran.

use camino::{Utf8Path, Utf8PathBuf};

use super::record::{Header, Record, VERSION};
use crate::error::{OrFail, Result, error};
use crate::system::Reader;

pub(super) const LOG: &str = "journal.jsonl";

/// One run's journal, read whole.
pub(crate) struct Past {
    pub folder: Utf8PathBuf,
    pub header: Header,
    /// Each with the number of its line.
    pub records: Vec<(usize, Record)>,
}

pub(super) struct Shelved {
    pub number: u64,
    pub run: String,
    pub folder: Utf8PathBuf,
}

/// Oldest first.
pub(super) fn list(host: &Reader, shelf: &Utf8Path) -> Result<Vec<Shelved>> {
    let names = if host.is_directory(shelf) { host.list(shelf)? } else { Vec::new() };
    let shelved = |name: &str| {
        let (number, run) = name.split_once('-')?;
        Some(Shelved { number: number.parse().ok()?, run: run.to_owned(), folder: shelf.join(name) })
    };
    let mut all: Vec<_> = names.iter().filter_map(|name| shelved(name.to_str()?)).collect();
    all.sort_by_key(|one| one.number);
    Ok(all)
}

impl Past {
    /// `None` for a run that was killed before it had written anything.
    pub(super) fn read(host: &Reader, folder: &Utf8Path) -> Result<Option<Self>> {
        let path = folder.join(LOG);
        let Some(text) = host.read_text(&path)? else { return Ok(None) };
        let damaged = |line: usize| format!("the journal {path} is damaged at line {}", line + 1);
        // A last line with no end is one that a killed run did not finish, and so did not act on.
        let mut lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n')).enumerate();
        let first = lines.next().map_or("", |(_, line)| line);
        let header: serde_json::Value = serde_json::from_str(first).or_fail(|| damaged(0))?;
        if header["version"] != VERSION {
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
