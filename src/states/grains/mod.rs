//! `grains.*`. What each would do is a pure function of the grains, so the controller can look ahead.

mod functions;

use crate::arguments::{Arguments, Call, Signature, arguments};
use crate::contract::{Apply, Family, Inspect, Platform, State, StateEntry, Verdict, undoable};
use crate::error::{Result, error};
use crate::grains::edit::{Edit, Grain};
use crate::value::{Map, Value, map};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Both,
    runs_commands: false,
    reads_grains: true,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    undoable::<GrainState<Exists>>("grains.exists"),
    setting::<Present>("grains.present"),
    setting::<Absent>("grains.absent"),
    setting::<Append>("grains.append"),
    setting::<ListPresent>("grains.list_present"),
    setting::<ListAbsent>("grains.list_absent"),
];

const fn setting<D: Decide>(name: &'static str) -> StateEntry {
    StateEntry { predict: Some(predict::<D>), ..undoable::<GrainState<D>>(name) }
}

fn predict<D: Decide>(arguments: Map, stored: &Map, all: &Map) -> Result<Map> {
    let mut stored = stored.clone();
    if let Verdict::Change(difference) = D::bind_loosely(Call::named(arguments))?.0.decide(all)? {
        difference.change.edit.apply_to(&mut stored);
    }
    Ok(stored)
}

/// A state whose `check` needs nothing but the grains.
trait Decide: Arguments + Send + Sync + 'static {
    fn decide(&self, all: &Map) -> Result<Verdict<Update>>;
}

/// An edit, and what to report once it is stored.
struct Update {
    edit: Edit,
    comment: String,
    changes: Map,
}

/// `outcome` completes "The grain NAME was ...". Salt reports one set of changes ahead and another after.
fn update(grain: &Grain, edit: Edit, outcome: &str, [ahead, changes]: [Map; 2]) -> Verdict<Update> {
    let comment = format!("The grain {} was {outcome}", grain.path);
    Verdict::change(
        Update { edit, comment, changes },
        format!("The grain {} would be {outcome}", grain.path),
        ahead,
    )
}

/// Makes a [`Decide`] a state.
struct GrainState<P>(P);

impl<P: Decide> Arguments for GrainState<P> {
    const SIGNATURE: &'static Signature = P::SIGNATURE;

    fn take_from(call: &mut Call) -> Result<Self> {
        P::take_from(call).map(Self)
    }
}

impl<P: Decide> State for GrainState<P> {
    type Change = Update;

    fn check(&self, on: &Inspect) -> Result<Verdict<Update>> {
        let verdict = self.0.decide(&on.run.grains())?;
        if let Verdict::Change(difference) = &verdict {
            functions::edited(std::slice::from_ref(&difference.change.edit), on.run)?;
        }
        Ok(verdict)
    }

    fn apply(&self, update: Update, on: &mut Apply) -> Result<String> {
        functions::store(&[update.edit], on.host, on.run)?;
        on.changes = update.changes;
        Ok(update.comment)
    }
}

arguments! {
    /// Fails unless a grain exists.
    struct Exists {
        /// The grain, such as `site:rack`.
        name: String,
        /// What separates the parts of `name`.
        delimiter: String = ":",
    }
}

impl Decide for Exists {
    fn decide(&self, all: &Map) -> Result<Verdict<Update>> {
        match all.traverse(&self.name, &self.delimiter) {
            Some(_) => Ok(Verdict::in_place(format!("The grain {} exists", self.name))),
            None => Err(error!("there is no grain {}", self.name).hint("set it with grains.present")),
        }
    }
}

arguments! {
    /// Gives a grain a value, and stores it on the host.
    struct Present {
        /// The grain, such as `site:rack`.
        name: String,
        /// Its value.
        value: Value,
        /// What separates the parts of `name`.
        delimiter: String = ":",
        /// Replace a list or dictionary, or replace a value with one.
        force: bool = false,
    }
}

impl Decide for Present {
    fn decide(&self, all: &Map) -> Result<Verdict<Update>> {
        let grain = Grain { all, path: &self.name, delimiter: &self.delimiter };
        let ahead = match grain.value() {
            Some(old) if *old == self.value => {
                return Ok(Verdict::in_place(format!("The grain {} already has this value", self.name)));
            }
            Some(_) => map! { "changed" => map! { &self.name => &self.value } },
            None => map! { "new" => &self.name },
        };
        let edit = grain.set(Some(self.value.clone()), self.force)?;
        let changes = edit.to_map();
        Ok(update(&grain, edit, &format!("set to {}", self.value), [ahead, changes]))
    }
}

arguments! {
    /// Sets a grain to `None`, or deletes it.
    struct Absent {
        /// The grain, such as `site:rack`.
        name: String,
        /// Delete the grain altogether.
        destructive: bool = false,
        /// What separates the parts of `name`.
        delimiter: String = ":",
        /// Do so even if it is a list or dictionary.
        force: bool = false,
    }
}

impl Decide for Absent {
    fn decide(&self, all: &Map) -> Result<Verdict<Update>> {
        let grain = Grain { all, path: &self.name, delimiter: &self.delimiter };
        if grain.value().is_none_or(|old| old.is_none() && !self.destructive) {
            return Ok(Verdict::in_place(format!("The grain {} has no value", self.name)));
        }
        let (value, outcome, changes) = if self.destructive {
            (None, "deleted", map! { "deleted" => &self.name })
        } else {
            (Some(Value::None), "set to None", map! { "grain" => &self.name, "value" => () })
        };
        Ok(update(&grain, grain.set(value, self.force)?, outcome, [changes.clone(), changes]))
    }
}

/// `items`, and then each of `wanted` that is not among them; nothing if they all are.
fn extended(items: &[Value], wanted: &Value) -> Option<Vec<Value>> {
    let mut seen: std::collections::HashSet<_> = items.iter().collect();
    let missing: Vec<_> = wanted.one_or_many().iter().filter(|item| seen.insert(item)).collect();
    (!missing.is_empty()).then(|| items.iter().chain(missing).cloned().collect())
}

arguments! {
    /// Adds to a grain that already exists as a list.
    struct Append {
        /// The grain, such as `roles`.
        name: String,
        /// An item, or a list of items.
        value: Value,
        /// Make a list of a grain that is not one.
        convert: bool = false,
        /// What separates the parts of `name`.
        delimiter: String = ":",
    }
}

impl Decide for Append {
    fn decide(&self, all: &Map) -> Result<Verdict<Update>> {
        let grain = Grain { all, path: &self.name, delimiter: &self.delimiter };
        let Some(old) = grain.value() else {
            return Err(error!("there is no grain {}", self.name).hint("grains.list_present creates it"));
        };
        let items = grain.items(self.convert)?;
        let Some(items) = extended(&items, &self.value).or_else(|| old.as_list().is_none().then_some(items))
        else {
            return Ok(Verdict::in_place(format!("The grain {} already holds {}", self.name, self.value)));
        };
        let changes = map! { "added" => &self.value };
        let edit = grain.replace(Some(items.into()), false)?;
        Ok(update(&grain, edit, &format!("given {}", self.value), [changes.clone(), changes]))
    }
}

arguments! {
    /// Makes a grain a list that holds some items, beside any others.
    struct ListPresent {
        /// The grain, such as `roles`.
        name: String,
        /// An item, or a list of items.
        value: Value,
        /// What separates the parts of `name`.
        delimiter: String = ":",
    }
}

impl Decide for ListPresent {
    fn decide(&self, all: &Map) -> Result<Verdict<Update>> {
        let grain = Grain { all, path: &self.name, delimiter: &self.delimiter };
        let Some(items) = extended(&grain.items(grain.value().is_some_and(Value::is_none))?, &self.value)
        else {
            return Ok(Verdict::in_place(format!("The grain {} already holds {}", self.name, self.value)));
        };
        let edit = grain.replace(Some(items.into()), false)?;
        let changes = map! { "new" => edit.to_map() };
        Ok(update(&grain, edit, &format!("given {}", self.value), [changes.clone(), changes]))
    }
}

arguments! {
    /// Takes items out of a grain that is a list.
    struct ListAbsent {
        /// The grain, such as `roles`.
        name: String,
        /// An item, or a list of items.
        value: Value,
        /// What separates the parts of `name`.
        delimiter: String = ":",
    }
}

impl Decide for ListAbsent {
    fn decide(&self, all: &Map) -> Result<Verdict<Update>> {
        let grain = Grain { all, path: &self.name, delimiter: &self.delimiter };
        let unwanted: std::collections::HashSet<_> = self.value.one_or_many().iter().collect();
        let items =
            if grain.value().is_some_and(Value::is_truthy) { grain.items(false)? } else { Vec::new() };
        let (deleted, kept): (Vec<_>, Vec<_>) = items.into_iter().partition(|item| unwanted.contains(item));
        if deleted.is_empty() {
            return Ok(Verdict::in_place(format!("The grain {} does not hold {}", self.name, self.value)));
        }
        let changes = map! { "deleted" => deleted };
        let edit = grain.replace(Some(kept.into()), false)?;
        Ok(update(&grain, edit, &format!("cleared of {}", self.value), [changes.clone(), changes]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prediction_stores_the_whole_top_level_grain_and_nothing_else() {
        let stored = map! { "tier" => "prod" };
        let all = map! { "os" => "Debian", "tier" => "prod", "site" => map! { "room" => "a" } };
        let predicted = |function, arguments| {
            let state = crate::states::find(&format!("grains.{function}")).unwrap();
            state.predict.unwrap()(arguments, &stored, &all)
        };
        assert_eq!(
            predicted("present", map! { "name" => "site:rack", "value" => 12 }).unwrap(),
            map! { "tier" => "prod", "site" => map! { "room" => "a", "rack" => 12 } }
        );
        assert_eq!(predicted("present", map! { "name" => "os", "value" => "Debian" }).unwrap(), stored);
        assert_eq!(predicted("absent", map! { "name" => "tier", "destructive" => true }).unwrap(), map! {});
        assert!(predicted("present", map! { "name" => "site", "value" => "flat" }).is_err());
    }
}
