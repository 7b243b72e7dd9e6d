//! JMESPath's functions.

use super::parser::Query;
use super::{is_number, search};
use crate::error::{Result, error};
use crate::render::jinja::args::Args;
use crate::render::jinja::methods;
use crate::render::jinja::object::numbers::{parse_float, parse_int, truncate};
use crate::render::jinja::object::{Dict, Object, arithmetic, sort_by_keys};
use crate::render::jinja::syntax::tree::Operator;
use crate::value::json::{self, JsonOptions};

/// `key` is the argument written with `&`. Its place among `arguments` holds `None`.
pub(super) fn call(name: &str, arguments: &[Object], key: Option<&Query>) -> Result<Object> {
    let keyed = |list: &Object| -> Result<Vec<(Object, Object)>> {
        let items = items_of(list)?.into_iter();
        items.map(|item| Ok((search(key.unwrap_or(&Query::Current), &item)?, item))).collect()
    };
    let sum = |list| arithmetic::sum(&items_of(list)?, Object::Int(0));
    Ok(match (name, arguments, key) {
        ("abs", [number], None) if number.float()? < 0.0 => arithmetic::negate(number)?,
        ("abs", [number], None) => number.clone(),
        ("avg", [list], None) if items_of(list)?.is_empty() => Object::None,
        ("avg", [list], None) => arithmetic::apply(&sum(list)?, Operator::Divide, &list.len()?.into())?,
        ("ceil", [number], None) => truncate(number.float()?.ceil())?.into(),
        ("contains", [whole, part], None) => whole.contains(part)?.into(),
        ("ends_with", [text, end], None) => text.text()?.ends_with(end.text()?).into(),
        ("floor", [number], None) => truncate(number.float()?.floor())?.into(),
        ("join", [separator, list], None) => methods::join(separator, &items_of(list)?)?,
        ("keys", [dict], None) => dict.mapping()?.entries().keys().cloned().collect(),
        ("length", [value], None) => value.len()?.into(),
        ("map", [_, list], Some(_)) => keyed(list)?.into_iter().map(|(mapped, _)| mapped).collect(),
        ("max" | "min", [list], None) | ("max_by" | "min_by", [list, _], Some(_)) => {
            sort_by_keys(keyed(list)?, name.starts_with("max"))?.into_iter().next().into()
        }
        ("merge", dicts, None) => {
            let merged = Dict::empty(false);
            dicts.iter().try_for_each(|dict| methods::update(&merged, Args::of([dict.clone()])))?;
            Object::Dict(merged)
        }
        ("not_null", values, None) => {
            values.iter().find(|value| !matches!(value, Object::None)).cloned().into()
        }
        ("reverse", [value], None) => value.slice(None, None, Some(-1))?,
        ("sort", [list], None) | ("sort_by", [list, _], Some(_)) => {
            Object::list(sort_by_keys(keyed(list)?, false)?)
        }
        ("starts_with", [text, start], None) => text.text()?.starts_with(start.text()?).into(),
        ("sum", [list], None) => sum(list)?,
        ("to_array", [value], None) if !value.is_list() => Object::list(vec![value.clone()]),
        ("to_number", [value], None) if !is_number(value) => {
            let text = value.as_str().unwrap_or_default();
            parse_int(text, 10).transpose()?.map_or_else(|| parse_float(text).into(), Object::Int)
        }
        ("to_string", [value], None) if value.as_str().is_none() => {
            let options =
                JsonOptions { separators: Some((",".into(), ":".into())), ..JsonOptions::default() };
            json::dumps(&value.to_value()?, &options).into()
        }
        ("to_array" | "to_number" | "to_string", [value], None) => value.clone(),
        ("type", [value], None) => type_name(value).into(),
        ("values", [dict], None) => dict.mapping()?.entries().values().cloned().collect(),
        _ => {
            return Err(
                error!("no function `{name}` takes these arguments").hint("check it against jmespath.org")
            );
        }
    })
}

fn items_of(list: &Object) -> Result<Vec<Object>> {
    if list.is_list() { list.iterate() } else { Err(list.is_not("a list")) }
}

fn type_name(value: &Object) -> &'static str {
    match value {
        Object::Bool(_) => "boolean",
        Object::Int(_) | Object::Float(_) => "number",
        Object::Str(_) | Object::Markup(_) => "string",
        Object::Sequence(_) => "array",
        Object::Dict(_) => "object",
        _ => "null",
    }
}
