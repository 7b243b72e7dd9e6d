//! `data.*`: a small store on the host. It is a dictionary in MessagePack, as that of a minion.

use crate::arguments::FromValue;
use crate::contract::{Family, Reply, functions};
use crate::error::{OrFail, Result};
use crate::system::files::Permissions;
use crate::system::places::Places;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};
use crate::yaml;

pub(super) static FAMILY: Family = Family { functions: &[FUNCTIONS], ..Family::DEFAULT };

functions! {
    /// All that is stored.
    "data.items" | "data.load" All {} => load(host);

    /// Its keys.
    "data.keys" All => keys(host);

    /// Its values.
    "data.values" All => values(host);

    /// Empties the store.
    "data.clear" All => clear(host);

    /// Replaces all that is stored.
    "data.dump" Dump {
        /// A dictionary.
        new_data: Value,
    } => dump(given, host);

    /// Stores a value.
    "data.update" Update {
        /// Its key.
        key: Value,
        /// The value.
        value: Value,
    } => update(given, host);

    /// Stores a value if the key has the old one, and says whether it had.
    "data.cas" Swap {
        new: ..Update,
        /// The old value.
        old_value: Value,
    } => cas(given, host);

    /// A value, or for a list of keys those that there are.
    "data.get" Get {
        /// Its key.
        key: Value,
        /// What to give if there is none.
        default: Option<Value>,
    } => get(given, host);

    /// Takes a value out, and returns it.
    "data.pop" Get => pop(given, host);

    /// Whether there is such a key.
    "data.has_key" Has {
        /// The key.
        key: Value,
    } => has_key(given, host);
}

fn load(host: &Reader) -> Result<Map> {
    let path = Places::cache()?.join("datastore");
    host.read(&path)?.map_or(Ok(Map::new()), |bytes| {
        rmp_serde::from_slice(&bytes).or_fail(|| format!("{path} is damaged"))
    })
}

fn save(host: &Writer, store: &Map) -> Result<bool> {
    host.make_dirs(Places::cache()?, Permissions::mode(0o700))?;
    let bytes = rmp_serde::to_vec(store).or_fail(|| "cannot store the data")?;
    host.replace_file(Places::cache()?.join("datastore"), &bytes[..], Permissions::mode(0o600)).and(Ok(true))
}

fn keys(host: &Reader) -> Result<impl Reply> {
    Ok(load(host)?.keys().collect::<Value>())
}

fn values(host: &Reader) -> Result<impl Reply> {
    Ok(load(host)?.values().collect::<Value>())
}

fn clear(host: &Writer) -> Result<impl Reply> {
    save(host, &Map::new())
}

fn dump(given: Dump, host: &Writer) -> Result<impl Reply> {
    let parsed = given.new_data.as_str().map(|text| yaml::load(text, "")).transpose()?;
    save(host, &Map::from_value(parsed.map_or(given.new_data, |document| document.value))?)
}

fn update(given: Update, host: &Writer) -> Result<bool> {
    let mut store = load(host)?;
    store.set(given.key, given.value);
    save(host, &store)
}

fn cas(given: Swap, host: &Writer) -> Result<impl Reply> {
    Ok(load(host)?.get(&given.new.key) == Some(&given.old_value) && update(given.new, host)?)
}

fn get(given: Get, host: &Reader) -> Result<impl Reply> {
    let store = load(host)?;
    Ok(match &given.key {
        Value::List(keys) if given.default.is_none() => {
            keys.iter().filter_map(|key| store.get(key)).collect()
        }
        Value::List(keys) => keys.iter().map(|key| store.get(key).or(given.default.as_ref())).collect(),
        key => Value::from(store.get(key).or(given.default.as_ref())),
    })
}

fn pop(given: Get, host: &Writer) -> Result<impl Reply> {
    let mut store = load(host)?;
    let value = store.shift_remove(&given.key).or(given.default);
    save(host, &store).and(Ok(value))
}

fn has_key(given: Has, host: &Reader) -> Result<impl Reply> {
    Ok(load(host)?.contains_key(&given.key))
}
