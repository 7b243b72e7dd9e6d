//! Looking at what a run would do, without changing a host: `check`, `explain` and `graph`.

mod check;
mod draw;
mod explain;
mod offline;

use std::sync::Arc;

pub(crate) use draw::Drawing;
pub(crate) use explain::Topic;
pub(crate) use offline::Offline;

use super::compile::CompiledStates;
use super::job::StateJob;
use super::look_ahead::Setters;
use super::refusals::{Stopped, checked_outlook};
use super::view::Premise;
use super::walk::Shipment;
use crate::error::{Error, Result};
use crate::protocol::GrainsRead;
use crate::report::{Body, HostReport};

pub(crate) enum Inspection {
    Check,
    Explain(Topic),
    Draw(Drawing),
}

/// Where a run would end.
struct Foresight<'a> {
    /// With the grains file of the last pass.
    premise: Premise<'a>,
    compiled: Arc<CompiledStates>,
    /// What would happen in each pass, in words.
    passes: Vec<String>,
    errors: Vec<Error>,
}

pub(super) fn inspect(premise: &Premise, job: &StateJob, inspection: &Inspection) -> HostReport {
    let id = &premise.member.id;
    let foresight = foresee(premise, job);
    let described = match inspection {
        Inspection::Check => return check::report(&foresight),
        Inspection::Explain(topic) => explain::describe(&foresight, topic),
        Inspection::Draw(drawing) => draw::describe(&foresight, *drawing),
    };
    match described {
        Ok((data, text)) => {
            // What did compile is worth showing beside the errors, since those are what people ask about.
            let errors = match inspection {
                Inspection::Explain(Topic::Pillar(_)) => foresight.compiled.pillar.errors.clone(),
                _ => foresight.errors,
            };
            HostReport { errors, ..HostReport::new(id, Body::Described { data, text }) }
        }
        Err(error) if foresight.errors.is_empty() => HostReport::failed(id, vec![error]),
        Err(_) => HostReport::failed(id, foresight.errors),
    }
}

fn foresee<'a>(premise: &Premise<'a>, job: &StateJob) -> Foresight<'a> {
    let (mut premise, mut passes) = (premise.clone(), Vec::new());
    let errors =
        follow_passes(&mut premise, job, &mut passes).err().map_or_else(Vec::new, |Stopped(errors)| errors);
    // The errors are those of the look-ahead's end, and so should be all else that is shown.
    if let Ok(outlook) = premise.look_ahead(job, &GrainsRead::default()) {
        premise = premise.with_grains(outlook.stored);
    }
    Foresight { compiled: premise.states(job), premise, passes, errors }
}

/// Moves `premise` through the passes of a run, as far as its grain states tell.
fn follow_passes(premise: &mut Premise, job: &StateJob, passes: &mut Vec<String>) -> Result<(), Stopped> {
    let max_passes = premise.rollout.settings.max_passes;
    let mut setters = Setters::default();
    for pass in 1..=max_passes {
        let outlook = checked_outlook(premise, job, &GrainsRead::default())?;
        for stage in &outlook.stages {
            passes
                .push(format!("before pass {pass}: {}, since the compile depends on it", setters.of(stage)));
        }
        *premise = premise.with_grains(outlook.stored);
        let compiled = outlook.compiled;
        passes.push(format!("pass {pass}: {} states", compiled.steps.len()));

        let mut read = Shipment::prepare(premise, compiled.pillar_for_templates()?, compiled.steps.clone())?
            .depot
            .grains_read();
        read.absorb(&compiled.record.grains);
        let Some(stage) = premise.next_stage(&compiled, &read)?.filter(|_| max_passes > 1) else { break };
        passes.push(format!("pass {pass} changes {}, which the tree reads", setters.of(&stage)));
        if pass == max_passes {
            return Err(setters.never_settles(&stage.grains(), max_passes).into());
        }
        *premise = premise.with_grains(stage.after);
    }
    Ok(())
}
