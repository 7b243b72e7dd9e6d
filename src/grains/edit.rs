//! Changes to grains, worked out without touching the machine.

use crate::error::{Result, error};
use crate::value::{MAX_DEPTH, Map, Value, map};

/// A new value for one top-level grain. The whole of it is stored, even if only a nested key changed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Edit {
    pub name: Value,
    /// `None` deletes the grain.
    pub value: Option<Value>,
}

impl Edit {
    pub fn apply_to(&self, grains: &mut Map) {
        match &self.value {
            Some(value) => grains.set(&self.name, value),
            None => drop(grains.shift_remove(&self.name)),
        }
    }

    pub fn to_map(&self) -> Map {
        map! { &self.name => self.value.clone() }
    }
}

/// A possibly nested grain, such as `site:rack`.
pub(crate) struct Grain<'a> {
    pub all: &'a Map,
    pub path: &'a str,
    pub delimiter: &'a str,
}

impl Grain<'_> {
    pub fn value(&self) -> Option<&Value> {
        self.all.traverse(self.path, self.delimiter)
    }

    /// Its items. With `convert`, a value that is no list counts as a list of one.
    pub fn items(&self, convert: bool) -> Result<Vec<Value>> {
        match self.value() {
            None => Ok(Vec::new()),
            Some(value) if convert || value.as_list().is_some() => Ok(value.one_or_many().to_vec()),
            Some(other) => Err(error!("the grain {} is {}, not a list", self.path, other.kind())
                .hint("make it one with grains.append and `convert: True`")),
        }
    }

    /// Sets it, or with `None` deletes it. Without `force`, no list or dictionary is replaced or replaces a value.
    pub fn set(&self, value: Option<Value>, force: bool) -> Result<Edit> {
        let is_nested = |value: &Value| matches!(value, Value::List(_) | Value::Map(_));
        match self.value().filter(|old| !force && !old.is_none()) {
            Some(old) if is_nested(old) || value.as_ref().is_some_and(is_nested) => {
                Err(error!("the grain {} is already {}", self.path, old.kind())
                    .hint("set `force: True` to replace it"))
            }
            _ => self.replace(value, force),
        }
    }

    /// Sets it whatever it holds. `force` lets a plain value on the way to it become a dictionary.
    pub fn replace(&self, value: Option<Value>, force: bool) -> Result<Edit> {
        let steps: Vec<_> = self.path.split(self.delimiter).collect();
        if self.delimiter.is_empty() || steps.len() > MAX_DEPTH / 2 {
            return Err(error!("the grain's name is nested too deeply").hint("check `delimiter`"));
        }
        let name = key_in(self.all, steps[0]);
        let value = rebuild(self.all.get(&name), &steps[1..], value, force)
            .map_err(|cause| cause.during(format_args!("cannot set the grain {}", self.path)))?;
        Ok(Edit { name, value })
    }
}

/// YAML may have made a number of the key that `step` spells.
fn key_in(entries: &Map, step: &str) -> Value {
    let number = step.parse().ok().map(Value::Int);
    number
        .filter(|number| !entries.contains_key(step) && entries.contains_key(number))
        .unwrap_or_else(|| step.into())
}

fn rebuild(old: Option<&Value>, steps: &[&str], new: Option<Value>, force: bool) -> Result<Option<Value>> {
    let Some((step, deeper)) = steps.split_first() else { return Ok(new) };
    let within = |mut entries: Map| -> Result<Value> {
        let name = key_in(&entries, step);
        let value = rebuild(entries.get(&name), deeper, new.clone(), force)?;
        Edit { name, value }.apply_to(&mut entries);
        Ok(entries.into())
    };
    let is_step = |value: &Value| value.as_str() == Some(step);
    Ok(Some(match old {
        Some(Value::Map(entries)) => within(entries.clone())?,
        Some(Value::List(items)) => {
            let mut items = items.clone();
            let holds_step = |item: &Value| {
                item.as_map().is_some_and(|entries| entries.contains_key(&key_in(entries, step)))
            };
            let holder = items.iter().position(|item| is_step(item) || holds_step(item));
            let index = step.parse::<usize>().ok().filter(|index| *index < items.len());
            match (holder, index) {
                (Some(at), _) => items[at] = within(items[at].as_map().cloned().unwrap_or_default())?,
                (None, Some(at)) => {
                    let rebuilt = rebuild(items.get(at), deeper, new.clone(), force)?;
                    items.splice(at..=at, rebuilt);
                }
                (None, None) => items.push(within(Map::new())?),
            }
            items.into()
        }
        Some(other) if !force && !is_step(other) && !other.is_none() => {
            return Err(
                error!("{} is in the way of '{step}'", other.kind()).hint("set `force: True` to replace it")
            );
        }
        _ => within(Map::new())?,
    }))
}
