//! What can be said of a step from its declaration alone.

use camino::Utf8Path;

use super::globals::Globals;
use super::guards::COMMAND_OPTIONS;
#[cfg(feature = "controller")]
use super::slots;
use crate::arguments::Parameter;
use crate::contract::{Effect, GLOBAL_ARGUMENTS, StateEntry};
use crate::error::{Error, Result, error};
use crate::protocol::Step;
use crate::states;
use crate::system::Reader;
use crate::system::machine::require_unix;
use crate::value::Map;

/// The error that the step would fail with on any host, or else the warnings that it would give.
#[cfg(feature = "controller")]
pub(crate) fn vet(step: &Step) -> Result<Vec<Error>> {
    let Some(entry) = entry_of(step)? else { return Ok(Vec::new()) };
    let globals = Globals::split(step, Some(entry))?;
    let mut warnings: Vec<_> = step.warnings.iter().chain(&globals.warnings).map(Error::new).collect();
    if !slots::occur_in(&globals.arguments) {
        warnings.extend(unread_warnings(step, entry, &(entry.bind)(globals.arguments)?.1));
    }
    Ok(warnings)
}

/// Refuses what is not for this host's operating system. Unlike [`vet`], it is only ever asked on the host.
pub(super) fn check_host(entry: Option<&StateEntry>, globals: &Globals) -> Result<()> {
    entry.map_or(Ok(()), StateEntry::check_platform)?;
    globals.umask.map_or(Ok(()), |_| require_unix("`umask`"))
}

/// A program follows any link in a path that it is given, so the paths are looked at first.
pub(super) fn check_paths(entry: &StateEntry, arguments: &Map, host: &Reader) -> Result<()> {
    let names: &[_] = match entry.effect {
        Effect::Lasting => &["name", "target", "bin_env", "device", "directory"],
        Effect::Recorded => &["home"],
        Effect::Packages | Effect::Command | Effect::Reboot => &[],
    };
    let mut absolute =
        names.iter().filter_map(|name| arguments.text(name)).filter(|path| Utf8Path::new(path).is_absolute());
    absolute.try_for_each(|path| host.real_path(path).map(drop))
}

/// `None` for a state written in Python.
pub(super) fn entry_of(step: &Step) -> Result<Option<&'static StateEntry>> {
    if let Some(refusal) = &step.refusal {
        return Err(refusal.clone());
    }
    let name = step.full_function();
    let unknown = || {
        let own = states::all().map(|entry| entry.name);
        let advice = crate::python::borrowing_advice("states", &name);
        // If Salt has the module, it is no slip for another.
        let near = own.filter(|own| advice.is_none() || own.split('.').next() == Some(&step.module));
        let advice = advice.as_deref().unwrap_or("check the name, or do the job with cmd.run");
        error!("brine has no state '{name}'").suggest(&name, near).hint(advice)
    };
    if step.python { Ok(None) } else { states::find(&name).ok_or_else(unknown).map(Some) }
}

pub(super) fn unread_warnings(step: &Step, entry: &StateEntry, unread: &Map) -> Vec<Error> {
    let guarded = ["onlyif", "unless"].iter().any(|guard| step.arguments.flag(guard));
    let parameters = entry.signature.parameters();
    unread
        .keys()
        .map(ToString::to_string)
        .filter(|name| name != "name" && !(guarded && COMMAND_OPTIONS.contains(&name.as_str())))
        .map(|name| {
            let known =
                parameters.iter().copied().map(Parameter::name).chain(GLOBAL_ARGUMENTS.iter().copied());
            let rest = if step.arguments.flag("template") { ", which only its template sees" } else { "" };
            error!("{} ignores the argument `{name}`{rest}", entry.name).suggest(&name, known)
        })
        .collect()
}
