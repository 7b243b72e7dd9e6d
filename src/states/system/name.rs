//! `system.*`: the name and the description of a Windows machine.

use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::Result;
use crate::system::machine::check_computer_name;

arguments! {
    /// Ensures the name that a Windows machine has from its next start on.
    pub(super) struct Name {
        /// The name, without a domain.
        name: String,
    }
}

impl State for Name {
    /// The old text.
    type Change = String;

    fn check(&self, on: &Inspect) -> Result<Verdict<String>> {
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
                let changes = old_and_new(&next, name);
                Verdict::change(next, format!("The computer would be renamed to {name}"), changes)
            }
        })
    }

    fn apply(&self, old: String, on: &mut Apply) -> Result<String> {
        on.host.rename_computer(&self.name)?;
        on.changes = old_and_new(old, &self.name);
        Ok(format!("The computer will be called {} after a restart", self.name))
    }
}

arguments! {
    /// Ensures the description of a Windows machine.
    pub(super) struct Description {
        /// The description.
        name: String,
    }
}

impl State for Description {
    /// The old text.
    type Change = String;

    fn check(&self, on: &Inspect) -> Result<Verdict<String>> {
        let old = on.host.computer_description()?;
        if old == self.name {
            return Ok(Verdict::in_place("The computer already has this description"));
        }
        let changes = old_and_new(&old, &self.name);
        Ok(Verdict::change(old, "The description would be set", changes))
    }

    fn apply(&self, old: String, on: &mut Apply) -> Result<String> {
        on.host.describe_computer(&self.name)?;
        on.changes = old_and_new(old, &self.name);
        Ok("The description was set".into())
    }
}
