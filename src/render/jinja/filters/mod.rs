//! Jinja's filters, and those that Salt adds or replaces.

mod combinations;
mod dates;
mod functions;
mod host;
mod html;
mod json_query;
mod mappings;
mod network;
mod numbers;
pub(super) mod pretty;
mod salt_text;
mod sequences;
mod serializers;
mod sets;
mod text;
mod xml;

pub(super) use html::{strip_tags, unescape_html};
pub(super) use mappings::follow_keys;
pub(super) use salt_text::regex_from;
pub(super) use serializers::load_traced;

use super::args::Args;
use super::eval::Machine;
use super::object::Object;
use crate::error::{Error, Result, error};

pub(super) type Filter = fn(&Machine, &Object, Args) -> Result<Object>;
type Table = &'static [(&'static str, Filter)];

const TABLES: &[Table] = &[
    ANY_VALUE,
    text::FILTERS,
    sequences::FILTERS,
    serializers::FILTERS,
    numbers::FILTERS,
    mappings::FILTERS,
    salt_text::FILTERS,
    sets::FILTERS,
    combinations::FILTERS,
    functions::FILTERS,
    html::FILTERS,
    network::FILTERS,
    dates::FILTERS,
    host::FILTERS,
    pretty::FILTERS,
    xml::FILTERS,
    json_query::FILTERS,
];

fn all() -> impl Iterator<Item = &'static (&'static str, Filter)> {
    TABLES.iter().copied().flatten()
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    all().map(|(name, _)| *name)
}

pub(super) fn find(name: &str) -> Option<Filter> {
    all().find(|(known, _)| *known == name).map(|(_, filter)| *filter)
}

pub(super) fn unknown(name: &str) -> Error {
    error!("there is no filter '{name}'").suggest(name, names()).hint("docs/jinja.md lists the filters")
}

const ANY_VALUE: Table = &[
    ("attr", |machine, it, args| {
        let name = args.one("name")?;
        Ok(machine
            .true_attribute(it.defined()?, &name)?
            .unwrap_or_else(|| machine.missing_member(it, &name, None)))
    }),
    ("d", default),
    ("default", default),
    ("is_iter", |_, it, args| args.none().and(is_collection(it)).map(Object::from)),
    ("is_list", |_, it, args| args.none().map(|()| it.is_list().into())),
    ("method_call", |machine, it, mut args| {
        let name = args.shift("f_name");
        let method = machine.true_attribute(it.defined()?, name.get()?)?;
        method.map_or(Ok(Object::None), |method| machine.call(&method, args))
    }),
    ("skip", |_, _, args| args.none().map(|()| "".into())),
    ("to_bool", |_, it, args| args.none().and(to_bool(it)).map(Object::from)),
];

fn default(_: &Machine, value: &Object, args: Args) -> Result<Object> {
    let [fallback, if_false] = args.bind(["default_value", "boolean"])?;
    let is_lacking = value.is_undefined() || (if_false.flag(false)? && !value.is_true()?);
    Ok(if is_lacking { fallback.or("") } else { value.clone() })
}

/// Whether it can be looped over and is not a string.
fn is_collection(value: &Object) -> Result<bool> {
    Ok(value.as_str().is_none() && value.is_iterable()?)
}

fn to_bool(value: &Object) -> Result<bool> {
    Ok(match (value.as_str(), value.as_int()) {
        (Some(text), _) => matches!(text.to_lowercase().as_str(), "yes" | "1" | "true"),
        (_, Some(number)) => number > 0,
        _ => !value.has_hashable_type() && value.len()? > 0,
    })
}
