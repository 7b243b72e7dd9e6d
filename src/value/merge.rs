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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::{map, sample};

    fn merged(old: &Map, new: &Map, strategy: Strategy, merge_lists: bool) -> Map {
        let mut all = old.clone();
        merge(&mut all, new.clone(), strategy, merge_lists);
        all
    }

    /// Whether all that `part` says is in `whole`.
    fn holds(whole: &Map, part: &Map, merge_lists: bool) -> bool {
        part.iter().all(|(key, value)| match (whole.get(key), value) {
            (Some(Value::Map(whole)), Value::Map(part)) => holds(whole, part, merge_lists),
            (Some(Value::List(whole)), Value::List(part)) if merge_lists => {
                part.iter().all(|item| whole.contains(item))
            }
            (found, _) => found == Some(value),
        })
    }

    #[test]
    fn the_new_wins_the_old_keeps_its_place_and_a_second_merge_changes_nothing() {
        for seed in 0..1000 {
            let random = &mut fastrand::Rng::with_seed(seed);
            let (old, new, merge_lists) =
                (sample::dictionary(random, 3), sample::dictionary(random, 3), random.bool());
            for strategy in [Strategy::Recurse, Strategy::Overwrite, Strategy::None] {
                let all = merged(&old, &new, strategy, merge_lists);
                assert!(holds(&all, &new, merge_lists && strategy == Strategy::Recurse), "seed {seed}");
                assert!(
                    old.iter().all(|(key, value)| new.contains_key(key) || all[key] == *value),
                    "seed {seed}"
                );
                assert!(
                    all.keys().eq(old.keys().chain(new.keys().filter(|key| !old.contains_key(*key)))),
                    "seed {seed}"
                );
                assert_eq!(merged(&all, &new, strategy, merge_lists), all, "seed {seed}");
            }
        }
    }

    #[test]
    fn each_strategy_has_its_own_result() {
        let old = map! { "a" => map! { "list" => vec![1, 2], "kept" => 1 } };
        let new = map! { "a" => map! { "list" => vec![2, 3] }, "b" => 1 };
        let by = |name: &str| Value::from(merged(&old, &new, name.parse().unwrap(), true)).to_string();
        assert_eq!(by("smart"), "{'a': {'list': [1, 2, 3], 'kept': 1}, 'b': 1}");
        assert_eq!(by("none"), "{'a': {'list': [2, 3], 'kept': 1}, 'b': 1}");
        assert_eq!(by("aggregate"), "{'a': {'list': [2, 3]}, 'b': 1}");
        assert_eq!(by("list"), "{'a': [{'list': [1, 2], 'kept': 1}, {'list': [2, 3]}]}");
    }
}
