//! What has run on a host in this run, so that a later pass runs only what is new or different.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::compile::content::Rendering;
use super::masking::report_of;
use super::walk::{PreparedSteps, WalkMode, Walked};
use crate::error::{Result, error};
use crate::protocol::{StateResult, Status, Step};
use crate::report::StateReport;
use crate::rollout::compile::options;
use crate::rollout::look_ahead;
use crate::value::Map;

#[derive(Default)]
pub(super) struct History {
    /// By Salt's key, in the order they last ran.
    reports: IndexMap<String, (usize, StateReport)>,
    /// The keys of each step's requisites.
    requisites: HashMap<String, Vec<String>>,
    runs: usize,
    ran: HashMap<String, Ran>,
    /// The steps of the walk before this one.
    previous: HashSet<String>,
}

/// A step as it ran.
struct Ran {
    step: Step,
    pillar: Arc<Map>,
    renderings: Vec<Option<Rendering>>,
}

impl History {
    /// Whether two steps are written the same.
    pub fn alike(a: &Step, b: &Step) -> bool {
        a.key() == b.key() && a.arguments == b.arguments && a.refusal == b.refusal
    }

    /// Gives each step that has run already, just so, its earlier result.
    pub fn mark_repeats(&self, prepared: &mut PreparedSteps) {
        for index in 0..prepared.steps.len() {
            let key = prepared.steps[index].key();
            // A grain state that went away and came back has a grain to put right, which is how a flip shows.
            let is_back = crate::states::holds(&prepared.steps[index], |it| it.predict.is_some())
                && !self.previous.contains(&key)
                && look_ahead::predict(&prepared.context, [&prepared.steps[index]]).ok().as_ref()
                    != prepared.context.stored.as_ref();
            if !is_back && self.ran.get(&key).is_some_and(|ran| ran.is_repeated_by(prepared, index)) {
                prepared.steps[index].earlier =
                    self.reports.get(&key).map(|(_, report)| report.result.clone());
            }
        }
    }

    /// In a saved plan's pass, puts what really happened in place of what the dry run foresaw.
    pub fn replace_earlier(&self, steps: &mut [Step]) {
        for step in steps.iter_mut().filter(|step| step.earlier.is_some()) {
            step.earlier = self.reports.get(&step.key()).map(|(_, report)| report.result.clone());
        }
    }

    /// Walks a pass. Gives its results, and the grains file afterwards unless `failhard` ended the run.
    pub fn walk(
        &mut self,
        prepared: &PreparedSteps,
        mode: WalkMode,
    ) -> Result<(Vec<StateResult>, Option<Map>)> {
        let Walked { results, stored } = prepared.walk(mode);
        self.note(prepared, &results, mode != WalkMode::Apply);
        let (stored, run) = (stored?, prepared.context.run);

        let ran: HashSet<_> = results.iter().map(|result| result.step).collect();
        let steps = prepared.steps.iter().enumerate();
        let unrun = steps.filter(|(index, step)| step.earlier.is_none() && !ran.contains(index)).count();
        if run.is_interrupted() && unrun > 0 {
            return Err(
                error!("the run was interrupted, with {unrun} states still to run").hint("run it again")
            );
        }
        let ends_run = |result: &StateResult| {
            prepared.steps[result.step].ends_run(result.status, options::failhard(&prepared.context))
        };
        if mode == WalkMode::Apply && results.iter().any(ends_run) {
            return Ok((results, None));
        }
        if unrun > 0 {
            return Err(error!("the host gave no result for {unrun} states").hint("run again with -l debug"));
        }
        Ok((results, Some(stored)))
    }

    pub fn result_of(&self, step: &Step) -> Option<&StateResult> {
        self.reports.get(&step.key()).map(|(_, report)| &report.result)
    }

    pub fn is_empty(&self) -> bool {
        self.runs == 0
    }

    fn note(&mut self, prepared: &PreparedSteps, results: &[StateResult], dry_run: bool) {
        let first_run = self.runs;
        self.previous = prepared.steps.iter().map(Step::key).collect();
        for result in results {
            let step = &prepared.steps[result.step];
            let mut report = report_of(step, result);
            // The report's own may be masked.
            let key = if result.listener { format!("listener_{}", step.key()) } else { step.key() };
            if let Some((run, earlier)) = self.reports.get(&key) {
                carry_over(&mut report.result, &earlier.result, *run >= first_run, dry_run);
            }
            if !result.listener {
                let (pillar, renderings) =
                    (Arc::clone(&prepared.pillar), prepared.content.renderings(result.step));
                self.ran.insert(step.key(), Ran { step: step.clone(), pillar, renderings });
            }
            if !step.requisites.is_empty() {
                let earlier =
                    step.requisites.iter().filter(|requisite| requisite.orders() != result.listener);
                let earlier = earlier.filter_map(|requisite| prepared.steps.get(requisite.step));
                self.requisites.insert(key.clone(), earlier.map(Step::key).collect());
            }
            self.reports.insert(key, (self.runs, report));
            self.runs += 1;
        }
    }

    pub fn into_reports(mut self) -> Vec<StateReport> {
        self.reports.sort_by_cached_key(|_, (run, _)| *run);
        for (key, requisites) in &self.requisites {
            let Some(own) = self.reports.get_index_of(key) else { continue };
            let places = requisites.iter().filter_map(|key| self.reports.get_index_of(key));
            self.reports[own].1.after =
                BTreeSet::from_iter(places.filter(|place| *place < own)).into_iter().collect();
        }
        self.reports.into_values().map(|(_, report)| report).collect()
    }
}

impl Ran {
    fn is_repeated_by(&self, prepared: &PreparedSteps, index: usize) -> bool {
        let step = &prepared.steps[index];
        let same_pillar = || Arc::ptr_eq(&self.pillar, &prepared.pillar) || self.pillar == prepared.pillar;
        let same_output = |(then, now): (&Option<Rendering>, Option<Rendering>)| match then {
            Some(then) if then.blob.is_some() && then.blob == now.and_then(|now| now.blob) => true,
            Some(then) => same_pillar() && prepared.context.upholds(&then.record, then.stored.as_ref()),
            None => same_pillar(),
        };
        History::alike(&self.step, step)
            && self.step.supplies.pillar == step.supplies.pillar
            && self.renderings.iter().zip(prepared.content.renderings(index)).all(same_output)
    }
}

/// A state that ran twice has one entry, which must hide neither a change nor a failure.
fn carry_over(result: &mut StateResult, earlier: &StateResult, same_walk: bool, dry_run: bool) {
    if dry_run && !same_walk {
        return;
    }
    if earlier.status == Status::Failed && same_walk {
        (result.status, result.comment) = (Status::Failed, earlier.comment.clone());
    } else if earlier.status == Status::Failed && earlier.comment != result.comment {
        result.warnings.push(format!("It failed in an earlier pass: {}", earlier.comment));
    } else if !earlier.changes.is_empty() && earlier.comment != result.comment {
        result.comment = format!("{}\nIn a later pass: {}", earlier.comment, result.comment);
    }
    let later = std::mem::replace(&mut result.changes, earlier.changes.clone());
    result.changes.extend(later);
    result.duration_ms += earlier.duration_ms;
}
