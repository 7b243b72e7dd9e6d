//! `environ.*`: the environment that this run's commands get.

use super::functions;
use crate::error::{Result, error};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

functions! {
    /// One variable's value.
    "environ.get" Get {
        /// Its name.
        key: String,
        /// What to return if it is not set.
        default: Value = "",
    } => |get, host, _| Ok(host.variable(&get.key).map_or(get.default, Value::from));

    /// Whether a variable is set.
    "environ.has_value" HasValue {
        /// Its name.
        key: String,
        /// The value that it must have.
        value: Option<String>,
    } => |has, host, _| Ok(host.variable(&has.key).is_some_and(|found| has.value.is_none_or(|value| value == found)));

    /// Some variables, by name.
    "environ.item" Item {
        /// Their names.
        keys: Vec<String>,
        /// What to give for one that is not set.
        default: Value = "",
    } => |item, host, _| {
        let value = |key| host.variable(key).map_or_else(|| item.default.clone(), Value::from);
        Ok(item.keys.iter().map(|key| (key, value(key))).collect::<Map>())
    };

    /// Every variable.
    "environ.items" Items {} => |_, host, _| Ok(current(host));

    /// Sets a variable for the rest of the run, and returns its value.
    "environ.setval" SetVal {
        /// Its name.
        key: String,
        /// A string, or `False` to empty it.
        val: Value,
        /// Make `False` unset the variable.
        false_unsets: bool = false,
    } lacks(permanent) => |set, host, _| {
        let wanted = wanted(host, &map! { &set.key => set.val }, set.false_unsets, false)?;
        assign(host, &wanted)?;
        Ok(Value::from(wanted.get(set.key.as_str())))
    };

    /// Sets variables for the rest of the run, and returns their values.
    "environ.setenv" SetEnv {
        /// Strings by name; `False` empties a variable.
        environ: Map,
        /// Make `False` unset the variable.
        false_unsets: bool = false,
        /// Treat every other variable as `False`.
        clear_all: bool = false,
        /// No effect: there is no minion, and a run has one environment.
        _update_minion: bool = false,
    } lacks(permanent) => |set, host, _| {
        let wanted = wanted(host, &set.environ, set.false_unsets, set.clear_all)?;
        assign(host, &wanted).map(|()| wanted)
    };
}

fn current(host: &Reader) -> Map {
    let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    host.variables().into_iter().map(|(name, value)| (text(name), text(value))).collect()
}

/// The value that each variable should get; `None` unsets it.
pub(crate) fn wanted(host: &Reader, given: &Map, false_unsets: bool, clear_all: bool) -> Result<Map> {
    let cleared = if false_unsets { Value::None } else { "".into() };
    let mut wanted = Map::new();
    if clear_all {
        wanted.extend(current(host).into_iter().map(|(name, _)| (name, cleared.clone())));
    }
    for (name, value) in given {
        match value {
            Value::Str(_) => wanted.set(name, value),
            Value::Bool(false) => wanted.set(name, &cleared),
            other => return Err(error!("the value of {name} is {}", other.kind()).hint("put it in quotes")),
        }
    }
    Ok(wanted)
}

pub(crate) fn assign(host: &Writer, wanted: &Map) -> Result<()> {
    wanted
        .iter()
        .try_for_each(|(name, value)| host.set_variable(&name.to_string(), value.as_str().map(Into::into)))
}
