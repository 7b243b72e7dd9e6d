//! Filters that order, pick from and reshape sequences.

use super::Table;
use crate::error::{Result, error};
use crate::render::jinja::args::{Arg, Args};
use crate::render::jinja::eval::Machine;
use crate::render::jinja::object::{Object, SequenceKind, arithmetic, compare, escape_html, sort_by_keys};
use crate::render::jinja::syntax::tree::{Comparison, Operator};
use crate::render::jinja::{limits, methods, predicates};

pub(super) const FILTERS: Table = &[
    ("avg", |_, it, args| args.none().and_then(|()| average(it))),
    ("batch", |_, it, args| batch(it, args)),
    ("count", length),
    ("exactly_n_true", |_, it, args| {
        let [amount] = args.bind(["amount"])?;
        Ok((count_true(it)? == amount.size_or(1)?).into())
    }),
    ("exactly_one_true", |_, it, args| args.none().and(count_true(it)).map(|count| (count == 1).into())),
    ("first", |machine, it, args| {
        args.none().and(end(it, false)).map(|item| or_undefined(machine, item, "first"))
    }),
    ("flatten", |_, it, args| {
        let [levels, keep_nulls] = args.bind(["levels", "preserve_nulls"])?;
        let mut flat = Vec::new();
        flatten(it, levels.size_or(usize::MAX)?, keep_nulls.flag(false)?, 0, &mut flat)
            .map(|()| Object::list(flat))
    }),
    ("groupby", group_by),
    ("join", |machine, it, args| {
        let [separator, attribute] = args.bind(["d", "attribute"])?;
        let items = attributes(machine, it, &attribute)?;
        let separator = separator.or("");
        let is_markup = |item: &Object| machine.autoescape.get() && matches!(item, Object::Markup(_));
        if is_markup(&separator) || items.iter().any(is_markup) {
            return methods::join(&Object::markup(escape_html(&separator)?), &items);
        }
        methods::join(&separator.to_text()?.as_ref().into(), &items)
    }),
    ("last", |machine, it, args| {
        args.none().and(end(it, true)).map(|item| or_undefined(machine, item, "last"))
    }),
    ("length", length),
    ("list", |_, it, args| args.none().and(it.iterate()).map(Object::list)),
    ("map", map),
    ("max", |machine, it, args| extreme(machine, it, args, Comparison::Greater)),
    ("min", |machine, it, args| extreme(machine, it, args, Comparison::Less)),
    ("random", |machine, it, args| {
        args.none().and(it.iterate()).map(|items| or_undefined(machine, fastrand::choice(items), "random"))
    }),
    ("reject", |machine, it, args| select(machine, it, None, args, false)),
    ("rejectattr", |machine, it, mut args| {
        select(machine, it, Some(args.shift("attribute").get()?), args, false)
    }),
    ("reverse", |_, it, args| args.none().and_then(|()| reverse(it))),
    ("select", |machine, it, args| select(machine, it, None, args, true)),
    ("selectattr", |machine, it, mut args| {
        select(machine, it, Some(args.shift("attribute").get()?), args, true)
    }),
    ("sequence", |_, it, args| {
        let is_container = it.is_list() || it.is_tuple() || matches!(it, Object::Set(_) | Object::Dict(_));
        args.none().map(|()| if is_container { it.clone() } else { Object::list(vec![it.clone()]) })
    }),
    ("slice", |_, it, args| columns(it, args)),
    ("sort", sort),
    ("sorted_ignorecase", |_, it, args| {
        args.none()?;
        let keyed = it.iterate()?.into_iter().map(|item| Ok((item.text()?.to_lowercase().into(), item)));
        sort_by_keys(keyed.collect::<Result<_>>()?, false).map(Object::list)
    }),
    ("sum", |machine, it, args| {
        let [attribute, start] = args.bind(["attribute", "start"])?;
        arithmetic::sum(&attributes(machine, it, &attribute)?, start.or(0_i64))
    }),
];

fn length(_: &Machine, value: &Object, args: Args) -> Result<Object> {
    args.none().and(value.len()).map(Object::from)
}

fn or_undefined(machine: &Machine, item: Option<Object>, which: &str) -> Object {
    item.unwrap_or_else(|| machine.nothing(error!("an empty sequence has no {which} item")))
}

fn end(value: &Object, last: bool) -> Result<Option<Object>> {
    Ok(match value {
        Object::Sequence(generator) if generator.kind == SequenceKind::Generator && !last => {
            generator.edit(|items| (!items.is_empty()).then(|| items.remove(0)))
        }
        Object::Sequence(sequence) if last => sequence.items().last().cloned(),
        Object::Sequence(sequence) => sequence.items().first().cloned(),
        _ if last => value.iterate()?.pop(),
        _ => value.iterate()?.into_iter().next(),
    })
}

fn reverse(value: &Object) -> Result<Object> {
    if value.as_str().is_some() {
        return value.slice(None, None, Some(-1));
    }
    let items = value.iterate()?.into_iter().rev().collect();
    let has_no_end =
        matches!(value, Object::Set(_)) || value.sequence_kind() == Some(SequenceKind::Generator);
    Ok(if has_no_end { Object::list(items) } else { Object::generator(items) })
}

/// Follows an `attribute=` argument such as `address.0.city`.
fn follow(
    machine: &Machine,
    item: &Object,
    path: Option<&Object>,
    default: Option<&Object>,
) -> Result<Object> {
    let step = |item: Object, key: Object| {
        let found = machine.item(&item, &key)?;
        Ok(default.filter(|_| found.is_undefined()).cloned().unwrap_or(found))
    };
    let Some(path) = path else { return Ok(item.clone()) };
    let Some(path) = path.as_str() else { return step(item.clone(), path.clone()) };
    let mut keys = path.split('.').map(|key| key.parse::<usize>().map_or_else(|_| key.into(), Object::from));
    keys.try_fold(item.clone(), step)
}

fn attributes(machine: &Machine, items: &Object, path: &Arg) -> Result<Vec<Object>> {
    items.iterate()?.iter().map(|item| follow(machine, item, path.given(), None)).collect()
}

pub(super) fn sort_key(value: Object, case_sensitive: bool) -> Object {
    value.as_str().filter(|_| !case_sensitive).map(|text| text.to_lowercase().into()).unwrap_or(value)
}

fn sort(machine: &Machine, value: &Object, args: Args) -> Result<Object> {
    let [reverse, case_sensitive, attribute] = args.bind(["reverse", "case_sensitive", "attribute"])?;
    let case_sensitive = case_sensitive.flag(false)?;
    let paths: Vec<Option<Object>> = match attribute.given().and_then(Object::as_str) {
        Some(paths) => paths.split(',').map(|path| Some(path.into())).collect(),
        None => vec![attribute.given().cloned()],
    };
    let keyed = value.iterate()?.into_iter().map(|item| {
        limits::check()?;
        let key = paths
            .iter()
            .map(|path| Ok(sort_key(follow(machine, &item, path.as_ref(), None)?, case_sensitive)));
        Ok((key.collect::<Result<Object>>()?, item))
    });
    sort_by_keys(keyed.collect::<Result<_>>()?, reverse.flag(false)?).map(Object::list)
}

fn group_by(machine: &Machine, value: &Object, args: Args) -> Result<Object> {
    let [attribute, default, case_sensitive] = args.bind(["attribute", "default", "case_sensitive"])?;
    let grouper = |item: &Object| follow(machine, item, Some(attribute.get()?), default.given());
    let key = |item: &Object| Ok(sort_key(grouper(item)?, case_sensitive.flag(false)?));
    let keyed = value.iterate()?.into_iter().map(|item| Ok((key(&item)?, item))).collect::<Result<_>>()?;
    let mut groups: Vec<(Object, Object, Vec<Object>)> = Vec::new();
    for item in sort_by_keys(keyed, false)? {
        let key = key(&item)?;
        match groups.last_mut() {
            Some((last, _, members)) if last.equals(&key)? => members.push(item),
            _ => groups.push((key, grouper(&item)?, vec![item])),
        }
    }
    let group =
        |(_, grouper, members)| Object::sequence(SequenceKind::Group, vec![grouper, Object::list(members)]);
    Ok(groups.into_iter().map(group).collect())
}

/// Salt's `min` and `max` take no arguments and mind letter case. Jinja's own are served where they are given.
fn extreme(machine: &Machine, value: &Object, args: Args, wins: Comparison) -> Result<Object> {
    let [case_sensitive, attribute] = args.bind(["case_sensitive", "attribute"])?;
    let mut best: Option<(Object, Object)> = None;
    for item in value.iterate()? {
        let key = sort_key(follow(machine, &item, attribute.given(), None)?, case_sensitive.flag(true)?);
        if best.as_ref().map_or(Ok(true), |(best, _)| compare(&key, wins, best))? {
            best = Some((key, item));
        }
    }
    best.map(|(_, item)| item).ok_or_else(|| error!("the sequence is empty"))
}

fn average(value: &Object) -> Result<Object> {
    if value.has_hashable_type() {
        return super::numbers::as_float(value)
            .map(Object::Float)
            .ok_or_else(|| value.is_not("a list of numbers"));
    }
    let items = value.iterate()?;
    arithmetic::apply(&arithmetic::sum(&items, Object::Int(0))?, Operator::Divide, &items.len().into())
}

fn count_true(value: &Object) -> Result<usize> {
    value.iterate()?.iter().map(|item| item.is_true().map(usize::from)).sum()
}

/// `map` and `select` take anything false, such as `None`, to be empty.
fn items_if_any(value: &Object) -> Result<Vec<Object>> {
    if value.is_true()? { value.iterate() } else { Ok(Vec::new()) }
}

fn map(machine: &Machine, value: &Object, mut args: Args) -> Result<Object> {
    let items = items_if_any(value)?;
    let mapped: Result<_> = if let Some(name) = args.shift("filter").optional_text()? {
        let filter = super::find(name).ok_or_else(|| super::unknown(name))?;
        items.iter().map(|item| limits::check().and_then(|()| filter(machine, item, args.clone()))).collect()
    } else {
        let [attribute, default] = args.bind(["attribute", "default"])?;
        items.iter().map(|item| follow(machine, item, Some(attribute.get()?), default.given())).collect()
    };
    mapped.map(Object::generator)
}

fn select(
    machine: &Machine,
    value: &Object,
    path: Option<&Object>,
    mut args: Args,
    wanted: bool,
) -> Result<Object> {
    let name = args.shift("test");
    let mut kept = Vec::new();
    let test =
        name.optional_text()?.map(|name| predicates::find(name).ok_or_else(|| predicates::unknown(name)));
    for item in items_if_any(value)? {
        let subject = follow(machine, &item, path, None)?;
        if test.clone().transpose()?.map_or_else(|| subject.is_true(), |test| test(&subject, args.clone()))?
            == wanted
        {
            kept.push(item);
        }
    }
    Ok(Object::generator(kept))
}

fn positive(count: &Arg) -> Result<usize> {
    let count = Some(count.size()?)
        .filter(|count| *count > 0)
        .ok_or_else(|| error!("the count must be above zero"))?;
    limits::list_size(count).map(|()| count)
}

fn batch(value: &Object, args: Args) -> Result<Object> {
    let [size, filler] = args.bind(["linecount", "fill_with"])?;
    let (items, size) = (value.iterate()?, positive(&size)?);
    let row = |items: &[Object]| {
        items.iter().chain(filler.given().into_iter().cycle()).take(size).cloned().collect()
    };
    Ok(Object::generator(items.chunks(size).map(row).collect()))
}

fn columns(value: &Object, args: Args) -> Result<Object> {
    let [count, filler] = args.bind(["slices", "fill_with"])?;
    let (mut items, count) = (value.iterate()?.into_iter(), positive(&count)?);
    let (height, taller) = (items.len() / count, items.len() % count);
    let column = |index| {
        let filler = filler.given().filter(|_| index >= taller).cloned();
        items.by_ref().take(height + usize::from(index < taller)).chain(filler).collect()
    };
    Ok(Object::generator((0..count).map(column).collect()))
}

fn flatten(
    value: &Object,
    levels: usize,
    keep_nulls: bool,
    depth: usize,
    flat: &mut Vec<Object>,
) -> Result<()> {
    limits::value_depth(depth)?;
    for item in value.iterate()? {
        if !keep_nulls && (matches!(item, Object::None) || matches!(item.as_str(), Some("None" | "null"))) {
            continue;
        }
        if depth < levels && super::is_collection(&item)? {
            flatten(&item, levels, keep_nulls, depth + 1, flat)?;
        } else {
            limits::list_size(flat.len())?;
            flat.push(item);
        }
    }
    Ok(())
}
