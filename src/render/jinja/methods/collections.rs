//! Methods of lists, tuples, dictionaries and sets.

use super::Table;
use crate::error::{Error, Result, error};
use crate::render::jinja::args::Args;
use crate::render::jinja::eval::Machine;
use crate::render::jinja::limits;
use crate::render::jinja::object::{Dict, Object, SequenceKind, slice_bounds, sort_by_keys, wrap_index};

pub(super) const SEQUENCE_METHODS: Table = &[
    ("count", |_, it, args| {
        let wanted = args.one("value")?;
        let count =
            it.iterate()?.iter().map(|item| item.equals(&wanted).map(usize::from)).sum::<Result<usize>>();
        count.map(Object::from)
    }),
    ("index", |_, it, args| {
        let ([wanted, start, stop], items) = (args.bind(["value", "start", "stop"])?, it.iterate()?);
        let (start, stop) = slice_bounds(start.optional_int()?, stop.optional_int()?, items.len());
        let found = wanted.get()?.position_in(items.get(start..stop).unwrap_or_default())?;
        found.map(|at| (start + at).into()).ok_or_else(|| absent(&wanted.or(Object::None)))
    }),
];

pub(super) const LIST_METHODS: Table = &[
    ("append", |_, it, args| extend(it, vec![args.one("object")?])),
    ("clear", |_, it, args| args.none().and_then(|()| edit(it, Vec::clear))),
    ("copy", |_, it, args| args.none().and(it.iterate()).map(Object::list)),
    ("extend", |_, it, args| extend(it, args.one("iterable")?.iterate()?)),
    ("insert", |_, it, args| {
        let ([index, item], len) = (args.bind(["index", "object"])?, it.len()?);
        let (at, item) = (slice_bounds(Some(index.int()?), None, len).0.min(len), item.get()?.clone());
        limits::list_size(len + 1).and(limits::work((len - at) / 16))?;
        edit(it, |items| items.insert(at, item))
    }),
    ("pop", |_, it, args| {
        let [index] = args.bind(["index"])?;
        let at = wrap_index(index.int_or(-1)?, it.len()?);
        take(it, at.ok_or_else(|| error!("the list has no such item").hint("check its length first"))?)
    }),
    ("remove", |_, it, args| {
        let unwanted = args.one("value")?;
        take(it, unwanted.position_in(&it.iterate()?)?.ok_or_else(|| absent(&unwanted))?)
            .map(|_| Object::None)
    }),
    ("reverse", |_, it, args| {
        args.none().and(limits::work(it.len()?)).and_then(|()| edit(it, |items| items.reverse()))
    }),
    ("sort", sort),
];

pub(super) const DICT_METHODS: Table = &[
    ("get", |_, it, args| {
        let [key, default] = args.bind(["key", "default"])?;
        key.get()?.hashable()?;
        Ok(it.item(key.get()?).unwrap_or_else(|| default.or(Object::None)))
    }),
    ("items", |_, it, args| {
        args.none().and(pairs_of(it)).map(|pairs| Object::sequence(SequenceKind::Items, pairs))
    }),
    ("update", |_, it, args| update(it.mapping()?, args).map(|()| Object::None)),
    ("clear", |_, it, args| clear(it.mapping()?, args)),
    ("copy", |_, it, args| args.none().and(it.mapping()).map(|dict| Object::Dict(dict.copy()))),
    ("fromkeys", |_, _, args| {
        let [keys, value] = args.bind(["iterable", "value"])?;
        let value = value.or(Object::None);
        Object::dict(keys.get()?.iterate()?.into_iter().map(|key| (key, value.clone())))
    }),
    ("keys", |_, it, args| {
        args.none().and(it.iterate()).map(|keys| Object::sequence(SequenceKind::Keys, keys))
    }),
    ("pop", |_, it, args| {
        let [key, default] = args.bind(["key", "default"])?;
        it.mapping()?.remove(key.get()?)?.or(default.value).ok_or_else(|| absent(&key.or(Object::None)))
    }),
    ("popitem", |_, it, args| {
        let [last] = args.bind(["last"])?;
        let at = if last.flag(true)? { it.len()?.saturating_sub(1) } else { 0 };
        let (key, value) = it.mapping()?.edit(|entries| entries.shift_remove_index(at)).ok_or_else(empty)?;
        Ok(Object::tuple([key, value]))
    }),
    ("setdefault", |_, it, args| {
        let [key, default] = args.bind(["key", "default"])?;
        let value = it.item(key.get()?).unwrap_or_else(|| default.or(Object::None));
        it.mapping()?.insert(key.get()?.clone(), value.clone()).map(|()| value)
    }),
    ("values", |_, it, args| {
        args.none()?;
        Ok(Object::sequence(SequenceKind::Values, it.mapping()?.entries().values().cloned().collect()))
    }),
];

pub(super) const SET_METHODS: Table = &[
    ("add", |_, it, args| members(it)?.insert(args.one("element")?, Object::None).map(|()| Object::None)),
    ("clear", |_, it, args| clear(members(it)?, args)),
    ("copy", |_, it, args| args.none().and(it.iterate()).and_then(Object::set)),
    ("difference", |_, it, args| combine(it, args, ONLY_FIRST)),
    ("difference_update", |_, it, args| become_set(it, &combine(it, args, ONLY_FIRST)?)),
    ("discard", |_, it, args| members(it)?.remove(&args.one("element")?).map(|_| Object::None)),
    ("intersection", |_, it, args| combine(it, args, BOTH)),
    ("intersection_update", |_, it, args| become_set(it, &combine(it, args, BOTH)?)),
    ("isdisjoint", |_, it, args| is_none_in(it, args, BOTH)),
    ("issubset", |_, it, args| is_none_in(it, args, ONLY_FIRST)),
    ("issuperset", |_, it, args| is_none_in(it, args, |first, second| second && !first)),
    ("pop", |_, it, args| {
        args.none()?;
        members(it)?.edit(|entries| entries.pop()).map(|(member, _)| member).ok_or_else(empty)
    }),
    ("remove", |_, it, args| {
        let unwanted = args.one("element")?;
        members(it)?.remove(&unwanted)?.ok_or_else(|| absent(&unwanted))
    }),
    ("symmetric_difference", |_, it, args| combine(it, args, ONLY_ONE)),
    ("symmetric_difference_update", |_, it, args| become_set(it, &combine(it, args, ONLY_ONE)?)),
    ("union", |_, it, args| combine(it, args, EITHER)),
    ("update", |_, it, args| become_set(it, &combine(it, args, EITHER)?)),
];

fn absent(item: &Object) -> Error {
    error!("{} is not in it", item.repr().unwrap_or_default()).hint("test for it with `in` first")
}

fn empty() -> Error {
    error!("it is empty").hint("check its length first")
}

fn edit(list: &Object, change: impl FnOnce(&mut Vec<Object>)) -> Result<Object> {
    let Object::Sequence(sequence) = list else { return Err(list.is_not("a list")) };
    sequence.edit(change);
    Ok(Object::None)
}

fn extend(list: &Object, more: Vec<Object>) -> Result<Object> {
    limits::list_size(list.len()? + more.len())?;
    edit(list, |items| items.extend(more))
}

fn take(list: &Object, at: usize) -> Result<Object> {
    limits::work((list.len()? - at) / 16)?;
    let mut taken = Object::None;
    edit(list, |items| taken = items.remove(at))?;
    Ok(taken)
}

fn sort(machine: &Machine, list: &Object, args: Args) -> Result<Object> {
    let [key, reverse] = args.bind(["key", "reverse"])?;
    let keyed = list.iterate()?.into_iter().map(|item| match key.given() {
        Some(key) => Ok((machine.call(key, Args::of([item.clone()]))?, item)),
        None => Ok((item.clone(), item)),
    });
    let sorted = sort_by_keys(keyed.collect::<Result<_>>()?, reverse.flag(false)?)?;
    edit(list, |items| *items = sorted)
}

/// A dictionary's entries, as tuples.
pub(in super::super) fn pairs_of(dict: &Object) -> Result<Vec<Object>> {
    Ok(dict.mapping()?.pairs().into_iter().map(|(key, value)| Object::tuple([key, value])).collect())
}

/// `dict.update`, which takes what `dict()` takes.
pub(in super::super) fn update(dict: &Dict, args: Args) -> Result<()> {
    let [source] = Args::of(args.positional).bind(["other"])?;
    let given = match &source.value {
        None => Vec::new(),
        Some(Object::Dict(other)) => other.pairs(),
        Some(pairs) if pairs.is_iterable()? => {
            pairs.iterate()?.iter().map(Object::pair).collect::<Result<_>>()?
        }
        Some(other) => return Err(other.is_not("a dictionary")),
    };
    limits::work(given.len())?;
    let named = args.named.into_iter().map(|(name, value)| ((*name).into(), value));
    given.into_iter().chain(named).try_for_each(|(key, value)| dict.insert(key, value))
}

fn clear(dict: &Dict, args: Args) -> Result<Object> {
    args.none().map(|()| dict.edit(|entries| entries.clear())).map(|()| Object::None)
}

fn members(set: &Object) -> Result<&Dict> {
    if let Object::Set(members) = set { Ok(members) } else { Err(set.is_not("a set")) }
}

/// Whether to keep an item, given whether it is in the first set and in the second.
type Keep = fn(bool, bool) -> bool;
const BOTH: Keep = |first, second| first && second;
const EITHER: Keep = |first, second| first || second;
const ONLY_FIRST: Keep = |first, second| first && !second;
const ONLY_ONE: Keep = |first, second| first != second;

fn combine(set: &Object, args: Args, keep: Keep) -> Result<Object> {
    args.rest()?.iter().try_fold(Object::set(set.iterate()?)?, |first, second| {
        let second = Object::set(second.iterate()?)?;
        let (in_first, in_second) = (members(&first)?, members(&second)?);
        let all = first.iterate()?.into_iter().chain(second.iterate()?);
        Object::set(all.filter(|item| keep(in_first.get(item).is_some(), in_second.get(item).is_some())))
    })
}

fn is_none_in(set: &Object, args: Args, keep: Keep) -> Result<Object> {
    Ok((combine(set, args, keep)?.len()? == 0).into())
}

fn become_set(set: &Object, new: &Object) -> Result<Object> {
    let new = members(new)?.entries().clone();
    members(set)?.edit(|entries| *entries = new);
    Ok(Object::None)
}
