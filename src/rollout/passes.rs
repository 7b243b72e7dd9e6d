//! Applies states to one host in as many passes as its grains need.

use super::compile::{CompileContext, CompiledStates, options};
use super::fleet::mine;
use super::history::History;
use super::job::StateJob;
use super::look_ahead::{Outlook, Setters, Stage, excerpt, with_requisites};
use super::refusals::{Stopped, checked_outlook};
use super::schedule::Turn;
use super::walk::{PreparedSteps, WalkMode};
use super::{planning, unmanaged, verify};
use crate::error::{Result, error};
use crate::helper::walker::vet;
use crate::profile::{self, Phase};
use crate::protocol::{GrainsRead, Status};
use crate::report::{HostReport, StateReport};
use crate::rollout::look_ahead;
use crate::value::Map;

/// A host's first pass, compiled and ready to be applied.
pub(super) struct FirstPass<'a> {
    context: CompileContext<'a>,
    passes: Passes<'a>,
    ready: Result<Ready<'a>, Stopped>,
}

pub(super) fn compile<'a>(context: &CompileContext<'a>, job: &'a StateJob, turn: &mut Turn) -> FirstPass<'a> {
    let asked = &context.run.job;
    let mode = match () {
        () if asked.saves_plan => WalkMode::Plan,
        () if asked.render.test || options::settles_on_dry_run(context) => WalkMode::DryRun,
        () => WalkMode::Apply,
    };
    FirstPass::compile(context.clone(), job, mode, turn)
}

impl<'a> FirstPass<'a> {
    fn compile(context: CompileContext<'a>, job: &'a StateJob, mode: WalkMode, turn: &mut Turn) -> Self {
        context.host.working("compiling");
        let passes = Passes {
            job,
            mode,
            history: History::default(),
            setters: Setters::default(),
            reasons: Vec::new(),
        };
        Self { ready: passes.ready_first(&context, turn), context, passes }
    }

    /// Applies it, and as many more as the grains call for. `--verify` then makes a dry run of them all.
    pub fn apply(self, turn: &mut Turn) -> HostReport {
        let (context, job) = (self.context.clone(), self.passes.job);
        let verifies = context.run.job.pace.verify && self.passes.mode == WalkMode::Apply;
        let (mut report, stored) = self.in_passes();
        if let Some(stored) = stored.filter(|_| verifies && !report.has_failed()) {
            context.host.compiles.forget_states();
            let (again, _) =
                Self::compile(context.with_grains(stored), job, WalkMode::DryRun, turn).in_passes();
            verify::judge(&mut report, again);
        }
        report
    }

    /// Also gives the grains file at the end, if the run got there.
    fn in_passes(self) -> (HostReport, Option<Map>) {
        let Self { context, mut passes, ready } = self;
        let (stored, errors) = match ready.and_then(|ready| passes.until_stable(&context, ready)) {
            Ok(stored) => (stored, Vec::new()),
            Err(Stopped(errors)) => (None, errors),
        };
        let mut states = passes.history.into_reports();
        if let Some(first) = errors.first().filter(|_| states.is_empty()) {
            let compiled = context.states(passes.job);
            if !(compiled.gathered.nothing_selected && compiled.pillar.errors.is_empty()) {
                return (HostReport::failed(&context.host.id, errors), None);
            }
            states.push(StateReport::for_empty_top(first));
        }
        (HostReport::of_states(&context.host.id, states, errors, passes.reasons), stored)
    }
}

/// Compiles, and renders what can be rendered ahead.
pub(super) fn prepare(context: &CompileContext, job: &StateJob) -> Result<(), Stopped> {
    let Outlook { stored, compiled, .. } = checked_outlook(context, job, &GrainsRead::default())?;
    let pillar = compiled.pillar_for_templates()?;
    mine::fill(context, &pillar);
    let prepared = PreparedSteps::prepare(&context.with_grains(stored), pillar, compiled.steps.clone())?;
    // A state that a guard or a requisite may skip is not sure to fail.
    let sure = prepared.steps.iter().filter(|step| !step.may_be_skipped());
    let errors: Vec<_> = sure
        .filter_map(|step| {
            vet(step).err().or_else(|| step.broken_template()).map(|error| error.at(step.place.clone()))
        })
        .collect();
    if errors.is_empty() { Ok(()) } else { Err(Stopped(errors)) }
}

struct Passes<'a> {
    job: &'a StateJob,
    mode: WalkMode,
    history: History,
    setters: Setters,
    reasons: Vec<String>,
}

/// A pass that is ready to run.
struct Ready<'a> {
    outlook: Outlook,
    rest: PreparedSteps<'a>,
}

impl Passes<'_> {
    fn until_stable<'a>(
        &mut self,
        context: &CompileContext<'a>,
        mut ready: Ready<'a>,
    ) -> Result<Option<Map>, Stopped> {
        let CompileContext { run, host, .. } = *context;
        let max_passes = run.settings.max_passes;
        if self.mode == WalkMode::Apply {
            mine::fill(context, &ready.rest.pillar);
        }
        let mut pass = 0;
        loop {
            pass += 1;
            for stage in &ready.outlook.stages {
                self.run_stage(context, stage, &ready.outlook.compiled)?;
            }
            let stored = self.run(&mut ready.rest)?;
            let keep_track =
                || unmanaged::keep_track(&ready.rest, &|step| self.history.result_of(step), self.mode);
            let Some(stored) = stored else {
                keep_track();
                return Ok(None);
            };

            let compiled = &ready.outlook.compiled;
            let mut read = ready.rest.content.grains_read();
            read.absorb(&compiled.pillar.record.grains);
            read.absorb(&compiled.record.grains);
            let mut changed = read.changed(&ready.outlook.stored, &stored);
            changed.retain(|grain| !host.given_grains.contains_key(grain.as_str()));
            if changed.is_empty() || max_passes == 1 {
                keep_track();
                planning::end(host, read, &self.reasons);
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
            ready = self.ready(&context.with_grains(stored), &context.others.grains_read())?;
        }
    }

    fn ready_first<'a>(&self, context: &CompileContext<'a>, turn: &mut Turn) -> Result<Ready<'a>, Stopped> {
        let ready = self.ready(context, &GrainsRead::default())?;
        let sets_more = look_ahead::predict(&ready.rest.context, &ready.rest.steps)? != ready.outlook.stored;
        if !sets_more || context.run.settings.max_passes == 1 {
            turn.compiled();
            return Ok(ready);
        }
        // Whether those grains go first depends on what every other host's compile asks about the fleet.
        let timed = profile::phase(Phase::Fleet, &context.host.id);
        turn.await_compiles()?;
        drop(timed);
        let asked_about = context.others.grains_read();
        if asked_about == GrainsRead::default() { Ok(ready) } else { self.ready(context, &asked_about) }
    }

    fn ready<'a>(&self, context: &CompileContext<'a>, also: &GrainsRead) -> Result<Ready<'a>, Stopped> {
        let outlook = checked_outlook(context, self.job, also)?;
        let (pillar, steps) = (outlook.compiled.pillar_for_templates()?, outlook.compiled.steps.clone());
        let rest = PreparedSteps::prepare(&context.with_grains(outlook.stored.clone()), pillar, steps)?;
        if self.mode != WalkMode::DryRun && options::asks_for_dry_run(&rest.context, &rest.pillar) {
            let refusal =
                error!("`test` is set for this host, or is going to be, and this job would change it");
            return Err(refusal.hint("give test=False, or remove it from the pillar or the grains").into());
        }
        if self.mode != WalkMode::DryRun {
            rest.content.refuse_doubts(&rest.steps)?;
        }
        Ok(Ready { outlook, rest })
    }

    /// Applies the grain states that the look-ahead counted on, and makes sure that they did as predicted.
    fn run_stage(
        &mut self,
        context: &CompileContext,
        stage: &Stage,
        last: &CompiledStates,
    ) -> Result<(), Stopped> {
        let steps = excerpt(&stage.compiled.steps, &with_requisites(&stage.compiled.steps, &stage.setters));
        let pillar = stage.compiled.pillar_for_templates().or_else(|_| last.pillar_for_templates())?;
        let mut prepared = PreparedSteps::prepare(&context.with_grains(stage.before.clone()), pillar, steps)?;
        let stored = self.run(&mut prepared)?;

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
    fn run(&mut self, prepared: &mut PreparedSteps) -> Result<Option<Map>> {
        self.history.mark_repeats(prepared);
        prepared.is_first = self.history.is_empty();
        let (results, Some(stored)) = self.history.walk(prepared, self.mode)? else { return Ok(None) };
        let changing =
            results.iter().filter(|result| result.status == Status::Pending || !result.changes.is_empty());
        let changing: Vec<_> = changing.map(|result| &prepared.steps[result.step]).collect();
        changing.iter().for_each(|step| self.setters.note(step));
        let stored = if self.mode == WalkMode::Apply {
            stored
        } else {
            look_ahead::predict(&prepared.context, changing)?
        };
        if self.mode == WalkMode::Plan {
            planning::add_pass(prepared, results, &stored)?;
        }
        Ok(Some(stored))
    }
}
