//! The jobs that apply no states: a raw command, a function, and `state.show_*`.

use std::sync::Arc;

use indexmap::IndexSet;

use super::compile::view::{Calls, View};
use super::compile::{CompileContext, hints};
use super::job::{Action, StateJob, no_dry_run};
use super::session::Reach;
use super::walk::Outer;
use super::{past_runs, unmanaged};
use crate::arguments::Call;
use crate::error::{Error, Result, error};
use crate::graph::Graph;
use crate::protocol::Returned;
use crate::render::Asker;
use crate::report::{Body, HostReport};
use crate::rollout::compile::options;
use crate::secrets::Scope;
use crate::value::{Map, Value, map};

/// A command for the login shell, which needs no helper.
pub(super) fn raw(context: &CompileContext, command: &str) -> HostReport {
    let CompileContext { run, host, .. } = *context;
    // To learn its secrets. Such a host may have no helper, and so no grains.
    run.job.is_passed_on.then(|| context.compile_pillar(Calls::OnControllerDistrusting));
    host.working("running the command");
    let scope = Scope::of_function();
    let hear = |lines: &str, is_stderr| host.printed((0, is_stderr), lines, &scope);
    let ran = || run.session.network()?.raw(&host.login()?, command, run.settings.streams.then_some(&hear));
    match ran() {
        Ok(output) => {
            if output.code != 0 {
                host.exit_code.get_or_init(|| output.code);
            }
            let value =
                map! { "retcode" => output.code, "stdout" => output.stdout, "stderr" => output.stderr };
            HostReport::new(
                &host.id,
                Body::Value(Returned { value: value.into(), succeeded: output.code == 0 }),
            )
        }
        Err(failure) => HostReport {
            body: if failure.unreachable { Body::Unreachable } else { Body::Nothing },
            ..HostReport::failed(&host.id, vec![failure.error])
        },
    }
}

pub(super) fn function(context: &CompileContext, function: &str, call: &Call) -> Result<Body, Vec<Error>> {
    context.host.working(function);
    let returned = call_function(context, function, call)?;
    Ok(if function == "state.history" { past_runs::describe(call, returned) } else { Body::Value(returned) })
}

pub(super) fn checked_pillar(context: &CompileContext) -> Result<Arc<Map>, Vec<Error>> {
    let compiled = context.pillar();
    compiled.data().map_err(|_| compiled.errors.clone())
}

fn call_function(context: &CompileContext, function: &str, call: &Call) -> Result<Returned, Vec<Error>> {
    let reads_no_pillar = crate::states::find_function(function).is_some()
        || ["grains.", "sys.", "fleet."].iter().any(|module| function.starts_with(module));
    let pillar = if reads_no_pillar { Arc::default() } else { checked_pillar(context)? };
    if context.run.job.is_passed_on {
        // To learn its secrets.
        context.pillar();
    }
    if matches!(function, "pillar.get" | "pillar.item") {
        hint_at_missing_key(context, call);
    }
    options::allow_command(context, function, call).map_err(|error| vec![error])?;
    let outer = Outer { context, pillar: &pillar, steps: &[], is_dry_run: call.named.flag("test") };
    let apply_states = |function: &str, call, asker: &Asker| outer.apply(function, call, asker);
    let mut view = View::new(context, Calls::OnHost);
    view.apply_states = Some(&apply_states);
    let mut call = call.clone();
    crate::states::find_function(function).inspect(|entry| entry.mark_as_job(&mut call));
    let renderer = context.renderer(&view, Arc::clone(&pillar));
    if call.named.flag("test") && renderer.ignores_test(function) == Ok(true) {
        return Err(vec![no_dry_run(function)]);
    }
    renderer.call(function, call).map_err(|error| vec![error])
}

/// An empty answer is where people get lost, so it comes with the reason if there is one to give.
fn hint_at_missing_key(context: &CompileContext, call: &Call) {
    let pillar = &context.pillar().pillar;
    let key = call.positional.first().or(call.named.get("key")).map(Value::to_string);
    if let Some(key) = key.filter(|key| pillar.data.traverse(key, ":").is_none())
        && let Some(reason) = hints::reason(context.run.tree, pillar, &key)
    {
        context.host.warn(error!("pillar has no key '{key}'").hint(reason));
    }
}

pub(super) fn show(context: &CompileContext, job: &StateJob) -> Result<Body, Vec<Error>> {
    let pillar = checked_pillar(context)?;
    if job.action == Action::ShowTop {
        let view = View::new(context, Calls::OnHost);
        let top = context.renderer(&view, pillar).top(context.run.job.render.saltenv.as_deref(), None);
        return top.map(|top| Body::Value(top.matches().into())).map_err(|error| vec![error]);
    }
    let compiled = context.states(job);
    let is_resolved = context.run.job.function == "state.show_sls"
        && matches!(context.run.session.reach, Reach::Ssh)
        && compiled.gathered.errors.is_empty();
    if is_resolved {
        let high = Graph::resolved(compiled.gathered.high.clone(), &context.run.tree.config)?;
        return Ok(Body::Value(high.to_value().into()));
    }
    let errors = match &compiled.gathered {
        _ if job.action != Action::ShowHigh => compiled.errors().to_vec(),
        gathered if gathered.errors.is_empty() => gathered.high.faults(),
        gathered => gathered.errors.clone(),
    };
    if !errors.is_empty() {
        return Err(errors);
    }
    let shown: Value = match job.action {
        Action::ListUnmanaged | Action::Disown => {
            let listed = unmanaged::list(context, compiled.steps.clone(), job.action == Action::Disown);
            return listed.map_err(|error| vec![error]);
        }
        Action::ShowHigh => compiled.gathered.high.to_value(),
        Action::ShowSlsNames => {
            compiled.steps.iter().flat_map(|step| &step.sls).collect::<IndexSet<_>>().into_iter().collect()
        }
        _ => compiled.graph.as_ref().map(Graph::lowstate).unwrap_or_default(),
    };
    Ok(Body::Value(shown.into()))
}
