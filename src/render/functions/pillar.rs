//! `pillar.*`: the host's own compiled pillar.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Entry, Function, closed, lookup, open};
use crate::arguments::{FromValue, arguments};
use crate::error::{Error, Kind, Result, error};
use crate::render::Renderer;
use crate::value::merge::{Strategy, merge};
use crate::value::{Map, Value};

pub(super) const FUNCTIONS: &[Entry] = &[
    open::<Items>("pillar.data"),
    open::<Get>("pillar.fetch"),
    closed::<FileExists>("pillar.file_exists"),
    open::<FilterBy>("pillar.filter_by"),
    open::<Get>("pillar.get"),
    open::<Item>("pillar.item"),
    open::<Items>("pillar.items"),
    open::<Keys>("pillar.keys"),
    open::<Ls>("pillar.ls"),
    open::<Obfuscate>("pillar.obfuscate"),
    open::<Raw>("pillar.raw"),
];

/// A default that may be left out, which is not the same as `None`.
enum Fallback {
    NotGiven,
    Given(Value),
}

impl FromValue for Fallback {
    fn from_value(value: Value) -> Result<Self> {
        Ok(Self::Given(value))
    }

    fn when_missing() -> Option<Self> {
        Some(Self::NotGiven)
    }
}

fn missing(pillar: &Map, key: &str) -> Error {
    error!("pillar has no key '{key}'")
        .of_kind(Kind::NoPillarKey(key.into()))
        .suggest(key, pillar.keys().map(Value::to_string))
        .hint("set it in pillar")
}

/// Refuses to answer for another environment than the one that this pillar was compiled from.
fn check_environment(renderer: &Renderer, pillarenv: Option<&str>) -> Result<()> {
    let only_one = || renderer.tree.pillar.environments().len() == 1;
    match (pillarenv, renderer.opts().text("pillarenv")) {
        (None, _) => Ok(()),
        (Some(asked), Some(used)) if asked == used => Ok(()),
        (Some("base"), None) if only_one() => Ok(()),
        (Some(asked), _) => {
            Err(error!("brine cannot read the pillar environment '{asked}' from inside a run")
                .hint(format!("give pillarenv={asked} to the whole run")))
        }
    }
}

arguments! {
    /// Gives a pillar value.
    struct Get {
        /// A key, or a path such as `nginx:servers:0`.
        key: String,
        /// What to give if it is missing; an empty string if left out.
        default: Fallback,
        /// Merge the value into `default`, if both are dictionaries or both are lists.
        merge: bool = false,
        /// With `merge`, join nested lists instead of replacing them. The setting `pillar_merge_lists` if left out.
        merge_nested_lists: Option<bool>,
        /// What separates the parts of the path.
        delimiter: String = ":",
        /// The pillar environment, which must be the run's.
        pillarenv: Option<String>,
        /// Accepted; the pillar is always the run's.
        _saltenv: Option<String>,
        /// Accepted; values are always shown.
        _unmask: Option<bool>,
    }
}

impl Function for Get {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        check_environment(renderer, self.pillarenv.as_deref())?;
        let found = renderer.current_pillar().traverse(&self.key, &self.delimiter).cloned();
        Ok(match (found, self.default) {
            (None, Fallback::Given(default)) => default,
            (None, Fallback::NotGiven) if renderer.opts().flag("pillar_raise_on_missing") => {
                return Err(missing(&renderer.pillar, &self.key));
            }
            (None, Fallback::NotGiven) => "".into(),
            (Some(Value::Map(found)), Fallback::Given(Value::Map(default))) if self.merge => {
                let configured = || renderer.opts().flag("pillar_merge_lists");
                lookup::overlay(default, found, self.merge_nested_lists.unwrap_or_else(configured))
            }
            (Some(Value::List(found)), Fallback::Given(Value::List(default))) if self.merge => {
                let known: HashSet<_> = default.iter().collect();
                default.iter().chain(found.iter().filter(|item| !known.contains(item))).collect()
            }
            (Some(found), _) => found,
        })
    }
}

/// The named keys, or with `or_all` the whole pillar if none is named.
fn select(renderer: &Renderer, keys: Vec<Value>, mut options: Map, or_all: bool) -> Result<Value> {
    check_environment(renderer, options.take("pillarenv").as_ref().and_then(Value::as_str))?;
    options.take("saltenv");
    options.take("unmask");
    let mut overrides = options.take("pillar").unwrap_or_default();
    if options.take("pillar_enc").is_some_and(|encryption| encryption.is_truthy()) && renderer.is_trusted() {
        renderer.decrypt(&mut overrides)?;
    }
    let (mut pillar, overrides) = (renderer.current_pillar(), Map::from_value(overrides)?);
    if !overrides.is_empty() {
        merge(Arc::make_mut(&mut pillar), overrides, Strategy::Recurse, false);
    }
    let whole = or_all && keys.is_empty();
    let named =
        lookup::each_key(keys, options, |key, delimiter| Ok(pillar.traverse(key, delimiter).cloned()))?;
    Ok(if whole { Arc::unwrap_or_clone(pillar).into() } else { named })
}

arguments! {
    /// Gives the named pillar values as a dictionary.
    struct Item {
        /// Keys or paths.
        * keys,
        /// `default`, `delimiter` and `unmask`, as for `pillar.get`.
        .. options,
    }
}

impl Function for Item {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        select(renderer, self.keys, self.options, false)
    }
}

arguments! {
    /// Gives the whole pillar, or the named parts.
    struct Items {
        /// Keys or paths.
        * keys,
        /// `pillar`, a dictionary to lay over it, and `unmask`.
        .. options,
    }
}

impl Function for Items {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        select(renderer, self.keys, self.options, true)
    }
}

fn keys_of(value: &Value) -> Option<Value> {
    Some(value.as_map()?.keys().collect())
}

arguments! {
    /// Lists the pillar's top-level keys.
    struct Ls {
        /// Only these.
        * keys,
        /// As for `pillar.items`.
        .. options,
    }
}

impl Function for Ls {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        Ok(keys_of(&select(renderer, self.keys, self.options, true)?).into())
    }
}

arguments! {
    /// Gives the pillar with each value replaced by its type.
    struct Obfuscate {
        /// Keys or paths.
        * keys,
        /// As for `pillar.items`.
        .. options,
    }
}

impl Function for Obfuscate {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        select(renderer, self.keys, self.options, true).map(types_only)
    }
}

fn types_only(value: Value) -> Value {
    match value {
        Value::Map(entries) => {
            Value::Map(entries.into_iter().map(|(key, inner)| (key, types_only(inner))).collect())
        }
        Value::List(items) => items.into_iter().map(types_only).collect(),
        Value::None => "<NoneType>".into(),
        Value::Bool(_) => "<bool>".into(),
        Value::Int(_) => "<int>".into(),
        Value::Float(_) => "<float>".into(),
        Value::Str(_) => "<str>".into(),
        Value::Bytes(_) => "<bytes>".into(),
    }
}

arguments! {
    /// Gives the pillar, or one top-level entry.
    struct Raw {
        /// The entry's key.
        key: Option<Value>,
        /// Accepted; values are always shown.
        _unmask: Option<bool>,
    }
}

impl Function for Raw {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        Ok(match self.key.filter(Value::is_truthy) {
            Some(key) => renderer.current_pillar().get(&key).cloned().unwrap_or_else(|| Map::new().into()),
            None => (*renderer.current_pillar()).clone().into(),
        })
    }
}

arguments! {
    /// Lists the keys of a dictionary in the pillar.
    struct Keys {
        /// Its key, or a path.
        key: String,
        /// What separates the parts of the path.
        delimiter: String = ":",
        /// Accepted; keys are always shown.
        _unmask: Option<bool>,
    }
}

impl Function for Keys {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let Self { key, delimiter, .. } = self;
        let pillar = renderer.current_pillar();
        let found = pillar.traverse(&key, &delimiter).ok_or_else(|| missing(&renderer.pillar, &key))?;
        keys_of(found).ok_or_else(|| {
            error!("pillar '{key}' is {}, which has no keys", found.kind()).hint("use pillar.get")
        })
    }
}

arguments! {
    /// Says whether the pillar roots hold a file.
    struct FileExists {
        /// Its path inside the roots.
        path: String,
        /// Look in this environment only.
        saltenv: Option<String>,
    }
}

impl Function for FileExists {
    fn call(self, renderer: &Renderer) -> Result<Value> {
        let roots = &renderer.tree.pillar;
        for environment in roots.environments() {
            let wanted = self.saltenv.as_deref().is_none_or(|only| only == environment);
            if wanted && roots.find(&environment, &self.path)?.is_some() {
                return Ok(true.into());
            }
        }
        Ok(false.into())
    }
}

arguments! {
    /// Chooses an entry of a dictionary by a pillar value.
    struct FilterBy {
        /// Entries by pillar value. Keys may hold wildcards.
        lookup_dict: Map,
        /// The pillar key to go by.
        pillar: String,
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
        let pillar = renderer.current_pillar();
        let wanted = pillar.traverse(&self.pillar, ":");
        let chosen = lookup::choose(&self.lookup_dict, wanted, &self.default, self.base.as_ref())?;
        lookup::with_overrides(chosen, self.merge, false)
    }
}
