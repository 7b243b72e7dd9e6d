//! Why a pillar key is not there.

use std::sync::Arc;

use crate::error::{Error, Kind, Place, closest, error};
use crate::pillar::Pillar;
use crate::render::LoadedTree;
use crate::tree::TreeFile;
use crate::value::Value;

/// An error for a key that the pillar lacks, with the likeliest reason as its hint.
pub(in crate::rollout) fn missing_pillar_key(tree: &LoadedTree, pillar: &Pillar, key: &str) -> Error {
    let hint = reason(tree, pillar, key).unwrap_or_else(|| "pillar.items shows what this host has".into());
    error!("pillar has no key '{key}'").hint(hint)
}

/// Gives an error about a missing key of the pillar a better hint, where there is one.
pub(in crate::rollout) fn explain_error(tree: &LoadedTree, pillar: &Pillar, error: &Error) -> Error {
    let Kind::NoPillarKey(key) = error.kind() else { return error.clone() };
    match reason(tree, pillar, key) {
        Some(hint) => error.clone().hint_instead(hint),
        None => error.clone(),
    }
}

pub(in crate::rollout) fn reason(tree: &LoadedTree, pillar: &Pillar, key: &str) -> Option<String> {
    let top_key = key.split(':').next().filter(|first| !pillar.data.contains_key(*first));
    let of_files = top_key.and_then(|key| in_other_file(tree, pillar, key).or_else(|| names_file(tree, key)));
    replaced(pillar, key).or(of_files).or_else(|| misspelt(pillar, key))
}

/// A file did set it, and a later one gave another value to a key above it.
fn replaced(pillar: &Pillar, key: &str) -> Option<String> {
    let own = pillar.origins(key).pop()?;
    key.match_indices(':').find_map(|(end, _)| {
        let (parent, rest) = (&key[..end], &key[end + 1..]);
        let origins = pillar.origins(parent);
        let since = origins.iter().rposition(|origin| origin.value.traverse(rest, ":").is_some())?;
        let child = rest.split(':').next()?;
        // One that is merged leaves its children, unless the strategy overwrites.
        let is_gone = pillar.data.traverse(parent, ":").is_some_and(|now| now.traverse(child, ":").is_none());
        let later = &origins[since + 1..];
        let by = later
            .iter()
            .find(|origin| origin.value.as_map().is_none())
            .or(later.first().filter(|_| is_gone))?;
        Some(format!("{} sets it, but {} replaces '{parent}' with {}", own.place, by.place, by.value.kind()))
    })
}

fn in_other_file(tree: &LoadedTree, pillar: &Pillar, key: &str) -> Option<String> {
    let is_loaded = |file: &TreeFile| pillar.files.iter().any(|loaded| loaded.location == file.location);
    let place = files(tree).filter(|file| !is_loaded(file)).find_map(|file| {
        let (line, _) = top_keys(&file).into_iter().find(|(_, defined)| *defined == key)?;
        Some(Place::new(file.location.as_str(), line))
    })?;
    Some(format!("{place} defines it, but no entry of the pillar top file gives that file to this host"))
}

fn names_file(tree: &LoadedTree, key: &str) -> Option<String> {
    let roots = &tree.pillar;
    let file =
        roots.environments().iter().find_map(|environment| roots.find_sls(environment, key).ok()?)?;
    let mut keys: Vec<_> = top_keys(&file).into_iter().map(|(_, key)| format!("'{key}'")).collect();
    keys.dedup();
    let defines =
        if keys.is_empty() { String::new() } else { format!(", which defines {}", keys.join(", ")) };
    Some(format!(
        "that is the name of the file {}{defines}; a file's name is no part of its keys",
        file.location
    ))
}

fn misspelt(pillar: &Pillar, key: &str) -> Option<String> {
    let parts: Vec<_> = key.split(':').collect();
    let path = |length: usize| parts[..length].join(":");
    let known =
        (1..=parts.len()).take_while(|&length| pillar.data.traverse(&path(length), ":").is_some()).count();
    let siblings =
        if known == 0 { &*pillar.data } else { pillar.data.traverse(&path(known), ":")?.as_map()? };
    let meant = closest(parts.get(known)?, siblings.keys().filter_map(Value::as_str))?;
    let meant = [&parts[..known], &[meant]].concat().join(":");
    let set_at = pillar.origins(&meant).pop().map(|origin| format!(", set at {}", origin.place));
    Some(format!("did you mean '{meant}'{}?", set_at.unwrap_or_default()))
}

fn files(tree: &LoadedTree) -> impl Iterator<Item = Arc<TreeFile>> {
    let roots = &tree.pillar;
    roots.environments().into_iter().flat_map(move |environment| {
        let names = roots.sls_names(&environment).unwrap_or_default();
        let others = names.iter().filter(|name| *name != "top");
        others.filter_map(|name| roots.find_sls(&environment, name).ok()?).collect::<Vec<_>>()
    })
}

/// The keys that start a line, with their lines. A file for other hosts is not rendered, since that may run commands.
fn top_keys(file: &TreeFile) -> Vec<(u32, &str)> {
    let lines = (1..).zip(file.text().unwrap_or_default().lines());
    let keys =
        lines.filter_map(|(number, line)| Some((number, line.split_once(':')?.0.trim_matches(['"', '\'']))));
    keys.filter(|(_, key)| {
        key.starts_with(|first: char| first.is_alphanumeric() || first == '_') && *key != "include"
    })
    .collect()
}
