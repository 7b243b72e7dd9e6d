//! Finds out, changing nothing, which grains a run is going to set that its own compile depends on.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::compile::{CompileContext, CompiledStates};
use super::job::StateJob;
use super::session::Reach;
use super::walk::{PreparedSteps, WalkMode};
use crate::error::{Error, Result, error};
use crate::helper::walker::has_slots;
use crate::protocol::{GrainsRead, Requisite, Status, Step};
use crate::states;
use crate::value::Map;

/// Where a run's grain states lead.
pub(super) struct Outlook {
    /// What must be applied before the rest, in this order.
    pub stages: Vec<Stage>,
    /// The grains file after them all.
    pub stored: Map,
    /// The states as they compile then.
    pub compiled: Arc<CompiledStates>,
}

/// The grain states that one compile showed.
pub(super) struct Stage {
    pub compiled: Arc<CompiledStates>,
    /// Indices into its steps.
    pub setters: Vec<usize>,
    pub before: Map,
    pub after: Map,
}

impl Stage {
    pub fn grains(&self) -> BTreeSet<String> {
        self.setters
            .iter()
            .filter_map(|&step| grain_of(&self.compiled.steps[step]))
            .map(String::from)
            .collect()
    }
}

/// For each grain, the states that have changed it.
#[derive(Default)]
pub(super) struct Setters(BTreeMap<String, BTreeSet<String>>);

impl Setters {
    pub fn note(&mut self, step: &Step) {
        let place = step.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
        if let Some(grain) = grain_of(step) {
            self.0.entry(grain.to_owned()).or_default().insert(format!("'{}'{place}", step.id));
        }
    }

    pub fn describe(&self, grains: &BTreeSet<String>) -> String {
        let one = |grain| match self.0.get(grain) {
            Some(states) => format!(
                "the grain '{grain}', set by {}",
                Vec::from_iter(states.iter().cloned()).join(" and ")
            ),
            None => format!("the grain '{grain}'"),
        };
        grains.iter().map(one).collect::<Vec<_>>().join("; ")
    }

    /// Notes a stage's states, and describes what it sets.
    pub fn of(&mut self, stage: &Stage) -> String {
        stage.setters.iter().for_each(|&step| self.note(&stage.compiled.steps[step]));
        self.describe(&stage.grains())
    }

    pub fn never_settles(&self, grains: &BTreeSet<String>, max_passes: usize) -> Error {
        error!("after {max_passes} passes, still changing: {}", self.describe(grains)).hint(
            "make the grain's value independent of the grain itself, or raise max_passes for a longer chain",
        )
    }
}

/// The top-level grain that a step may set, where that can be told before it runs.
pub(super) fn grain_of(step: &Step) -> Option<&str> {
    let sets = states::holds(step, |it| it.predict.is_some()) && !step.arguments.flag("test");
    let delimiter = step.arguments.text("delimiter").filter(|text| !text.is_empty()).unwrap_or(":");
    step.name.split(delimiter).next().filter(|_| sets && !has_slots(&step.arguments))
}

/// Looks ahead for the grains read by pillar and by files that failed, and for those in `also`.
pub(super) fn look_ahead(context: &CompileContext, job: &StateJob, also: &GrainsRead) -> Result<Outlook> {
    let max_passes = context.run.settings.max_passes;
    let mut context = context.with_grains(context.stored_grains()?.clone());
    let (mut stages, mut setters) = (Vec::new(), Setters::default());
    loop {
        let compiled = context.states(job);
        let mut wanted = also.clone();
        wanted.absorb(&compiled.pillar.record.grains);
        wanted.absorb(&compiled.record.before_failure);
        let stage = if max_passes > 1 { next_stage(&context, &compiled, &wanted)? } else { None };
        let Some(stage) = stage else {
            return Ok(Outlook { stages, stored: context.stored.unwrap_or_default(), compiled });
        };
        stage.setters.iter().for_each(|&step| setters.note(&compiled.steps[step]));
        if stages.len() == max_passes {
            return Err(setters.never_settles(&wanted.changed(&stage.before, &stage.after), max_passes));
        }
        context = context.with_grains(stage.after.clone());
        stages.push(stage);
    }
}

/// What the grain states of one compile would do to the `wanted` grains, if anything.
pub(super) fn next_stage(
    context: &CompileContext,
    compiled: &Arc<CompiledStates>,
    wanted: &GrainsRead,
) -> Result<Option<Stage>> {
    let (steps, before) = (&compiled.steps, context.stored_grains()?.clone());
    let sets_wanted = |&step: &usize| grain_of(&steps[step]).is_some_and(|grain| wanted.contains(grain));
    let mut setters: Vec<_> = (0..steps.len()).filter(sets_wanted).collect();
    let any_changes = |setters: &[usize]| -> Result<bool> {
        for &step in setters {
            if predict(context, [&steps[step]])? != before {
                return Ok(true);
            }
        }
        Ok(false)
    };
    // Offline, a guard is taken to let its state through.
    let can_ask = !matches!(context.run.session.reach, Reach::Offline(_));
    if can_ask && setters.iter().any(|&step| is_guarded(&steps[step])) && any_changes(&setters)? {
        let pending = pending(context, compiled, &setters)?;
        setters.retain(|step| !is_guarded(&steps[*step]) || pending.contains(step));
    }
    let after = predict(context, setters.iter().map(|&step| &steps[step]))?;
    let changed = wanted.changed(&before, &after);
    setters.retain(|&step| grain_of(&steps[step]).is_some_and(|grain| changed.contains(grain)));
    Ok((!changed.is_empty()).then(|| Stage { compiled: Arc::clone(compiled), setters, before, after }))
}

/// The grains file after these steps. One that would fail changes nothing, and fails when it runs.
pub(super) fn predict<'s>(
    context: &CompileContext,
    steps: impl IntoIterator<Item = &'s Step>,
) -> Result<Map> {
    let mut stored = context.stored_grains()?.clone();
    for step in steps.into_iter().filter(|step| grain_of(step).is_some()) {
        let all = context.host.cheap_grains(Some(&stored))?;
        let predict = states::of_step(step).and_then(|entry| entry.predict);
        stored =
            predict.and_then(|predict| predict(step.arguments.clone(), &stored, &all).ok()).unwrap_or(stored);
    }
    Ok(stored)
}

/// Those of `setters` that a dry run on the host lets through their guards and requisites.
fn pending(context: &CompileContext, compiled: &CompiledStates, setters: &[usize]) -> Result<HashSet<usize>> {
    // Guards are commands, which must not run with values from a broken pillar.
    let Ok(pillar) = compiled.pillar.data() else { return Ok(HashSet::new()) };
    let needed = with_requisites(&compiled.steps, setters);
    let walked =
        PreparedSteps::prepare(context, pillar, excerpt(&compiled.steps, &needed))?.walk(WalkMode::Probe);
    walked.stored?;
    let pending = walked.results.iter().filter(|result| result.status == Status::Pending && !result.listener);
    Ok(pending.map(|result| needed[result.step]).collect())
}

fn is_guarded(step: &Step) -> bool {
    step.has_guard() || step.refusal.is_some() || step.requisites.iter().any(Requisite::orders)
}

/// The chosen steps and all that they wait for, in order.
pub(super) fn with_requisites(steps: &[Step], chosen: &[usize]) -> Vec<usize> {
    let mut needed = BTreeSet::new();
    let mut unvisited = chosen.to_vec();
    while let Some(step) = unvisited.pop() {
        if needed.insert(step) {
            let awaited = steps[step].requisites.iter().filter(|requisite| requisite.orders());
            unvisited.extend(awaited.map(|requisite| requisite.step));
        }
    }
    needed.into_iter().collect()
}

/// These steps as a graph of their own.
pub(super) fn excerpt(steps: &[Step], kept: &[usize]) -> Vec<Step> {
    let positions: HashMap<_, _> = kept.iter().zip(0..).collect();
    let moved =
        |requisite: &Requisite| Some(Requisite { step: *positions.get(&requisite.step)?, ..*requisite });
    let alone =
        |step: &Step| Step { requisites: step.requisites.iter().filter_map(moved).collect(), ..step.clone() };
    kept.iter().map(|&step| alone(&steps[step])).collect()
}
