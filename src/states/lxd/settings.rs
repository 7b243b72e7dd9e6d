//! The `config` and `devices` of a profile or a container.

use crate::contract::old_and_new;
use crate::error::{Result, error};
use crate::value::{Map, Value};

/// The server takes only text, and reads `True` as `true`.
pub(super) fn text(value: &Value) -> String {
    if let Value::Bool(flag) = value { flag.to_string() } else { value.to_string() }
}

fn texts(entries: &Map) -> Map {
    entries.iter().map(|(key, value)| (key.to_string(), text(value))).collect()
}

/// From a dictionary, or a list of dictionaries with `key` and `value`.
pub(super) fn config(given: Option<&Value>) -> Result<Map> {
    let items = match given.filter(|given| given.is_truthy()) {
        None => return Ok(Map::new()),
        Some(Value::Map(entries)) => return Ok(texts(entries)),
        Some(Value::List(items)) => items,
        // Taken for no settings, it would remove them all.
        Some(other) => return Err(error!("`config` is {}", other.kind()).hint("write it as a dictionary")),
    };
    let pair = |item: &Value| Some((item.get("key")?.to_string(), text(item.get("value")?)));
    let pairs = items.iter().map(pair).collect::<Option<Map>>();
    pairs.ok_or_else(|| {
        error!("an item of `config` lacks `key` or `value`").hint("write `config` as a dictionary")
    })
}

pub(super) fn devices(given: &Map) -> Result<Map> {
    let device = |(name, device): (&Value, &Value)| match device.as_map() {
        Some(device) => Ok((name.to_string(), texts(device))),
        None => Err(error!("the device {name} is not a dictionary").hint("give its `type` and its settings")),
    };
    given.iter().map(device).collect()
}

/// Puts the wanted `config` and `devices` into `object`, and returns what that changed.
pub(super) fn bring_into_line(object: &mut Map, config: Map, devices: Map) -> Map {
    let mut changes = Map::new();
    for (part, mut wanted) in [("config", config), ("devices", devices)] {
        let actual = object.get(part).and_then(Value::as_map).cloned().unwrap_or_default();
        // The server's own entries, and the disk that a container cannot be without.
        let stays = |key: &str| match part {
            "config" => key.starts_with("volatile.") || key.starts_with("image."),
            _ => key == "root",
        };
        for (key, value) in actual.iter().filter(|(key, _)| key.as_str().is_some_and(stays)) {
            wanted.entry(key.clone()).or_insert_with(|| value.clone());
        }
        // The server drops a setting that is empty.
        wanted.retain(|_, value| value.is_truthy());
        let is_same = |key: &Value| match (actual.get(key), wanted.get(key)) {
            (Some(Value::Str(old)), Some(Value::Str(new))) if ["true", "false"].contains(&new.as_str()) => {
                old.eq_ignore_ascii_case(new)
            }
            (old, new) => old == new,
        };
        let differing = actual.keys().chain(wanted.keys()).filter(|key| !is_same(key));
        let differences: Map =
            differing.map(|key| (key, old_and_new(actual.get(key), wanted.get(key)))).collect();
        if !differences.is_empty() {
            changes.set(part, differences);
        }
        object.set(part, wanted);
    }
    changes
}

/// Sets one of the object's own fields, and notes it if that is a change.
pub(super) fn set_field(object: &mut Map, changes: &mut Map, key: &str, wanted: Value) {
    if object.get(key) != Some(&wanted) {
        changes.set(key, old_and_new(object.get(key), &wanted));
        object.set(key, wanted);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_config_that_is_text_is_not_taken_for_no_settings() {
        assert!(config(Some(&"limits.cpu=2".into())).is_err());
        assert!(config(Some(&"".into())).unwrap().is_empty());
    }
}
