//! What stops a host before its pass: a compile that fails, and grain states that cannot be applied safely.

use std::collections::HashMap;

use super::compile::{CompileContext, CompiledStates, hints};
use super::history::History;
use super::job::StateJob;
use super::look_ahead::{Outlook, Stage, grain_of, with_requisites};
use crate::error::{Error, Result, error};
use crate::protocol::{GrainsRead, Step};
use crate::rollout::look_ahead;
use crate::tree;

/// Why a host's run went no further.
pub(super) struct Stopped(pub Vec<Error>);

impl From<Error> for Stopped {
    fn from(error: Error) -> Self {
        Self(vec![error])
    }
}

/// A look-ahead whose end compiles, and whose stages are safe to apply.
pub(super) fn checked_outlook(
    context: &CompileContext,
    job: &StateJob,
    also: &GrainsRead,
) -> Result<Outlook, Stopped> {
    let outlook = look_ahead::look_ahead(context, job, also)?;
    let last = &outlook.compiled;
    if !last.errors().is_empty() {
        let explained = |error| hints::explain_error(context.run.tree, &last.pillar.pillar, error);
        return Err(Stopped(
            last.errors().iter().map(|error| with_hint_on_grain_states(&explained(error), last)).collect(),
        ));
    }
    if context.run.settings.max_passes > 1 {
        last.steps.iter().try_for_each(|step| refuse_overridden(context, step))?;
    }
    outlook.stages.iter().try_for_each(|stage| refuse_cycle(stage, last))?;
    Ok(outlook)
}

/// The look-ahead cannot see a grain state in a file that needs that very grain to render.
fn with_hint_on_grain_states(error: &Error, compiled: &CompiledStates) -> Error {
    let text = error.place().and_then(|place| tree::read_text(place.file.as_ref()).ok()).unwrap_or_default();
    let sets_grains = crate::states::all()
        .any(|state| state.predict.is_some() && text.contains(&format!("{}:", state.name)));
    if !sets_grains || !compiled.pillar.errors.is_empty() || compiled.gathered.errors.is_empty() {
        return error.clone();
    }
    let hint = "a grain state cannot run while its own SLS fails to render; if this needs that grain, move the \
                grain state to an SLS of its own";
    let hint = error.next_step().map_or(hint.into(), |own| format!("{own}; {hint}"));
    error.clone().hint_instead(hint)
}

/// A stored grain that the roster overrides would be set on every run, and never be seen.
fn refuse_overridden(context: &CompileContext, step: &Step) -> Result<()> {
    let given = &context.host.given_grains;
    let Some(grain) = grain_of(step).filter(|grain| given.contains_key(*grain)) else { return Ok(()) };
    if look_ahead::predict(&context.with_grains(given.clone()), [step])? == *given {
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
    for (index, step) in last.steps.iter().enumerate() {
        in_the_end.entry(identity(step)).or_default().push(index);
    }
    let counterparts = |step: &Step| in_the_end.get(&identity(step)).map_or(&[][..], Vec::as_slice);
    let is_pillar_sound = stage.compiled.pillar.errors.is_empty();
    let stays_the_same = |step: &Step| match counterparts(step) {
        // A state may do away with itself, unless it was compiled from a broken pillar.
        [] => is_pillar_sound,
        later => later.iter().any(|&other| History::alike(step, &last.steps[other])),
    };

    for &setter in &stage.setters {
        let needed = with_requisites(early, &[setter]);
        let at_risk = needed.iter().filter(|step| !(is_pillar_sound && stage.setters.contains(step)));
        let changed = at_risk.map(|&step| &early[step]).find(|step| !stays_the_same(step));

        let later = counterparts(&early[setter]);
        let needed_later =
            with_requisites(&last.steps, later).into_iter().filter(|step| !later.contains(step));
        let was_needed = |step: &Step| needed.iter().any(|&known| identity(&early[known]) == identity(step));
        let gained = || needed_later.map(|step| &last.steps[step]).find(|step| !was_needed(step));
        if let Some(requisite) = changed.or_else(gained) {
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
