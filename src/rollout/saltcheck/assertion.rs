//! What a test says of a value. The expected value stands on the left, as in Salt.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use crate::arguments::{Arguments, Call, FromValue, arguments};
use crate::error::{Result, error};
use crate::value::{Map, Value};

#[derive(Clone, Copy)]
enum Relation {
    Equals(bool),
    Within(bool),
    Orders(&'static [Ordering]),
    Is(bool),
    Filled(bool),
}

const RELATIONS: &[(&str, &str, Relation)] = &[
    ("assertEqual", "==", Relation::Equals(true)),
    ("assertNotEqual", "!=", Relation::Equals(false)),
    ("assertIn", "IN", Relation::Within(true)),
    ("assertNotIn", "NOT IN", Relation::Within(false)),
    ("assertGreater", ">", Relation::Orders(&[Greater])),
    ("assertGreaterEqual", ">=", Relation::Orders(&[Greater, Equal])),
    ("assertLess", "<", Relation::Orders(&[Less])),
    ("assertLessEqual", "<=", Relation::Orders(&[Less, Equal])),
    ("assertTrue", "True is", Relation::Is(true)),
    ("assertFalse", "False is", Relation::Is(false)),
    ("assertEmpty", "IS EMPTY", Relation::Filled(false)),
    ("assertNotEmpty", "IS NOT EMPTY", Relation::Filled(true)),
];

arguments! {
    struct Written {
        /// Such as `assertEqual`.
        assertion: String,
        /// What the value is compared with.
        expected_return: Option<Value>,
        /// The part of the value that is meant.
        assertion_section: Option<String>,
        /// What separates its keys.
        assertion_section_delimiter: String = ":",
    }
}

pub(super) struct Assertion {
    relation: Relation,
    sign: &'static str,
    expected: Value,
    pub section: Option<String>,
    delimiter: String,
}

impl Assertion {
    pub fn read(written: Map) -> Result<Self> {
        let (written, unread) = Written::bind_loosely(Call::named(written))?;
        // A misspelt `assertion_section` would have the whole value judged.
        let known = [
            "assertion_section",
            "assertion_section_delimiter",
            "assertions",
            "args",
            "kwargs",
            "pillar_data",
        ];
        for key in unread.keys().map(Value::to_string) {
            if let Some(meant) = crate::error::closest(&key, known) {
                return Err(error!("a test has no `{key}`").hint(format!("did you mean '{meant}'?")));
            }
        }
        let &(_, sign, relation) =
            RELATIONS.iter().find(|row| row.0 == written.assertion).ok_or_else(|| {
                error!("there is no assertion '{}'", written.assertion)
                    .suggest(&written.assertion, RELATIONS.iter().map(|row| row.0))
                    .hint("write one such as assertEqual")
            })?;
        let expected = written.expected_return.unwrap_or_default();
        if expected.is_none() && !matches!(relation, Relation::Is(_) | Relation::Filled(_)) {
            return Err(
                error!("{} has nothing to compare with", written.assertion).hint("add `expected_return`")
            );
        }
        let (section, delimiter) =
            (written.assertion_section.filter(|it| !it.is_empty()), written.assertion_section_delimiter);
        Ok(Self { relation, sign, expected, section, delimiter })
    }

    /// Whether it holds, and what it claims.
    pub fn judge(&self, whole: &Value, shows_value: bool) -> (bool, String) {
        let absent = Value::Bool(false);
        let value = self
            .section
            .as_ref()
            .map_or(whole, |path| whole.traverse(path, &self.delimiter).unwrap_or(&absent));
        let holds = match self.relation {
            Relation::Equals(wanted) => (like(&self.expected, value) == *value) == wanted,
            Relation::Within(wanted) => contains(value, &self.expected) == Some(wanted),
            Relation::Orders(allowed) => {
                order(&self.expected, value).is_some_and(|found| allowed.contains(&found))
            }
            Relation::Is(wanted) => {
                *value == Value::Bool(wanted) && matches!(value, Value::Bool(_))
                    || !wanted && value.as_str() == Some("")
            }
            Relation::Filled(wanted) => value.is_truthy() == wanted,
        };
        let left = if self.expected.is_none() { String::new() } else { format!("{} ", self.expected) };
        (
            holds,
            format!("{left}{} {}", self.sign, if shows_value { value.to_string() } else { "hidden".into() }),
        )
    }
}

/// The expected value in the type of the real one, where it can be read so.
fn like(expected: &Value, value: &Value) -> Value {
    let cast = match value {
        Value::Str(_) => Some(expected.to_string().into()),
        Value::Bool(_) => bool::from_value(expected.clone()).ok().map(Value::from),
        Value::Int(_) => expected.to_string().trim().parse::<i64>().ok().map(Value::from),
        Value::Float(_) => number(expected).map(Value::from),
        _ => None,
    };
    cast.unwrap_or_else(|| expected.clone())
}

fn number(value: &Value) -> Option<f64> {
    value.to_string().trim().parse().ok()
}

/// `None` if they cannot be compared. Texts that are numbers are compared as numbers, so 9 is below 10.
fn order(expected: &Value, value: &Value) -> Option<Ordering> {
    match number(expected).zip(number(value)) {
        Some((expected, value)) => expected.partial_cmp(&value),
        None => Some(expected.to_string().as_str().cmp(value.as_str()?)),
    }
}

/// `None` if `value` holds nothing, as the `False` of a missing section does.
fn contains(value: &Value, part: &Value) -> Option<bool> {
    match value {
        Value::Str(text) => Some(text.contains(&part.to_string())),
        Value::List(items) => Some(items.contains(part)),
        Value::Map(entries) => Some(entries.contains_key(part)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::map;

    #[test]
    fn values_are_compared_by_their_meaning() {
        let rows: [(&str, Value, Value, bool); 10] = [
            ("assertEqual", "80".into(), 80.into(), true),
            ("assertEqual", 80.into(), "80".into(), true),
            ("assertEqual", "False".into(), false.into(), true),
            ("assertEqual", "running".into(), true.into(), false),
            ("assertLess", 9.into(), "10".into(), true),
            ("assertGreater", 9.into(), Value::None, false),
            ("assertNotIn", "a".into(), false.into(), false),
            ("assertTrue", Value::None, 1.into(), false),
            ("assertFalse", Value::None, "".into(), true),
            ("assertFalse", Value::None, Value::None, false),
        ];
        for (name, expected, value, holds) in rows {
            let assertion =
                Assertion::read(map! { "assertion" => name, "expected_return" => expected }).unwrap();
            let (found, claim) = assertion.judge(&value, true);
            assert_eq!(found, holds, "{claim}");
        }
    }
}
