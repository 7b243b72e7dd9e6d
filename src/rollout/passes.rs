//! Applies states to one host in as many passes as its grains need.

use std::collections::HashMap;

use super::compile::CompiledStates;
use super::history::History;
use super::job::StateJob;
use super::look_ahead::{Outlook, Setters, Stage, excerpt, grain_of, with_requisites};
use super::schedule::Turn;
use super::view::Premise;
use super::walk::{Manner, Shipment};
use super::{hints, verify};
use crate::error::{Error, Result, error};
use crate::helper::walker::vet;
use crate::profile::{self, Phase};
use crate::protocol::{GrainsRead, RequisiteKind, Status, Step};
use crate::report::{HostReport, StateReport};
use crate::tree;
use crate::value::Map;

pub(super) fn apply(premise: &Premise, job: &StateJob, turn: &mut Turn) -> HostReport {
    let asked = &premise.rollout.job;
    let manner = match () {
        () if asked.saves_plan => Manner::Plan,
        () if asked.render.test => Manner::DryRun,
        () => Manner::Apply,
    };
    let (mut report, stored) = in_passes(premise, job, manner, turn);
    if let Some(stored) = stored.filter(|_| asked.pace.verify && !report.has_failed()) {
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

fn may_be_skipped(step: &Step) -> bool {
    use RequisiteKind::*;
    let is_condition =
        |kind| matches!(kind, OnChanges | OnChangesAny | OnFail | OnFailAny | OnFailAll | Prereq);
    ["unless", "onlyif", "creates"].iter().any(|guard| step.arguments.contains_key(*guard))
        || step.requisites.iter().any(|requisite| is_condition(requisite.kind))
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

/// Why a host's run went no further.
pub(super) struct Stopped(pub Vec<Error>);

impl From<Error> for Stopped {
    fn from(error: Error) -> Self {
        Self(vec![error])
    }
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
        let mut plan = self.first_plan(premise, turn)?;
        if self.manner == Manner::Apply {
            premise.fill_mine(&plan.rest.pillar);
        }
        let mut pass = 0;
        loop {
            pass += 1;
            for stage in &plan.outlook.stages {
                self.run_stage(premise, stage, &plan.outlook.compiled)?;
            }
            let Some(stored) = self.run(&mut plan.rest)? else { return Ok(None) };

            let compiled = &plan.outlook.compiled;
            let mut read = plan.rest.depot.grains_read();
            read.absorb(&compiled.pillar.record.grains);
            read.absorb(&compiled.record.grains);
            let mut changed = read.changed(&plan.outlook.stored, &stored);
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
            plan = self.plan(&premise.with_grains(stored), &rollout.fleet.grains_read())?;
        }
    }

    fn first_plan<'a>(&self, premise: &Premise<'a>, turn: &mut Turn) -> Result<Ready<'a>, Stopped> {
        let plan = self.plan(premise, &GrainsRead::default())?;
        let sets_more = plan.rest.premise.predict(&plan.rest.steps)? != plan.outlook.stored;
        if !sets_more || premise.rollout.settings.max_passes == 1 {
            turn.compiled();
            return Ok(plan);
        }
        // Whether those grains go first depends on what every other host's compile asks about the fleet.
        let timed = profile::phase(Phase::Fleet, &premise.member.id);
        turn.await_compiles();
        drop(timed);
        let asked_about = premise.rollout.fleet.grains_read();
        if asked_about == GrainsRead::default() { Ok(plan) } else { self.plan(premise, &asked_about) }
    }

    fn plan<'a>(&self, premise: &Premise<'a>, also: &GrainsRead) -> Result<Ready<'a>, Stopped> {
        let outlook = checked_outlook(premise, self.job, also)?;
        let (pillar, steps) = (outlook.compiled.pillar_for_templates()?, outlook.compiled.steps.clone());
        let rest = Shipment::prepare(&premise.with_grains(outlook.stored.clone()), pillar, steps)?;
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

/// A look-ahead whose end compiles, and whose stages are safe to apply.
pub(super) fn checked_outlook(
    premise: &Premise,
    job: &StateJob,
    also: &GrainsRead,
) -> Result<Outlook, Stopped> {
    let outlook = premise.look_ahead(job, also)?;
    let last = &outlook.compiled;
    if !last.errors().is_empty() {
        let explained = |error| hints::explain_error(premise.rollout.library, &last.pillar.pillar, error);
        return Err(Stopped(
            last.errors().iter().map(|error| with_hint_on_grain_states(&explained(error), last)).collect(),
        ));
    }
    if premise.rollout.settings.max_passes > 1 {
        last.steps.iter().try_for_each(|step| refuse_overridden(premise, step))?;
    }
    outlook.stages.iter().try_for_each(|stage| refuse_cycle(stage, last))?;
    Ok(outlook)
}

/// The look-ahead cannot see a grain state in a file that needs that very grain to render.
fn with_hint_on_grain_states(error: &Error, compiled: &CompiledStates) -> Error {
    let text = error.place().and_then(|place| tree::read_text(place.file.as_ref()).ok()).unwrap_or_default();
    let sets_grains = ["grains.present:", "grains.append:", "grains.list_present:"]
        .iter()
        .any(|state| text.contains(state));
    if !sets_grains || !compiled.pillar.errors.is_empty() || compiled.gathered.errors.is_empty() {
        return error.clone();
    }
    let hint = "a grain state cannot run while its own SLS fails to render; if this needs that grain, move the \
                grain state to an SLS of its own";
    let hint = error.next_step().map_or(hint.into(), |own| format!("{own}; {hint}"));
    Error::new(error.message()).hint(hint).at(error.place().cloned())
}

/// A stored grain that the roster overrides would be set on every run, and never be seen.
fn refuse_overridden(premise: &Premise, step: &Step) -> Result<()> {
    let given = &premise.member.given_grains;
    let Some(grain) = grain_of(step).filter(|grain| given.contains_key(*grain)) else { return Ok(()) };
    if premise.with_grains(given.clone()).predict([step])? == *given {
        return Ok(());
    }
    let error = error!(
        "the state '{}' sets the grain '{grain}', which the roster or the configuration overrides",
        step.id
    )
    .hint("take the grain out of the roster, or remove the state");
    Err(error.at(step.place.clone()))
}

/// What must run before a grain is set cannot itself depend on that grain.
fn refuse_cycle(stage: &Stage, last: &CompiledStates) -> Result<()> {
    let early = &stage.compiled.steps;
    let identity = |step: &Step| (step.module.clone(), step.id.clone());
    let mut in_the_end: HashMap<_, Vec<_>> = HashMap::new();
    last.steps
        .iter()
        .enumerate()
        .for_each(|(index, step)| in_the_end.entry(identity(step)).or_default().push(index));
    let counterparts = |step: &Step| in_the_end.get(&identity(step)).cloned().unwrap_or_default();
    let is_among = |step: &Step, steps: &[Step], among: &[usize]| {
        among.iter().any(|&other| History::alike(step, &steps[other]))
    };

    for &setter in &stage.setters {
        let needed = with_requisites(early, &[setter]);
        let changed = needed
            .iter()
            .filter(|step| !stage.setters.contains(step) || !stage.compiled.pillar.errors.is_empty())
            .map(|&step| &early[step])
            .find(|step| {
                let later = counterparts(step);
                // A state may do away with itself, unless it was compiled from a broken pillar.
                !(is_among(step, &last.steps, &later)
                    || (later.is_empty() && stage.compiled.pillar.errors.is_empty()))
            });
        let later = counterparts(&early[setter]);
        let gained = with_requisites(&last.steps, &later)
            .into_iter()
            .filter(|step| !later.contains(step))
            .map(|step| &last.steps[step]);
        let mut gained =
            gained.filter(|step| !needed.iter().any(|&known| identity(&early[known]) == identity(step)));
        if let Some(requisite) = changed.or_else(|| gained.next()) {
            let (setter, grain) = (&early[setter], grain_of(&early[setter]).unwrap_or_default());
            let error = error!(
                "a cycle: '{}' sets the grain '{grain}' and needs '{}', which depends on that grain",
                setter.id, requisite.id
            )
            .hint("drop the requisite, or make that state independent of the grain");
            return Err(error.at(requisite.place.clone()));
        }
    }
    Ok(())
}
