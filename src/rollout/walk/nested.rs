//! States that a state or a module applies in its own turn, with `state.apply` and its kin.
//!
//! The call comes from the host, so the controller compiles only what the tree itself has asked for.

use std::sync::Arc;

use super::{PreparedSteps, WalkMode};
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::graph::{Graph, Selection};
use crate::protocol::{GrainsRead, Step};
use crate::render::{Asker, Renderer};
use crate::rollout::compile::content::ContentStore;
use crate::rollout::compile::view::{Calls, View};
use crate::rollout::compile::{CompileContext, options};
use crate::rollout::job::{Job, StateJob, StateSource, Task};
use crate::rollout::masking::report_of;
use crate::states;
use crate::value::merge::{Strategy, merge};
use crate::value::{Map, Value};

/// The run from inside which the call is made.
pub(in crate::rollout) struct Outer<'a, 'b> {
    pub context: &'b CompileContext<'a>,
    pub pillar: &'b Arc<Map>,
    pub steps: &'b [Step],
    pub is_dry_run: bool,
}

impl Outer<'_, '_> {
    pub fn apply(&self, function: &str, mut call: Call, asker: &Asker) -> Result<Value> {
        let Self { context, .. } = *self;
        if matches!(context.run.job.task, Task::Planned(_)) {
            return Err(error!("a saved plan does not hold the states of {function}").hint("use `include`"));
        }
        let is_written =
            asker.is_trusted || self.steps.iter().any(|step| is_written_in(step, function, &call));
        // Salt needs this for a run inside another.
        call.named.take("concurrent");
        let job = Job::new(function, call.clone(), &context.run.tree.config)?;
        let states = job.applied_states().ok_or_else(|| error!("{function} applies no states"))?;
        if job
            .pillar
            .pillarenv
            .as_ref()
            .is_some_and(|own| Some(own) != context.run.job.pillar.pillarenv.as_ref())
        {
            return Err(error!("`pillarenv` must be the run's").hint("give it on the command line"));
        }
        let is_of_tree = is_written || names_only_own_files(&job, states, asker);
        if !is_of_tree {
            check_needs_nothing(function, &call)?;
        }
        let mut pillar = Map::clone(self.pillar);
        merge(&mut pillar, job.pillar.overrides.clone(), Strategy::Recurse, false);
        crate::secrets::learn_from(&job.pillar.overrides);
        let pillar = Arc::new(pillar);
        let is_dry_run = self.is_dry_run || job.is_dry_run();
        let steps = compile(context, &job, states, &pillar, is_dry_run)?;
        let prepared = match is_of_tree {
            true => PreparedSteps::prepare(context, pillar, steps)?,
            false => PreparedSteps {
                context: context.clone(),
                content: ContentStore::with_pillar(context, Arc::clone(&pillar)),
                pillar,
                steps,
                template_grains: GrainsRead::default(),
                is_first: false,
            },
        };
        prepared.content.refuse_doubts(&prepared.steps)?;
        let walked = prepared.walk(if is_dry_run { WalkMode::Probe } else { WalkMode::Apply });
        walked.stored?;
        let reports = walked.results.iter().map(|result| report_of(&prepared.steps[result.step], result));
        Ok(reports
            .enumerate()
            .map(|(number, report)| (report.key(), report.data(number)))
            .collect::<Map>()
            .into())
    }
}

fn compile(
    context: &CompileContext,
    job: &Job,
    states: &StateJob,
    pillar: &Arc<Map>,
    is_dry_run: bool,
) -> Result<Vec<Step>> {
    let (view, mut settings) = (View::new(context, Calls::OnHost), context.run.job.render.clone());
    (settings.saltenv, settings.test) = (job.render.saltenv.clone().or(settings.saltenv), is_dry_run);
    let gathered =
        states.gather(&Renderer::for_states(context.run.tree, &view, Arc::clone(pillar), settings));
    let (graph, faults) = Graph::build(gathered.high, &context.run.tree.config);
    if let Some(fault) = gathered.errors.into_iter().chain(faults).next() {
        return Err(fault);
    }
    let graph = graph.ok_or_else(|| error!("there are no states to apply"))?;
    let mut steps = match &states.only_id {
        Some(id) => graph.only(id)?.steps(),
        None => graph.steps(),
    };
    if let Some(step) = steps.iter().find(|step| states::reboots(step)) {
        return Err(error!("a reboot would end the run around it")
            .hint("use `include`")
            .at(step.place.clone()));
    }
    view.give_secrets(&mut steps);
    options::fill_in_defaults(context, &mut steps, pillar)?;
    Ok(steps)
}

/// Whether the step, as it was compiled here, names the function and gives each argument of the call.
fn is_written_in(step: &Step, function: &str, call: &Call) -> bool {
    let whole = Value::from(step.arguments.clone());
    let mut parts = Vec::new();
    take_apart(None, &whole, &mut parts);
    let is_function = |text: &str| text.split(':').next() == Some(function);
    let is_named = |(name, value): (&Value, &Value)| {
        let spellings = [name.to_string(), format!("m_{name}")];
        parts
            .iter()
            .any(|(key, own)| *own == value && key.is_some_and(|key| spellings.iter().any(|it| it == key)))
    };
    let is_listed = |value: &Value| parts.iter().any(|(_, own)| *own == value);
    states::holds(step, |it| it.calls_functions)
        && (step.name == function || parts.iter().any(|(key, _)| key.is_some_and(is_function)))
        && call.named.iter().all(is_named)
        && call.positional.iter().all(is_listed)
}

/// Each value at any depth, with its key if it has one.
fn take_apart<'a>(key: Option<&'a str>, value: &'a Value, parts: &mut Vec<(Option<&'a str>, &'a Value)>) {
    parts.push((key, value));
    match value {
        Value::Map(entries) => entries.iter().for_each(|(key, value)| take_apart(key.as_str(), value, parts)),
        Value::List(items) => items.iter().for_each(|item| take_apart(None, item, parts)),
        _ => {}
    }
}

/// Whether it asks for the host's own highstate, or for SLS files that the tree's Python names, just as they are.
fn names_only_own_files(job: &Job, states: &StateJob, asker: &Asker) -> bool {
    let is_own = |name: &String| (asker.is_in_python)(name);
    let are_own = match &states.source {
        StateSource::Tree(Selection::Sls { names, .. }) => names.iter().all(is_own),
        StateSource::Tree(Selection::Top { file, .. }) => file.is_none(),
        _ => false,
    };
    are_own
        && job.pillar.overrides.is_empty()
        && job.call.named.text("saltenv").is_none_or(asker.is_in_python)
}

/// A state that the host has made up gets nothing from the controller.
fn check_needs_nothing(function: &str, call: &Call) -> Result<()> {
    let is_supplied = |(name, value): (&Value, &Value)| {
        let name = name.to_string();
        value.is_truthy()
            && (name == "template" || name.ends_with("_pillar") || value.repr().contains("salt://"))
    };
    let names_source = call.positional.iter().any(|value| value.repr().contains("salt://"));
    if function == "state.single" && !names_source && !call.named.iter().any(is_supplied) {
        return Ok(());
    }
    Err(error!("a host may not choose what {function} takes from the tree").hint(
        "write the SLS's whole name in the module and give it no pillar, or make the call with module.run",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn a_host_cannot_add_to_the_call_that_its_state_makes() {
        let given = vec![Value::from("web"), map! { "pillar" => map! { "port" => 80 } }.into()];
        let arguments = map! { "state.sls:first" => given };
        let step = Step { module: "module".into(), function: "run".into(), arguments, ..Step::default() };
        let call = |sls: &str, port| Call {
            named: map! { "pillar" => map! { "port" => port } },
            ..Call::positional([sls])
        };
        assert!(is_written_in(&step, "state.sls", &call("web", 80)));
        assert!(!is_written_in(&step, "state.sls", &call("web", 81)));
        assert!(!is_written_in(&step, "state.sls", &call("keys", 80)));
        assert!(!is_written_in(&step, "state.template_str", &call("web", 80)));
    }
}
