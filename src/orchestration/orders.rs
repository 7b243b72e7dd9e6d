//! Carries out what a step of an orchestration, a reaction or a runner asks for.

use super::reactor::Cause;
use super::{Audience, Orchestrator};
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::inventory::Target;
use crate::protocol::{Ending, JobOrder, Order};
use crate::report::{self, HostReport, Outcome, StateOutcome};
use crate::rollout::{Job, RENDER_STACK_BYTES, Rollout, Share};
use crate::tree::Matcher;
use crate::value::Value;
use crate::yaml;

/// How deep orchestrations may call one another.
const DEEPEST: usize = 8;

impl Orchestrator<'_> {
    pub(super) fn handle_order(&self, order: Order, cause: &Cause) -> Result<Vec<Ending>> {
        let cause = &Cause { is_step: true, depth: cause.depth + 1, ..cause.clone() };
        if cause.depth > DEEPEST {
            return Err(error!("orchestrations are nested more than {DEEPEST} deep")
                .hint("look for one that calls itself"));
        }
        match order {
            Order::Job(order) => Ok(self.dispatch(*order, cause)?.iter().map(ending).collect()),
            Order::Runners(runners) => Ok(self.call_side_by_side(runners, cause)),
        }
    }

    /// Each runner comes as its label, its name and its arguments.
    fn call_side_by_side(&self, runners: Vec<(String, String, Call)>, cause: &Cause) -> Vec<Ending> {
        std::thread::scope(|scope| {
            let start = |(label, name, call): (String, String, Call)| {
                let thread = std::thread::Builder::new().stack_size(RENDER_STACK_BYTES);
                (label, thread.spawn_scoped(scope, move || self.call_runner(&name, call, cause)))
            };
            let started: Vec<_> = runners.into_iter().map(start).collect();
            let ended = started.into_iter().map(|(id, thread)| {
                let found = thread.ok().and_then(|thread| thread.join().ok());
                match found.unwrap_or_else(|| Err(error!("cannot start a thread"))) {
                    Ok(found) => Ending { id, data: found.data(), changed: true, failure: found.failure() },
                    Err(error) => {
                        Ending { id, data: Value::None, changed: false, failure: Some(error.to_string()) }
                    }
                }
            });
            ended.collect()
        })
    }

    pub(super) fn dispatch(&self, order: JobOrder, cause: &Cause) -> Result<Vec<HostReport>> {
        let config = &self.session.tree.config;
        let in_use = config.setting::<Option<String>>("roster")?.unwrap_or("flat".into());
        if let Some(other) = order.roster.as_ref().filter(|roster| **roster != in_use) {
            return Err(error!("it asks for the roster '{other}', and this command uses '{in_use}'")
                .hint(format!("run it with --roster {other}")));
        }
        let mut job = Job::new(&order.function, with_named_words(order.call), config)?;
        // `salt.state` always gives it.
        job.is_test_given &= !cause.is_step;
        if let Some(size) = &order.batch {
            job.pace.batch_size = Some(Share::batch_size(size)?);
            job.pace.max_failures = Some(Share::Hosts(order.allow_fail as usize));
            job.pace.may_fail = order.may_fail;
        }
        let target = Target {
            expression: order.target,
            kind: Matcher::kind(&order.target_kind)?,
            delimiter: ":".into(),
        };
        let matcher = target.matcher(self.session.roster, config)?;
        job.subset = order.subset.map(|count| count as usize).filter(|count| *count > 0);
        let choose = |rollout: &Rollout| match rollout.target(&target, &matcher) {
            Err(_) if order.may_miss => Ok(()),
            aimed => aimed,
        };
        let reports = self.collect(job, Audience::Hosts(&target, &choose), cause)?;
        if cause.is_step {
            let outcomes: Vec<_> =
                reports.iter().map(|one| format!("{} {}", one.id, one.verdict())).collect();
            report::say(&format!("{} on {}: {}", order.function, target.expression, outcomes.join(", ")));
        }
        Ok(reports)
    }
}

/// As on a command line, Salt takes `name=value` among the arguments for a named one.
fn with_named_words(Call { positional, mut named }: Call) -> Call {
    let mut unnamed = Vec::new();
    for argument in positional {
        match argument.as_str().and_then(Call::split_named) {
            Some((name, text)) => named.set(name, yaml::command_line_value(text)),
            None => unnamed.push(argument),
        }
    }
    Call { positional: unnamed, named }
}

fn ending(report: &HostReport) -> Ending {
    Ending {
        id: report.id.clone(),
        data: report.data(),
        changed: report.outcome() == Outcome::Changed,
        failure: failure(report),
    }
}

/// The first thing that went wrong on a host. One that was left alone did not do its part either.
pub(super) fn failure(report: &HostReport) -> Option<String> {
    if report.outcome().is_success() {
        return None;
    }
    let failed_state = report.states().iter().find(|state| state.outcome() == StateOutcome::Failed);
    Some(match (report.errors.first(), failed_state) {
        (Some(error), _) => error.to_string(),
        (None, Some(state)) => format!("'{}': {}", state.id, state.result.comment),
        (None, None) => format!("it returned {}", report.data().repr()),
    })
}
