//! Applies a saved plan to one host, after a dry run has shown that it still holds.

use std::collections::HashMap;
use std::sync::Arc;

use super::compile::CompileContext;
use super::compile::content::ContentStore;
use super::history::History;
use super::masking::fingerprint;
use super::plan::{HostPlan, Pass, Plan, known_at_apply};
use super::unmanaged;
use super::walk::{PreparedSteps, WalkMode};
use crate::error::{Error, Result, error};
use crate::protocol::{StateResult, Status};
use crate::report::HostReport;
use crate::value::{Map, Value};

/// The error names so many of the states that differ.
const NAMED: usize = 5;

fn stale(why: impl std::fmt::Display) -> Error {
    error!("the plan no longer holds, so nothing was changed: {why}").hint("make a new plan")
}

/// Every pass of one host, ready to be walked.
pub(super) struct Replay<'a> {
    planned: &'a HostPlan,
    passes: Vec<PreparedSteps<'a>>,
}

/// Fails unless the host is as the plan found it.
pub(super) fn prepare<'a>(context: &CompileContext<'a>, plan: &'a Plan) -> Result<Replay<'a>> {
    let CompileContext { host, .. } = *context;
    let planned = plan.hosts.get(&host.id).ok_or_else(|| error!("the plan does not have this host"))?;
    let (first, last) =
        planned.passes.first().zip(planned.passes.last()).ok_or_else(|| error!("its plan is empty"))?;
    host.compiles.preset(last.pillar.clone());

    if let Some(grain) = planned.read.changed(&first.before, context.stored_grains()?).first() {
        return Err(stale(format!("the grain '{grain}' has changed")));
    }
    host.working("checking the plan");
    let mut passes = Vec::new();
    for pass in &planned.passes {
        let (context, pillar) = (context.with_grains(pass.before.clone()), Arc::new(pass.pillar.clone()));
        let mut content = ContentStore::from_kept(&context, Arc::clone(&pillar), &pass.content)?;
        content.note_functions(&pass.steps);
        let (steps, template_grains) = (pass.steps.clone(), pass.template_grains.clone());
        let prepared =
            PreparedSteps { context, pillar, steps, content, template_grains, is_first: passes.is_empty() };
        let walked = prepared.walk_unmasked(WalkMode::Plan);
        walked.stored?;
        compare(pass, &walked.results)?;
        passes.push(prepared);
    }
    Ok(Replay { planned, passes })
}

fn is_same_change(then: &StateResult, now: &Map) -> bool {
    then.fingerprint
        .as_ref()
        .map_or_else(|| is_as_in_version_1(&then.changes, now), |then| *then == fingerprint(now))
}

/// Such a plan has the changes themselves, but for diffs that held a secret.
fn is_as_in_version_1(then: &Map, now: &Map) -> bool {
    then.len() == now.len()
        && then.iter().all(|(key, then)| match (then, now.get(key)) {
            (Value::Map(then), Some(Value::Map(now))) => is_as_in_version_1(then, now),
            (Value::Str(then), Some(_)) if then.starts_with("<not shown: ") => true,
            (then, now) => Some(then) == now,
        })
}

fn compare(pass: &Pass, found: &[StateResult]) -> Result<()> {
    let unknown = known_at_apply(&pass.steps);
    let by_step = |results: &[StateResult]| -> HashMap<_, _> {
        results.iter().map(|result| ((result.step, result.listener), result.clone())).collect()
    };
    let (expected, found) = (by_step(&pass.expected), by_step(found));
    let mut differences = Vec::new();
    for (index, step) in pass.steps.iter().enumerate() {
        let difference = |listener| {
            let [then, now] = [&expected, &found].map(|results| results.get(&(index, listener)));
            let is_pending =
                |result: Option<&StateResult>| result.is_some_and(|one| one.status == Status::Pending);
            let is_touched = unknown[index] || is_pending(then);
            Some(match (then, now) {
                (_, Some(now)) if now.status == Status::Failed => format!("now fails: {}", now.comment),
                (Some(then), Some(now)) if is_touched && then.files_fingerprint != now.files_fingerprint => {
                    "manages a file that has changed since".into()
                }
                _ if unknown[index] => return None,
                (Some(then), Some(now))
                    if is_pending(Some(now)) && then.stakes.is_some() && then.stakes != now.stakes =>
                {
                    "would remove or read something that has changed since".into()
                }
                _ if is_pending(now) && !is_pending(then) => "now has a change to make".into(),
                _ if is_pending(then) && !is_pending(now) => "no longer has its change to make".into(),
                (Some(then), Some(now)) if is_touched && !is_same_change(then, &now.changes) => {
                    "would now make another change".into()
                }
                _ => return None,
            })
        };
        differences
            .extend(difference(false).or_else(|| difference(true)).map(|how| format!("'{}' {how}", step.id)));
    }
    if differences.len() > NAMED {
        let more = differences.drain(NAMED..).count();
        differences.push(format!("{more} more states differ"));
    }
    if differences.is_empty() { Ok(()) } else { Err(stale(differences.join("; "))) }
}

pub(super) fn apply(context: &CompileContext, Replay { planned, passes }: Replay) -> HostReport {
    let id = &context.host.id;
    let mut history = History::default();
    let run = || {
        for (pass, mut prepared) in planned.passes.iter().zip(passes) {
            history.replace_earlier(&mut prepared.steps);
            let stored = history.walk(&prepared, WalkMode::Apply)?.1;
            if stored.is_none() || planned.passes.last().is_some_and(|last| std::ptr::eq(last, pass)) {
                unmanaged::keep_track(&prepared, &|step| history.result_of(step), WalkMode::Apply);
            }
            let Some(stored) = stored else { break };
            let mut changed = planned.read.changed(&pass.after, &stored);
            changed.retain(|grain| !context.host.given_grains.contains_key(grain.as_str()));
            if let Some(grain) = changed.first().filter(|_| context.run.settings.max_passes > 1) {
                return Err(error!(
                    "the grain '{grain}' did not turn out as planned, which calls for a pass that the plan \
                     does not hold"
                )
                .hint("make a new plan"));
            }
        }
        Ok(())
    };
    let errors = Vec::from_iter(run().err());
    HostReport::of_states(id, history.into_reports(), errors, planned.reasons.clone())
}
