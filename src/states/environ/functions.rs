//! `environ.*`: the environment that this run's commands get.

use crate::arguments::FromValue;
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::system::machine::require_windows;
use crate::system::registry::Scope;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

functions! {
    /// One variable's value.
    "environ.get" Get {
        /// Its name.
        key: String,
        /// What to return if it is not set.
        default: Value = "",
    } => get(given, host);

    /// Whether a variable is set.
    "environ.has_value" HasValue {
        /// Its name.
        key: String,
        /// The value that it must have.
        value: Option<String>,
    } => has_value(given, host);

    /// Some variables, by name.
    "environ.item" Item {
        /// Their names.
        keys: Vec<String>,
        /// What to give for one that is not set.
        default: Value = "",
    } => item(given, host);

    /// Every variable.
    "environ.items" Items {} => items(host);

    /// Sets a variable for the rest of the run, and returns its value.
    "environ.setval" SetVal {
        /// Its name.
        key: String,
        /// A string, or `False` to empty it.
        val: Value,
        /// Make `False` unset the variable.
        false_unsets: bool = false,
        /// On Windows, also keep it for later logins: `True` or `HKCU` for this user, `HKLM` for the machine.
        permanent: Permanence = Permanence(None),
    } => setval(given, host);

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
        /// On Windows, also keep it for later logins: `True` or `HKCU` for this user, `HKLM` for the machine.
        permanent: Permanence = Permanence(None),
    } => setenv(given, host);
}

fn get(get: Get, host: &Reader) -> Result<impl Reply> {
    Ok(host.variable(&get.key).map_or(get.default, Value::from))
}

fn has_value(has: HasValue, host: &Reader) -> Result<impl Reply> {
    Ok(host.variable(&has.key).is_some_and(|found| has.value.is_none_or(|value| value == found)))
}

fn item(item: Item, host: &Reader) -> Result<impl Reply> {
    let value = |key| host.variable(key).map_or_else(|| item.default.clone(), Value::from);
    Ok(item.keys.iter().map(|key| (key, value(key))).collect::<Map>())
}

fn items(host: &Reader) -> Result<impl Reply> {
    Ok(current(host))
}

fn setval(set: SetVal, host: &Writer) -> Result<impl Reply> {
    let wanted = wanted(host, &map! { &set.key => set.val }, set.false_unsets, false)?;
    assign(host, &wanted, &|_| set.permanent.0)?;
    Ok(Value::from(wanted.get(set.key.as_str())))
}

fn setenv(set: SetEnv, host: &Writer) -> Result<impl Reply> {
    let wanted = wanted(host, &set.environ, set.false_unsets, set.clear_all)?;
    assign(host, &wanted, &|name| set.permanent.of(name, &set.environ)).map(|()| wanted)
}

/// Where Windows is to keep variables, if anywhere.
#[derive(Clone, Copy)]
pub(crate) struct Permanence(pub Option<Scope>);

impl FromValue for Permanence {
    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(match value.as_str().map(str::to_uppercase).as_deref() {
            Some("HKLM" | "HKEY_LOCAL_MACHINE") => Some(Scope::Machine),
            Some("HKCU" | "HKEY_CURRENT_USER") => Some(Scope::User),
            _ => bool::from_value(value)
                .map_err(|_| error!("expected True, HKCU or HKLM").hint("give it one of those"))?
                .then_some(Scope::User),
        }))
    }
}

impl Permanence {
    /// What `clear_all` adds to the `given` variables is only ever cleared for the run.
    pub fn of(self, name: &Value, given: &Map) -> Option<Scope> {
        self.0.filter(|_| given.contains_key(name))
    }
}

/// What a variable has now, in the run or where Windows keeps it.
pub(crate) fn present_value(host: &Reader, name: &str, scope: Option<Scope>) -> Result<Option<String>> {
    let Some(scope) = scope else { return Ok(host.variable(name)) };
    require_windows("`permanent`")?;
    host.stored_variable(scope, name)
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

pub(crate) fn assign(host: &Writer, wanted: &Map, scope_of: &dyn Fn(&Value) -> Option<Scope>) -> Result<()> {
    for (name, value) in wanted {
        let (scope, name, value) = (scope_of(name), name.to_string(), value.as_str());
        let Some(scope) = scope else {
            host.set_variable(&name, value.map(Into::into))?;
            continue;
        };
        require_windows("`permanent`")?;
        host.set_variable(&name, value.map(|value| host.expand_variables(value)))?;
        host.store_variable(scope, &name, value)?;
        if name.eq_ignore_ascii_case("Path") {
            host.set_variable(&name, Some(host.stored_search_path()))?;
        }
        host.announce_variables();
    }
    Ok(())
}
