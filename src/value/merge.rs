//! Salt's ways of merging one dictionary into another.

use std::collections::HashSet;
use std::str::FromStr;

use super::{Map, Value};
use crate::error::{Error, Result, error};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Strategy {
    /// Dictionaries are merged at every level. Salt's `smart` too.
    #[default]
    Recurse,
    /// Each top-level key is replaced whole. So is it by Salt's `aggregate`, short of `!aggregate` tags.
    Overwrite,
    /// A key that both have becomes a list of the two values, and new keys are dropped.
    List,
    /// As `Recurse`, but lists are never merged.
    None,
}

const NAMES: [(&str, Strategy); 6] = [
    ("smart", Strategy::Recurse),
    ("recurse", Strategy::Recurse),
    ("overwrite", Strategy::Overwrite),
    ("aggregate", Strategy::Overwrite),
    ("list", Strategy::List),
    ("none", Strategy::None),
];

impl FromStr for Strategy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        known.map(|(_, strategy)| *strategy).ok_or_else(|| {
            let names = NAMES.map(|(name, _)| name);
            error!("'{name}' is not a merging strategy").hint(format!("use one of {}", names.join(", ")))
        })
    }
}

/// Where both have a value that cannot be merged, that of `from` wins. With `merge_lists`, a list gains
/// the items that it lacks instead of being replaced.
pub(crate) fn merge(into: &mut Map, from: Map, strategy: Strategy, merge_lists: bool) {
    match strategy {
        Strategy::Recurse => recurse(into, from, merge_lists),
        Strategy::None => recurse(into, from, false),
        Strategy::Overwrite => into.extend(from),
        Strategy::List => {
            for (key, new) in from {
                if let Some(old) = into.get_mut(&key) {
                    *old = Value::List(vec![std::mem::take(old), new]);
                }
            }
        }
    }
}

fn recurse(into: &mut Map, from: Map, merge_lists: bool) {
    for (key, new) in from {
        match (into.entry(key).or_default(), new) {
            (Value::Map(old), Value::Map(new)) => recurse(old, new, merge_lists),
            (Value::List(old), Value::List(mut new)) if merge_lists => {
                let present: HashSet<&Value> = old.iter().collect();
                new.retain(|item| !present.contains(item));
                old.append(&mut new);
            }
            (old, new) => *old = new,
        }
    }
}
