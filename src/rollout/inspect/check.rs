//! `brine check`: all that can be found wrong without a host.

use super::Foresight;
use crate::arguments::Supply;
use crate::contract::Platform;
use crate::error::{Error, Kind, Place, Result, error};
use crate::helper::walker::vet;
use crate::protocol::Step;
use crate::report::{Body, HostReport};
use crate::rollout::compile::CompileContext;
use crate::rollout::compile::guesses::after_guess;
use crate::rollout::session::Reach;
use crate::rollout::walk::PreparedSteps;
use crate::secrets::stand_in;
use crate::states;
use crate::sync::locked;
use crate::tree::SaltUrl;
use crate::value::{Value, map};

const IGNORED: &str = "ignored-argument";
const GRAIN_CHOOSES: &str = "pillar-by-grain";
const EMPTY: &str = "host-without-states";
pub(super) const UNREACHED: &str = "unreached-file";
const UNDECIDED: &str = "undecided";

/// The name of each warning, and what it is about.
pub(crate) const WARNINGS: &[(&str, &str)] = &[
    (IGNORED, "A state has an argument or a setting that has no effect."),
    (GRAIN_CHOOSES, "A host can choose its own pillar through a grain."),
    (EMPTY, "The top file gives a host nothing."),
    (UNREACHED, "No top entry or include reaches an SLS file."),
    (UNDECIDED, "A file could not be checked to its end without the host or the secrets."),
];

fn named(warning: Error, name: &str) -> Error {
    warning.of_kind(Kind::Named(name.into()))
}

/// Its value is the number of states that were checked.
pub(super) fn report(foresight: &Foresight) -> HostReport {
    let (compiled, context) = (&foresight.compiled, &foresight.context);
    let mut errors =
        Vec::from_iter(foresight.errors.iter().map(|it| weighed(context, it.place(), it.clone())));
    let mut warnings = Vec::new();
    if compiled.gathered.nothing_selected && compiled.pillar.errors.is_empty() {
        warnings.extend(errors.drain(..).map(|error| named(error, EMPTY)));
    }
    let prepared = compiled
        .pillar_for_templates()
        .and_then(|pillar| PreparedSteps::prepare(context, pillar, compiled.steps.clone()));
    if let Ok(prepared) = &prepared {
        for step in &prepared.steps {
            let checked = vet(step)
                .and_then(|unread| has_source(step).and(fits_system(context, step)).map(|()| unread));
            match checked {
                Ok(unread) => {
                    let unused = unread.into_iter().filter(|it| !is_for_template(context, step, it));
                    warnings.extend(unused.map(|it| of_step(context, step, named(it, IGNORED))))
                }
                // A state's name is the tree's own.
                Err(error) if states::of_step(step).is_none() => errors.push(of_step(context, step, error)),
                Err(error) => {
                    errors.push(of_step(context, step, weighed(context, step.place.as_ref(), error)))
                }
            }
        }
        errors.extend(prepared.content.failures());
    }
    warnings.extend(chosen_by_host(foresight));

    let (undecided, errors): (Vec<_>, Vec<_>) =
        errors.into_iter().partition(|error| *error.kind() == Kind::NeedsHost || stand_in::explains(error));
    warnings.extend(undecided.into_iter().map(|error| match error.kind() {
        Kind::NeedsHost => named(error.hint("state.apply test=True checks the rest of this file"), UNDECIDED),
        _ => named(error.during("could not be decided without the secrets"), UNDECIDED),
    }));
    let data = map! { "states" => prepared.map_or(0, |prepared| prepared.steps.len()) };
    let body = Body::Described { data: data.into(), text: String::new() };
    HostReport { errors, warnings, ..HostReport::new(&context.host.id, body) }
}

/// The first state that has this fault at this place stands for all.
fn of_step(context: &CompileContext, step: &Step, cause: Error) -> Error {
    let told =
        |cause: &Error| cause.clone().during(format!("the state '{}'", step.id)).at(step.place.clone());
    let Reach::Offline(offline) = &context.run.session.reach else { return told(&cause) };
    // A state that brine lacks is one fault, wherever it stands.
    let place = step.place.clone().filter(|_| step.python || states::of_step(step).is_some());
    locked(&offline.findings).entry((place, cause)).or_insert_with_key(|(_, cause)| told(cause)).clone()
}

/// Its file may hold an answer that was made up.
fn weighed(context: &CompileContext, place: Option<&Place>, error: Error) -> Error {
    let guess = || locked(&context.host.assumed.as_ref()?.guessed).get(&place?.file).cloned();
    match guess().filter(|_| *error.kind() == Kind::Other) {
        Some(call) => after_guess(error, &call),
        None => error,
    }
}

/// Salt hands a template the arguments that its state does not know.
fn is_for_template(context: &CompileContext, step: &Step, warning: &Error) -> bool {
    let Some(name) = warning.word().filter(|_| step.arguments.flag("template")) else { return false };
    let names_it = |address: &String| {
        let file = SaltUrl::parse(address, step.environment())
            .map(|url| context.run.tree.states.find(&url.env, &url.path));
        // A folder's files are not looked through.
        file.and_then(Result::ok).flatten().is_none_or(|file| {
            let text = file.text().unwrap_or_default();
            text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                .any(|word| [name, "include", "extends"].contains(&word))
        })
    };
    step.supplies.sources.keys().any(names_it) || step.supplies.inline.keys().any(|text| text.contains(name))
}

fn fits_system(context: &CompileContext, step: &Step) -> Result<()> {
    let is_known = context.host.assumed.as_ref().is_some_and(|assumed| assumed.has_known_system);
    let Some(state) = states::of_step(step).filter(|_| is_known && !step.may_be_skipped()) else {
        return Ok(());
    };
    let is_windows = context.host.grain(context.stored.as_ref(), "kernel")? == Some("Windows".into());
    let fault = match (state.platform(), is_windows) {
        (Platform::Unix, true) => "is not available on Windows",
        (Platform::Windows, false) => "is only for Windows",
        _ => return Ok(()),
    };
    Err(error!("{} {fault}", state.name)
        .about(state.name)
        .hint("keep it from this host with a test of grains['os_family']"))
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
    Err(error!("the tree has no {}", names.join(" or "))
        .about(&names[0])
        .hint("add the file, or correct `source`"))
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
            .about(&entry.target)
            .of_kind(Kind::Named(GRAIN_CHOOSES.into()))
        })
        .collect()
}
