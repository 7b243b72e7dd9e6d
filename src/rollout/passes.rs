//! Applies states to one host in as many passes as its grains need.

use super::compile::CompiledStates;
use super::history::History;
use super::job::StateJob;
use super::look_ahead::{Outlook, Setters, Stage, excerpt, with_requisites};
use super::refusals::{Stopped, checked_outlook};
use super::schedule::Turn;
use super::verify;
use super::view::Premise;
use super::walk::{Manner, Shipment};
use crate::error::{Result, error};
use crate::helper::walker::vet;
use crate::profile::{self, Phase};
use crate::protocol::{GrainsRead, RequisiteKind, Status, Step};
use crate::report::{HostReport, StateReport};
use crate::value::Map;

pub(super) fn apply(premise: &Premise, job: &StateJob, turn: &mut Turn) -> HostReport {
    let asked = &premise.rollout.job;
    let manner = match () {
        () if asked.saves_plan => Manner::Plan,
        () if asked.render.test || premise.settles_on_dry_run() => Manner::DryRun,
        () => Manner::Apply,
    };
    let (mut report, stored) = in_passes(premise, job, manner, turn);
    if let Some(stored) =
        stored.filter(|_| asked.pace.verify && manner == Manner::Apply && !report.has_failed())
    {
        premise.member.compiles.forget_states();
        let (again, _) = in_passes(&premise.with_grains(stored), job, Manner::DryRun, turn);
        verify::judge(&mut report, again);
    }
    report
}

/// Compiles, and renders what can be rendered ahead.
pub(super) fn prepare(premise: &Premise, job: &StateJob) -> Result<(), Stopped> {
    let Outlook { stored, compiled, .. } = checked_outlook(premise, job, &GrainsRead::default())?;
    let pillar = compiled.pillar_for_templates()?;
    premise.fill_mine(&pillar);
    let shipment = Shipment::prepare(&premise.with_grains(stored), pillar, compiled.steps.clone())?;
    // A state that a guard or a requisite may skip is not sure to fail.
    let sure = shipment.steps.iter().filter(|step| !may_be_skipped(step));
    let errors: Vec<_> = sure
        .filter_map(|step| {
            vet(step).err().or_else(|| step.broken_template()).map(|error| error.at(step.place.clone()))
        })
        .collect();
    if errors.is_empty() { Ok(()) } else { Err(Stopped(errors)) }
}

pub(super) fn may_be_skipped(step: &Step) -> bool {
    use RequisiteKind::*;
    let is_condition =
        |kind| matches!(kind, OnChanges | OnChangesAny | OnFail | OnFailAny | OnFailAll | Prereq);
    step.has_guard() || step.requisites.iter().any(|requisite| is_condition(requisite.kind))
}

/// Also gives the grains file at the end, if the run got there.
fn in_passes(
    premise: &Premise,
    job: &StateJob,
    manner: Manner,
    turn: &mut Turn,
) -> (HostReport, Option<Map>) {
    let mut run =
        Passes { job, manner, history: History::default(), setters: Setters::default(), reasons: Vec::new() };
    let (stored, errors) = match run.until_stable(premise, turn) {
        Ok(stored) => (stored, Vec::new()),
        Err(Stopped(errors)) => (None, errors),
    };
    let mut states = run.history.into_reports();
    if let Some(first) = errors.first().filter(|_| states.is_empty()) {
        let compiled = premise.states(job);
        if !(compiled.gathered.nothing_selected && compiled.pillar.errors.is_empty()) {
            return (HostReport::failed(&premise.member.id, errors), None);
        }
        states.push(StateReport::for_empty_top(first));
    }
    (HostReport::of_states(&premise.member.id, states, errors, run.reasons), stored)
}

struct Passes<'a> {
    job: &'a StateJob,
    manner: Manner,
    history: History,
    setters: Setters,
    reasons: Vec<String>,
}

/// A pass that is ready to run.
struct Ready<'a> {
    outlook: Outlook,
    rest: Shipment<'a>,
}

impl Passes<'_> {
    fn until_stable(&mut self, premise: &Premise, turn: &mut Turn) -> Result<Option<Map>, Stopped> {
        let Premise { rollout, member, .. } = *premise;
        let max_passes = rollout.settings.max_passes;
        rollout.working(member, "compiling");
        let mut ready = self.ready_first(premise, turn)?;
        if self.manner == Manner::Apply {
            premise.fill_mine(&ready.rest.pillar);
        }
        let mut pass = 0;
        loop {
            pass += 1;
            for stage in &ready.outlook.stages {
                self.run_stage(premise, stage, &ready.outlook.compiled)?;
            }
            let Some(stored) = self.run(&mut ready.rest)? else { return Ok(None) };

            let compiled = &ready.outlook.compiled;
            let mut read = ready.rest.depot.grains_read();
            read.absorb(&compiled.pillar.record.grains);
            read.absorb(&compiled.record.grains);
            let mut changed = read.changed(&ready.outlook.stored, &stored);
            changed.retain(|grain| !member.given_grains.contains_key(grain.as_str()));
            if changed.is_empty() || max_passes == 1 {
                member.plan_ends(read, &self.reasons);
                return Ok(Some(stored));
            }
            if pass == max_passes {
                return Err(self.setters.never_settles(&changed, max_passes).into());
            }
            let why = self.setters.describe(&changed);
            self.reasons.push(format!(
                "Pass {} ran because the tree reads what pass {pass} changed: {why}",
                pass + 1
            ));
            ready = self.ready(&premise.with_grains(stored), &rollout.fleet.grains_read())?;
        }
    }

    fn ready_first<'a>(&self, premise: &Premise<'a>, turn: &mut Turn) -> Result<Ready<'a>, Stopped> {
        let ready = self.ready(premise, &GrainsRead::default())?;
        let sets_more = ready.rest.premise.predict(&ready.rest.steps)? != ready.outlook.stored;
        if !sets_more || premise.rollout.settings.max_passes == 1 {
            turn.compiled();
            return Ok(ready);
        }
        // Whether those grains go first depends on what every other host's compile asks about the fleet.
        let timed = profile::phase(Phase::Fleet, &premise.member.id);
        turn.await_compiles()?;
        drop(timed);
        let asked_about = premise.rollout.fleet.grains_read();
        if asked_about == GrainsRead::default() { Ok(ready) } else { self.ready(premise, &asked_about) }
    }

    fn ready<'a>(&self, premise: &Premise<'a>, also: &GrainsRead) -> Result<Ready<'a>, Stopped> {
        let outlook = checked_outlook(premise, self.job, also)?;
        let (pillar, steps) = (outlook.compiled.pillar_for_templates()?, outlook.compiled.steps.clone());
        let rest = Shipment::prepare(&premise.with_grains(outlook.stored.clone()), pillar, steps)?;
        if self.manner != Manner::DryRun && rest.premise.asks_for_dry_run(&rest.pillar) {
            let refusal =
                error!("`test` is set for this host, or is going to be, and this job would change it");
            return Err(refusal.hint("give test=False, or remove it from the pillar or the grains").into());
        }
        if self.manner != Manner::DryRun {
            rest.depot.refuse_doubts(&rest.steps)?;
        }
        Ok(Ready { outlook, rest })
    }

    /// Applies the grain states that the look-ahead counted on, and makes sure that they did as predicted.
    fn run_stage(&mut self, premise: &Premise, stage: &Stage, last: &CompiledStates) -> Result<(), Stopped> {
        let steps = excerpt(&stage.compiled.steps, &with_requisites(&stage.compiled.steps, &stage.setters));
        let pillar = stage.compiled.pillar_for_templates().or_else(|_| last.pillar_for_templates())?;
        let mut shipment = Shipment::prepare(&premise.with_grains(stage.before.clone()), pillar, steps)?;
        let stored = self.run(&mut shipment)?;

        let predicted = GrainsRead { names: stage.grains(), all: false };
        let why = self.setters.describe(&predicted.names);
        if stored.is_none_or(|stored| !predicted.changed(&stage.after, &stored).is_empty()) {
            return Err(error!(
                "{why}, did not turn out as the look-ahead predicted, so nothing more was applied"
            )
            .hint("see the result of that state and of its requisites, and run again")
            .into());
        }
        self.reasons.push(format!("Applied first, because the compile depends on it: {why}"));
        Ok(())
    }

    /// Runs what is new or different. Gives the grains file afterwards, or nothing if `failhard` ended the run.
    fn run(&mut self, shipment: &mut Shipment) -> Result<Option<Map>> {
        self.history.mark_repeats(shipment);
        shipment.is_first = self.history.is_empty();
        let (results, Some(stored)) = self.history.walk(shipment, self.manner)? else { return Ok(None) };
        let changing =
            results.iter().filter(|result| result.status == Status::Pending || !result.changes.is_empty());
        let changing: Vec<_> = changing.map(|result| &shipment.steps[result.step]).collect();
        changing.iter().for_each(|step| self.setters.note(step));
        let stored =
            if self.manner == Manner::Apply { stored } else { shipment.premise.predict(changing)? };
        if self.manner == Manner::Plan {
            shipment.premise.member.plan_pass(shipment, results, &stored)?;
        }
        Ok(Some(stored))
    }
}
