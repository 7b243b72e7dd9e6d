//! Salt's settings for one host, which its grains and its pillar may give too.

use super::CompileContext;
use crate::arguments::{Call, FromValue};
use crate::contract::{FunctionEntry, Writes};
use crate::error::{Result, error};
use crate::pattern::wildcard;
use crate::protocol::Step;
use crate::rollout::job::Task;
use crate::states;
use crate::tree::ConfigKind;
use crate::value::{Map, Value};

/// From the roster and the configuration alone.
fn configured<'a>(context: &CompileContext<'a>, name: &str) -> Option<&'a Value> {
    let config = &context.run.tree.config;
    let of_hosts = [context.host.entry.settings.get("minion_opts"), config.get("ssh_minion_opts")];
    let is_own = config.kind() == ConfigKind::Minion && config.place(name).is_some();
    of_hosts.into_iter().flatten().find_map(|opts| opts.get(name)).or(config.get(name).filter(|_| is_own))
}

fn of_grains_or_pillar(context: &CompileContext, name: &str, pillar: &Map) -> Result<Option<Value>> {
    let of_pillar = || pillar.get(name).or_else(|| pillar.get("master")?.get(name)).cloned();
    Ok(context.host.grain(context.stored.as_ref(), name)?.or_else(of_pillar))
}

/// Salt's `config.option`.
pub(in crate::rollout) fn option(context: &CompileContext, name: &str, pillar: &Map) -> Result<Value> {
    match configured(context, name) {
        Some(value) => Ok(value.clone()),
        None => of_grains_or_pillar(context, name, pillar).map(Option::unwrap_or_default),
    }
}

pub(in crate::rollout) fn failhard(context: &CompileContext) -> bool {
    configured(context, "failhard").map_or(context.run.settings.failhard, Value::is_truthy)
}

/// Whether this host's own setting `test` makes the job a dry run. `test=` on the command line wins.
pub(in crate::rollout) fn asks_for_dry_run(context: &CompileContext, pillar: &Map) -> bool {
    let job = &context.run.job;
    let applies = job.applied_states().is_some() || matches!(job.task, Task::Rollback(_));
    applies
        && !job.is_test_given
        && (context.host.is_targeted() || context.host.is_controller)
        && (configured(context, "test").is_some_and(Value::is_truthy)
            || of_grains_or_pillar(context, "test", pillar) == Ok(Some(true.into())))
}

/// As [`asks_for_dry_run`], and notes it for what follows the job.
pub(in crate::rollout) fn settles_on_dry_run(context: &CompileContext) -> bool {
    let is_asked = !context.run.job.render.test && asks_for_dry_run(context, &context.pillar().pillar.data);
    if is_asked && context.host.dry_run.set(()).is_ok() {
        let remark = error!("this is a dry run, because `test` is set for this host");
        context.host.warn(remark.hint("give test=False to make the changes"));
    }
    is_asked
}

/// `True`, or a list of the modules whose states are to be joined. As in Salt, the master's own setting counts too.
fn state_aggregate(context: &CompileContext, pillar: &Map) -> Result<Value> {
    let of_host = Some(option(context, "state_aggregate", pillar)?).filter(Value::is_truthy);
    Ok(of_host.or_else(|| context.run.tree.config.get("state_aggregate").cloned()).unwrap_or_default())
}

pub(in crate::rollout) fn fill_in_defaults(
    context: &CompileContext,
    steps: &mut [Step],
    pillar: &Map,
) -> Result<()> {
    let (mut aggregated, mut hides_diffs) = (None, None);
    for step in steps {
        if states::holds(step, |it| it.joins) {
            let asked = match (step.arguments.get("aggregate"), &mut aggregated) {
                (Some(own), _) => own,
                (None, Some(setting)) => setting,
                (None, unread) => unread.insert(state_aggregate(context, pillar)?),
            };
            let is_asked = *asked == Value::Bool(true)
                || asked
                    .as_list()
                    .is_some_and(|modules| modules.iter().any(|it| it.as_str() == Some(&step.module)));
            if is_asked || step.arguments.contains_key("aggregate") {
                step.arguments.set("aggregate", is_asked);
            }
        }
        if states::holds(step, |it| it.writes == Writes::WholeFile) {
            let hides = match &mut hides_diffs {
                Some(hides) => hides,
                unread => unread.insert(option(context, "obfuscate_templates", pillar)?.is_truthy()),
            };
            if *hides {
                step.arguments.set("show_changes", false);
            }
        }
        for (argument, setting) in states::of_step(step).map_or(&[][..], |state| state.defaults) {
            if step.arguments.given(argument).is_none()
                && let Some(value) = Some(option(context, setting, pillar)?).filter(Value::is_truthy)
            {
                match states::of_step(step).is_some_and(|state| state.signature.takes(argument)) {
                    true => step.arguments.set(*argument, value),
                    false => {
                        step.refusal = Some(error!("brine does not support '{setting}'").hint("remove it"))
                    }
                }
            }
        }
    }
    Ok(())
}

/// `cmd_blacklist_glob` and `cmd_whitelist_glob`, which bind the commands of a command line.
pub(in crate::rollout) fn allow_command(context: &CompileContext, function: &str, call: &Call) -> Result<()> {
    let given = |entry: &FunctionEntry| entry.signature.by_name(call).take(entry.command?);
    let Some(command) = states::find_function(function).and_then(given) else { return Ok(()) };
    let command = Vec::from_iter(command.one_or_many().iter().map(Value::to_string)).join(" ");
    let config = &context.run.tree.config;
    let patterns = |name: &str| {
        let found = configured(context, name).or(config.get(name)).cloned();
        // As with salt-ssh, a command over SSH needs no pillar.
        let of_pillar = || context.pillar().pillar.data.get(name).cloned();
        let found = found.or(context.host.bare_layers()?.get(name).cloned());
        let found = found.or_else(|| (config.kind() == ConfigKind::Minion).then(of_pillar).flatten());
        Vec::<String>::from_value(found.unwrap_or_default()).map_err(|error| error.during(name))
    };
    let matches = |pattern: &String| wildcard(pattern, &command);
    if let Some(pattern) = patterns("cmd_blacklist_glob")?.into_iter().find(matches) {
        return Err(error!("the command is not permitted: cmd_blacklist_glob has '{pattern}'")
            .hint("run another, or change that setting"));
    }
    match patterns("cmd_whitelist_glob")? {
        allowed if allowed.is_empty() || allowed.iter().any(matches) => Ok(()),
        _ => Err(error!("the command is not permitted: nothing in cmd_whitelist_glob matches it")
            .hint("run another, or change that setting")),
    }
}
