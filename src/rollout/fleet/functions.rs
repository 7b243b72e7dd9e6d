//! `mine.*` and `fleet.*`, as a render calls them.

use std::sync::Arc;

use super::Fleet;
use super::mine::{self, Definition};
use crate::arguments::{Arguments, Call};
use crate::error::{Result, error};
use crate::pattern::wildcard;
use crate::profile::{self, Phase};
use crate::render::functions::fleet::{Hosts, Index, MineDelete, MineGet, MineSend, MineUpdate, Runner};
use crate::rollout::compile::CompileContext;
use crate::rollout::compile::other_hosts::{Asked, OtherHosts, Query, Round, Wanted};
use crate::rollout::compile::view::{Calls, View};
use crate::rollout::session::Reach;
use crate::sync::locked;
use crate::value::{Map, Value};

/// Hosts named in one error; the rest are counted.
const MISSING_NAMED: usize = 10;

pub(super) fn answer(
    fleet: &Fleet,
    context: &CompileContext,
    function: &str,
    call: Call,
    note: &mut dyn FnMut(Asked),
) -> Result<Value> {
    let mut ask = |target: Vec<String>, target_kind: &str, wanted, allow_missing| {
        let query = Query { target: target.join(","), target_kind: target_kind.to_owned(), wanted };
        ask(fleet, context, Arc::new(query), allow_missing, note)
    };
    match function {
        "fleet.hosts" => {
            let Hosts { tgt, tgt_type, allow_missing, grains } = Hosts::bind(call)?;
            ask(tgt, &tgt_type, Wanted::Hosts(grains), allow_missing)
        }
        "fleet.index" => {
            let Index { key, source, tgt, tgt_type, allow_missing, delimiter } = Index::bind(call)?;
            if !matches!(source.as_str(), "grains" | "grain" | "pillar") {
                return Err(error!("fleet.index has no source '{source}'").hint("use 'grains' or 'pillar'"));
            }
            ask(
                tgt,
                &tgt_type,
                Wanted::Index { key, delimiter, of_pillar: source == "pillar" },
                allow_missing,
            )
        }
        "mine.get" => {
            let get = MineGet::bind(call)?;
            if get.regular_minions {
                return Err(error!("there are no minions to ask").hint("remove `regular_minions`"));
            }
            if !get.ssh_minions {
                return Ok(Map::new().into());
            }
            let mut one = |name: &str| {
                let kind = get.expr_form.as_ref().unwrap_or(&get.tgt_type);
                let wanted = |needs_definition| Wanted::Mine { name: name.to_owned(), needs_definition };
                let mut found = ask(get.tgt.clone(), kind, wanted(true), get.allow_missing)?;
                let is_over_ssh = matches!(context.run.session.reach, Reach::Ssh);
                // A host that was left out may be the one that defines it.
                let is_whole = !get.allow_missing && context.run.settings.allow_missing.is_empty();
                if !found.is_truthy() && is_whole && is_over_ssh && mine::is_always_there(name) {
                    found = ask(get.tgt.clone(), kind, wanted(false), get.allow_missing)?;
                }
                if let (Value::Map(by_id), true) = (&mut found, get.exclude_minion) {
                    by_id.take(&context.host.id);
                }
                Ok(found)
            };
            match &get.fun {
                Value::Str(name) if !name.contains(',') => one(name),
                several => {
                    let listed: Vec<_> = several.one_or_many().iter().map(Value::to_string).collect();
                    let names = listed.iter().flat_map(|names| names.split(',')).map(str::trim);
                    let all = names.map(|name| Ok((name, one(name)?))).collect::<Result<Map>>()?;
                    Ok(all.into_iter().filter(|(_, found)| found.is_truthy()).collect::<Map>().into())
                }
            }
        }
        "mine.delete" => publish(fleet, context, &MineDelete::bind(call)?.fun, None).and(Ok(true.into())),
        "mine.update" => update_mine(fleet, context, MineUpdate::bind(call)?),
        "mine.send" => send_to_mine(fleet, context, MineSend::bind(call)?),
        "saltutil.runner" => {
            let Runner { name, arg, kwarg, mut others } = Runner::bind(call)?;
            if !matches!(name.as_str(), "mine.get" | "fleet.hosts" | "fleet.index") {
                return Err(
                    error!("brine has no runner '{name}'").hint("mine.get, fleet.hosts and fleet.index work")
                );
            }
            others.extend(kwarg.unwrap_or_default());
            answer(fleet, context, &name, Call { positional: arg, named: others }, note)
        }
        _ => Err(error!("there is no function '{function}'").hint("sys.list_functions lists them")),
    }
}

fn ask(
    fleet: &Fleet,
    context: &CompileContext,
    query: Arc<Query>,
    allow_missing: bool,
    note: &mut dyn FnMut(Asked),
) -> Result<Value> {
    let _timed = profile::phase(Phase::Fleet, &context.host.id);
    let answer = fleet.answer_for(&query, context.round);
    note(Asked { query: Arc::clone(&query), answer: Arc::clone(&answer) });
    let allowed = context.run.settings.allow_missing.iter().flat_map(|patterns| patterns.split(','));
    let (excused, lacking): (Vec<_>, Vec<_>) = (answer.missing.iter())
        .partition(|(id, _)| allow_missing || allowed.clone().any(|pattern| wildcard(pattern.trim(), id)));
    if let Some((first, why)) = lacking.first() {
        let mut ids: Vec<_> = lacking.iter().take(MISSING_NAMED).map(|(id, _)| id.clone()).collect();
        ids.extend(
            (lacking.len() > MISSING_NAMED).then(|| format!("{} more", lacking.len() - MISSING_NAMED)),
        );
        return Err(error!(
            "{query} would lack {}; {first} could not be asked: {}",
            ids.join(", "),
            why.message()
        )
        .of_kind(why.kind().clone())
        .hint(format!(
            "mend that host, or accept the gap with --allow-missing {first} or allow_missing=True"
        )));
    }
    for (id, why) in excused {
        context.host.warn(error!("{query} leaves out {id}: {}", why.message()));
    }
    answer.value.clone()
}

/// Only a host's own, settled render publishes: the rounds that lead up to it change nothing.
fn publish(
    fleet: &Fleet,
    context: &CompileContext,
    name: &str,
    definition: Option<Definition>,
) -> Result<()> {
    if context.round != Round::Settled {
        return Ok(());
    }
    let view = View::new(context, Calls::OnHost);
    let renderer = context.renderer(&view, context.pillar().data()?);
    let value = definition.map(|definition| definition.run(name, &renderer)).transpose()?;
    locked(&fleet.sent).insert((context.host.id.clone(), name.to_owned()), value);
    fleet.answers.clear();
    fleet.settled.clear();
    Ok(())
}

fn update_mine(fleet: &Fleet, context: &CompileContext, update: MineUpdate) -> Result<Value> {
    let defined = match update.mine_functions {
        Some(given) => given,
        None => mine::definitions(context, &*context.pillar().data()?),
    };
    for (name, written) in defined {
        let name = name.to_string();
        publish(fleet, context, &name, Some(Definition::read(&name, &written)?))?;
    }
    Ok(true.into())
}

fn send_to_mine(fleet: &Fleet, context: &CompileContext, send: MineSend) -> Result<Value> {
    let call = Call { positional: send.args, named: send.kwargs };
    publish(fleet, context, &send.name, Some(Definition::new(&send.name, call)?))?;
    if context.run.job.applied_states().is_none() {
        context.host.warn(
            error!("the mine lasts for one run, so the next will not have {}", send.name)
                .hint("list it under mine_functions in the roster or the pillar"),
        );
    }
    Ok(true.into())
}
