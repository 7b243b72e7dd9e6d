//! `grains.*` that only read. Each reads just the grains that it is asked for.

use super::{Entry, Function, lookup, open};
use crate::arguments::arguments;
use crate::error::Result;
use crate::render::Renderer;
use crate::value::{Map, Value};

pub(super) const FUNCTIONS: &[Entry] = &[
    open::<Equals>("grains.equals"),
    open::<Get>("grains.fetch"),
    open::<FilterBy>("grains.filter_by"),
    open::<Get>("grains.get"),
    open::<HasValue>("grains.has_value"),
    open::<Item>("grains.item"),
    open::<Items>("grains.items"),
    open::<Ls>("grains.ls"),
];

/// The value at a path such as `ip4_interfaces:eth0:0`.
pub(super) fn at_path(renderer: &Renderer, path: &str, delimiter: &str) -> Result<Option<Value>> {
    let (name, rest) = path.split_once(delimiter).map_or((path, None), |(name, rest)| (name, Some(rest)));
    let grain = renderer.host.grain(name)?;
    Ok(match rest {
        Some(rest) => grain.and_then(|grain| grain.traverse(rest, delimiter).cloned()),
        None => grain,
    })
}

arguments! {
    /// Gives a grain, or a part of one.
    struct Get {
        /// The grain's name, or a path such as `ip4_interfaces:eth0`.
        key: String,
        /// What to give if it is missing.
        default: Value = "",
        /// What separates the parts of the path.
        delimiter: String = ":",
        /// Whether dictionaries keep their order. They always do.
        _ordered: bool = true,
    }
}

impl Function for Get {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        Ok(at_path(renderer, &self.key, &self.delimiter)?.unwrap_or(self.default))
    }
}

arguments! {
    /// Says whether the host has a grain.
    struct HasValue {
        /// The grain's name, or a path.
        key: String,
    }
}

impl Function for HasValue {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        Ok(at_path(renderer, &self.key, ":")?.is_some().into())
    }
}

arguments! {
    /// Says whether a grain, as text, is a value.
    struct Equals {
        /// The grain's name, or a path.
        key: String,
        /// What to compare it with.
        value: Value,
    }
}

impl Function for Equals {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let found = at_path(renderer, &self.key, ":")?.map(|grain| grain.to_string());
        Ok((found.unwrap_or_default() == self.value.to_string()).into())
    }
}

arguments! {
    /// Gives the named grains as a dictionary.
    struct Item {
        /// Names or paths.
        * keys,
        /// `default` and `delimiter`, as for `grains.get`.
        .. options,
    }
    lacks: sanitize
}

impl Function for Item {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        lookup::each_key(self.keys, self.options, |key, delimiter| at_path(renderer, key, delimiter))
    }
}

arguments! {
    /// Gives all the grains.
    struct Items {}
    lacks: sanitize
}

impl Function for Items {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        Ok(renderer.host.grains()?.into())
    }
}

arguments! {
    /// Lists the names of the grains.
    struct Ls {}
}

impl Function for Ls {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let mut names: Vec<_> = renderer.host.grains()?.keys().map(Value::to_string).collect();
        names.sort();
        Ok(names.into())
    }
}

arguments! {
    /// Chooses an entry of a dictionary by the value of a grain.
    struct FilterBy {
        /// Entries by grain value. Keys may hold wildcards.
        lookup_dict: Map,
        /// The grain to go by.
        grain: String = "os_family",
        /// A dictionary to lay over the chosen entry.
        merge: Option<Value>,
        /// The key to use if none matches.
        default: Value = "default",
        /// The key of an entry to lay under the chosen one.
        base: Option<Value>,
    }
}

impl Function for FilterBy {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let grain = at_path(renderer, &self.grain, ":")?;
        let chosen = lookup::choose(&self.lookup_dict, grain.as_ref(), &self.default, self.base.as_ref())?;
        lookup::with_overrides(chosen, self.merge, false)
    }
}
