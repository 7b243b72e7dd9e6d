//! The `grains.*` functions that write the host's grains file. Those that read run on the controller.

use crate::contract::{ActingRun, Reply, Run, functions};
use crate::error::{Result, error};
use crate::grains::edit::{Edit, Grain};
use crate::protocol::Returned;
use crate::system::Writer;
use crate::value::{Map, Value, map};

functions! {
    /// Stores one top-level grain.
    "grains.setval" SetVal {
        /// Its name.
        key: String,
        /// Its value.
        val: Value,
        /// Make `None` delete the grain.
        destructive: bool = false,
        /// No effect: pillar is never stale.
        _refresh_pillar: bool = true,
    } => setval(given, host, run);

    /// Stores several top-level grains.
    "grains.setvals" SetVals {
        /// Values by name.
        grains: Map,
        /// Make `None` delete a grain.
        destructive: bool = false,
        /// No effect: pillar is never stale.
        _refresh_pillar: bool = true,
    } => setvals(given, host, run);

    /// Stores a grain that may be nested, and returns `result`, `comment` and `changes`.
    "grains.set" Set {
        /// Its name, such as `site:rack`.
        key: String,
        /// Its value.
        val: Value = "",
        /// Replace a list or dictionary, or replace a value with one.
        force: bool = false,
        /// Make `None` delete the grain.
        destructive: bool = false,
        /// What separates the parts of `key`.
        delimiter: String = ":",
    } => set(given, host, run);

    /// Sets a grain to `None`.
    "grains.delval" DelVal {
        /// Its name.
        key: String,
        /// Delete the grain altogether.
        destructive: bool = false,
        /// Do so even if it is a list or dictionary.
        force: bool = false,
    } => delval(given, host, run);

    /// Deletes a grain.
    "grains.delkey" DelKey {
        /// Its name.
        key: String,
        /// Do so even if it is a list or dictionary.
        force: bool = false,
    } => delkey(given, host, run);

    /// Adds to a grain that is a list, and creates it if need be.
    "grains.append" Append {
        /// Its name.
        key: String,
        /// An item, or a list of items.
        val: Value,
        /// Make a list of a grain that is not one.
        convert: bool = false,
        /// What separates the parts of `key`.
        delimiter: String = ":",
    } => append(given, host, run);

    /// Takes an item out of a grain that is a list.
    "grains.remove" Remove {
        /// Its name.
        key: String,
        /// The item.
        val: Value,
        /// What separates the parts of `key`.
        delimiter: String = ":",
    } => remove(given, host, run);
}

fn setval(set: SetVal, host: &Writer, run: &dyn ActingRun) -> Result<impl Reply> {
    set_all(map! { set.key => set.val }, set.destructive, host, run)
}

fn setvals(set: SetVals, host: &Writer, run: &dyn ActingRun) -> Result<impl Reply> {
    set_all(set.grains, set.destructive, host, run)
}

fn set(set: Set, host: &Writer, run: &dyn ActingRun) -> Result<impl Reply> {
    set.store(host, run)
}

fn delval(
    DelVal { key, destructive, force }: DelVal,
    host: &Writer,
    run: &dyn ActingRun,
) -> Result<impl Reply> {
    Set { key, val: Value::None, force, destructive, delimiter: ":".into() }.store(host, run)
}

fn delkey(DelKey { key, force }: DelKey, host: &Writer, run: &dyn ActingRun) -> Result<impl Reply> {
    Set { key, val: Value::None, force, destructive: true, delimiter: ":".into() }.store(host, run)
}

fn append(append: Append, host: &Writer, run: &dyn ActingRun) -> Result<Value> {
    let grain = Grain { all: &run.grains(), path: &append.key, delimiter: &append.delimiter };
    let mut items = grain.items(append.convert)?;
    if items.contains(&append.val) {
        return Ok(format!("{} already holds {}", append.key, append.val).into());
    }
    items.extend_from_slice(append.val.one_or_many());
    store_list(&grain, items, host, run).map(Value::from)
}

fn remove(remove: Remove, host: &Writer, run: &dyn ActingRun) -> Result<Value> {
    let grain = Grain { all: &run.grains(), path: &remove.key, delimiter: &remove.delimiter };
    let mut items = grain.items(false)?;
    let Some(position) = items.iter().position(|item| *item == remove.val) else {
        return Ok(format!("{} does not hold {}", remove.key, remove.val).into());
    };
    items.remove(position);
    store_list(&grain, items, host, run).map(Value::from)
}

impl Set {
    fn store(self, host: &Writer, run: &dyn ActingRun) -> Result<Returned> {
        let grain = Grain { all: &run.grains(), path: &self.key, delimiter: &self.delimiter };
        let value = Some(self.val).filter(|value| !(self.destructive && value.is_none()));
        let outcome = |result: bool, comment: String, changes: Map| Returned {
            value: map! { "comment" => comment, "changes" => changes, "result" => result }.into(),
            succeeded: result,
        };
        if grain.value() == value.as_ref() {
            return Ok(outcome(true, "Nothing to change".into(), Map::new()));
        }
        match grain.set(value, self.force) {
            Ok(edit) => store(std::slice::from_ref(&edit), host, run)
                .map(|()| outcome(true, String::new(), edit.to_map())),
            Err(refusal) => Ok(outcome(false, refusal.to_string(), Map::new())),
        }
    }
}

fn set_all(grains: Map, destructive: bool, host: &Writer, run: &dyn ActingRun) -> Result<Map> {
    let edit = |(name, value): (Value, Value)| Edit {
        name,
        value: Some(value).filter(|it| !(destructive && it.is_none())),
    };
    store(&grains.clone().into_iter().map(edit).collect::<Vec<_>>(), host, run).map(|()| grains)
}

fn store_list(grain: &Grain, items: Vec<Value>, host: &Writer, run: &dyn ActingRun) -> Result<Map> {
    let edit = grain.replace(Some(items.into()), false)?;
    store(std::slice::from_ref(&edit), host, run).map(|()| edit.to_map())
}

pub(crate) fn store(edits: &[Edit], host: &Writer, run: &dyn ActingRun) -> Result<()> {
    run.store_grains(host, edited(edits, run)?)
}

/// The grains file after `edits`; an error if trees would not see the change.
pub(crate) fn edited(edits: &[Edit], run: &dyn Run) -> Result<Map> {
    let before = run.stored_grains();
    let mut after = before.clone();
    for edit in edits {
        edit.apply_to(&mut after);
    }
    let all = run.grains_with(after.clone());
    // Deleting a stored grain may rightly uncover a core one of the same name.
    let is_hidden = |edit: &&Edit| match &edit.value {
        Some(value) => all.get(&edit.name) != Some(value),
        None => all.contains_key(&edit.name) && !before.contains_key(&edit.name),
    };
    let Some(hidden) = edits.iter().find(is_hidden) else { return Ok(after) };
    Err(error!("the grain {} does not come from the host's grains file", hidden.name)
        .hint("change it in the roster or configuration that sets it"))
}
