//! Sends steps to a host and collects their results.

use std::collections::BTreeMap;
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

/// Steps are numbered as they start, since parallel ones end in any order.
#[derive(Default)]
struct Heard {
    started: usize,
    /// Each running step's number.
    running: BTreeMap<usize, usize>,
    results: BTreeMap<usize, StateResult>,
}

impl<'a> Shipment<'a> {
    pub fn prepare(premise: &Premise<'a>, pillar: Arc<Map>, mut steps: Vec<Step>) -> Result<Self> {
        let mut depot = Depot::with_pillar(premise, Arc::clone(&pillar));
        depot.stock(&mut steps);
        let template_grains = depot.render_ahead(&mut steps)?;
        Ok(Self { premise: premise.clone(), pillar, steps, depot, template_grains })
    }

    pub fn walk(&self, manner: Manner) -> Walked {
        let mut heard = Heard::default();
        let stored = self.exchange(manner, &mut heard).map_err(|error| self.broken_off(&mut heard, error));
        let mut results: Vec<_> = heard.results.into_values().collect();
        self.hide_secret_diffs(&mut results);
        Walked { results, stored }
    }

    fn exchange(&self, manner: Manner, heard: &mut Heard) -> Result<Map> {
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
        let out_of_turn = || error!("news of states out of turn");
        link.request(Request::Walk(walk), &|question| self.depot.answer(question), |news| {
            match news {
                News::Started(index) => {
                    // Each step has at most a result and a reaction.
                    let step = self.steps.get(index).filter(|_| heard.started < 2 * self.steps.len());
                    let step = step.ok_or_else(out_of_turn)?;
                    heard.running.insert(index, heard.started);
                    heard.started += 1;
                    rollout.working(member, &format!("{}.{} {}", step.module, step.function, step.id));
                }
                News::Finished(result) => {
                    heard.results.insert(heard.running.remove(&result.step).ok_or_else(out_of_turn)?, result);
                }
                News::Notice(text) => rollout.reporter.tell(Event::Notice { host: &member.id, text: &text }),
                News::Walked(stored) if heard.running.is_empty() => return Ok(Some(stored)),
                _ => return Err(out_of_turn()),
            }
            Ok(None)
        })
    }

    /// Fails the states that were running, and names them in the error.
    fn broken_off(&self, heard: &mut Heard, error: Error) -> Error {
        let mut ids = Vec::new();
        for (&step, &number) in &heard.running {
            let comment = format!("The run broke off during this state, so its outcome is unknown: {error}");
            heard.results.insert(number, StateResult::failure(step, &self.steps[step].name, comment));
            ids.push(format!("'{}'", self.steps[step].id));
        }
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
