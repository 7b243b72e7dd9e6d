//! `defaults.*`: a formula's `defaults.yaml`, and merging over it.

use super::lookup::overlay;
use super::{Entry, Function, closed, open};
use crate::arguments::{FromValue, arguments};
use crate::error::{Result, error};
use crate::render::Renderer;
use crate::value::{Map, Value, json};
use crate::yaml;

pub(super) const FUNCTIONS: &[Entry] = &[
    open::<DeepCopy>("defaults.deepcopy"),
    closed::<Get>("defaults.get"),
    open::<Merge>("defaults.merge"),
    open::<Update>("defaults.update"),
];

arguments! {
    /// Gives a value from a formula's `defaults.yaml` or `defaults.json`.
    struct Get {
        /// The formula's directory and then a path, as in `nginx:server:port`.
        key: String,
        /// What to give if it is missing.
        default: Value = "",
    }
}

impl Function for Get {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let (formula, path) = self.key.split_once(':').unwrap_or((&self.key, ""));
        let find = |kind| {
            renderer.roots().find(renderer.default_environment(), &format!("{formula}/defaults.{kind}"))
        };
        let defaults = match (find("yaml")?, find("json")?) {
            (Some(file), _) => yaml::load(file.text()?, file.location.as_str())?.value,
            (None, Some(file)) => json::loads(file.text()?).map_err(|cause| cause.during(&file.location))?,
            (None, None) => Value::None,
        };
        Ok(if path.is_empty() {
            defaults
        } else {
            defaults.traverse(path, ":").cloned().unwrap_or(self.default)
        })
    }
}

fn destination(dest: Option<Map>, in_place: bool) -> Result<Map> {
    dest.or((!in_place).then(Map::new))
        .ok_or_else(|| error!("`dest` is None, which cannot be changed in place").hint("pass in_place=False"))
}

arguments! {
    /// Merges one dictionary into another, at every level.
    struct Merge {
        /// The dictionary to merge into.
        dest: Option<Map>,
        /// The dictionary whose values win.
        src: Map,
        /// Join lists instead of replacing them.
        merge_lists: bool = false,
        /// Change `dest` itself.
        in_place: bool = true,
        /// Take None as an empty dictionary. It always is.
        _convert_none: bool = true,
    }
}

impl Function for Merge {
    fn call(self, _: &Renderer) -> Result<Value> {
        Ok(overlay(destination(self.dest, self.in_place)?, self.src, self.merge_lists))
    }
}

arguments! {
    /// Lays each value of a dictionary over the same defaults.
    struct Update {
        /// A dictionary of dictionaries.
        dest: Option<Map>,
        /// What each of them starts from.
        defaults: Map,
        /// Join lists instead of replacing them.
        merge_lists: bool = true,
        /// Change `dest` itself.
        in_place: bool = true,
        /// Take None as an empty dictionary. It always is.
        _convert_none: bool = true,
    }
}

impl Function for Update {
    fn call(self, _: &Renderer) -> Result<Value> {
        let mut entries = destination(self.dest, self.in_place)?;
        for (key, entry) in entries.iter_mut() {
            let own = Map::from_value(std::mem::take(entry)).map_err(|cause| cause.during(key.repr()))?;
            *entry = overlay(self.defaults.clone(), own, self.merge_lists);
        }
        Ok(entries.into())
    }
}

arguments! {
    /// Gives a copy that shares nothing with the original.
    struct DeepCopy {
        /// The original.
        source: Value,
    }
}

impl Function for DeepCopy {
    fn call(self, _: &Renderer) -> Result<Value> {
        Ok(self.source)
    }
}
