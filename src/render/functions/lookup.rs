//! The look-ups that grains, pillar and targets share: values by key, and the entry of a table in `map.jinja`.

use crate::arguments::{Arguments, Call, arguments};
use crate::error::{Error, Result, error};
use crate::pattern::wildcard;
use crate::value::merge::{Strategy, merge};
use crate::value::{Map, Value};

/// Merges `from` into `into`, dictionary by dictionary.
pub(super) fn overlay(mut into: Map, from: Map, merge_lists: bool) -> Value {
    merge(&mut into, from, Strategy::Recurse, merge_lists);
    into.into()
}

/// The entry of `table` whose key matches `wanted` (or the first of a list that any matches), over the entry `base`.
pub(super) fn choose(
    table: &Map,
    wanted: Option<&Value>,
    default: &Value,
    base: Option<&Value>,
) -> Result<Value> {
    let candidates = wanted.map_or(&[][..], |one| one.as_list().unwrap_or(std::slice::from_ref(one)));
    let matching = |candidate: &Value| {
        let text = candidate.to_string();
        table.iter().find(|(key, _)| wildcard(&key.to_string(), &text)).map(|(_, entry)| entry)
    };
    let found = candidates.iter().filter_map(matching).find(|entry| !entry.is_none());
    let chosen = found.or_else(|| table.get(default)).cloned().unwrap_or_default();
    match (base.and_then(|name| table.get(name)), chosen) {
        (Some(base), Value::None) => Ok(base.clone()),
        (Some(Value::Map(base)), Value::Map(chosen)) => Ok(overlay(base.clone(), chosen, false)),
        (Some(Value::Map(_)), other) => Err(cannot_merge(&other)),
        (_, chosen) => Ok(chosen),
    }
}

/// Lays the argument `merge` over a chosen entry.
pub(super) fn with_overrides(chosen: Value, overrides: Option<Value>, merge_lists: bool) -> Result<Value> {
    match (chosen, overrides.filter(Value::is_truthy)) {
        (chosen, None) => Ok(chosen),
        (Value::None, Some(overrides @ Value::Map(_))) => Ok(overrides),
        (Value::Map(chosen), Some(Value::Map(overrides))) => Ok(overlay(chosen, overrides, merge_lists)),
        (other, Some(Value::Map(_))) => Err(cannot_merge(&other)),
        (_, Some(other)) => Err(error!("`merge` is {}", other.kind()).hint("give it a dictionary")),
    }
}

fn cannot_merge(entry: &Value) -> Error {
    error!("the chosen entry is {}, which cannot be merged", entry.kind()).hint("make it a dictionary")
}

arguments! {
    /// The named arguments of functions that take any number of keys.
    struct KeyOptions {
        /// What a missing key gives.
        default: Option<Value>,
        /// What separates the parts of a path.
        delimiter: String = ":",
    }
}

/// A dictionary of what `find` gives for each key and the delimiter.
pub(super) fn each_key(
    keys: Vec<Value>,
    options: Map,
    find: impl Fn(&str, &str) -> Result<Option<Value>>,
) -> Result<Value> {
    let KeyOptions { default, delimiter } = KeyOptions::bind(Call::named(options))?;
    let default = default.unwrap_or_else(|| "".into());
    let entry = |key: Value| {
        let value = find(&key.to_string(), &delimiter)?.unwrap_or_else(|| default.clone());
        Ok((key, value))
    };
    keys.into_iter().map(entry).collect::<Result<Map>>().map(Value::Map)
}
