//! One host's turn in a job, from its connection to its report.

use super::calls;
use super::compile::CompileContext;
use super::copy::Copying;
use super::host::{Host, health_check, login, undo};
use super::inspect::inspect;
use super::job::{Action, Lookup, RollbackJob, StateJob, Task};
use super::passes::{self, FirstPass};
use super::replay::{self, Replay};
use super::rollback::{self, Parts};
use super::saltcheck;
use super::schedule::Turn;
use crate::arguments::Call;
use crate::error::{Error, Result};
use crate::protocol::Rollback;
use crate::report::{Body, HostReport};

/// What is left to do once a host is compiled.
enum Work<'a> {
    States(Box<FirstPass<'a>>),
    Plan(Replay<'a>),
    Rollback(&'a RollbackJob),
    Function(&'a str, &'a Call),
    Raw(&'a str),
    Copy(&'a Copying),
    Requests(&'a Lookup),
    /// Showing or inspecting states.
    Look(&'a StateJob),
}

pub(super) fn deploy(context: &CompileContext, parts: &Parts, turn: &mut Turn) -> HostReport {
    let host = context.host;
    let mut attempt = || {
        connect(host)?;
        let work = compile(context, turn)?;
        apply(context, work, parts, turn)
    };
    let mut outcome = attempt();
    if host.forget_if_outdated() {
        outcome = attempt();
    }
    turn.compiled();
    let mut report = outcome.unwrap_or_else(|errors| HostReport::failed(&host.id, errors));
    confirm(host, &mut report);
    report.errors.extend(host.run.job.settle_request(&report).err());
    report
}

/// Does all of the job that changes nothing, so that a host that cannot do it is known before any other has.
pub(super) fn prepare(context: &CompileContext) -> Result<(), Vec<Error>> {
    let CompileContext { run, host, .. } = *context;
    host.working("compiling");
    host.reported().map_err(|error| vec![error])?;
    match (&run.job.task, run.job.applied_states()) {
        (Task::Planned(plan), _) => match replay::prepare(context, plan) {
            Err(_) if host.forget_if_outdated() => return prepare(context),
            prepared => prepared.map(drop).map_err(|error| vec![error]),
        },
        (_, Some(job)) => passes::prepare(context, job).map_err(|stopped| stopped.0),
        _ => Ok(()),
    }?;
    host.working("waiting for its batch");
    Ok(())
}

/// A targeted host is always reached, even by a job that could do without it: success means that it is there.
fn connect(host: &Host) -> Result<(), Vec<Error>> {
    host.working("starting");
    match host.run.job.task {
        Task::Raw(_) | Task::Requests(_) => Ok(()),
        _ => host.reported().map(drop).map_err(|error| vec![error]),
    }
}

fn compile<'a>(context: &CompileContext<'a>, turn: &mut Turn) -> Result<Work<'a>, Vec<Error>> {
    let job = &context.run.job;
    Ok(match &job.task {
        Task::States(states) if states.action == Action::Apply && job.inspection.is_none() => {
            Work::States(Box::new(passes::compile(context, states, turn)))
        }
        Task::States(states) => Work::Look(states),
        Task::Planned(plan) => Work::Plan(replay::prepare(context, plan).map_err(|error| vec![error])?),
        Task::Rollback(job) => Work::Rollback(job),
        Task::Function(function, call) => Work::Function(function, call),
        Task::Raw(command) => Work::Raw(command),
        Task::Copy(copying) => Work::Copy(copying),
        Task::Requests(lookup) => Work::Requests(lookup),
    })
}

fn apply(
    context: &CompileContext,
    work: Work,
    parts: &Parts,
    turn: &mut Turn,
) -> Result<HostReport, Vec<Error>> {
    let report = |body| HostReport::new(&context.host.id, body);
    Ok(match work {
        Work::States(first) => first.apply(turn),
        Work::Plan(passes) => replay::apply(context, passes),
        Work::Rollback(job) => report(rollback::do_part(context, parts, job).map_err(|error| vec![error])?),
        Work::Function(function, call) if saltcheck::runs(function) => {
            saltcheck::run(context, function, call)?
        }
        Work::Function(function, call) => report(calls::function(context, function, call)?),
        Work::Raw(command) => calls::raw(context, command),
        Work::Copy(copying) => {
            report(Body::Value(context.host.copy(copying).map_err(|error| vec![error])?.into()))
        }
        Work::Requests(lookup) => {
            report(Body::Value(lookup.answer(&context.host.id).map_err(|error| vec![error])?.into()))
        }
        Work::Look(states) => match &context.run.job.inspection {
            Some(inspection) => inspect(context, states, inspection),
            None => report(calls::show(context, states)?),
        },
    })
}

/// A new login, the health check, and the rollback if anything has failed.
fn confirm(host: &Host, report: &mut HostReport) {
    let job = &host.run.job;
    if job.is_dry_run() || host.dry_run.get().is_some() || !login::keep_way_in(host, report) {
        return;
    }
    let has_worked = !report.has_failed() && !matches!(report.body, Body::Skipped(_));
    if let Some(check) = job.pace.health_check.as_ref().filter(|_| has_worked) {
        health_check::run(host, check, report);
    }
    let wants_undoing = job.pace.rollback_on_failure && report.has_failed() && !host.run.is_interrupted();
    if let (true, Body::States(states)) = (wants_undoing, &mut report.body) {
        match undo::roll_back(host, Rollback { run: job.id.clone(), partial: true, ..Rollback::default() }) {
            Ok(undone) => states.extend(undone),
            Err(cause) => report.errors.push(cause.during("it could not be rolled back")),
        }
    }
}
