//! Does the job on one host.

use std::sync::Arc;

use indexmap::IndexSet;

use super::fleet::Round;
use super::inspect::inspect;
use super::job::{Action, StateJob, Task, no_dry_run};
use super::member::Member;
use super::schedule::Turn;
use super::view::{Calls, Premise, View};
use super::{Rollout, hints, passes, past_runs, plan};
use crate::arguments::Call;
use crate::error::{Error, Result, error};
use crate::graph::Graph;
use crate::protocol::Returned;
use crate::report::{Body, HostReport};
use crate::value::{Map, Value, map};

impl Rollout<'_> {
    pub(super) fn serve(&self, member: &Member, turn: &mut Turn) -> HostReport {
        let premise = Premise { rollout: self, member, stored: None, round: Round::Settled };
        self.working(member, "starting");
        let returned = match &self.job.task {
            Task::Raw(command) => {
                // To learn its secrets. Such a host may have no helper, and so no grains.
                self.job.is_passed_on.then(|| premise.compile_pillar(Calls::OnControllerDistrusting));
                return self.raw(member, command);
            }
            Task::Planned(plan) => return plan::apply(&premise, plan),
            Task::Rollback(job) => return self.do_part(member, job),
            Task::Function(function, call) => {
                match connected(&premise).and_then(|()| call_function(&premise, function, call)) {
                    Ok(runs) if function == "state.history" => {
                        return HostReport::new(&member.id, past_runs::describe(call, runs));
                    }
                    returned => returned,
                }
            }
            Task::States(job) => match connected(&premise) {
                Ok(()) if job.action == Action::Apply => {
                    return match &self.job.inspection {
                        Some(inspection) => inspect(&premise, job, inspection),
                        None => passes::apply(&premise, job, turn),
                    };
                }
                Ok(()) => show(&premise, job).map(Returned::from),
                Err(errors) => Err(errors),
            },
        };
        match returned {
            Ok(returned) => HostReport::new(&member.id, Body::Value(returned)),
            Err(errors) => HostReport::failed(&member.id, errors),
        }
    }

    /// Does all of the job that changes nothing, so that a host that cannot do it is known before any other has.
    pub(super) fn prepare(&self, member: &Member) -> Result<(), Vec<Error>> {
        let premise = Premise { rollout: self, member, stored: None, round: Round::Settled };
        self.working(member, "compiling");
        connected(&premise)?;
        match (&self.job.task, self.job.applied_states()) {
            (Task::Planned(plan), _) => match plan::prepare(&premise, plan) {
                Err(_) if member.is_outdated() => return self.prepare(member),
                prepared => prepared.map(drop).map_err(|error| vec![error]),
            },
            (_, Some(job)) => passes::prepare(&premise, job).map_err(|stopped| stopped.0),
            _ => Ok(()),
        }?;
        self.working(member, "waiting for its batch");
        Ok(())
    }

    fn raw(&self, member: &Member, command: &str) -> HostReport {
        let ran = || self.venue.network()?.raw(&member.login(&self.library.config)?, command);
        match ran() {
            Ok(output) => {
                let value =
                    map! { "retcode" => output.code, "stdout" => output.stdout, "stderr" => output.stderr };
                HostReport::new(
                    &member.id,
                    Body::Value(Returned { value: value.into(), succeeded: output.code == 0 }),
                )
            }
            Err(failure) => HostReport {
                body: if failure.unreachable { Body::Unreachable } else { Body::Nothing },
                ..HostReport::failed(&member.id, vec![failure.error])
            },
        }
    }
}

/// A targeted host is always reached, even by a job that could do without it: success means that it is there.
fn connected(premise: &Premise) -> Result<(), Vec<Error>> {
    premise.member.reported(premise.rollout).map(|_| ()).map_err(|error| vec![error])
}

fn checked_pillar(premise: &Premise) -> Result<Arc<Map>, Vec<Error>> {
    let compiled = premise.pillar();
    compiled.data().map_err(|_| compiled.errors.clone())
}

fn call_function(premise: &Premise, function: &str, call: &Call) -> Result<Returned, Vec<Error>> {
    let reads_no_pillar = crate::states::find_function(function).is_some()
        || ["grains.", "sys.", "fleet."].iter().any(|module| function.starts_with(module));
    let pillar = if reads_no_pillar { Arc::default() } else { checked_pillar(premise)? };
    if premise.rollout.job.is_passed_on {
        // To learn its secrets.
        premise.pillar();
    }
    if matches!(function, "pillar.get" | "pillar.item") {
        hint_at_missing_key(premise, call);
    }
    premise.allow_command(function, call).map_err(|error| vec![error])?;
    let view = View::new(premise, Calls::OnHost);
    let mut call = call.clone();
    crate::states::find_function(function).inspect(|entry| entry.mark_as_job(&mut call));
    let renderer = premise.renderer(&view, pillar);
    if call.named.flag("test") && renderer.ignores_test(function) == Ok(true) {
        return Err(vec![no_dry_run(function)]);
    }
    renderer.call(function, call).map_err(|error| vec![error])
}

/// An empty answer is where people get lost, so it comes with the reason if there is one to give.
fn hint_at_missing_key(premise: &Premise, call: &Call) {
    let pillar = &premise.pillar().pillar;
    let key = call.positional.first().or(call.named.get("key")).map(Value::to_string);
    if let Some(key) = key.filter(|key| pillar.data.traverse(key, ":").is_none())
        && let Some(reason) = hints::reason(premise.rollout.library, pillar, &key)
    {
        premise.member.warn(error!("pillar has no key '{key}'").hint(reason));
    }
}

fn show(premise: &Premise, job: &StateJob) -> Result<Value, Vec<Error>> {
    let pillar = checked_pillar(premise)?;
    if job.action == Action::ShowTop {
        let view = View::new(premise, Calls::OnHost);
        let top = premise.renderer(&view, pillar).top(premise.rollout.job.render.saltenv.as_deref(), None);
        return top.map(|top| top.matches().into()).map_err(|error| vec![error]);
    }
    let compiled = premise.states(job);
    let errors = if job.action == Action::ShowHigh { &compiled.gathered.errors } else { compiled.errors() };
    if !errors.is_empty() {
        return Err(errors.to_vec());
    }
    Ok(match job.action {
        Action::ShowHigh => compiled.gathered.high.to_value(),
        Action::ShowSlsNames => {
            compiled.steps.iter().flat_map(|step| &step.sls).collect::<IndexSet<_>>().into_iter().collect()
        }
        _ => compiled.graph.as_ref().map(Graph::lowstate).unwrap_or_default(),
    })
}
