//! What a state puts on a host, told as the state that would take it away again.

use serde::{Deserialize, Serialize};

use crate::protocol::{StateResult, Step};
use crate::value::{Map, map};

/// As it is stored in a host's note.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Claim {
    /// Such as `user.absent`.
    pub state: String,
    /// With `name`.
    pub arguments: Map,
    /// Whether it was not there before the tree's state ran.
    pub is_made: bool,
}

/// Gets the step's result, or an empty one if the step has not run, and a way to read a `salt://` file.
pub(crate) type Claims = fn(&Step, &StateResult, &dyn Fn(&str) -> Option<String>) -> Vec<Claim>;

impl Claim {
    pub fn new(state: &str, name: &str, is_made: bool) -> Self {
        Self { state: state.into(), arguments: map! { "name" => name }, is_made }
    }

    /// A host's note must not have any other state tried, or any file sent.
    pub fn is_removal(&self) -> bool {
        let is_plain = |name| ["name", "user", "config", "identifier", "special", "enable"].contains(&name);
        matches!(self.state.split_once('.'), Some((_, "absent" | "dead" | "removed")))
            && self.arguments.keys().all(|name| name.as_str().is_some_and(is_plain))
    }

    /// Takes over those of these arguments that the step has.
    pub fn with_those_of(mut self, step: &Step, names: &[&str]) -> Self {
        names.iter().for_each(|name| {
            step.arguments.get(*name).into_iter().for_each(|it| self.arguments.set(*name, it))
        });
        self
    }
}
