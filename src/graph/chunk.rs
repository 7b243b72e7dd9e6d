//! Low chunks: one for each function and name, with its arguments in one dictionary.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::Faults;
use super::high::{Declaration, High, Item};
use super::requisites::{REVERSED, is_requisite};
use super::slips;
use crate::error::{Error, Place, Result, error};
use crate::pattern::wildcard;
use crate::protocol::{Step, state_key};
use crate::render::PythonStates;
use crate::states;
use crate::value::{Map, Value, map};

/// Each of `names` gets its own copy of the arguments.
const MOST_COPIED_BYTES: usize = 128 << 20;

/// Salt's modules that react to `watch`. Under any other it is `require`, which weighs less in the order.
const REACTING_MODULES: &[&str] =
    &["at", "cmd", "etcd", "event", "module", "mount", "pkg", "service", "test"];

/// Keys of the low state that are not arguments.
const BOOKKEEPING: &[&str] = &[
    "state",
    "fun",
    "order",
    "use",
    "use_in",
    "listen_in",
    "__id__",
    "__sls__",
    "__sls_included_from__",
    "__prereq__",
    "__prerequiring__",
];

/// One state as it will run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Chunk {
    pub id: String,
    pub module: String,
    pub function: String,
    pub name: String,
    pub sls: Option<String>,
    /// The chain of includes that led to its file, innermost first.
    pub included_from: Vec<String>,
    /// Where it was declared.
    pub place: Option<Place>,
    /// Each `extend` that changed it.
    pub extended_at: Vec<Place>,
    /// As `state.show_lowstate` prints it.
    pub low: Map,
    /// Its position in `names`, counted from 1; 0 without `names`.
    pub(super) name_order: usize,
    /// Of its requisites, and of the arguments that may be slips.
    pub(super) requisite_places: HashMap<String, Place>,
    pub(super) warnings: Vec<String>,
    pub(super) refusal: Option<Error>,
    /// Whether the tree's own `_states` give it.
    python: bool,
}

pub(super) fn expand(high: High, faults: &mut Faults) -> Vec<Chunk> {
    let (mut chunks, mut copied) = (IndexMap::new(), 0usize);
    for (id, mut declaration) in high.states {
        for (module, items) in std::mem::take(&mut declaration.modules) {
            let Some((mut chunk, names)) = Chunk::new(&id, &declaration, module, items) else { continue };
            let function = format!("{}.{}", chunk.module, chunk.function);
            chunk.python = high.python.gives(&function);
            if let Some(pattern) = high.disabled.iter().find(|pattern| wildcard(pattern, &function)) {
                chunk.refusal = Some(
                    error!("{function} is disabled on this host")
                        .hint(format!("take '{pattern}' out of the grain state_runs_disabled")),
                );
            }
            copied = copied.saturating_add(names.len().saturating_mul(chunk.low.size() + size_of::<Chunk>()));
            if copied > MOST_COPIED_BYTES {
                let refusal = error!("`names` expand to more than {} MiB of states", MOST_COPIED_BYTES >> 20);
                faults
                    .add(|| refusal.at(declaration.place.clone()).hint("give fewer names, or less to each"));
                return Vec::new();
            }
            let named: Vec<_> = match names.is_empty() {
                true => vec![Ok(chunk)],
                false => {
                    names.into_iter().zip(1..).map(|(entry, position)| chunk.named(entry, position)).collect()
                }
            };
            for chunk in named {
                match chunk {
                    // Results are known by key, so of two entries with one name the later wins.
                    Ok(chunk) => drop(
                        chunks
                            .insert(chunk.key(), chunk.with_watch_settled(&high.python).with_slip_refused()),
                    ),
                    Err(error) => faults.add(|| error.at(declaration.place.clone())),
                }
            }
        }
    }
    chunks.into_values().collect()
}

impl Chunk {
    /// The chunk and its `names`. Gives nothing without a function, which only a stray `_in` leaves.
    fn new(
        id: &str,
        declaration: &Declaration,
        module: String,
        items: Vec<Item>,
    ) -> Option<(Self, IndexSet<Value>)> {
        let mut low = map! { "state" => &module, "name" => id };
        low.extend(declaration.provenance());
        low.set("__id__", id);
        let (mut function, mut names, mut requisite_places) = (None, IndexSet::new(), HashMap::new());
        for item in items {
            if let Some(key) =
                item.key().filter(|key| is_requisite(key) || *key == "listen_in" || slips::may_be_slip(key))
            {
                requisite_places.extend(item.place.clone().map(|place| (key.to_owned(), place)));
            }
            match item.value {
                Value::Str(name) => function = Some(name),
                Value::Map(arguments) => {
                    for (key, value) in arguments {
                        match key.as_str() {
                            Some("names") => names.extend(value.one_or_many().iter().cloned()),
                            Some("state") => {}
                            Some("name") if value.as_str().is_none() => low.set(key, id),
                            _ => low.set(key, value),
                        }
                    }
                }
                _ => {}
            }
        }
        let function = function?;
        low.set("fun", &function);
        let chunk = Self {
            id: id.to_owned(),
            module,
            function,
            name: low.text("name")?.to_owned(),
            sls: declaration.sls.clone(),
            included_from: declaration.included_from.clone(),
            place: declaration.place.clone(),
            extended_at: declaration.extended_at.clone(),
            low,
            requisite_places,
            warnings: declaration.warnings.clone(),
            ..Self::default()
        };
        Some((chunk, names))
    }

    /// A copy for one entry of `names`: a name, or a name with arguments of its own.
    fn named(&self, entry: Value, name_order: usize) -> Result<Self> {
        let mut low = self.low.clone();
        match entry.as_map().and_then(|entry| entry.first()) {
            Some((name, own)) => {
                low.set("name", name);
                for argument in own.one_or_many() {
                    let argument = argument.as_map().ok_or_else(|| {
                        error!("in '{}', an argument of the name '{name}' is {}", self.id, argument.kind())
                            .hint("write each as `- key: value`, or quote the whole name")
                    })?;
                    low.extend(argument.clone());
                }
                low.set("fun", &self.function);
            }
            None => low.set("name", entry),
        }
        let name = match low.get("name") {
            Some(name @ (Value::Str(_) | Value::Int(_) | Value::Float(_))) => name.to_string(),
            other => {
                let kind = other.map_or("nothing", Value::kind);
                return Err(
                    error!("in '{}', an entry of `names` is {kind}", self.id).hint("make each a string")
                );
            }
        };
        Ok(Self { name, low, name_order, ..self.clone() })
    }

    fn with_watch_settled(mut self, python: &PythonStates) -> Self {
        let reacts = |module: &str| {
            let in_module = |name: &str| name.split_once('.').is_some_and(|(own, _)| own == module);
            REACTING_MODULES.contains(&module)
                || python.reacts(module)
                || states::all().any(|state| state.reacts && in_module(state.name))
        };
        for (watch, require) in [("watch", "require"), ("watch_any", "require_any")] {
            if self.low.contains_key(watch) && !reacts(&self.module) {
                let both = [self.low.get(require), self.low.get(watch)].into_iter().flatten();
                let entries: Value = both.flat_map(Value::one_or_many).collect();
                self.low.take(watch);
                self.low.set(require, entries);
            }
        }
        self
    }

    fn with_slip_refused(mut self) -> Self {
        let slip = self.low.keys().filter_map(Value::as_str).filter(|key| slips::may_be_slip(key)).find_map(
            |typed| {
                let state =
                    states::find(&format!("{}.{}", self.module, self.function)).filter(|_| !self.python);
                let signature = state.map(|state| state.signature).filter(|it| !it.takes_any_name());
                let meant = slips::meant(typed, signature, self.low.flag("template")).filter(|meant| {
                    self.low.get(typed).is_none_or(|value| !slips::is_harmless(meant, value))
                })?;
                let refusal = error!("`{typed}` is no argument, and without `{meant}` the state was not run");
                Some(refusal.hint(format!("write `{meant}`, or remove it")).at(self.place_of(typed).cloned()))
            },
        );
        self.refusal = self.refusal.or(slip);
        self
    }

    /// Salt's key for its result.
    pub fn key(&self) -> String {
        state_key(&self.module, &self.id, &self.name, &self.function)
    }

    pub(super) fn place_of(&self, requisite: &str) -> Option<&Place> {
        self.requisite_places.get(requisite).or(self.place.as_ref())
    }

    /// The step, without its requisites. `__env__` stays among the arguments, for finding its sources.
    pub(super) fn step(&self) -> Step {
        let is_argument =
            |key: &str| !is_requisite(key) && !REVERSED.contains(&key) && !BOOKKEEPING.contains(&key);
        Step {
            id: self.id.clone(),
            sls: self.sls.clone(),
            place: self.place.clone(),
            module: self.module.clone(),
            function: self.function.clone(),
            name: self.name.clone(),
            arguments: self.low.iter().filter(|(key, _)| key.as_str().is_none_or(is_argument)).collect(),
            refusal: self.refusal.clone(),
            python: self.python,
            warnings: self.warnings.clone(),
            ..Step::default()
        }
    }
}
