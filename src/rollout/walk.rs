//! Sends steps to a host and collects their results.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::depot::Depot;
use super::view::Premise;
use crate::error::{Error, Result, error};
use crate::protocol::{GrainsRead, News, Request, StateResult, Step, Walk};
use crate::report::Event;
use crate::value::{Map, Value};

const HIDDEN_DIFF: &str = "<not shown: the content holds a secret; --show-secrets shows it>";

/// Steps with their supplies, ready to be walked.
pub(super) struct Shipment<'a> {
    pub premise: Premise<'a>,
    pub pillar: Arc<Map>,
    pub steps: Vec<Step>,
    pub depot: Depot<'a>,
    template_grains: GrainsRead,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manner {
    Apply,
    DryRun,
    /// A dry run that is no part of the report.
    Aside,
}

pub(super) struct Walked {
    pub results: Vec<StateResult>,
    /// The host's grains file afterwards, or why the walk broke off.
    pub stored: Result<Map>,
}

impl<'a> Shipment<'a> {
    pub fn prepare(premise: &Premise<'a>, pillar: Arc<Map>, mut steps: Vec<Step>) -> Result<Self> {
        let mut depot = Depot::with_pillar(premise, Arc::clone(&pillar));
        depot.stock(&mut steps);
        let template_grains = depot.render_ahead(&mut steps)?;
        Ok(Self { premise: premise.clone(), pillar, steps, depot, template_grains })
    }

    pub fn walk(&self, manner: Manner) -> Walked {
        let mut results = Vec::new();
        let mut running = BTreeSet::new();
        let stored = self.exchange(manner, &mut running, &mut results).map_err(|error| {
            for &step in &running {
                let comment =
                    format!("The run broke off during this state, so its outcome is unknown: {error}");
                results.push(StateResult::failure(step, &self.steps[step].name, comment));
            }
            self.while_running(&running, error)
        });
        self.hide_secret_diffs(&mut results);
        Walked { results, stored }
    }

    fn exchange(
        &self,
        manner: Manner,
        running: &mut BTreeSet<usize>,
        results: &mut Vec<StateResult>,
    ) -> Result<Map> {
        let Premise { rollout, member, .. } = self.premise;
        let link = member.link(rollout)?;
        if rollout.is_interrupted() {
            return Err(error!("the run was interrupted"));
        }
        let walk = Walk {
            steps: self.steps.iter().map(for_the_host).collect(),
            dry_run: manner != Manner::Apply,
            aside: manner == Manner::Aside,
            failhard: rollout.settings.failhard,
            compiled_grains: self.premise.stored_grains()?.clone(),
            template_grains: self.template_grains.clone(),
        };
        link.request(Request::Walk(walk), &|question| self.depot.answer(question), |news| {
            match news {
                News::Started(index) => {
                    let step = self
                        .steps
                        .get(index)
                        .ok_or_else(|| error!("news of a state that it was not sent"))?;
                    running.insert(index);
                    rollout.working(member, &format!("{}.{} {}", step.module, step.function, step.id));
                }
                // Each step has at most a result and a reaction.
                News::Finished(result)
                    if running.remove(&result.step) && results.len() < 2 * self.steps.len() =>
                {
                    results.push(result);
                }
                News::Notice(text) => rollout.reporter.tell(Event::Notice { host: &member.id, text: &text }),
                News::Walked(stored) if running.is_empty() => return Ok(Some(stored)),
                _ => return Err(error!("news of states out of turn")),
            }
            Ok(None)
        })
    }

    fn while_running(&self, running: &BTreeSet<usize>, error: Error) -> Error {
        let ids: Vec<_> = running.iter().map(|&step| format!("'{}'", self.steps[step].id)).collect();
        if ids.is_empty() { error } else { error.during(format!("during the state {}", ids.join(", "))) }
    }

    /// The old side of such a diff holds the old secret, which no mask knows.
    fn hide_secret_diffs(&self, results: &mut [StateResult]) {
        let templated = self.depot.steps_with_secrets();
        let secrets = self.premise.member.secrets();
        for result in results.iter_mut().filter(|result| !result.changes.is_empty()) {
            let step = &self.steps[result.step];
            let is_context = |name: &Value| matches!(name.as_str(), Some("context" | "defaults"));
            let arguments =
                step.arguments.iter().filter(|(name, _)| !is_context(name)).map(|(_, value)| value);
            let mut written = arguments.chain(step.supplies.pillar.values());
            let shown = Value::from(result.changes.clone());
            if templated.contains(&result.step)
                || written.any(|value| secrets.occur_in_value(value))
                || secrets.occur_in_value(&shown)
            {
                hide_diffs(&mut result.changes);
            }
        }
    }
}

/// A template's variables have done their work here, and often hold a whole formula's pillar.
fn for_the_host(step: &Step) -> Step {
    let is_spent = |name: &Value| {
        step.arguments.flag("template") && matches!(name.as_str(), Some("context" | "defaults"))
    };
    let arguments = step.arguments.iter().filter(|(name, _)| !is_spent(name)).collect();
    Step { arguments, ..step.clone() }
}

fn hide_diffs(changes: &mut Map) {
    for (name, change) in changes.iter_mut() {
        match change {
            Value::Str(diff) if name.as_str() == Some("diff") && diff.contains('\n') => {
                *change = HIDDEN_DIFF.into()
            }
            Value::Map(inner) => hide_diffs(inner),
            _ => {}
        }
    }
}
