//! Jinja's tests, the words after `is`, and those that Salt adds.

use super::args::Args;
use super::eval::Special;
use super::filters;
use super::object::{Object, arithmetic, compare};
use super::syntax::tree::{Comparison, Operator};
use crate::error::{Error, Result, error};

pub(super) type Predicate = fn(&Object, Args) -> Result<bool>;

macro_rules! is_a {
    ($pattern:pat) => {
        |it, args| args.none().map(|()| matches!(it, $pattern))
    };
}

macro_rules! compares {
    ($comparison:ident) => {
        |it, args| compare(it, Comparison::$comparison, &args.one("other")?)
    };
}

/// Each test with all its names.
const PREDICATES: &[(&[&str], Predicate)] = &[
    (&["boolean"], is_a!(Object::Bool(_))),
    (&["callable"], |it, args| {
        args.none().map(|()| it.is_undefined() || it.as_special().is_some_and(Special::is_callable))
    }),
    (&["defined"], |it, args| args.none().map(|()| !it.is_undefined())),
    (&["divisibleby"], |it, args| has_remainder(it, &args.one("num")?, 0)),
    (&["eq", "==", "equalto"], compares!(Equal)),
    (&["escaped"], is_a!(Object::Markup(_))),
    (&["even"], |it, args| args.none().and_then(|()| has_remainder(it, &Object::Int(2), 0))),
    (&["false"], is_a!(Object::Bool(false))),
    (&["filter"], |it, args| args.none().map(|()| it.as_str().and_then(filters::find).is_some())),
    (&["float"], is_a!(Object::Float(_))),
    (&["ge", ">="], compares!(GreaterOrEqual)),
    (&["gt", ">", "greaterthan"], compares!(Greater)),
    (&["in"], |it, args| args.one("seq")?.contains(it)),
    (&["integer"], is_a!(Object::Int(_))),
    (&["iterable"], |it, args| args.none().and(it.is_iterable())),
    (&["le", "<="], compares!(LessOrEqual)),
    (&["list"], |it, args| args.none().map(|()| it.is_list())),
    (&["lower"], |it, args| args.none().and(has_only(it, char::is_lowercase, char::is_uppercase))),
    (&["lt", "<", "lessthan"], compares!(Less)),
    (&["mapping"], is_a!(Object::Dict(_))),
    (&["match"], |it, args| Ok(filters::regex_from(args)?.match_start(it.text()?)?.is_some())),
    (&["ne", "!="], compares!(NotEqual)),
    (&["none"], is_a!(Object::None)),
    (&["number"], is_a!(Object::Bool(_) | Object::Int(_) | Object::Float(_))),
    (&["odd"], |it, args| args.none().and_then(|()| has_remainder(it, &Object::Int(2), 1))),
    (&["sameas"], |it, args| Ok(it.is(&args.one("other")?))),
    (&["sequence"], |it, args| args.none().map(|()| is_sequence(it))),
    (&["string"], is_a!(Object::Str(_) | Object::Markup(_))),
    (&["test"], |it, args| args.none().map(|()| it.as_str().and_then(find).is_some())),
    (&["true"], is_a!(Object::Bool(true))),
    (&["undefined"], is_a!(Object::Undefined(_))),
    (&["upper"], |it, args| args.none().and(has_only(it, char::is_uppercase, char::is_lowercase))),
];

pub(super) fn find(name: &str) -> Option<Predicate> {
    PREDICATES.iter().find(|(names, _)| names.contains(&name)).map(|(_, predicate)| *predicate)
}

pub(super) fn unknown(name: &str) -> Error {
    error!("there is no test '{name}'")
        .suggest(name, PREDICATES.iter().flat_map(|(names, _)| *names))
        .hint("docs/jinja.md lists the tests")
}

fn has_remainder(value: &Object, divisor: &Object, remainder: i64) -> Result<bool> {
    arithmetic::apply(value, Operator::Remainder, divisor)?.equals(&Object::Int(remainder))
}

fn has_only(value: &Object, wanted: fn(char) -> bool, unwanted: fn(char) -> bool) -> Result<bool> {
    value.to_text().map(|text| text.contains(wanted) && !text.contains(unwanted))
}

/// To Jinja, whatever has a length and takes a subscript.
fn is_sequence(value: &Object) -> bool {
    match value {
        Object::Undefined(missing) => missing.lenient,
        Object::Sequence(sequence) => sequence.kind.has_positions(),
        _ => matches!(value, Object::Str(_) | Object::Markup(_) | Object::Bytes(_) | Object::Dict(_)),
    }
}
