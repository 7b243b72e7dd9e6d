//! Filters for dictionaries.

use std::rc::Rc;

use super::Table;
use super::sequences::sort_key;
use crate::error::{Result, error};
use crate::render::jinja::args::Args;
use crate::render::jinja::eval::Machine;
use crate::render::jinja::methods;
use crate::render::jinja::object::numbers::parse_int;
use crate::render::jinja::object::{Dict, Object, sort_by_keys};
use crate::yaml;

pub(super) const FILTERS: Table = &[
    ("append_dict_key_value", |machine, it, args| change_at_path(machine, it, args, Some("append"))),
    ("compare_dicts", |_, it, args| compare_dicts(it, &args.one("new")?)),
    ("dictsort", |_, it, args| sorted_pairs(it, args)),
    ("extend_dict_key_value", |machine, it, args| change_at_path(machine, it, args, Some("extend"))),
    ("from_entries", |_, it, args| args.none().and_then(|()| from_entries(it))),
    ("items", |_, it, args| {
        args.none()?;
        Ok(Object::generator(if it.is_undefined() { Vec::new() } else { methods::pairs_of(it)? }))
    }),
    ("mysql_to_dict", rows_of_table),
    ("set_dict_key_value", |machine, it, args| change_at_path(machine, it, args, None)),
    ("to_entries", |_, it, args| args.none().and_then(|()| to_entries(it))),
    ("traverse", |_, it, args| traverse(it, args)),
    ("update_dict_key_value", |machine, it, args| change_at_path(machine, it, args, Some("update"))),
];

fn sorted_pairs(value: &Object, args: Args) -> Result<Object> {
    let [case_sensitive, by, reverse] = args.bind(["case_sensitive", "by", "reverse"])?;
    let by_value = match by.text_or("key")? {
        "key" => false,
        "value" => true,
        other => return Err(error!("cannot sort by '{other}'").hint("use key or value")),
    };
    let case_sensitive = case_sensitive.flag(false)?;
    let keyed = value.mapping()?.pairs().into_iter().map(|(key, value)| {
        (sort_key(if by_value { &value } else { &key }.clone(), case_sensitive), Object::tuple([key, value]))
    });
    sort_by_keys(keyed.collect(), reverse.flag(false)?).map(Object::list)
}

fn traverse(value: &Object, args: Args) -> Result<Object> {
    let [path, default, delimiter] = args.bind(["key", "default", "delimiter"])?;
    let keys = match path.get()? {
        Object::Int(index) => vec![Object::Int(*index)],
        text @ (Object::Str(_) | Object::Markup(_)) => {
            text.text()?.split(delimiter.text_or(":")?).map(Object::from).collect()
        }
        keys => keys.iterate()?,
    };
    Ok(follow_keys(value.defined()?, &keys).unwrap_or_else(|| default.or(Object::None)))
}

/// As `Map::traverse`, but what it finds is the template's own object.
pub(in super::super) fn follow_keys(value: &Object, keys: &[Object]) -> Option<Object> {
    let step = |within: Object, key: &Object| {
        if !within.is_list() {
            return within
                .item(key)
                .or_else(|| within.mapping().ok()?.get(&yaml::command_line_value(key.as_str()?).into()));
        }
        let key =
            key.as_str().and_then(|text| parse_int(text, 10)?.ok()).map_or_else(|| key.clone(), Object::Int);
        // A dictionary inside the list that has the key wins over a position.
        within
            .iterate()
            .ok()?
            .iter()
            .find_map(|item| item.mapping().ok()?.get(&key))
            .or_else(|| within.item(&key))
    };
    keys.iter().try_fold(value.clone(), step)
}

/// Sets the entry at a path, or calls `method` on it. What is missing on the way is made.
fn change_at_path(machine: &Machine, root: &Object, args: Args, method: Option<&str>) -> Result<Object> {
    let [path, value, delimiter, ordered] = args.bind(["keys", "value", "delimiter", "ordered_dict"])?;
    let (value, ordered) = (value.get()?.clone(), ordered.flag(false)?);
    let mut keys: Vec<Object> = path.text()?.split(delimiter.text_or(":")?).map(Object::from).collect();
    let last = keys.pop().unwrap_or(Object::None);
    let mut dict: Rc<Dict> = root.mapping()?.clone();
    for key in keys {
        let inner = if let Some(Object::Dict(inner)) = dict.get(&key) { inner } else { Dict::empty(ordered) };
        dict.insert(key, Object::Dict(inner.clone()))?;
        dict = inner;
    }
    let Some(method) = method else { return dict.insert(last, value).map(|()| root.clone()) };
    let entry = match dict.get(&last) {
        None | Some(Object::None) if method == "update" => Object::Dict(Dict::empty(ordered)),
        None | Some(Object::None) => Object::list(Vec::new()),
        Some(entry) => entry,
    };
    methods::call(machine, &entry, method, Args::of([value]))?;
    dict.insert(last, entry).map(|()| root.clone())
}

fn compare_dicts(old: &Object, new: &Object) -> Result<Object> {
    let (before, after, changes) = (old.mapping()?, new.mapping()?, Dict::empty(false));
    for key in new.iterate()?.into_iter().chain(old.iterate()?) {
        let change = match (before.get(&key), after.get(&key)) {
            (Some(old), Some(new)) if old.equals(&new)? => continue,
            (Some(old), None) => [("new", "".into()), ("old", old)],
            (old, new) => [("old", old.unwrap_or_else(|| "".into())), ("new", new.into())],
        };
        changes.insert(key, Object::dict(change.map(|(label, value)| (label.into(), value)))?)?;
    }
    Ok(Object::Dict(changes))
}

fn to_entries(value: &Object) -> Result<Object> {
    let pairs = match value.is_list() {
        true => (0_usize..).map(Object::from).zip(value.iterate()?).collect(),
        false => value.mapping()?.pairs(),
    };
    pairs
        .into_iter()
        .map(|(key, value)| Object::dict([("key".into(), key), ("value".into(), value)]))
        .collect()
}

fn from_entries(entries: &Object) -> Result<Object> {
    let result = Dict::empty(false);
    for entry in entries.iterate()? {
        let pairs = entry.mapping()?.pairs();
        let field = |wanted: &str| {
            let found = pairs
                .iter()
                .rfind(|(name, _)| name.as_str().is_some_and(|name| name.eq_ignore_ascii_case(wanted)));
            found.map(|(_, value)| value.clone())
        };
        if let Some(key) =
            ["key", "name"].into_iter().filter_map(field).find(|key| key.is_true() != Ok(false))
        {
            result.insert(key, field("value").into())?;
        }
    }
    Ok(Object::Dict(result))
}

/// The lines of a table that the `mysql` program drew, by the column `key`.
fn rows_of_table(machine: &Machine, lines: &Object, args: Args) -> Result<Object> {
    let (key, rows) = (args.one("key")?, Dict::empty(false));
    let mut headings: Vec<Object> = Vec::new();
    for line in lines.iterate()? {
        let line = line.text()?;
        if line.starts_with('+') || !line.contains('|') {
            continue;
        }
        let mut cells: Vec<Object> = line.split('|').skip(1).map(|cell| cell.trim().into()).collect();
        cells.pop();
        if headings.is_empty() {
            headings = cells;
            continue;
        }
        let cells = cells.iter().map(|cell| super::numbers::to_number(machine, cell, Args::default()));
        let row = Object::dict(headings.iter().cloned().zip(cells.collect::<Result<Vec<_>>>()?))?;
        rows.insert(row.item(&key).ok_or_else(|| error!("the table has no such column"))?, row)?;
    }
    Ok(Object::Dict(rows))
}
