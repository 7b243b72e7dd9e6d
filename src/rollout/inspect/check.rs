//! `brine check`: all that can be found wrong without a host.

use std::collections::HashSet;
use std::sync::Arc;

use super::Foresight;
use crate::arguments::Supply;
use crate::error::{Error, Kind, Place, Result, error};
use crate::helper::walker::vet;
use crate::protocol::Step;
use crate::report::{Body, HostReport};
use crate::rollout::fleet::Fleet;
use crate::rollout::walk::PreparedSteps;
use crate::secrets::stand_in;
use crate::states;
use crate::tree::Roots;
use crate::tree::top::Top;
use crate::value::{Value, map};

pub(super) fn report(foresight: &Foresight) -> HostReport {
    let compiled = &foresight.compiled;
    let (mut errors, mut warnings) = (foresight.errors.clone(), Vec::new());
    if compiled.gathered.nothing_selected && compiled.pillar.errors.is_empty() {
        warnings.append(&mut errors);
    }
    if let Ok(prepared) = compiled
        .pillar_for_templates()
        .and_then(|pillar| PreparedSteps::prepare(&foresight.context, pillar, compiled.steps.clone()))
    {
        for step in &prepared.steps {
            let placed =
                |error: Error| error.during(format!("the state '{}'", step.id)).at(step.place.clone());
            match vet(step).and_then(|unread| has_source(step).map(|()| unread)) {
                Ok(unread) => warnings.extend(unread.into_iter().map(placed)),
                Err(error) => errors.push(placed(error)),
            }
        }
        errors.extend(prepared.content.failures());
    }
    warnings.extend(chosen_by_host(foresight));

    let (undecided, errors): (Vec<_>, Vec<_>) =
        errors.into_iter().partition(|error| *error.kind() == Kind::NeedsHost || stand_in::explains(error));
    let undecided: Vec<_> = undecided.iter().map(as_undecided).collect();
    let texts = |found: &[Error]| found.iter().map(ToString::to_string).collect::<Value>();
    let data = map! {
        "states" => compiled.steps.len(),
        "errors" => texts(&errors),
        "warnings" => texts(&warnings),
        "undecided" => texts(&undecided),
    };
    warnings.extend(undecided);
    let body = Body::Described { data: data.into(), text: String::new() };
    HostReport { errors, warnings, ..HostReport::new(&foresight.context.host.id, body) }
}

fn as_undecided(error: &Error) -> Error {
    if *error.kind() != Kind::NeedsHost {
        return error.clone().during("could not be decided without the secrets");
    }
    error!("could not be decided offline, because it asks the host")
        .at(error.place().cloned())
        .hint("state.apply test=True checks the rest of this file")
}

/// A source on the host or on the web cannot be looked for here, but one in the tree can.
fn has_source(step: &Step) -> Result<()> {
    let sources = step.arguments.get("source").map_or(&[][..], Value::one_or_many);
    let in_tree = |source: &Value| source.as_str().is_some_and(|url| url.starts_with("salt://"));
    let is_supplied = |source: &Value| step.supplies.sources.contains_key(&source.to_string());
    // Formulas switch a state to `absent` and leave its `source`.
    let parameter = states::of_step(step).and_then(|state| state.signature.parameter("source"));
    if sources.is_empty()
        || parameter.is_none_or(|source| source.supply == Supply::Nothing)
        || !sources.iter().all(in_tree)
        || sources.iter().any(is_supplied)
    {
        return Ok(());
    }
    let names: Vec<_> = sources.iter().map(Value::to_string).collect();
    Err(error!("the tree has no {}", names.join(" or ")).hint("add the file, or correct `source`"))
}

fn chosen_by_host(foresight: &Foresight) -> Vec<Error> {
    let (pillar, given) = (&foresight.compiled.pillar, &foresight.context.host.given_grains);
    let by_roster =
        |names: Vec<&str>| !names.is_empty() && names.iter().all(|name| given.contains_key(*name));
    let by_grains = pillar.pillar.tops.iter().flat_map(|top| top.by_grains());
    by_grains
        .filter(|(_, matcher)| !by_roster(matcher.grain_names()))
        .map(|(entry, _)| {
            error!(
                "a host can give itself this pillar, since '{}' matches grains that hosts report",
                entry.target
            )
            .at(entry.place.clone())
            .hint("keep secrets behind a match on the id, or set the grain in the roster")
        })
        .collect()
}

pub(in crate::rollout) fn unreached_files(fleet: &Fleet) -> Result<Vec<Error>> {
    let (mut state_tops, mut pillar_tops, mut seen) = (HashSet::new(), HashSet::new(), HashSet::new());
    let mut is_new = |top: &&Top| seen.insert(Arc::as_ptr(&top.table));
    for host in &fleet.hosts {
        let [of_states, of_pillar] = host.compiles.tops();
        state_tops.extend(of_states.iter().filter(&mut is_new).flat_map(named));
        pillar_tops.extend(of_pillar.iter().filter(&mut is_new).flat_map(named));
    }
    let mut warnings = unreached(&fleet.run.tree.states, state_tops)?;
    warnings.extend(unreached(&fleet.run.tree.pillar, pillar_tops)?);
    Ok(warnings)
}

fn named(top: &Top) -> impl Iterator<Item = (String, String)> {
    top.entries.iter().flat_map(|entry| &entry.sls).map(|sls| (sls.env.clone(), sls.name.clone()))
}

fn unreached(roots: &Roots, in_top: HashSet<(String, String)>) -> Result<Vec<Error>> {
    for (environment, pattern) in in_top {
        for name in roots.expand_sls(&environment, &pattern)? {
            roots.find_sls(&environment, &name)?;
        }
    }
    let reached: HashSet<_> = roots.found().into_iter().map(|file| file.location.clone()).collect();
    let mut warnings = Vec::new();
    for environment in roots.environments() {
        // A formula has dozens of optional parts, which get one warning between them.
        let mut by_folder = indexmap::IndexMap::<String, Vec<_>>::new();
        for name in roots.sls_names(&environment)?.iter() {
            let file = roots.find_sls(&environment, name)?.filter(|file| !reached.contains(&file.location));
            let folder = name.split('.').next().unwrap_or_default();
            by_folder.entry(folder.to_owned()).or_default().extend(file.map(|file| (name.clone(), file)));
        }
        for (folder, files) in by_folder {
            let Some(((name, file), rest)) = files.split_first() else { continue };
            let more = if rest.is_empty() {
                String::new()
            } else {
                format!(", or {} more in {folder}/", rest.len())
            };
            warnings.push(
                error!("no top entry or include reaches '{name}'{more}")
                    .at(Place::new(file.location.as_str(), 0))
                    .hint("add it to top.sls, unless it is only applied by name"),
            );
        }
    }
    Ok(warnings)
}
