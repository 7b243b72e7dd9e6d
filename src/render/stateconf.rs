//! `#!stateconf`: SLS files with parameters, ids that start with a dot, and a goal state.

use crate::error::{Result, error};
use crate::pattern::{Flags, Regex};
use crate::value::{Map, Value, map};

const FUNCTION: &str = "stateconf.set";
const REQUISITES: [&str; 6] = ["require", "watch", "use", "listen", "onchanges", "onfail"];

pub(super) struct Settings<'a> {
    /// The renderers that do the work, as in `jinja|yaml`.
    pub pipeline: String,
    sls: &'a str,
    has_goal: bool,
    has_start: bool,
    /// Whether each state requires the one before it.
    chains: bool,
}

/// The part of a file that declares its parameters.
pub(super) fn head(text: &str) -> Result<Option<&str>> {
    let marker = Regex::new(r"#\s*-+\s*end of state config\s*-+", Flags::NONE)?;
    Ok(marker.search(text)?.and_then(|found| text.get(..found.range().start)))
}

impl<'a> Settings<'a> {
    /// `arguments` is the rest of the `#!` line: `[-Gos] [DATA . TEMPLATE]`.
    pub fn parse(arguments: &str, sls: &'a str) -> Result<Self> {
        let (mut words, mut flags) = (arguments.split_whitespace().peekable(), String::new());
        while let Some(word) = words.next_if(|word| word.starts_with('-')) {
            flags.push_str(word.trim_start_matches('-'));
        }
        let renderers = Some(words.collect::<Vec<_>>().join(" ")).filter(|given| !given.is_empty());
        let (data, template) = (renderers.as_deref().unwrap_or("yaml . jinja").split_once(" . "))
            .filter(|(_, template)| {
                !template.starts_with("stateconf") && flags.chars().all(|flag| "Gos".contains(flag))
            })
            .ok_or_else(|| {
                error!("cannot use these arguments of stateconf")
                    .hint("write #!stateconf [-Gos] yaml . jinja")
            })?;
        let (has_goal, has_start, chains) = (!flags.contains('G'), flags.contains('s'), flags.contains('o'));
        Ok(Self { pipeline: format!("{template}|{data}"), sls, has_goal, has_start, chains })
    }

    /// A variable for each `stateconf.set` in the head, with what an including file has extended it by.
    pub fn parameters(&self, head: &Value, extended: &Map) -> Result<Map> {
        let mut variables = Map::new();
        for (id, mut values) in declared(head) {
            let id = self.full_id(&id)?;
            values.extend(extended.get(id.as_str()).and_then(Value::as_map).cloned().unwrap_or_default());
            variables.set(id.strip_prefix(&format!("{}::", self.sls)).unwrap_or(&id), values);
        }
        Ok(variables)
    }

    /// Makes ordinary SLS data, and adds to `extended` the parameters that it gives to other files.
    pub fn rewrite(&self, data: &mut Value, extended: &mut Map) -> Result<()> {
        let Value::Map(states) = data else { return Ok(()) };
        for (id, body) in states.iter_mut() {
            match (id.as_str(), body) {
                (Some(key @ ("include" | "exclude")), Value::List(entries)) => {
                    entries
                        .iter_mut()
                        .try_for_each(|entry| self.resolve_sls_name(entry, key == "include"))?;
                }
                (_, body @ Value::Str(_)) => *body = map! { body.clone() => Value::List(Vec::new()) }.into(),
                _ => {}
            }
        }
        self.add_order(states)?;
        self.rename(states)?;
        if let Some(extend) = states.get_mut("extend") {
            if let Value::Map(states) = extend {
                self.rename(states)?;
            }
            for (id, values) in declared(extend) {
                if let Value::Map(known) = extended.entry(id.into()).or_insert_with(|| Map::new().into()) {
                    known.extend(values);
                }
            }
        }
        Ok(())
    }

    /// Each leading dot of `name` drops one part from the end of `base`.
    fn absolute(name: &str, base: &str) -> Result<String> {
        let rest = name.trim_start_matches('.');
        let parts: Vec<_> = base.split('.').collect();
        let kept = parts.len().checked_sub(name.len() - rest.len());
        let kept =
            kept.ok_or_else(|| error!("'{name}' reaches above the top of the tree").hint("use fewer dots"))?;
        Ok([&parts[..kept], &[rest]].concat().join("."))
    }

    fn resolve_sls_name(&self, entry: &mut Value, is_include: bool) -> Result<()> {
        match entry {
            Value::Str(name) if name.starts_with('.') => *name = Self::absolute(name, self.sls)?,
            Value::Map(named) => {
                for (_, name) in named.iter_mut().filter(|(key, _)| is_include || key.as_str() == Some("sls"))
                {
                    self.resolve_sls_name(name, is_include)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// `.name` becomes `this.sls::name`, and `.other::name` becomes `this.other::name`.
    fn full_id(&self, id: &str) -> Result<String> {
        if !id.starts_with('.') {
            return Ok(id.to_owned());
        }
        if id.contains("::") {
            return Self::absolute(id, self.sls);
        }
        let dotted = Self::absolute(id, &format!("{}.", self.sls))?;
        Ok(dotted.rsplit_once('.').map_or(dotted.clone(), |(sls, name)| format!("{sls}::{name}")))
    }

    fn add_order(&self, states: &mut Map) -> Result<()> {
        let mut all: Vec<Value> = Vec::new();
        for (id, body) in
            states.iter_mut().filter(|(id, _)| !matches!(id.as_str(), Some("include" | "exclude" | "extend")))
        {
            for (module, arguments) in declarations(body) {
                if let Some(previous) = all.last().filter(|_| self.chains).cloned() {
                    match arguments.iter_mut().find_map(|argument| argument_named(argument, "require")) {
                        Some(Value::List(required)) => required.insert(0, previous),
                        _ => arguments.push(map! { "require" => vec![previous] }.into()),
                    }
                }
                all.push(map! { module => id }.into());
            }
        }
        let mut add = |id: &str, requisite: &str, targets: Vec<Value>| {
            let state = map! { FUNCTION => vec![map! { requisite => targets }] };
            match states.insert(id.into(), state.into()) {
                Some(_) => Err(error!("the id '{id}' is taken by stateconf").hint("rename that state")),
                None => Ok(()),
            }
        };
        if let Some(first) = all.first().filter(|_| self.has_start).cloned() {
            add(".start", "require_in", vec![first])?;
            all.push(map! { "stateconf" => ".start" }.into());
        }
        if self.has_goal { add(".goal", "require", all) } else { Ok(()) }
    }

    /// States with a dotted id move behind the others, as in Salt.
    fn rename(&self, states: &mut Map) -> Result<()> {
        let mut renamed = Vec::new();
        for (id, mut body) in std::mem::take(&mut **states) {
            let local = id.as_str().and_then(|id| id.strip_prefix('.'));
            for (module, arguments) in declarations(&mut body) {
                arguments.iter_mut().try_for_each(|argument| self.rename_targets(argument))?;
                if let Some(name) = local
                    .filter(|_| module != "stateconf" && !arguments.iter().any(|it| it.get("name").is_some()))
                {
                    arguments.insert(0, map! { "name" => name }.into());
                }
            }
            match local {
                Some(_) => renamed.push((self.full_id(&id.to_string())?, body)),
                None => states.set(id, body),
            }
        }
        for (id, body) in renamed {
            if states.insert(id.as_str().into(), body).is_some() {
                return Err(error!("two states have the id '{id}'").hint("rename one of them"));
            }
        }
        Ok(())
    }

    fn rename_targets(&self, argument: &mut Value) -> Result<()> {
        let Value::Map(argument) = argument else { return Ok(()) };
        let Some((Value::Str(name), Value::List(targets))) = argument.first_mut() else { return Ok(()) };
        for target in targets.iter_mut().filter(|_| REQUISITES.contains(&name.trim_end_matches("_in"))) {
            if let Value::Map(target) = target
                && let Some((_, Value::Str(id))) = target.first_mut()
            {
                *id = self.full_id(id)?;
            }
        }
        Ok(())
    }
}

fn argument_named<'v>(argument: &'v mut Value, name: &str) -> Option<&'v mut Value> {
    if let Value::Map(argument) = argument { argument.get_mut(name) } else { None }
}

/// The module and the arguments of each state under one id.
fn declarations(body: &mut Value) -> Vec<(String, &mut Vec<Value>)> {
    let Value::Map(body) = body else { return Vec::new() };
    let each = body.iter_mut().filter_map(|(function, arguments)| match arguments {
        Value::List(arguments) => Some((function.as_str()?.split('.').next()?.to_owned(), arguments)),
        _ => None,
    });
    each.collect()
}

/// The id and the arguments of each `stateconf.set`.
fn declared(states: &Value) -> Vec<(String, Map)> {
    let each = states.as_map().into_iter().flatten().filter_map(|(id, body)| {
        let arguments = body.get("stateconf").or_else(|| body.get(FUNCTION))?.as_list()?;
        Some((id.to_string(), arguments.iter().filter_map(|argument| argument.as_map()?.first()).collect()))
    });
    each.collect()
}
