//! The arguments that every state takes, which the walker acts on.

use std::time::Duration;

use crate::arguments::{Arguments, Call, FromValue, Signature, Umask, arguments};
use crate::contract::{GLOBAL_ARGUMENTS, StateEntry};
use crate::error::{Result, error};
use crate::protocol::Step;
use crate::value::{Map, Value};

pub(super) struct Globals {
    pub retry: Option<Retry>,
    /// Unless the state takes `umask` itself.
    pub umask: Option<u32>,
    /// Unless the state takes `check_cmd` itself.
    pub check_commands: Vec<String>,
    /// Only check this state, even in a real run.
    pub test: bool,
    /// What is left for the state.
    pub arguments: Map,
    pub warnings: Vec<String>,
}

arguments! {
    /// Runs a state again until it has the wanted result.
    pub(super) struct Retry {
        /// How many times to run it at most.
        attempts: i64 = 2,
        /// The result to stop at.
        until: bool = true,
        /// Seconds between attempts.
        interval: Duration = Duration::from_secs(30),
        /// Up to this many more seconds, chosen at random.
        splay: Duration = Duration::ZERO,
    }
}

impl Retry {
    pub fn pause(&self) -> Duration {
        let splay = Duration::try_from_secs_f64(self.splay.as_secs_f64() * fastrand::f64());
        self.interval.saturating_add(splay.unwrap_or(self.splay))
    }
}

impl Globals {
    /// `entry` is missing for a state that is written in Python.
    pub fn split(step: &Step, entry: Option<&StateEntry>) -> Result<Self> {
        let signature = entry.map_or(super::python::SIGNATURE, |entry| entry.signature);
        let own = |name: &str| step.arguments.given(name).filter(|_| !signature.takes(name));
        for name in ["beacon", "provider"] {
            if own(name).is_some_and(Value::is_truthy) {
                return Err(error!("brine does not support the argument `{name}`").hint("remove it"));
            }
        }
        if own("runas").is_some_and(|user| user.is_truthy() && user.as_str() != Some("root"))
            && entry.is_none_or(|entry| entry.family.runs_commands)
        {
            return Err(error!("{}.{} cannot run its commands as another user", step.module, step.function)
                .hint("remove `runas`, or use cmd.run"));
        }
        let for_state = |key: &Value| key.as_str().is_none_or(|name| !is_for_walker(name, signature));
        let mut warnings = Vec::new();
        Ok(Self {
            retry: retry(own("retry"), &mut warnings).map_err(|cause| cause.during("`retry`"))?,
            umask: own("umask")
                .cloned()
                .map(Umask::from_value)
                .transpose()
                .map_err(|cause| cause.during("`umask`"))?
                .map(|it| it.0),
            check_commands: Vec::from_value(own("check_cmd").cloned().unwrap_or_default())
                .map_err(|cause| cause.during("`check_cmd`"))?,
            test: bool::from_value(own("test").cloned().unwrap_or_default())
                .map_err(|cause| cause.during("`test`"))?,
            arguments: step.arguments.iter().filter(|(key, _)| for_state(key)).collect(),
            warnings,
        })
    }
}

/// Whether an argument is kept from a state with this signature.
pub(crate) fn is_for_walker(name: &str, signature: &Signature) -> bool {
    (GLOBAL_ARGUMENTS.contains(&name) || name.starts_with("__")) && !signature.takes(name)
}

fn retry(given: Option<&Value>, warnings: &mut Vec<String>) -> Result<Option<Retry>> {
    let settings = match given {
        None | Some(Value::Bool(false)) => return Ok(None),
        Some(Value::Bool(true)) => Map::new(),
        Some(Value::Map(settings)) => settings.clone(),
        Some(other) => {
            warnings.push(format!("`retry` is {}, not a dictionary, so its defaults apply", other.kind()));
            Map::new()
        }
    };
    let (retry, unread) = Retry::bind_loosely(Call::named(settings))?;
    warnings.extend(unread.keys().map(|key| format!("`retry` has no setting `{key}`")));
    Ok(Some(retry))
}
