//! The roster, for people to read.

use super::Entry;
use crate::value::{Map, Value};

const SECRET_WORDS: [&str; 8] =
    ["pass", "secret", "token", "priv_text", "private", "api_key", "apikey", "vault"];

/// Every host's keys and groups, with passwords masked.
pub(crate) fn listing(roster: &[Entry]) -> Value {
    roster.iter().map(|entry| (&entry.id, masked(&entry.settings))).collect::<Map>().into()
}

/// salt-ssh's `--hosts`: each host's address, under the file that lists it.
pub(crate) fn addresses(roster: &[Entry]) -> Map {
    let mut files = Map::new();
    for entry in roster {
        let file = entry.place.as_ref().map_or("command line", |place| &place.file);
        if let Value::Map(hosts) = files.entry(file.into()).or_insert(Map::new().into()) {
            hosts.set(&entry.id, entry.settings.get("host"));
        }
    }
    files
}

fn masked(settings: &Map) -> Map {
    let is_secret = |key: String| SECRET_WORDS.iter().any(|word| key.contains(word));
    let shown = |key: &Value, value: &Value| match value {
        Value::None | Value::Bool(_) => value.clone(),
        _ if is_secret(key.to_string().to_lowercase()) => "********".into(),
        _ => masked_within(value),
    };
    settings.iter().map(|(key, value)| (key, shown(key, value))).collect()
}

fn masked_within(value: &Value) -> Value {
    match value {
        Value::Map(entries) => masked(entries).into(),
        Value::List(items) => items.iter().map(masked_within).collect(),
        scalar => scalar.clone(),
    }
}
