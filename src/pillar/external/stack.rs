//! `stack`: layers of YAML templates, each of which can read what the ones before it made.

use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Compiler, Sourced};
use crate::arguments::{Call, FromValue};
use crate::error::{Result, error};
use crate::render::Data;
use crate::tree::{Roots, expand_glob};
use crate::value::{Map, Value, map};

/// The key that chooses how a dictionary, or as its first item a list, is merged.
const MARKER: &str = "__";

pub(super) fn read(compiler: &mut Compiler, call: Call, pillar: &Map) -> Result<Sourced> {
    let mut stack = Sourced::default();
    for list in Vec::<Utf8PathBuf>::from_value(call.positional.into())? {
        if !list.is_file() {
            return Err(error!("{list} does not exist").hint("correct the path"));
        }
        add_layers(compiler, &list, pillar, &mut stack)?;
    }
    for list in chosen_lists(compiler, &call.named, pillar)?.iter().filter(|list| list.is_file()) {
        add_layers(compiler, list, pillar, &mut stack)?;
    }
    Ok(stack)
}

/// The lists that `pillar:KEY`, `grains:KEY` and `opts:KEY` choose by value.
fn chosen_lists(compiler: &Compiler, choosers: &Map, pillar: &Map) -> Result<Vec<Utf8PathBuf>> {
    let env = compiler.environment();
    let mut lists = Vec::new();
    for (chooser, choices) in choosers {
        let value = match chooser.to_string().split_once(':') {
            Some(("pillar", path)) => pillar.traverse(path, ":").cloned(),
            Some(("opts", path)) => compiler.renderer(&Map::new()).opts().traverse(path, ":").cloned(),
            Some(("grains", path)) => compiler.grain_at(path)?,
            _ => {
                return Err(
                    error!("cannot choose by '{chooser}'").hint("start it with pillar:, grains: or opts:")
                );
            }
        };
        let (value, choices) = (value.unwrap_or_default(), Map::from_value(choices.clone())?);
        let chosen =
            choices.get(&value).or_else(|| choices.get("__env__").filter(|_| value.as_str() == Some(env)));
        let paths = Vec::<String>::from_value(chosen.cloned().unwrap_or_default())?;
        lists.extend(paths.iter().map(|path| path.replace("__env__", env).into()));
    }
    Ok(lists)
}

fn add_layers(compiler: &mut Compiler, list: &Utf8Path, pillar: &Map, stack: &mut Sourced) -> Result<()> {
    let folder = list.parent().filter(|folder| *folder != "").unwrap_or(".".as_ref());
    let roots = Roots::of_folder(folder);
    // Salt gives these templates a stock Jinja, whatever the configuration says.
    let stock = map! {
        "allow_undefined" => true,
        "jinja_env" => map! {},
        "jinja_sls_env" => map! {},
        "jinja_trim_blocks" => false,
        "jinja_lstrip_blocks" => false,
    };
    let renderer = compiler.renderer(pillar).with_roots(&roots).with_settings(stock);
    let render = |path: &str, pipeline, stack: &Map| -> Result<Data> {
        let file = roots.find("base", path)?.ok_or_else(|| error!("{path} is not a file inside {folder}"))?;
        let variables = map! {
            "stack" => stack.clone(),
            "minion_id" => compiler.host.id(),
            "pillarenv" => compiler.pillarenv.clone(),
            "saltenv" => "base",
            "ymlpath" => &file.location,
            "__stack__" => map! { "cfg_path" => list },
        };
        renderer.file_as_data(&file, Some(pipeline), variables)
    };
    let text = render(list.file_name().unwrap_or_default(), "jinja", &stack.data)?.value.to_string();
    let patterns = match crate::yaml::load(&text, list.as_str()).map(|document| document.value) {
        Ok(Value::List(items)) => items.iter().map(Value::to_string).collect(),
        _ => text.lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>(),
    };
    let folder = camino::absolute_utf8(folder).unwrap_or_else(|_| folder.into());
    let escaped = Utf8PathBuf::from(glob::Pattern::escape(folder.as_str()));
    for pattern in patterns.iter().filter(|pattern| !pattern.is_empty() && !pattern.starts_with('#')) {
        for path in expand_glob(&escaped.join(pattern))? {
            let layer =
                render(path.strip_prefix(&folder).unwrap_or(&path).as_str(), "jinja|yaml", &stack.data)?;
            let place = layer.place(&[]);
            let merged = crate::pillar::dictionary(layer.value.clone())
                .and_then(|new| merge_maps(&mut stack.data, new));
            merged.map_err(|error| error.at(place))?;
            stack.parts.extend(Sourced::rendered(Map::new(), layer).parts);
        }
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Strategy {
    MergeLast,
    MergeFirst,
    Overwrite,
    Remove,
}

fn strategy(marked: Option<Value>) -> Result<Strategy> {
    match marked.map(|name| name.to_string()).as_deref() {
        None | Some("merge-last") => Ok(Strategy::MergeLast),
        Some("merge-first") => Ok(Strategy::MergeFirst),
        Some("overwrite") => Ok(Strategy::Overwrite),
        Some("remove") => Ok(Strategy::Remove),
        Some(other) => {
            Err(error!("'{other}' is not a strategy")
                .hint("use merge-last, merge-first, overwrite or remove"))
        }
    }
}

fn take_list_marker(items: &mut Vec<Value>) -> Option<Value> {
    let marked = items.first()?.get(MARKER)?.clone();
    items.remove(0);
    Some(marked)
}

fn unmarked(mut value: Value) -> Value {
    match &mut value {
        Value::Map(entries) => {
            entries.take(MARKER);
            entries.values_mut().for_each(|inner| *inner = unmarked(std::mem::take(inner)));
        }
        Value::List(items) => _ = take_list_marker(items),
        _ => {}
    }
    value
}

fn merge_maps(stack: &mut Map, mut layer: Map) -> Result<()> {
    let strategy = strategy(layer.take(MARKER))?;
    match strategy {
        Strategy::Remove => {
            stack.retain(|key, _| !layer.contains_key(key));
            return Ok(());
        }
        Strategy::Overwrite => stack.clear(),
        _ => {}
    }
    for (key, mut new) in layer {
        let Some(old) = stack.get_mut(&key) else {
            stack.insert(key, unmarked(new));
            continue;
        };
        if strategy == Strategy::MergeFirst {
            new = std::mem::replace(old, unmarked(new));
        }
        match (old, new) {
            (Value::Map(old), Value::Map(new)) => merge_maps(old, new)?,
            (Value::List(old), Value::List(new)) => merge_lists(old, new)?,
            (old, new) => *old = unmarked(new),
        }
    }
    Ok(())
}

fn merge_lists(stack: &mut Vec<Value>, mut layer: Vec<Value>) -> Result<()> {
    match strategy(take_list_marker(&mut layer))? {
        Strategy::MergeLast => stack.append(&mut layer),
        Strategy::MergeFirst => _ = stack.splice(..0, layer),
        Strategy::Overwrite => *stack = layer,
        Strategy::Remove => {
            let removed: HashSet<Value> = layer.into_iter().collect();
            stack.retain(|item| !removed.contains(item));
        }
    }
    Ok(())
}
