//! `state.rollback` across hosts: which run is meant, and whether every host can undo it.

use std::collections::HashMap;

use super::compile::{CompileContext, RosterHost};
use super::fleet::Fleet;
use super::host::undo;
use super::job::RollbackJob;
use super::schedule::map_in_parallel;
use crate::error::{Error, Result, error};
use crate::protocol::{PastRuns, Rollback, Status, Undone};
use crate::report::{Body, StateReport};
use crate::rollout::compile::options;

/// What the survey of all targeted hosts leaves one of them to do.
pub(super) enum Part {
    Undo(String),
    /// The run did not change it.
    None(String),
    Refused(Vec<StateReport>),
    Failed(Error),
    /// Because of another host.
    Held(String),
}

/// By host.
pub(super) type Parts = HashMap<String, Part>;

/// Changes nothing.
pub(super) fn survey(fleet: &Fleet, job: &RollbackJob, targeted: &[&RosterHost]) -> Parts {
    let width = fleet.run.settings.max_procs;
    let pasts = map_in_parallel(targeted, width, |host| undo::past_runs(host));
    let run = job.run.clone().map_or_else(|| newest_run(fleet, targeted, &pasts), Ok);
    let is_known = |run: &str| pasts.iter().flatten().any(|past| has_run(past, run));
    let part = |past: &Result<PastRuns>| match (past, &run) {
        (Err(cause), _) | (_, Err(cause)) => Part::Failed(cause.clone()),
        (Ok(past), Ok(run)) if has_run(past, run) => Part::Undo(run.clone()),
        (Ok(past), Ok(run)) if is_known(run) && remembers(past, run) => Part::None(run.clone()),
        (_, Ok(run)) => Part::Failed(
            error!("this host has no journal of the run {run}").hint("state.history lists its runs"),
        ),
    };
    let mut parts: Vec<_> = targeted.iter().copied().zip(pasts.iter().map(part)).collect();
    // A host that is alone makes the same survey before it starts.
    if !job.asked.partial && !job.asked.dry_run && parts.len() > 1 {
        let refusals = map_in_parallel(&parts, width, |(host, part)| refusal(host, part, job));
        for ((_, part), refusal) in parts.iter_mut().zip(refusals) {
            refusal.into_iter().for_each(|refusal| *part = refusal);
        }
        let cannot = parts.iter().find(|(_, part)| matches!(part, Part::Refused(_) | Part::Failed(_)));
        if let Some(host) = cannot.map(|(host, _)| host.id.clone()) {
            let why = format!("{host} cannot undo the run; partial=True undoes what can be undone");
            let able = parts.iter_mut().filter(|(_, part)| matches!(part, Part::Undo(_)));
            able.for_each(|(_, part)| *part = Part::Held(why.clone()));
        }
    }
    parts.into_iter().map(|(host, part)| (host.id.clone(), part)).collect()
}

fn newest_run(fleet: &Fleet, targeted: &[&RosterHost], pasts: &[Result<PastRuns>]) -> Result<String> {
    let silent = targeted.iter().zip(pasts).find(|(_, past)| past.is_err()).map(|(host, _)| *host);
    if let Some(silent) = silent.or(fleet.hosts.iter().find(|host| host.is_undecided())) {
        return Err(error!("nothing was undone, since {} cannot say which run was its last", silent.id)
            .hint("give the run's id, or leave that host out"));
    }
    newest(&Vec::from_iter(pasts.iter().flatten())).ok_or_else(|| {
        error!("no targeted host has a journal of a run").hint("the setting `journal` may be off")
    })
}

fn refusal(host: &RosterHost, part: &Part, job: &RollbackJob) -> Option<Part> {
    let Part::Undo(run) = part else { return None };
    match undo::roll_back(host, Rollback { run: run.clone(), dry_run: true, ..job.asked.clone() }) {
        Ok(found) => {
            found.iter().any(|state| state.result.status == Status::Failed).then_some(Part::Refused(found))
        }
        Err(cause) => Some(Part::Failed(cause)),
    }
}

pub(super) fn do_part(context: &CompileContext, parts: &Parts, job: &RollbackJob) -> Result<Body> {
    let host = context.host;
    match parts.get(&host.id) {
        Some(Part::Undo(run)) => {
            let dry_run = job.asked.dry_run || options::settles_on_dry_run(context);
            undo::roll_back(host, Rollback { run: run.clone(), dry_run, ..job.asked.clone() })
                .map(Body::States)
        }
        Some(Part::None(run)) => {
            let spared = Undone::of_run(run, Status::Succeeded, "This run did not change this host");
            Ok(Body::States(vec![undo::report_of(spared)]))
        }
        Some(Part::Refused(states)) => Ok(Body::States(states.clone())),
        Some(Part::Held(why)) => Ok(Body::Skipped(why.clone())),
        Some(Part::Failed(cause)) => Err(cause.clone()),
        None => Err(error!("it was not among the hosts that were surveyed")),
    }
}

fn has_run(past: &PastRuns, run: &str) -> bool {
    past.journals.iter().chain(&past.unrecorded).any(|known| known == run)
}

/// Whether the host would still have a journal of that run, had it been changed by it.
fn remembers(past: &PastRuns, run: &str) -> bool {
    !past.has_forgotten || past.journals.first().is_some_and(|oldest| oldest.as_str() < run)
}

/// Ids come from the clocks of controllers, so the order in which one host saw two runs weighs more.
fn newest(pasts: &[&PastRuns]) -> Option<String> {
    let lasts: std::collections::BTreeSet<_> = pasts.iter().filter_map(|past| past.last.as_ref()).collect();
    let is_followed =
        |run: &String| pasts.iter().any(|past| has_run(past, run) && past.last.as_ref() != Some(run));
    lasts.iter().rfind(|run| !is_followed(run)).or(lasts.last()).map(|run| run.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn past(runs: &[&str]) -> PastRuns {
        let journals: Vec<_> = runs.iter().map(|run| run.to_string()).collect();
        PastRuns { last: journals.last().cloned(), journals, ..PastRuns::default() }
    }

    #[test]
    fn the_newest_run_goes_by_a_hosts_own_order_before_the_clock() {
        assert_eq!(newest(&[&past(&["1", "2"]), &past(&["1"]), &past(&[])]).as_deref(), Some("2"));
        assert_eq!(newest(&[&past(&["9", "2"]), &past(&["9"])]).as_deref(), Some("2"));
        assert_eq!(newest(&[&past(&[])]), None);
    }
}
