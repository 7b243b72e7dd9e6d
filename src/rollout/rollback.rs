//! `state.rollback` across hosts: which run is meant, and whether every host can undo it.

use std::collections::HashMap;

use super::Rollout;
use super::fleet::Round;
use super::job::RollbackJob;
use super::member::Member;
use super::schedule::map_in_parallel;
use super::view::Premise;
use super::wire::no_answers;
use crate::error::{Error, Result, error};
use crate::protocol::{News, PastRuns, Request, Rollback, StateResult, Status, Undone};
use crate::report::{Body, Event, HostReport, StateReport};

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

impl Rollout<'_> {
    /// Changes nothing.
    pub(super) fn survey(&self, job: &RollbackJob, targeted: &[&Member]) -> HashMap<String, Part> {
        let width = self.settings.max_procs;
        let pasts = map_in_parallel(targeted, width, |member| self.past_runs(member));
        let run = job.run.clone().map_or_else(|| self.newest_run(targeted, &pasts), Ok);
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
            let refusals = map_in_parallel(&parts, width, |(member, part)| self.refusal(member, part, job));
            for ((_, part), refusal) in parts.iter_mut().zip(refusals) {
                refusal.into_iter().for_each(|refusal| *part = refusal);
            }
            let cannot = parts.iter().find(|(_, part)| matches!(part, Part::Refused(_) | Part::Failed(_)));
            if let Some(host) = cannot.map(|(member, _)| member.id.clone()) {
                let why = format!("{host} cannot undo the run; partial=True undoes what can be undone");
                let able = parts.iter_mut().filter(|(_, part)| matches!(part, Part::Undo(_)));
                able.for_each(|(_, part)| *part = Part::Held(why.clone()));
            }
        }
        parts.into_iter().map(|(member, part)| (member.id.clone(), part)).collect()
    }

    fn past_runs(&self, member: &Member) -> Result<PastRuns> {
        member.link(self)?.wire().request(Request::Runs, &no_answers, |news| match news {
            News::Runs(past) => Ok(Some(past)),
            _ => Err(error!("no list of runs")),
        })
    }

    fn newest_run(&self, targeted: &[&Member], pasts: &[Result<PastRuns>]) -> Result<String> {
        let silent = targeted.iter().zip(pasts).find(|(_, past)| past.is_err()).map(|(member, _)| *member);
        if let Some(silent) = silent.or(self.members.iter().find(|member| member.is_undecided())) {
            return Err(error!("nothing was undone, since {} cannot say which run was its last", silent.id)
                .hint("give the run's id, or leave that host out"));
        }
        newest(&Vec::from_iter(pasts.iter().flatten())).ok_or_else(|| {
            error!("no targeted host has a journal of a run").hint("the setting `journal` may be off")
        })
    }

    fn refusal(&self, member: &Member, part: &Part, job: &RollbackJob) -> Option<Part> {
        let Part::Undo(run) = part else { return None };
        match self.roll_back(member, Rollback { run: run.clone(), dry_run: true, ..job.asked.clone() }) {
            Ok(found) => found
                .iter()
                .any(|state| state.result.status == Status::Failed)
                .then_some(Part::Refused(found)),
            Err(cause) => Some(Part::Failed(cause)),
        }
    }

    pub(super) fn do_part(&self, member: &Member, job: &RollbackJob) -> HostReport {
        let body = match self.parts.get().and_then(|parts| parts.get(&member.id)) {
            Some(Part::Undo(run)) => {
                let premise = Premise { rollout: self, member, stored: None, round: Round::Settled };
                let dry_run = job.asked.dry_run || premise.settles_on_dry_run();
                self.roll_back(member, Rollback { run: run.clone(), dry_run, ..job.asked.clone() })
                    .map(Body::States)
            }
            Some(Part::None(run)) => {
                let spared = Undone::of_run(run, Status::Succeeded, "This run did not change this host");
                Ok(Body::States(vec![report_of(spared)]))
            }
            Some(Part::Refused(states)) => Ok(Body::States(states.clone())),
            Some(Part::Held(why)) => Ok(Body::Skipped(why.clone())),
            Some(Part::Failed(cause)) => Err(cause.clone()),
            None => Err(error!("it was not among the hosts that were surveyed")),
        };
        body.map_or_else(
            |cause| HostReport::failed(&member.id, vec![cause]),
            |body| HostReport::new(&member.id, body),
        )
    }

    pub(super) fn roll_back(&self, member: &Member, asked: Rollback) -> Result<Vec<StateReport>> {
        self.working(member, "rolling back");
        let (wire, dry_run) = (member.link(self)?.wire(), asked.dry_run);
        let undone = wire.request(Request::Rollback(asked), &no_answers, |news| match news {
            News::Undone(undone) => Ok(Some(undone)),
            News::Notice(text) => {
                (self.tell)(Event::Notice { host: &member.id, text: &text });
                Ok(None)
            }
            _ => Err(error!("news of states in answer to a rollback")),
        });
        let has_acted =
            undone.as_ref().map_or(wire.lost().is_some(), |all| all.iter().any(|one| one.result.has_acted));
        if has_acted && !dry_run {
            member.note_unknown_change("the rollback");
        }
        Ok(undone?.into_iter().map(report_of).collect())
    }
}

fn report_of(Undone { kind, result }: Undone) -> StateReport {
    let StateResult { name, .. } = &result;
    StateReport {
        id: name.clone(),
        sls: None,
        module: "rollback".into(),
        function: kind,
        name: name.clone(),
        result,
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
