//! Sends steps to a host and collects their results.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

mod nested;

pub(super) use nested::Outer;

use super::compile::CompileContext;
use super::compile::content::ContentStore;
use super::host::{login, reboot};
use super::job::Task;
use super::masking::{self, is_context};
use crate::error::{Error, Result, error};
use crate::profile::{self, Phase};
use crate::protocol::{
    GrainsRead, HostGrains, News, Question, Reboot, Request, RequisiteKind, StateResult, Status, Step, Walk,
};
use crate::report::{Event, StateReport};
use crate::rollout::compile::options;
use crate::states;
use crate::value::{Map, map};

/// Steps with their supplies, ready to be walked.
pub(super) struct PreparedSteps<'a> {
    pub context: CompileContext<'a>,
    pub pillar: Arc<Map>,
    pub steps: Vec<Step>,
    pub content: ContentStore<'a>,
    pub template_grains: GrainsRead,
    /// Whether no pass goes before it.
    pub is_first: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WalkMode {
    Apply,
    DryRun,
    /// A dry run that makes or checks a saved plan.
    Plan,
    /// A dry run that is no part of the report.
    Probe,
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
    /// Whether the host has been asked to walk, and has not said that it has stopped.
    is_underway: bool,
    /// Each running step's number.
    running: BTreeMap<usize, usize>,
    results: BTreeMap<usize, StateResult>,
}

/// How one request to walk ends.
enum Ending {
    /// With the host's grains file.
    Walked(Map, Option<Reboot>),
    Outdated(HostGrains),
}

impl<'a> PreparedSteps<'a> {
    pub fn prepare(context: &CompileContext<'a>, pillar: Arc<Map>, mut steps: Vec<Step>) -> Result<Self> {
        let _timed = profile::phase(Phase::Files, &context.host.id);
        let mut content = ContentStore::with_pillar(context, Arc::clone(&pillar));
        content.collect(&mut steps);
        steps.iter_mut().for_each(masking::learn_from);
        let template_grains = content.render_ahead(&mut steps)?;
        Ok(Self { context: context.clone(), pillar, steps, content, template_grains, is_first: false })
    }

    pub fn walk(&self, mode: WalkMode) -> Walked {
        let mut walked = self.walk_unmasked(mode);
        for result in walked.results.iter_mut().filter(|_| mode == WalkMode::Plan) {
            result.fingerprint = Some(masking::fingerprint(&result.changes));
        }
        masking::mask(&self.steps, &self.content.steps_with_secrets(), &mut walked.results);
        walked
    }

    pub fn walk_unmasked(&self, mode: WalkMode) -> Walked {
        let _timed = profile::phase(Phase::States, &self.context.host.id);
        let mut heard = Heard::default();
        let stored =
            self.through_reboots(mode, &mut heard).map_err(|error| self.broken_off(&mut heard, mode, error));
        Walked { results: heard.results.into_values().collect(), stored }
    }

    fn through_reboots(&self, mode: WalkMode, heard: &mut Heard) -> Result<Map> {
        let CompileContext { host, .. } = self.context;
        let mut outdated_wire = None;
        loop {
            let earlier = heard.started;
            let asked = match self.exchange(mode, heard)? {
                Ending::Walked(stored, None) => return Ok(stored),
                Ending::Walked(_, Some(reboot)) => reboot,
                Ending::Outdated(grains) => {
                    // The helper has the lock now, so it says this once for each login.
                    let wire = host.link()?.wire();
                    if outdated_wire.replace(Arc::clone(&wire)).is_some_and(|last| Arc::ptr_eq(&last, &wire))
                    {
                        return Err(error!("the host keeps saying that another run has changed it"));
                    }
                    if self.is_first && heard.started == 0 && host.renew(wire, grains) {
                        return Err(error!("another run has changed the host meanwhile").hint("run again"));
                    }
                    continue;
                }
            };
            let mut latest = heard.results.range_mut(earlier..).map(|(_, result)| result);
            let asking = latest
                .rfind(|result| states::reboots(&self.steps[result.step]))
                .filter(|_| mode == WalkMode::Apply);
            let asking =
                asking.ok_or_else(|| error!("the host asks for a reboot that none of its states names"))?;
            let clock = Instant::now();
            let rebooted = reboot::reboot(host, asked);
            asking.duration_ms += clock.elapsed().as_secs_f64() * 1000.0;
            rebooted
                .inspect_err(|cause| (asking.status, asking.comment) = (Status::Failed, cause.to_string()))?;
        }
    }

    fn exchange(&self, mode: WalkMode, heard: &mut Heard) -> Result<Ending> {
        let CompileContext { run, host, .. } = self.context;
        host.link()?;
        if run.is_interrupted() {
            return Err(error!("the run was interrupted"));
        }
        if let Some(why) = run.lockout().filter(|_| mode == WalkMode::Apply && !host.has_changed()) {
            return Err(error!("nothing was changed, because {why}").hint("see that host's error"));
        }
        let masked_ids = masking::masked_ids(&self.steps);
        let walk = Walk {
            steps: self.steps.iter().map(for_the_host).collect(),
            dry_run: mode != WalkMode::Apply,
            is_probe: mode == WalkMode::Probe,
            failhard: options::failhard(&self.context),
            python_grains: host.python_grains()?.clone(),
            compiled_grains: self.context.stored_grains()?.clone(),
            template_grains: self.template_grains.clone(),
            is_first: self.is_first,
            // An orchestration's own hosts may include this very machine.
            exclusive: !host.is_controller
                && (mode == WalkMode::Apply || matches!(run.job.task, Task::Planned(_))),
            is_fingerprinted: mode == WalkMode::Plan,
            done: heard.results.values().cloned().collect(),
            masked_ids: masked_ids.clone(),
            streams: run.settings.streams && mode == WalkMode::Apply,
        };
        let out_of_turn = || error!("news of states out of turn");
        let request = Request::Walk(walk);
        let wire = host.wire_for(&request)?;
        heard.is_underway = wire.lost().is_none();
        let answer = |question| {
            let context = match &question {
                Question::Call { stored_grains, .. } => self.context.with_grains(stored_grains.clone()),
                _ => return self.content.answer(question, None),
            };
            let (pillar, steps, is_dry_run) = (&self.pillar, &self.steps[..], mode != WalkMode::Apply);
            let outer = Outer { context: &context, pillar, steps, is_dry_run };
            self.content.answer(question, Some(&|function, call, asker| outer.apply(function, call, asker)))
        };
        let due = self.steps.iter().filter(|step| step.earlier.is_none()).count();
        let ending = wire.request(request, &answer, |news| {
            match news {
                News::Started(index) => {
                    // Each step has at most a result and a reaction.
                    let step = self.steps.get(index).filter(|_| heard.started < 2 * self.steps.len());
                    let step = step.ok_or_else(out_of_turn)?;
                    heard.running.insert(index, heard.started);
                    heard.started += 1;
                    let id = masked_ids.get(&index).unwrap_or(&step.id);
                    let (number, of) = (heard.started, due.max(heard.started));
                    host.working(&format!("state {number} of {of}, {}.{} {id}", step.module, step.function));
                }
                News::Finished(result) => {
                    let number = heard.running.remove(&result.step).ok_or_else(out_of_turn)?;
                    let step = &self.steps[result.step];
                    if mode == WalkMode::Apply && result.has_acted {
                        login::note_change(host, step);
                    }
                    if mode == WalkMode::Apply && step.arguments.flag("fire_event") {
                        self.fire_result(result.clone());
                    }
                    if mode != WalkMode::Probe && result.status == Status::Failed && !result.is_held_back {
                        (run.tell)(Event::Failed { host: &host.id, state: &self.masked(result.clone()) });
                    }
                    heard.results.insert(number, result);
                }
                News::Printed { step, lines, is_stderr } if run.settings.streams => {
                    let scope = masking::scope_of(self.steps.get(step).ok_or_else(out_of_turn)?);
                    host.printed((step, is_stderr), &lines, &scope);
                }
                News::Notice(text) => host.notice(&text),
                News::Event(tag, data) => host.hear(&tag, data),
                News::Walked(stored, reboot) if heard.running.is_empty() => {
                    return Ok(Some(Ending::Walked(stored, reboot)));
                }
                News::Outdated(grains) if heard.running.is_empty() => {
                    return Ok(Some(Ending::Outdated(grains)));
                }
                _ => return Err(out_of_turn()),
            }
            Ok(None)
        });
        ending.inspect(|_| heard.is_underway = false)
    }

    /// For a state with `fire_event`.
    fn fire_result(&self, result: StateResult) {
        let (CompileContext { run, host, .. }, step) = (&self.context, &self.steps[result.step]);
        let name = step.arguments.text("fire_event").unwrap_or(&step.name);
        let tag = format!("salt/state_result/{}/{}/{}", run.job.id, host.id, name);
        host.fire(&tag, map! { "ret" => self.masked(result).data(0) }.into());
    }

    fn masked(&self, mut result: StateResult) -> StateReport {
        masking::mask(&self.steps, &self.content.steps_with_secrets(), std::slice::from_mut(&mut result));
        masking::report_of(&self.steps[result.step], &result)
    }

    /// Fails the states whose fate is unknown, and names in the error those that were running.
    fn broken_off(&self, heard: &mut Heard, mode: WalkMode, error: Error) -> Error {
        let host = self.context.host;
        let mut ids = Vec::new();
        for (&step, &number) in &heard.running {
            let comment = format!("The run broke off during this state, so its outcome is unknown: {error}");
            heard.results.insert(number, StateResult::failure(step, &self.steps[step].name, comment));
            ids.push(format!("'{}'", self.steps[step].id));
            if mode == WalkMode::Apply {
                login::note_change(host, &self.steps[step]);
            }
        }
        // A helper that has only lost its connection goes on for a while.
        if mode == WalkMode::Apply && heard.is_underway && host.is_unreachable() {
            for (number, (step, listener)) in (heard.started..).zip(self.unheard(heard)) {
                let comment = "The connection was lost, so it is unknown whether this state ran".to_owned();
                let unknown = StateResult::failure(step, &self.steps[step].name, comment);
                heard.results.insert(number, StateResult { listener, ..unknown });
                login::note_unknown_change(host, "a state whose result was lost");
            }
        }
        if ids.is_empty() { error } else { error.during(format!("during the state {}", ids.join(", "))) }
    }

    /// The steps without a result, and then their reactions to `listen`.
    fn unheard(&self, heard: &Heard) -> Vec<(usize, bool)> {
        let known: BTreeSet<_> =
            heard.results.values().map(|result| (result.step, result.listener)).collect();
        let steps = || self.steps.iter().enumerate();
        let own = steps().filter(|(_, step)| step.earlier.is_none()).map(|(index, _)| (index, false));
        let listeners = steps().flat_map(|(index, step)| {
            step.requisites.iter().filter_map(move |requisite| match requisite.kind {
                RequisiteKind::Listen => Some((index, true)),
                RequisiteKind::ListenIn => Some((requisite.step, true)),
                _ => None,
            })
        });
        own.chain(BTreeSet::from_iter(listeners)).filter(|one| !known.contains(one)).collect()
    }
}

/// A template's variables have done their work here, and often hold a whole formula's pillar.
fn for_the_host(step: &Step) -> Step {
    let hands_them_on = step.python || states::holds(step, |it| it.calls_functions);
    let are_spent = step.arguments.flag("template") && !hands_them_on;
    let arguments = step.arguments.iter().filter(|(name, _)| !(are_spent && is_context(name))).collect();
    Step { arguments, secrets: Vec::new(), ..step.clone() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn a_context_travels_only_to_states_that_read_it_on_the_host() {
        let travels = |module: &str, function: &str, python| {
            let arguments = map! { "template" => "jinja", "context" => map! { "port" => 80 } };
            let step = Step {
                module: module.into(),
                function: function.into(),
                python,
                arguments,
                ..Step::default()
            };
            for_the_host(&step).arguments.flag("context")
        };
        assert!(!travels("file", "managed", false));
        assert!(travels("site", "deployed", true));
        assert!(travels("module", "run", false));
    }
}
