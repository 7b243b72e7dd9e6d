//! `environ.setenv`: variables for the commands of later states.

use super::{Apply, Entry, Inspect, State, Verdict, undoable};
use crate::arguments::arguments;
use crate::error::Result;
use crate::functions::environ::{self, Permanence};
use crate::value::{Map, Value, map};

pub(super) static STATES: &[Entry] = &[undoable::<SetEnv>("environ.setenv")];

arguments! {
    /// Sets environment variables for the rest of the run and, with `permanent`, for later logins to Windows.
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
        /// On Windows, also keep it for later logins: `True` or `HKCU` for this user, `HKLM` for the machine.
        permanent: Permanence = Permanence(None),
    }
}

impl SetEnv {
    fn given(&self) -> Map {
        self.value.as_map().cloned().unwrap_or_else(|| map! { &self.name => &self.value })
    }
}

impl State for SetEnv {
    type Action = Map;

    fn check(&self, on: &Inspect) -> Result<Verdict<Map>> {
        let (given, mut differing) = (self.given(), Map::new());
        for (name, value) in environ::wanted(on.host, &given, self.false_unsets, self.clear_all)? {
            let scope = self.permanent.of(&name, &given);
            if Value::from(environ::present_value(on.host, &name.to_string(), scope)?) != value {
                differing.set(name, value);
            }
        }
        Ok(if differing.is_empty() {
            Verdict::in_place("The variables already have these values")
        } else {
            Verdict::change(differing.clone(), "The variables would be set", differing)
        })
    }

    fn apply(&self, differing: Map, on: &mut Apply) -> Result<String> {
        let given = self.given();
        environ::assign(on.host, &differing, &|name| self.permanent.of(name, &given))?;
        on.changes = differing;
        Ok("The variables were set".into())
    }
}
