//! `alias.*`: mail aliases.

mod functions;
mod table;

use crate::arguments::arguments;
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, old_and_new, undoable};
use crate::error::Result;
use crate::value::map;
use table::Aliases;

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    settings: &["aliases.file"],
    chores: &[&table::INDEX],
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[undoable::<Absent>("alias.absent"), undoable::<Present>("alias.present")];

/// `target` is `None` for an alias that must not exist.
fn plan(on: &Inspect, name: &str, target: Option<String>) -> Result<Verdict<Aliases>> {
    let mut aliases = functions::load(on.host, on.run)?;
    let old = aliases.target(name);
    match &target {
        Some(target) => aliases.set(name, target)?,
        None => drop(aliases.remove(name)),
    }
    if !aliases.is_due(on.host)? {
        return Ok(Verdict::in_place(format!("Alias {name} is as wanted")));
    }
    if !aliases.file.is_edited() {
        return Ok(Verdict::change(
            aliases,
            "newaliases is still owed, and would be run",
            map! { "alias" => name },
        ));
    }
    aliases.file.bytes()?;
    let comment = format!("Alias {name} would be {}", if target.is_some() { "set" } else { "removed" });
    let creation = aliases.file.creation();
    Ok(Verdict::change(aliases, comment, map! { "alias" => old_and_new(old, target) }).creating(creation))
}

fn save(aliases: &Aliases, name: &str, on: &mut Apply) -> Result<()> {
    aliases.save(on.host, || on.changed("alias", name))
}

arguments! {
    /// Ensures that a mail alias is in /etc/aliases, with this target.
    struct Present {
        /// The alias.
        name: String,
        /// One recipient, or a list.
        target: Vec<String>,
    }
}

impl State for Present {
    type Change = Aliases;

    fn check(&self, on: &Inspect) -> Result<Verdict<Aliases>> {
        plan(on, &self.name, Some(self.target.join(", ").trim().to_owned()))
    }

    fn apply(&self, aliases: Aliases, on: &mut Apply) -> Result<String> {
        save(&aliases, &self.name, on)
            .map(|()| format!("Alias {} now leads to {}", self.name, self.target.join(", ")))
    }
}

arguments! {
    /// Ensures that a mail alias is not in /etc/aliases.
    struct Absent {
        /// The alias.
        name: String,
    }
}

impl State for Absent {
    type Change = Aliases;

    fn check(&self, on: &Inspect) -> Result<Verdict<Aliases>> {
        plan(on, &self.name, None)
    }

    fn apply(&self, aliases: Aliases, on: &mut Apply) -> Result<String> {
        save(&aliases, &self.name, on).map(|()| format!("Alias {} was removed", self.name))
    }
}
