//! `system.*`: the name and the description of a Windows machine.

use super::{Apply, Entry, Inspect, State, Verdict, entry};
use crate::arguments::arguments;
use crate::error::Result;
use crate::system::machine::check_computer_name;
use crate::value::{Map, map};

pub(super) static STATES: &[Entry] = &[
    entry::<Name>("system.computer_name"),
    entry::<Name>("system.hostname"),
    entry::<Description>("system.computer_desc"),
];

arguments! {
    /// Ensures the name that a Windows machine has from its next start on.
    struct Name {
        /// The name, without a domain.
        name: String,
    }
}

impl State for Name {
    type Action = Map;

    fn check(&self, on: &Inspect) -> Result<Verdict<Map>> {
        let name = &self.name;
        check_computer_name(name)?;
        let pending = on.host.pending_computer_name()?;
        let next = pending.clone().unwrap_or_else(|| on.host.kernel().hostname);
        Ok(match (next.to_lowercase() == name.to_lowercase(), pending) {
            (true, None) => Verdict::in_place(format!("The computer is already called {name}")),
            (true, Some(_)) => {
                Verdict::in_place(format!("The computer will be called {name} after a restart"))
            }
            (false, _) => {
                let changes = map! { "old" => next, "new" => name };
                Verdict::change(changes.clone(), format!("The computer would be renamed to {name}"), changes)
            }
        })
    }

    fn apply(&self, changes: Map, on: &mut Apply) -> Result<String> {
        on.host.rename_computer(&self.name)?;
        on.changes = changes;
        Ok(format!("The computer will be called {} after a restart", self.name))
    }
}

arguments! {
    /// Ensures the description of a Windows machine.
    struct Description {
        /// The description.
        name: String,
    }
}

impl State for Description {
    type Action = Map;

    fn check(&self, on: &Inspect) -> Result<Verdict<Map>> {
        let old = on.host.computer_description()?;
        if old == self.name {
            return Ok(Verdict::in_place("The computer already has this description"));
        }
        let changes = map! { "old" => old, "new" => &self.name };
        Ok(Verdict::change(changes.clone(), "The description would be set", changes))
    }

    fn apply(&self, changes: Map, on: &mut Apply) -> Result<String> {
        on.host.describe_computer(&self.name)?;
        on.changes = changes;
        Ok("The description was set".into())
    }
}
