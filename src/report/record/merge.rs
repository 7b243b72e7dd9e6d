//! The reports of several runs, such as the shards of one, as a single report.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use chrono::{DateTime, TimeDelta};

use super::document::{Ending, HostRecord, Record, ShardRecord, StateRecord};
use crate::error::{Error, Result, error};
use crate::protocol::{Returned, StateResult, Status};
use crate::report::{Body, HostReport, Outcome, StateOutcome, StateReport};

const SHARDS_NAMED: usize = 10;

/// Shards that have no name in common are of one run only if none started longer after the others had ended.
const LONGEST_GAP: TimeDelta = TimeDelta::hours(1);

type Part<'a> = (&'a Utf8Path, Record);

impl Record {
    /// Files that do not belong together are an error. A gap in those that do is the result's `error`.
    pub fn merge(files: &[Utf8PathBuf]) -> Result<Self> {
        let parts = files.iter().map(|file| Ok((file.as_path(), Self::read(file)?)));
        let parts: Vec<Part> = parts.collect::<Result<_>>()?;
        let mut gaps = Vec::from_iter(missing_shards(&parts)?);
        refuse_other_runs(&parts)?;
        let mut whole = Self::new();
        whole.partial = !gaps.is_empty();
        whole.started = parts.iter().map(|(_, part)| &part.started).min().cloned().unwrap_or_default();
        let expects_hosts = parts.iter().any(|(_, part)| part.shard.as_ref().is_some_and(|it| !it.is_retry));
        for (file, part) in parts {
            whole.partial |= part.may_lack_hosts();
            gaps.extend(part.why_unfinished().map(|why| format!("{file}: {why}")));
            part.hosts.into_iter().for_each(|(id, host)| whole.add(&id, host));
        }
        if expects_hosts && whole.hosts.is_empty() && gaps.is_empty() {
            return Err(error!("the target matched no host in any shard").hint("check the target"));
        }
        whole.sum_up();
        whole.status = if gaps.is_empty() { Ending::Finished } else { Ending::Error };
        whole.error = (!gaps.is_empty()).then(|| gaps.join("; "));
        Ok(whole)
    }

    /// For printing as a run would have.
    pub fn host_reports(&self) -> Vec<HostReport> {
        let mut reports = Vec::from_iter(self.hosts.iter().map(|(id, host)| host.to_report(id)));
        reports.sort_by_cached_key(|report| crate::report::natural(&report.id));
        reports
    }
}

/// Says which shards have no report, if any of the reports is a shard's.
fn missing_shards(parts: &[Part]) -> Result<Option<String>> {
    let Some((first_file, first)) = parts.iter().find_map(|(file, part)| Some((file, part.shard.as_ref()?)))
    else {
        return Ok(None);
    };
    let mut seen = BTreeMap::new();
    for (file, part) in parts {
        let stranger = |what: String| {
            error!("{file} is {what}, but {first_file} is {}", describe(first))
                .hint("give the reports of one run")
        };
        match &part.shard {
            // It may have been refused before it knew its shard.
            None if part.status == Ending::Error => {}
            None => return Err(stranger("not of a shard".into())),
            Some(own) if !own.shard.is_valid() => {
                return Err(
                    error!("{file} names the shard {}", own.shard).hint("give a file that --report wrote")
                );
            }
            Some(own) if run_of(own) != run_of(first) => return Err(stranger(describe(own))),
            Some(own) => {
                if let Some(earlier) = seen.insert(own.shard.number, file) {
                    return Err(error!("{earlier} and {file} are both of shard {}", own.shard)
                        .hint("give one report for each shard"));
                }
            }
        }
    }
    let count = first.shard.count;
    let missing: Vec<_> = (1..=count).filter(|number| !seen.contains_key(number)).collect();
    let mut names: Vec<_> =
        missing.iter().take(SHARDS_NAMED).map(|number| format!("{number}/{count}")).collect();
    names.extend((missing.len() > SHARDS_NAMED).then(|| format!("{} more", missing.len() - SHARDS_NAMED)));
    Ok(match names.as_slice() {
        [] => None,
        [one] => Some(format!("shard {one} is missing")),
        several => Some(format!("shards {} are missing", several.join(", "))),
    })
}

/// Shards that were given the same command may still be of different runs.
fn refuse_other_runs(parts: &[Part]) -> Result<()> {
    let mut shards: Vec<_> =
        parts.iter().filter_map(|(file, part)| Some((file, part, part.shard.as_ref()?))).collect();
    let mut seen = BTreeMap::new();
    for (file, _, shard) in &shards {
        let own = [("the name of the run", &shard.run), ("the arguments", &shard.arguments)];
        let own = own.into_iter().filter_map(|(what, value)| Some((what, value.as_ref()?)));
        for (what, value) in own.chain(shard.files.iter().map(|(path, digest)| (path.as_str(), digest))) {
            let (first_file, first) = *seen.entry(what).or_insert((file, value));
            if first != value {
                return Err(error!("{first_file} and {file} are not of one run: they differ in {what}")
                    .hint("give the reports of one run"));
            }
        }
    }
    if shards.iter().all(|(.., shard)| shard.run.is_some()) {
        return Ok(());
    }
    shards.sort_by_key(|(_, part, _)| &part.started);
    let mut busy_until = None;
    for (file, part, _) in shards {
        let time = |text: &str| {
            DateTime::parse_from_rfc3339(text)
                .map_err(|_| error!("{file} has no time").hint("give a file that --report wrote"))
        };
        let started = time(&part.started)?;
        if let Some((_, earlier)) = busy_until.filter(|(ended, _)| started - *ended > LONGEST_GAP) {
            return Err(error!(
                "{earlier} and {file} are not of one run: one began over an hour after the other ended"
            )
            .hint("give the reports of one run, and give slow shards one name with --shard-run"));
        }
        busy_until = busy_until.max(Some((part.ended.as_deref().map_or(Ok(started), time)?, file)));
    }
    Ok(())
}

/// What all the shards of a run have in common.
fn run_of(record: &ShardRecord) -> impl PartialEq {
    (record.shard.count, &record.target, &record.function, record.is_dry_run)
}

fn describe(record: &ShardRecord) -> String {
    let kind = if record.is_dry_run { "a dry run of " } else { "" };
    format!("shard {} of {kind}{} on '{}'", record.shard, record.function, record.target)
}

impl HostRecord {
    fn to_report(&self, id: &str) -> HostReport {
        let errors = |texts: &[String]| texts.iter().map(Error::new).collect();
        let body = match self.outcome {
            Outcome::Skipped => {
                let why = self.errors.join("; ");
                return HostReport::new(id, Body::Skipped(why.trim_start_matches("skipped: ").into()));
            }
            Outcome::Unreachable => Body::Unreachable,
            _ if !self.states.is_empty() => {
                Body::States(self.states.iter().map(StateRecord::to_report).collect())
            }
            _ if !self.errors.is_empty() => Body::Nothing,
            outcome => {
                Body::Value(Returned { value: self.value.clone(), succeeded: outcome != Outcome::Failed })
            }
        };
        HostReport {
            errors: errors(&self.errors),
            warnings: errors(&self.warnings),
            exit_code: self.exit_code,
            ..HostReport::new(id, body)
        }
    }
}

impl StateRecord {
    fn to_report(&self) -> StateReport {
        let (module, function) = self.function.split_once('.').unwrap_or((&self.function, ""));
        StateReport {
            id: self.id.clone(),
            sls: self.sls.clone(),
            module: module.into(),
            function: function.into(),
            name: self.name.clone(),
            after: self.after.clone(),
            result: StateResult {
                start_time: self.start_time.clone(),
                new_files: self.new_files.clone(),
                caveat: self.caveat.clone(),
                is_held_back: self.held_back,
                status: match self.outcome {
                    StateOutcome::Ok | StateOutcome::Changed => Status::Succeeded,
                    StateOutcome::Pending => Status::Pending,
                    StateOutcome::Failed => Status::Failed,
                },
                changes: self.changes.clone(),
                warnings: self.warnings.clone(),
                duration_ms: self.duration_ms,
                ..StateResult::failure(0, &self.name, self.comment.clone())
            },
        }
    }
}
