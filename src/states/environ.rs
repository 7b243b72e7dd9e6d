//! `environ.setenv`: variables for the commands of later states.

use super::{Apply, Entry, Inspect, State, Verdict, entry};
use crate::arguments::arguments;
use crate::error::Result;
use crate::functions::environ;
use crate::value::{Map, Value, map};

pub(super) static STATES: &[Entry] = &[entry::<SetEnv>("environ.setenv")];

arguments! {
    /// Sets environment variables for the rest of the run.
    struct SetEnv {
        /// The variable, unless `value` is a dictionary.
        name: String,
        /// A string, `False` to empty the variable, or a dictionary of those.
        value: Value,
        /// Make `False` unset the variable.
        false_unsets: bool = false,
        /// Treat every other variable as `False`.
        clear_all: bool = false,
        /// No effect: there is no minion, and a run has one environment.
        _update_minion: bool = false,
    }
    lacks: permanent
}

impl State for SetEnv {
    type Action = Map;

    fn check(&self, on: &Inspect) -> Result<Verdict<Map>> {
        let given = self.value.as_map().cloned().unwrap_or_else(|| map! { &self.name => &self.value });
        let mut differing = environ::wanted(on.host, &given, self.false_unsets, self.clear_all)?;
        differing.retain(|name, value| Value::from(on.host.variable(&name.to_string())) != *value);
        Ok(if differing.is_empty() {
            Verdict::in_place("The variables already have these values")
        } else {
            Verdict::change(differing.clone(), "The variables would be set", differing)
        })
    }

    fn apply(&self, differing: Map, on: &mut Apply) -> Result<String> {
        environ::assign(on.host, &differing)?;
        on.changes = differing;
        Ok("The variables were set".into())
    }
}
