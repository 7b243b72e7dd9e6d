//! One state changing another: `extend`, `exclude`, `use`, and the requisites that end in `_in`.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::high::{Declaration, High, Item};
use super::requisites::{REVERSED, Target, is_pattern, is_requisite};
use super::{Faults, Settings};
use crate::error::{Error, Place, Result, error};
use crate::pattern::wildcard;
use crate::value::{Value, map};

/// Salt adds the earlier entries of an `_in` list again for each later one. The repeats mean nothing, but
/// show in the low state; they are kept only this far, so that a long list stays cheap.
const MOST_REPEATS: usize = 100;

/// What `use` never copies, besides the `_in` requisites.
const NOT_INHERITED: &[&str] =
    &["name", "names", "use", "use_in", "require", "watch", "prereq", "onfail", "onchanges"];

impl High {
    pub(super) fn apply_extensions(&mut self, faults: &mut Faults) {
        let extensions = std::mem::take(&mut self.extensions);
        let excluded = self.excluded_files();
        let index = Index::new(self);
        let mut resolved = Vec::new();
        for (id, extension) in extensions {
            let Some(module) = extension.modules.keys().next() else { continue };
            let found = self.states.get_index_of(&id).map(Ok).or_else(|| index.by_argument(module, &id));
            match found {
                Some(Ok(_)) if extension.sls.as_deref().is_some_and(|sls| excluded.contains(sls)) => {}
                Some(Ok(state)) => resolved.push((state, extension)),
                Some(Err(error)) => faults.add(|| error.at(extension.place.clone())),
                None => faults.add(|| {
                    index.not_found("extend", Target { scope: module, name: &id }).at(extension.place.clone())
                }),
            }
        }
        for (state, extension) in resolved {
            self.states[state].extended_at.extend(extension.place);
            self.states[state].merge(extension.modules);
        }
    }

    /// Turns each `_in` requisite around, and copies arguments for `use` and `use_in`.
    pub(super) fn apply_reversed(&mut self, settings: &Settings, faults: &mut Faults) {
        let index = Index::new(self);
        let excluded = self.excluded_files();
        let mut additions = Additions::default();
        let mut warnings = Vec::new();
        for (state, (id, declaration)) in self.states.iter().enumerate() {
            let items = declaration
                .modules
                .iter()
                .flat_map(|(module, items)| items.iter().map(move |item| (module, item)));
            for (module, item) in items {
                let Some((key, entries)) = item.argument() else { continue };
                let uses = matches!(key, "use" | "use_in");
                if !(uses || REVERSED.contains(&key)) || settings.disables(key) {
                    continue;
                }
                let mut warn =
                    |warning: Error| warnings.push((state, warning.at(item.place.clone()).to_string()));
                let targets = index.targets(key, entries, &mut warn).unwrap_or_else(|error| {
                    faults.add(|| error.at(item.place.clone()));
                    Vec::new()
                });
                if uses {
                    let others = targets
                        .iter()
                        .flat_map(|(target, _)| index.all_named(*target).map(|other| (other, target.scope)));
                    for other in others {
                        let own = (state, module.as_str());
                        let (model, user) = if key == "use" { (other, own) } else { (own, other) };
                        additions.inherit(self, model, user);
                    }
                } else if !declaration.sls.as_deref().is_some_and(|sls| excluded.contains(sls)) {
                    let source = Value::from(map! { module => id });
                    for (target, repeats) in targets {
                        let entries = std::iter::repeat_n(source.clone(), repeats.min(MOST_REPEATS));
                        additions.require(target, key.trim_end_matches("_in"), entries, item.place.as_ref());
                    }
                }
            }
        }
        let resolved = additions.resolve(&index, faults);
        for (state, modules) in resolved {
            self.states[state].merge(modules);
        }
        for (state, warning) in warnings {
            self.states[state].warnings.push(warning);
        }
    }

    pub(super) fn apply_exclusions(&mut self) {
        let files = self.excluded_files();
        let patterns: Vec<_> = files.iter().filter(|name| is_pattern(name)).collect();
        let ids: HashSet<_> = self.exclusions.iter().filter_map(|entry| entry.get("id")?.as_str()).collect();
        self.states.retain(|id, declaration| {
            let in_excluded_file = declaration.sls.as_ref().is_some_and(|sls| {
                files.contains(sls) || patterns.iter().any(|pattern| wildcard(pattern, sls))
            });
            !in_excluded_file && !ids.contains(id.as_str())
        });
    }

    fn excluded_files(&self) -> HashSet<String> {
        let names = self.exclusions.iter().filter_map(|entry| entry.get("sls").unwrap_or(entry).as_str());
        names.map(str::to_owned).collect()
    }
}

type Modules = IndexMap<String, Vec<Item>>;

impl Declaration {
    /// Adds to requisites, and replaces the function and other arguments.
    fn merge(&mut self, modules: Modules) {
        for (module, additions) in modules {
            let items = self.modules.entry(module).or_default();
            let is_new = items.is_empty();
            for addition in additions {
                if is_new || !items.iter_mut().fold(false, |merged, item| item.absorb(&addition) | merged) {
                    items.push(addition);
                }
            }
        }
    }
}

impl Item {
    /// Says whether `addition` has found its place.
    fn absorb(&mut self, addition: &Self) -> bool {
        let Some((key, added)) = addition.argument() else {
            let both_functions = self.value.as_str().is_some() && addition.value.as_str().is_some();
            if both_functions {
                self.clone_from(addition);
            }
            return both_functions;
        };
        if self.key() != Some(key) && (key, self.key()) != ("name", Some("names")) {
            return false;
        }
        if let (Value::Map(own), Value::List(added), true) = (&mut self.value, added, is_requisite(key))
            && let Some(Value::List(entries)) = own.get_mut(key)
        {
            entries.extend_from_slice(added);
        } else {
            self.clone_from(addition);
        }
        true
    }
}

/// What `use` and the `_in` requisites add, under the ID or name that they wrote.
#[derive(Default)]
struct Additions<'a>(IndexMap<&'a str, Modules>);

impl<'a> Additions<'a> {
    fn items(&mut self, name: &'a str, module: &str) -> &mut Vec<Item> {
        self.0.entry(name).or_default().entry(module.to_owned()).or_default()
    }

    fn require(
        &mut self,
        holder: Target<'a>,
        key: &str,
        entries: impl Iterator<Item = Value>,
        place: Option<&Place>,
    ) {
        let items = self.items(holder.name, holder.scope);
        let existing = items.iter_mut().find_map(|item| match &mut item.value {
            Value::Map(argument) => argument.get_mut(key),
            _ => None,
        });
        match existing {
            Some(Value::List(earlier)) => earlier.extend(entries),
            _ => items.push(Item {
                value: map! { key => entries.collect::<Value>() }.into(),
                place: place.cloned(),
            }),
        }
    }

    /// Gives `user` the arguments of `model` that it does not set itself. Each is a state and a module.
    fn inherit(&mut self, high: &'a High, model: (usize, &str), user: (usize, &str)) {
        let items = |(state, module): (usize, &str)| {
            high.states[state].modules.get(module).map_or(&[][..], Vec::as_slice)
        };
        let Some((id, _)) = high.states.get_index(user.0) else { return };
        let own: HashSet<_> = items(user).iter().filter_map(Item::key).collect();
        let inherited = items(model).iter().filter(|item| {
            let alone = item.value.as_map().is_some_and(|argument| argument.len() == 1);
            let kept = |key| own.contains(key) || NOT_INHERITED.contains(&key) || REVERSED.contains(&key);
            alone && item.key().is_some_and(|key| !kept(key))
        });
        self.items(id, user.1).extend(inherited.cloned());
    }

    /// As in Salt, the first module that a name was written with decides which state it means.
    fn resolve(self, index: &Index, faults: &mut Faults) -> Vec<(usize, Modules)> {
        let mut resolved = Vec::new();
        for (name, modules) in self.0 {
            let Some((module, items)) = modules.first() else { continue };
            let target = Target { scope: module, name };
            let place = items.first().and_then(|item| item.place.as_ref());
            let requisite = || format!("{}_in", items.first().and_then(Item::key).unwrap_or("use"));
            match index.by_id(target).map(Ok).or_else(|| index.by_argument(module, name)) {
                Some(Ok(state)) => resolved.push((state, modules)),
                Some(Err(error)) => faults.add(|| error.at(place.cloned())),
                None => faults.add(|| index.not_found(&requisite(), target).at(place.cloned())),
            }
        }
        resolved
    }
}

/// Finds states before `names` has been expanded.
struct Index<'a> {
    high: &'a High,
    /// By module and the value of any argument, as Salt looks; with whether the argument is `name`.
    arguments: HashMap<(&'a str, &'a str), Vec<(usize, bool)>>,
    names: HashMap<&'a str, Target<'a>>,
    files: HashMap<&'a str, Vec<Target<'a>>>,
}

impl<'a> Index<'a> {
    fn new(high: &'a High) -> Self {
        let mut index =
            Self { high, arguments: HashMap::new(), names: HashMap::new(), files: HashMap::new() };
        for (state, (id, declaration)) in high.states.iter().enumerate() {
            for (module, items) in &declaration.modules {
                let target = Target { scope: module, name: id };
                if let Some(sls) = &declaration.sls {
                    index.files.entry(sls).or_default().push(target);
                }
                for (key, value) in items.iter().filter_map(Item::argument) {
                    let Some(value) = value.as_str() else { continue };
                    index.arguments.entry((module, value)).or_default().push((state, key == "name"));
                    if key == "name" {
                        index.names.entry(value).or_insert(target);
                    }
                }
            }
        }
        index
    }

    fn by_id(&self, target: Target) -> Option<usize> {
        let (state, _, declaration) = self.high.states.get_full(target.name)?;
        declaration.modules.contains_key(target.scope).then_some(state)
    }

    fn by_argument(&self, module: &str, value: &str) -> Option<Result<usize>> {
        let found = self.arguments.get(&(module, value))?;
        let named: Vec<_> = found.iter().filter(|(_, is_name)| *is_name).collect();
        Some(match (found.as_slice(), named.as_slice()) {
            ([(state, _)], _) | (_, [(state, _)]) => Ok(*state),
            _ => Err(error!("'{module}: {value}' fits {} states", found.len()).hint("name one by its ID")),
        })
    }

    fn all_named(&self, target: Target<'a>) -> impl Iterator<Item = usize> {
        let by_id = self.by_id(target);
        let others = self.arguments.get(&(target.scope, target.name)).filter(|_| by_id.is_none());
        by_id.into_iter().chain(others.into_iter().flatten().map(|(state, _)| *state))
    }

    /// The states that the entries of an `_in` or `use` name, each with how often Salt lists it.
    fn targets(
        &self,
        key: &str,
        entries: &'a Value,
        warn: &mut impl FnMut(Error),
    ) -> Result<Vec<(Target<'a>, usize)>> {
        let entries = match entries {
            Value::List(entries) => entries,
            Value::None => return Ok(Vec::new()),
            Value::Map(pairs) => {
                let targets =
                    pairs.iter().filter_map(|(scope, name)| Target::from_pair(key, scope, name).transpose());
                return targets.map(|target| Ok((target?, 1))).collect();
            }
            other => {
                warn(error!("`{key}` is {}, so it is ignored", other.kind()).hint("make it a list"));
                return Ok(Vec::new());
            }
        };
        // Each group is one entry; an `sls` entry ends the repeats of those before it.
        let mut groups: Vec<(Vec<Target>, bool)> = Vec::new();
        for entry in entries.iter().filter(|entry| entry.is_truthy()) {
            let target = match entry.as_map().and_then(|pairs| pairs.first()) {
                Some((scope, name)) => Target::from_pair(key, scope, name)?,
                None => Target::parse(key, entry)?,
            };
            match target {
                None => {}
                Some(Target { scope: "sls", name }) => {
                    groups.push((self.files.get(name).cloned().unwrap_or_default(), true))
                }
                Some(Target { scope: "id", name }) => match self.of_any_module(name) {
                    Some(target) => groups.push((vec![target], false)),
                    None => warn(error!("`{key}` names '{name}', which does not exist, so it is ignored")),
                },
                Some(target) => groups.push((vec![target], false)),
            }
        }
        let mut repeats = vec![1; groups.len()];
        for at in (1..groups.len()).rev().filter(|&at| !groups[at].1) {
            repeats[at - 1] += repeats[at];
        }
        let counted = groups.into_iter().zip(repeats);
        Ok(counted
            .flat_map(|((targets, _), repeats)| targets.into_iter().map(move |target| (target, repeats)))
            .collect())
    }

    fn of_any_module(&self, name: &'a str) -> Option<Target<'a>> {
        match self.high.states.get(name) {
            Some(declaration) => Some(Target { scope: declaration.modules.keys().next()?, name }),
            None => self.names.get(name).copied(),
        }
    }

    fn not_found(&self, requisite: &str, target: Target) -> Error {
        let known = self.high.states.iter().flat_map(|(id, declaration)| {
            declaration.modules.iter().flat_map(move |(module, items)| {
                let name = items.iter().find_map(|item| item.value.get("name")?.as_str());
                [id.as_str()].into_iter().chain(name).map(move |name| (module.as_str(), name))
            })
        });
        target.not_found(requisite, known)
    }
}
