//! The methods of Python's built-in types.

mod collections;
mod encoding;
mod text;

pub(super) use collections::{pairs_of, update};
pub(super) use encoding::encode;
pub(super) use text::{capitalize, center, join, replace, split_lines, strip};

use super::args::Args;
use super::eval::{Machine, Special};
use super::object::{Object, SequenceKind};
use crate::error::{Result, error};

type Method = fn(&Machine, &Object, Args) -> Result<Object>;
type Table = &'static [(&'static str, Method)];

fn tables(receiver: &Object) -> &'static [Table] {
    match receiver {
        Object::Str(_) => &[text::METHODS],
        Object::Markup(_) => &[text::METHODS, text::MARKUP_METHODS],
        Object::Bytes(_) => &[encoding::BYTES_METHODS],
        Object::Dict(_) => &[collections::DICT_METHODS],
        Object::Set(_) => &[collections::SET_METHODS],
        Object::Sequence(list) if list.kind == SequenceKind::List => {
            &[collections::LIST_METHODS, collections::SEQUENCE_METHODS]
        }
        Object::Sequence(sequence) if sequence.kind.has_positions() => &[collections::SEQUENCE_METHODS],
        Object::Int(_) | Object::Bool(_) => &[INT_METHODS],
        Object::Float(_) => &[FLOAT_METHODS],
        Object::Special(special) => match **special {
            Special::Loop(_) => &[LOOP_METHODS],
            Special::Cycler { .. } => &[CYCLER_METHODS],
            Special::Salt => &[SALT_METHODS],
            _ => &[],
        },
        _ => &[],
    }
}

fn all(receiver: &Object) -> impl Iterator<Item = &'static (&'static str, Method)> + use<> {
    tables(receiver).iter().copied().flatten()
}

pub(super) fn find(receiver: &Object, name: &str) -> Option<&'static str> {
    all(receiver).map(|(known, _)| *known).find(|known| *known == name)
}

/// What a misspelt attribute of `receiver` may have meant.
pub(super) fn member_names(receiver: &Object) -> Vec<String> {
    let attributes = receiver.as_special().map(Special::member_names).unwrap_or_default();
    all(receiver).map(|(name, _)| (*name).to_owned()).chain(attributes).collect()
}

pub(super) fn call(machine: &Machine, receiver: &Object, name: &str, args: Args) -> Result<Object> {
    match all(receiver).find(|(known, _)| *known == name) {
        Some((_, method)) => method(machine, receiver, args),
        None => Err(error!("{} has no method '{name}'", receiver.kind())),
    }
}

const INT_METHODS: Table = &[
    ("bit_count", |_, it, args| {
        args.none().and(it.int()).map(|it| Object::Int(it.unsigned_abs().count_ones().into()))
    }),
    ("bit_length", |_, it, args| {
        args.none().and(it.int()).map(|it| Object::Int((64 - it.unsigned_abs().leading_zeros()).into()))
    }),
];

const FLOAT_METHODS: Table =
    &[("is_integer", |_, it, args| args.none().and(it.float()).map(|it| (it.fract() == 0.0).into()))];

const LOOP_METHODS: Table = &[
    ("changed", |_, it, args| match it.as_special() {
        Some(Special::Loop(state)) => state.changed(args),
        _ => Err(it.is_not("a loop")),
    }),
    ("cycle", |_, it, args| match it.as_special() {
        Some(Special::Loop(state)) => state.cycle(args),
        _ => Err(it.is_not("a loop")),
    }),
];

const CYCLER_METHODS: Table = &[
    ("next", |_, it, args| move_cycler(it, args, |position| position + 1)),
    ("reset", |_, it, args| move_cycler(it, args, |_| 0).map(|_| Object::None)),
];

/// Returns the item that was current.
fn move_cycler(cycler: &Object, args: Args, next: fn(usize) -> usize) -> Result<Object> {
    args.none()?;
    let Some(Special::Cycler { items, position }) = cycler.as_special() else {
        return Err(cycler.is_not("a cycler"));
    };
    let items = items.items();
    let before = position.replace(next(position.get()).checked_rem(items.len()).unwrap_or(0));
    Ok(items.get(before).cloned().into())
}

const SALT_METHODS: Table = &[("get", |machine, _, args| {
    let [name, default] = args.bind(["key", "default"])?;
    Ok(machine.salt_function(name.text()?.to_owned())?.unwrap_or_else(|| default.or(Object::None)))
})];
