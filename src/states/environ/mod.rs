//! `environ.setenv`: variables for the commands of later states.

mod functions;

use crate::arguments::arguments;
use crate::contract::{Apply, Family, Inspect, Platform, State, StateEntry, Verdict, undoable};
use crate::error::Result;
use crate::value::{Map, Value, map};
use functions::Permanence;

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Both,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] =
    &[StateEntry { lives_in_memory: true, ..undoable::<SetEnv>("environ.setenv") }];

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
    /// Each variable that differs, with its new value or with none.
    type Change = Vec<(String, Option<String>)>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        let (given, mut differing) = (self.given(), Vec::new());
        for (name, value) in functions::wanted(on.host, &given, self.false_unsets, self.clear_all)? {
            let (scope, value) = (self.permanent.of(&name, &given), value.as_str().map(String::from));
            if functions::present_value(on.host, &name.to_string(), scope)? != value {
                differing.push((name.to_string(), value));
            }
        }
        if differing.is_empty() {
            return Ok(Verdict::in_place("The variables already have these values"));
        }
        let changes = differing.iter().cloned().collect();
        Ok(Verdict::change(differing, "The variables would be set", changes))
    }

    fn apply(&self, differing: Self::Change, on: &mut Apply) -> Result<String> {
        let (given, values) = (self.given(), Map::from_iter(differing));
        functions::assign(on.host, &values, &|name| self.permanent.of(name, &given))?;
        on.changes = values;
        Ok("The variables were set".into())
    }
}
