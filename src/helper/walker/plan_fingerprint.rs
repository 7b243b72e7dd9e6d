//! What a saved plan remembers of the files that a step may replace, since a diff does not always show them.

use camino::Utf8Path;
use sha2::{Digest, Sha256};

use crate::arguments::Supply;
use crate::contract::{Effect, Writes};
use crate::protocol::Step;
use crate::states;
use crate::system::Reader;
use crate::system::files::{Location, local_path};
use crate::system::journal::Depth;
use crate::value::Map;

/// All that is at and below these paths, and below a source that is on the host.
pub(super) fn of_stakes(step: &Step, stakes: &[Location], host: &Reader) -> Option<String> {
    // Some states read a `source` that can only be on the host.
    let is_source = |name: &str| {
        let parameter = states::of_step(step).and_then(|entry| entry.signature.parameter(name));
        name == "source"
            || parameter
                .is_some_and(|it| matches!(it.supply, Supply::Source | Supply::Sources | Supply::Folder))
    };
    let named = step.arguments.iter().filter(|(name, _)| name.as_str().is_some_and(is_source));
    let named = named.flat_map(|(_, value)| value.one_or_many());
    let sources =
        named.filter_map(|source| host.real_path(local_path(source.as_str()?)?).ok()).map(Location::from);
    let mut digest = Sha256::new();
    for top in stakes.iter().cloned().chain(sources) {
        let is_directory = host.entry(&top).ok().flatten().is_some_and(|entry| entry.is_directory());
        let inside = if is_directory { host.walk(&top, |_| true).unwrap_or_default() } else { Vec::new() };
        for at in inside.iter().map(|(at, _)| at).chain([&top]) {
            let image = host.image_of_path(at, Depth::Content).ok();
            digest.update(serde_json::to_vec(&(at.to_string(), image)).ok()?);
        }
    }
    Some(hex::encode(digest.finalize()))
}

pub(super) fn of(step: &Step, host: &Reader) -> Option<String> {
    let name = Utf8Path::new(&step.name);
    if !name.is_absolute() || states::holds(step, |it| it.effect == Effect::Command) {
        return None;
    }
    let mut digest = Sha256::new();
    let below = step.destinations().map(|(path, _)| path).filter(|path| path != name);
    for path in [name.to_owned()].into_iter().chain(below) {
        let image = host.image_of_path(&(&path).into(), Depth::Content).ok();
        // The file behind a link is the one that most states replace.
        let target = host.real_path(&path).ok().filter(|real| *real != path);
        let behind = target.and_then(|real| host.image_of_path(&real.into(), Depth::Content).ok());
        digest.update(serde_json::to_vec(&(image, behind)).ok()?);
    }
    Some(hex::encode(digest.finalize()))
}

/// Whether a change that is yet to be made tells of a file's content that others cannot read.
pub(super) fn is_private(step: &Step, changes: &Map, host: &Reader) -> bool {
    let is_closed = |path: &str| {
        let real = host.real_path(path).unwrap_or_default();
        let allows = |path: &Utf8Path, bit| {
            host.entry(path).is_ok_and(|entry| entry.is_none_or(|entry| entry.mode.0 & bit != 0))
        };
        host.is_file(&real)
            && !(allows(&real, 0o004) && real.ancestors().skip(1).all(|folder| allows(folder, 0o001)))
    };
    let with_diffs = changes
        .iter()
        .filter(|(_, change)| change.get("diff").is_some())
        .filter_map(|(path, _)| path.as_str());
    let has_content =
        cfg!(unix) && states::find(&step.full_function()).is_some_and(|it| it.writes != Writes::NoContent);
    has_content && [step.name.as_str()].into_iter().chain(with_diffs).any(is_closed)
}
