//! `json_query`: JMESPath. The crate of that name sorts keys, which would reorder what is written to files.

mod functions;
mod parser;

use parser::Query;

use super::Table;
use crate::error::Result;
use crate::render::jinja::limits;
use crate::render::jinja::object::{Object, compare};
use crate::render::jinja::syntax::tree::Comparison;

pub(super) const FILTERS: Table =
    &[("json_query", |_, it, args| search(&parser::parse(args.one("expr")?.text()?)?, it.defined()?))];

fn is_number(value: &Object) -> bool {
    matches!(value, Object::Int(_) | Object::Float(_))
}

/// Unlike in Python, zero is true.
fn is_true(value: &Object) -> Result<bool> {
    if is_number(value) { Ok(true) } else { value.is_true() }
}

fn search(query: &Query, value: &Object) -> Result<Object> {
    limits::check()?;
    let all =
        |queries: &[Query]| queries.iter().map(|query| search(query, value)).collect::<Result<Vec<_>>>();
    Ok(match query {
        Query::Current => value.clone(),
        Query::Literal(literal) => literal.clone(),
        Query::Field(name) => value.mapping().ok().and_then(|dict| dict.get(name)).into(),
        Query::Values => {
            value.mapping().ok().map(|dict| dict.entries().values().cloned().collect::<Object>()).into()
        }
        Query::Index(_) | Query::Slice(_) | Query::Flatten | Query::Each(..) if !value.is_list() => {
            Object::None
        }
        Query::Index(index) => value.item(&Object::Int(*index)).into(),
        Query::Slice([start, stop, step]) => value.slice(*start, *stop, *step)?,
        Query::Flatten => {
            let mut flat = Vec::new();
            for item in value.iterate()? {
                flat.extend(if item.is_list() { item.iterate()? } else { vec![item] });
                limits::list_size(flat.len())?;
            }
            Object::list(flat)
        }
        Query::Each(condition, then) => {
            let mut found = Vec::new();
            for item in value.iterate()? {
                if condition.as_ref().map_or(Ok(true), |condition| is_true(&search(condition, &item)?))? {
                    found.extend(Some(search(then, &item)?).filter(|result| !matches!(result, Object::None)));
                }
            }
            Object::list(found)
        }
        Query::Then(first, second) => search(second, &search(first, value)?)?,
        Query::Not(operand) => (!is_true(&search(operand, value)?)?).into(),
        Query::Either { left, stop_if, right } => match search(left, value)? {
            left if is_true(&left)? == *stop_if => left,
            _ => search(right, value)?,
        },
        Query::Compare(left, comparison, right) => {
            comparison_of(&search(left, value)?, *comparison, &search(right, value)?)?
        }
        Query::List(_) | Query::Dict(..) if matches!(value, Object::None) => Object::None,
        Query::List(items) => Object::list(all(items)?),
        Query::Dict(keys, values) => Object::dict(keys.iter().cloned().zip(all(values)?))?,
        Query::Reference(_) => Object::None,
        Query::Call(name, arguments) => {
            let reference = arguments.iter().find_map(|argument| match argument {
                Query::Reference(query) => Some(&**query),
                _ => None,
            });
            functions::call(name, &all(arguments)?, reference)?
        }
    })
}

fn comparison_of(left: &Object, comparison: Comparison, right: &Object) -> Result<Object> {
    let is_ordered = |value: &Object| is_number(value) || value.as_str().is_some();
    Ok(match comparison {
        Comparison::Equal | Comparison::NotEqual => {
            let is_equal = is_number(left) == is_number(right) && left.equals(right)?;
            (is_equal == (comparison == Comparison::Equal)).into()
        }
        _ if is_ordered(left) && is_ordered(right) => compare(left, comparison, right)?.into(),
        _ => Object::None,
    })
}
