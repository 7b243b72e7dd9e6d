//! `file.tidied`.

use std::collections::HashSet;

use chrono::{DateTime, Local};

use super::change::FileChange;
use super::path;
use crate::arguments::{FromValue, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Result, error};
use crate::pattern::{Flags, Regex};
use crate::system::files::Entry;
use crate::value::Value;

arguments! {
    /// Removes old or large files from a directory and those below it.
    pub(super) struct Tidied {
        /// The directory's absolute path.
        name: String,
        /// Remove what is at least this many days old.
        age: Option<u32>,
        /// Remove what is at least this large: bytes, or a size such as `10M` or `5kB`.
        size: Option<Size>,
        /// `OR` or `AND`: how `age` and `size` combine when both are given.
        age_size_logical_operator: String = "OR",
        /// `age` or `size`, to look at only that one.
        age_size_only: Option<String>,
        /// Which time gives the age: `atime`, `mtime` or `ctime`.
        time_comparison: String = "atime",
        /// Regular expressions, one of which must match at the start of the name; by default all do.
        matches: Option<Vec<String>>,
        /// Regular expressions for names to keep.
        exclude: Vec<String>,
        /// Match whole paths, not names.
        full_path_match: bool = false,
        /// Remove directories that qualify too, once nothing in them is kept.
        rmdirs: bool = false,
        /// Remove links that qualify.
        rmlinks: bool = true,
    }
    lacks: followlinks
}

/// A number of bytes. `K` and `KiB` are 1024, and `kB` is 1000.
pub(super) struct Size(u64);

impl FromValue for Size {
    fn from_value(value: Value) -> Result<Self> {
        let text = value.to_string().to_uppercase();
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = text.strip_suffix(unit).and_then(|digits| digits.parse::<f64>().ok());
        let unit = unit.trim();
        let power =
            "KMGTP".chars().zip(1..).find_map(|(letter, power)| Some((unit.strip_prefix(letter)?, power)));
        let scale = match power {
            Some(("" | "IB", power)) => Some(1024_f64.powi(power)),
            Some(("B", power)) => Some(1000_f64.powi(power)),
            _ => matches!(unit, "" | "B").then_some(1.0),
        };
        let bytes = number.zip(scale).map(|(number, scale)| Self((number * scale) as u64));
        bytes.ok_or_else(|| error!("'{value}' is not a size").hint("give bytes, or a size such as 10M"))
    }
}

impl State for Tidied {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let name = path::absolute(on.host, &self.name)?;
        if on.host.entry(path::through_link(on.host, &name)?)?.is_none() {
            return FileChange::awaiting(on.host, &name)?.verdict(on.host);
        }
        let compile = |patterns: &[String]| -> Result<Vec<_>> {
            patterns.iter().map(|pattern| Regex::new(pattern, Flags::NONE)).collect()
        };
        let (matches, exclude) =
            (compile(self.matches.as_deref().unwrap_or(&[String::new()]))?, compile(&self.exclude)?);
        let mut plan = FileChange::new(&name);
        plan.verb = "tidied";
        let mounts = on.host.mounts_below(&(&name).into())?;
        let mut occupied = HashSet::<_>::from_iter(mounts.iter().map(|point| name.as_std_path().join(point)));
        for (at, entry) in on.host.walk(&name, |at| !mounts.contains(at.below()))?.into_iter().rev() {
            let path = at.path();
            let shown =
                if self.full_path_match { path.as_os_str() } else { path.file_name().unwrap_or_default() };
            let shown = shown.to_string_lossy();
            let any = |patterns: &[Regex]| -> Result<bool> {
                patterns
                    .iter()
                    .try_fold(false, |found, regex| Ok(found || regex.match_start(&shown)?.is_some()))
            };
            if self.qualifies(&entry)? && any(&matches)? && !any(&exclude)? && !occupied.contains(&path) {
                plan.remove_listed(at);
            } else {
                occupied.extend(path.parent().map(ToOwned::to_owned));
            }
        }
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

impl Tidied {
    fn qualifies(&self, entry: &Entry) -> Result<bool> {
        let seconds = match self.time_comparison.to_lowercase().as_str() {
            "atime" => entry.accessed,
            "mtime" => entry.modified,
            "ctime" => entry.status_changed,
            other => return Err(error!("there is no time '{other}'").hint("use atime, mtime or ctime")),
        };
        let day = DateTime::from_timestamp(seconds, 0).map(|time| time.with_timezone(&Local).date_naive());
        let days = day.map_or(0, |day| (Local::now().date_naive() - day).num_days());
        let is_old = self.age.map(|age| days >= age.into());
        let is_large = self.size.as_ref().map(|size| if entry.is_file() { entry.size } else { 0 } >= size.0);
        let only = self.age_size_only.as_ref().map(|only| only.to_lowercase());
        let is_due =
            match (only.as_deref(), self.age_size_logical_operator.to_uppercase().as_str(), is_old, is_large)
            {
                (Some("age"), _, verdict, _) | (Some("size"), _, _, verdict) => verdict.unwrap_or(true),
                (None, "AND", Some(old), Some(large)) => old && large,
                (None, "OR", Some(old), Some(large)) => old || large,
                (None, "AND" | "OR", old, large) => old.or(large).unwrap_or(true),
                _ => {
                    return Err(error!(
                        "`age_size_only` takes age or size, and `age_size_logical_operator` AND or OR"
                    ));
                }
            };
        Ok(is_due
            && (self.rmdirs || !entry.is_directory())
            && (self.rmlinks || entry.link_target().is_none()))
    }
}
