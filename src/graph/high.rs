//! High data: states as SLS files declare them, each with the line that it came from.

use indexmap::IndexMap;

use super::requisites::is_requisite;
use crate::error::{Error, Place, Result, error};
use crate::render::PythonStates;
use crate::value::{Map, Value, map};

/// Everything that the SLS files of one host declare, before `extend`, `exclude` and requisites are applied.
#[derive(Clone, Debug, Default)]
pub(crate) struct High {
    pub(super) states: IndexMap<String, Declaration>,
    pub(super) extensions: Vec<(String, Declaration)>,
    pub(super) exclusions: Vec<Value>,
    /// Patterns of state functions that the host's `state_runs_disabled` grain forbids.
    pub(super) disabled: Vec<String>,
    pub(super) python: PythonStates,
}

/// What stands under one ID.
#[derive(Clone, Debug, Default)]
pub(super) struct Declaration {
    /// The function and arguments for each module.
    pub modules: IndexMap<String, Vec<Item>>,
    pub sls: Option<String>,
    pub environment: Option<String>,
    /// The chain of includes that led to its file, innermost first.
    pub included_from: Vec<String>,
    pub place: Option<Place>,
    pub extended_at: Vec<Place>,
    pub warnings: Vec<String>,
}

/// A function's name, or a dictionary of arguments that nearly always has one key.
#[derive(Clone, Debug)]
pub(super) struct Item {
    pub value: Value,
    pub place: Option<Place>,
}

/// One file's data, and how to find the line of a path of keys in it.
pub(super) struct Origin<'a> {
    pub sls: Option<&'a str>,
    pub environment: Option<&'a str>,
    pub locate: &'a dyn Fn(&[&Value]) -> Option<Place>,
}

impl Item {
    pub fn argument(&self) -> Option<(&str, &Value)> {
        let (key, value) = self.value.as_map()?.first()?;
        Some((key.as_str()?, value))
    }

    pub fn key(&self) -> Option<&str> {
        self.argument().map(|(key, _)| key)
    }
}

impl High {
    pub fn ids(&self) -> Vec<String> {
        self.states.keys().cloned().collect()
    }

    /// The data of `state.high`.
    pub fn from_value(data: &Value) -> Result<Self, Vec<Error>> {
        let (mut high, mut errors) = (Self::default(), Vec::new());
        match data {
            Value::Map(data) => {
                high.add(data, &Origin { sls: None, environment: None, locate: &|_| None }, &mut errors);
            }
            other => errors.push(
                error!("high data is {}, not a dictionary", other.kind()).hint("give states by their IDs"),
            ),
        }
        if errors.is_empty() { Ok(high) } else { Err(errors) }
    }

    /// The one state of `state.single`; `arguments` holds its `name`.
    pub fn single(function: &str, arguments: Map) -> Result<Self> {
        let (module, function) = function.split_once('.').ok_or_else(|| {
            error!("'{function}' is not a state function").hint("give module.function, such as file.managed")
        })?;
        let id = arguments.get("name").ok_or_else(|| error!("`name` is required").hint("add name=..."))?;
        let id = id.to_string();
        let arguments = arguments.into_iter().map(|(key, value)| Value::from(map! { key => value }));
        let items = arguments.chain([function.into()]).map(|value| Item { value, place: None }).collect();
        let declaration = Declaration { modules: [(module.to_owned(), items)].into(), ..Default::default() };
        Ok(Self { states: [(id, declaration)].into(), ..Self::default() })
    }

    /// The one state of `state.low`.
    pub fn from_low(mut low: Map) -> Result<Self> {
        match (low.take("state"), low.take("fun")) {
            (Some(module), Some(function)) => Self::single(&format!("{module}.{function}"), low),
            _ => Err(error!("low data needs `state` and `fun`")
                .hint("write {state: pkg, fun: installed, name: vim}")),
        }
    }

    /// Leaves out more: SLS names, or `{sls: NAME}` and `{id: ID}`.
    pub fn exclude(&mut self, exclusions: impl IntoIterator<Item = Value>) {
        self.exclusions.extend(exclusions);
    }

    /// What `show_highstate` and `show_sls` print.
    pub fn to_value(&self) -> Value {
        let mut all: Map = self.states.iter().map(|(id, declaration)| (id, declaration.to_map())).collect();
        if !self.extensions.is_empty() {
            let extensions = self.extensions.iter().map(|(id, extension)| map! { id => extension.to_map() });
            all.set("__extend__", extensions.collect::<Value>());
        }
        if !self.exclusions.is_empty() {
            all.set("__exclude__", self.exclusions.clone());
        }
        all.into()
    }

    /// Adds one file's states, extensions and exclusions. Its `include` is the caller's.
    pub(super) fn add(&mut self, data: &Map, origin: &Origin, errors: &mut Vec<Error>) {
        for (key, body) in data {
            let misshapen = |wanted: &str| {
                let error = error!("`{key}` is {}, not {wanted}", body.kind());
                error.hint("indent its entries below it, or remove it").at((origin.locate)(&[key]).clone())
            };
            match (key.as_str(), body) {
                (Some("include"), _) if origin.sls.is_some() => {}
                (Some("extend"), Value::Map(extensions)) => {
                    for (id, body) in extensions {
                        self.extensions.extend(origin.declaration(&[key], id, body, errors));
                    }
                }
                (Some("extend"), _) => errors.push(misshapen("a dictionary of IDs")),
                (Some("exclude" | "__exclude__"), Value::List(exclusions)) => {
                    self.exclude(exclusions.clone())
                }
                (Some("exclude"), _) => errors.push(misshapen("a list")),
                (Some("__extend__"), _) => {
                    for (id, body) in body.one_or_many().iter().filter_map(Value::as_map).flatten() {
                        self.extensions.extend(origin.declaration(&[key], id, body, errors));
                    }
                }
                (Some(id), _) if id.starts_with("__") => {}
                _ => {
                    if let Some((id, declaration)) = origin.declaration(&[], key, body, errors) {
                        errors.extend(self.insert(id, declaration).err());
                    }
                }
            }
        }
    }

    fn insert(&mut self, id: String, declaration: Declaration) -> Result<()> {
        if let Some(first) = self.states.get(&id) {
            let first =
                first.place.as_ref().map_or_else(|| "elsewhere".into(), |place| format!("at {place}"));
            let error = error!("the ID '{id}' is already declared {first}")
                .hint("rename one of them, or change the first with `extend`");
            return Err(error.at(declaration.place.clone()));
        }
        self.states.insert(id, declaration);
        Ok(())
    }

    /// Faults in the shape of states, which `extend` may cause or mend.
    pub fn faults(&self) -> Vec<Error> {
        let mut faults = Vec::new();
        for (id, declaration) in &self.states {
            for (module, items) in &declaration.modules {
                let functions: Vec<_> = items.iter().filter_map(|item| item.value.as_str()).collect();
                let fault = match functions.as_slice() {
                    [_] => None,
                    [] if ["require", "watch"].contains(&module.as_str()) => Some(
                        error!("'{id}' has `{module}` beside its states, where it has no effect")
                            .about(module)
                            .hint(format!("make it an argument of one, as `- {module}:`")),
                    ),
                    [] => Some(
                        error!("'{id}' names no function of `{module}`")
                            .hint(format!("write {module}.FUNCTION")),
                    ),
                    _ => Some(
                        error!("'{id}' names several functions of `{module}`: {}", functions.join(", "))
                            .hint("keep one; an argument needs a colon and a space after its name"),
                    ),
                };
                faults.extend(fault.map(|fault| fault.at(declaration.place.clone())));
                faults.extend(items.iter().filter_map(|item| {
                    let fault = item_fault(item)?.during(format_args!("in '{id}'"));
                    Some(fault.at(item.place.clone()))
                }));
            }
        }
        faults
    }
}

fn item_fault(item: &Item) -> Option<Error> {
    if let Some(function) = item.value.as_str().filter(|function| function.trim().contains(' ')) {
        return Some(
            error!("'{function}' is not a function").hint("an argument needs a colon after its name"),
        );
    }
    let (key, value) = item.argument().filter(|(key, _)| *key == "names" || is_requisite(key))?;
    let Value::List(targets) = value else {
        return Some(error!("`{key}` is {}, not a list", value.kind()).hint("put a dash before each entry"));
    };
    if key == "names" {
        return None;
    }
    if item.value.as_map().is_some_and(|arguments| arguments.len() > 1) {
        return Some(error!("another argument shares its dash with `{key}`").hint("give each its own dash"));
    }
    targets.iter().find_map(|target| super::requisites::Target::parse(key, target).err())
}

impl Declaration {
    /// Gives each module that has no `order` the next number.
    pub fn number(&mut self, next: &mut i64) {
        for items in self.modules.values_mut() {
            if !items.iter().any(|item| item.key() == Some("order")) {
                items.push(Item { value: map! { "order" => *next }.into(), place: None });
                *next += 1;
            }
        }
    }

    fn to_map(&self) -> Map {
        let values = |items: &[Item]| items.iter().map(|item| &item.value).collect::<Value>();
        let mut body: Map = self.modules.iter().map(|(module, items)| (module, values(items))).collect();
        body.extend(self.provenance());
        body
    }

    /// Where it came from, under Salt's keys.
    pub fn provenance(&self) -> Map {
        let chain = Some(self.included_from.clone()).filter(|chain| !chain.is_empty());
        let mut keys = map! {
            "__sls__" => self.sls.clone(),
            "__env__" => self.environment.clone(),
            "__sls_included_from__" => chain,
        };
        keys.retain(|_, value| !value.is_none());
        keys
    }
}

impl Origin<'_> {
    /// Reads the body of `id`, which stands at the path `above` in the file.
    fn declaration(
        &self,
        above: &[&Value],
        id: &Value,
        body: &Value,
        errors: &mut Vec<Error>,
    ) -> Option<(String, Declaration)> {
        let locate = |below: &[&Value]| (self.locate)(&[above, &[id], below].concat());
        let mut fail = |error: Error, below: &[&Value]| errors.push(error.at(locate(below)));
        let Some(id) = id.as_str() else {
            fail(error!("the ID {id} is {}, not a string", id.kind()).hint("put quotes around it"), &[]);
            return None;
        };
        let short_form;
        let body = match body {
            Value::Map(body) => body,
            Value::Str(function) if function.contains('.') => {
                short_form = map! { function => Value::List(Vec::new()) };
                &short_form
            }
            other => {
                let error = error!("'{id}' holds {}, not a state", other.kind())
                    .hint("indent a function below it, such as `pkg.installed:`, with no dash before it");
                fail(error, &[]);
                return None;
            }
        };
        let mut declaration = Declaration {
            sls: body.text("__sls__").or(self.sls).map(str::to_owned),
            environment: body.text("__env__").or(self.environment).map(str::to_owned),
            place: locate(&[]),
            ..Declaration::default()
        };
        // Salt moves the `module.function` spelling behind the other, which decides the order they run in.
        let mut modules: Vec<_> = body.iter().map(|(key, run)| (key, key.to_string(), run)).collect();
        modules.sort_by_key(|(_, spelled, _)| spelled.contains('.'));
        for (key, spelled, run) in modules.iter().filter(|(_, spelled, _)| !spelled.starts_with("__")) {
            let Value::List(run) = run else {
                fail(not_a_list(id, spelled, run), &[key]);
                continue;
            };
            let item = |(at, value): (usize, &Value)| Item {
                value: value.clone(),
                place: locate(&[key, &at.into()]),
            };
            let mut items: Vec<_> = run.iter().enumerate().map(item).collect();
            let mut parts = spelled.split('.');
            let module = parts.next().unwrap_or_default();
            items.extend(parts.next().map(|function| Item { value: function.into(), place: locate(&[key]) }));
            if declaration.modules.insert(module.to_owned(), items).is_some() {
                fail(error!("'{id}' has two `{module}` states").hint("give each its own ID"), &[key]);
            }
        }
        Some((id.to_owned(), declaration))
    }
}

fn not_a_list(id: &str, function: &str, found: &Value) -> Error {
    match found {
        Value::None => error!("in '{id}', `{function}:` has a colon but no arguments")
            .hint(format!("remove the colon, or write `{function}: []`")),
        other => error!("in '{id}', the arguments of `{function}` are {}, not a list", other.kind())
            .hint("put a dash before each argument"),
    }
}
