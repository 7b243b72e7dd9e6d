//! Looking at what a run would do, without changing a host: `check`, `explain` and `graph`.

mod check;
mod draw;
mod explain;
mod unreached;

use std::sync::Arc;

pub(crate) use check::WARNINGS;
pub(super) use unreached::unreached_files;

use super::compile::{CompileContext, CompiledStates};
use super::job::{Inspection, StateJob, Topic};
use super::look_ahead::Setters;
use super::refusals::{Stopped, checked_outlook};
use super::walk::PreparedSteps;
use crate::error::{Error, Result};
use crate::protocol::GrainsRead;
use crate::report::{Body, HostReport};
use crate::rollout::look_ahead;

/// Where a run would end.
struct Foresight<'a> {
    /// With the grains file of the last pass.
    context: CompileContext<'a>,
    compiled: Arc<CompiledStates>,
    /// What would happen in each pass, in words.
    passes: Vec<String>,
    errors: Vec<Error>,
}

pub(super) fn inspect(context: &CompileContext, job: &StateJob, inspection: &Inspection) -> HostReport {
    let id = &context.host.id;
    let foresight = foresee(context, job);
    let described = match inspection {
        Inspection::Check => return check::report(&foresight),
        Inspection::Explain(topic) => explain::describe(&foresight, topic),
        Inspection::Draw(drawing) => draw::describe(&foresight, *drawing),
    };
    let is_about_pillar = matches!(inspection, Inspection::Explain(Topic::Pillar(_)));
    match described {
        Ok((data, text)) => {
            // What did compile is worth showing beside the errors, since those are what people ask about.
            let errors =
                if is_about_pillar { foresight.compiled.pillar.errors.clone() } else { foresight.errors };
            HostReport { errors, ..HostReport::new(id, Body::Described { data, text }) }
        }
        Err(error) if is_about_pillar => {
            HostReport::failed(id, foresight.compiled.pillar.errors.iter().cloned().chain([error]).collect())
        }
        Err(error) if foresight.errors.is_empty() => HostReport::failed(id, vec![error]),
        Err(_) => HostReport::failed(id, foresight.errors),
    }
}

fn foresee<'a>(context: &CompileContext<'a>, job: &StateJob) -> Foresight<'a> {
    let (mut context, mut passes) = (context.clone(), Vec::new());
    let errors =
        follow_passes(&mut context, job, &mut passes).err().map_or_else(Vec::new, |Stopped(errors)| errors);
    // The errors are those of the look-ahead's end, and so should be all else that is shown.
    if let Ok(outlook) = look_ahead::look_ahead(&context, job, &GrainsRead::default()) {
        context = context.with_grains(outlook.stored);
    }
    Foresight { compiled: context.states(job), context, passes, errors }
}

/// Moves `premise` through the passes of a run, as far as its grain states tell.
fn follow_passes(
    context: &mut CompileContext,
    job: &StateJob,
    passes: &mut Vec<String>,
) -> Result<(), Stopped> {
    let max_passes = context.run.settings.max_passes;
    let mut setters = Setters::default();
    for pass in 1..=max_passes {
        let outlook = checked_outlook(context, job, &GrainsRead::default())?;
        for stage in &outlook.stages {
            passes
                .push(format!("before pass {pass}: {}, since the compile depends on it", setters.of(stage)));
        }
        *context = context.with_grains(outlook.stored);
        let compiled = outlook.compiled;
        passes.push(format!("pass {pass}: {} states", compiled.steps.len()));

        let mut read =
            PreparedSteps::prepare(context, compiled.pillar_for_templates()?, compiled.steps.clone())?
                .content
                .grains_read();
        read.absorb(&compiled.record.grains);
        let Some(stage) = look_ahead::next_stage(context, &compiled, &read)?.filter(|_| max_passes > 1)
        else {
            break;
        };
        passes.push(format!("pass {pass} changes {}, which the tree reads", setters.of(&stage)));
        if pass == max_passes {
            return Err(setters.never_settles(&stage.grains(), max_passes).into());
        }
        *context = context.with_grains(stage.after);
    }
    Ok(())
}
