//! `file.retention_schedule` and `file.pruned`.

use std::collections::{BTreeMap, BTreeSet};

use chrono::format::{Parsed, StrftimeItems, parse};
use chrono::{DateTime, Local, NaiveDateTime};

use super::change::{FileChange, Operation};
use super::functions::change::empty_directories;
use super::path;
use crate::arguments::{FromValue, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Result, error};
use crate::system::files::Location;
use crate::value::{Map, map};

/// Each rule, with a format that gives the same text for all times of one period.
const RULES: [(&str, &str); 6] = [
    ("most_recent", "%Y%m%d%H%M%S"),
    ("first_of_hour", "%Y%m%d%H"),
    ("first_of_day", "%Y%m%d"),
    ("first_of_week", "%G%V"),
    ("first_of_month", "%Y%m"),
    ("first_of_year", "%Y"),
];

arguments! {
    /// Thins out the backups in a directory.
    pub(super) struct RetentionSchedule {
        /// The directory's absolute path.
        name: String,
        /// How many to keep, or `all`, of `most_recent` and of `first_of_hour`, `_day`, `_week`, `_month` and `_year`.
        retain: Map,
        /// The format of the names, such as `db_%Y%m%d.gz`; other names are left alone. By default the time of the last change counts.
        strptime_format: Option<String>,
    }
    lacks: timezone
}

/// As in Python, what the format leaves out is the start of 1900.
fn time_in(name: &str, format: &str) -> Option<NaiveDateTime> {
    let mut parts = Parsed::new();
    parse(&mut parts, name, StrftimeItems::new(&format.replace("%f", "%6f"))).ok()?;
    if parts.timestamp().is_none() {
        // Each of these fails, harmlessly, where the name has given the part.
        let _ = (parts.set_hour(0), parts.set_minute(0));
        if parts.to_naive_date().is_err() {
            let _ = (parts.set_month(1), parts.set_day(1));
        }
        if parts.to_naive_date().is_err() {
            let _ = parts.set_year(1900);
        }
    }
    parts.to_naive_datetime_with_offset(0).ok()
}

impl State for RetentionSchedule {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let name = path::through_link(on.host, &path::absolute(on.host, &self.name)?)?;
        if self.retain.is_empty() {
            return Err(
                error!("`retain` is empty, which would remove everything").hint("add `most_recent: 1`")
            );
        }
        if on.host.entry(&name)?.is_none() {
            return FileChange::awaiting(on.host, &name)?.verdict(on.host);
        }
        let (top, mut dated, mut ignored) = (Location::from(&name), Vec::new(), Vec::new());
        for file in on.host.list(&top)? {
            let time = match (file.to_str(), &self.strptime_format) {
                (Some(file), Some(format)) => time_in(file, format),
                (Some(file), None) => on.host.entry(top.child(file))?.and_then(|entry| {
                    Some(DateTime::from_timestamp(entry.modified, 0)?.with_timezone(&Local).naive_local())
                }),
                (None, _) => None,
            };
            let file = file.to_string_lossy().into_owned();
            match time {
                Some(time) => dated.push((time, file)),
                None => ignored.insert(0, file),
            }
        }
        let retained = self.retained(&mut dated)?;
        let deleted: BTreeSet<_> =
            dated.into_iter().map(|(_, file)| file).filter(|file| !retained.contains(file)).collect();
        let mut plan = FileChange::new(&name);
        plan.verb = "thinned out";
        let mut kept = map! { "retained" => Vec::from_iter(retained.iter().rev()), "ignored" => ignored };
        for file in deleted.iter().rev() {
            kept.set("deleted", vec![file]);
            plan.add(Operation::Remove(top.child(file)), std::mem::take(&mut kept));
        }
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

impl RetentionSchedule {
    fn retained(&self, dated: &mut [(NaiveDateTime, String)]) -> Result<BTreeSet<String>> {
        dated.sort();
        let mut retained = BTreeSet::new();
        for (rule, count) in &self.retain {
            let rule = rule.to_string();
            let (_, format) = RULES.iter().find(|(name, _)| *name == rule).ok_or_else(|| {
                error!("`retain` has no rule '{rule}'")
                    .suggest(&rule, RULES.map(|(name, _)| name))
                    .hint("remove it")
            })?;
            let count =
                if count.as_str() == Some("all") { u32::MAX } else { u32::from_value(count.clone())? };
            let mut firsts = BTreeMap::new();
            for (time, file) in &*dated {
                // Files of the same second are each as recent as the other.
                let distinction = if rule == "most_recent" { file.as_str() } else { "" };
                firsts.entry((time.format(format).to_string(), distinction)).or_insert(file);
            }
            // Salt keeps one week more than is asked.
            let count = count.saturating_add((rule == "first_of_week").into());
            retained.extend(firsts.into_values().rev().take(count as usize).cloned());
        }
        Ok(retained)
    }
}

arguments! {
    /// Removes a directory that is empty.
    pub(super) struct Pruned {
        /// Its absolute path.
        name: String,
        /// First remove the empty directories in it.
        recurse: bool = false,
        /// The same, and succeed even if some are not empty.
        ignore_errors: bool = false,
        /// Remove only those that have not changed for this many days.
        older_than: Option<u32>,
    }
}

impl State for Pruned {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let name = path::absolute(on.host, &self.name)?;
        if !on.host.entry(&name)?.is_some_and(|entry| entry.is_directory()) {
            return FileChange::idle(format!("There is no directory {name}")).verdict(on.host);
        }
        let recurse = self.recurse || self.ignore_errors;
        let (empty, occupied) = empty_directories(on.host, &name, recurse, self.older_than)?;
        if let Some(at) = occupied.first().filter(|_| !self.ignore_errors) {
            return Err(error!("{at} is not empty").hint("set `ignore_errors: True`, or use file.absent"));
        }
        let mut plan = FileChange::new(&name);
        plan.verb = "pruned";
        for at in empty {
            let changes = if recurse {
                map! { "deleted" => vec![at.to_string()] }
            } else {
                map! { "deleted" => &name }
            };
            plan.add(Operation::RemoveEmpty(at), changes);
        }
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}
