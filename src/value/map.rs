//! A dictionary that keeps its keys in order.

use std::ops::{Deref, DerefMut};

use indexmap::{Equivalent, IndexMap};

use super::Value;

/// Dereferences to an `IndexMap` that can be searched by `&str` as well as by `&Value`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Map {
    entries: IndexMap<Value, Value>,
    /// Whether Salt would hold this in an `OrderedDict`, which some of its dumpers leave unsorted.
    pub ordered: bool,
}

impl Map {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn set(&mut self, key: impl Into<Value>, value: impl Into<Value>) {
        self.entries.insert(key.into(), value.into());
    }

    /// Removes an entry and keeps the order of the rest.
    pub fn take(&mut self, key: &str) -> Option<Value> {
        self.entries.shift_remove(key)
    }

    /// The entry `key`, if it is a string.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.entries.get(key)?.as_str()
    }

    /// The entry `key`, unless it is missing or `None`.
    pub fn given(&self, key: &str) -> Option<&Value> {
        self.entries.get(key).filter(|value| !value.is_none())
    }

    /// The entries in the order of their keys, if those are all strings or all numbers, as Python needs.
    pub fn sorted_by_key(&self) -> Option<Vec<(&Value, &Value)>> {
        let number = |key: &Value| match key {
            Value::Float(number) => Some(*number),
            other => other.whole_number().map(|number| number as f64),
        };
        let mut pairs: Vec<_> = self.iter().collect();
        if self.keys().all(|key| key.as_str().is_some()) {
            pairs.sort_by_key(|(key, _)| key.as_str());
        } else if self.keys().all(|key| number(key).is_some()) {
            pairs.sort_by(|(a, _), (b, _)| number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0)));
        } else {
            return None;
        }
        Some(pairs)
    }

    /// Whether the entry `key` is there and true to Python.
    pub fn flag(&self, key: &str) -> bool {
        self.entries.get(key).is_some_and(Value::is_truthy)
    }
}

impl Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.entries == other.entries
    }
}

impl Eq for Map {}

impl Deref for Map {
    type Target = IndexMap<Value, Value>;

    fn deref(&self) -> &Self::Target {
        &self.entries
    }
}

impl DerefMut for Map {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.entries
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let entries = pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        Self { entries, ordered: false }
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = indexmap::map::Iter<'a, Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.iter()
    }
}

/// A [`Map`] literal: `map! { "old" => 1, "new" => "two" }`.
macro_rules! map {
    () => { $crate::value::Map::new() };
    ($($key:expr => $value:expr),+ $(,)?) => {{
        let mut map = $crate::value::Map::new();
        $(map.set($key, $value);)+
        map
    }};
}
pub(crate) use map;
