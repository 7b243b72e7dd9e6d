//! Expressions such as `roles:web*` against grains or pillar.

use crate::error::Result;
use crate::pattern::{Flags, Regex, wildcard};
use crate::value::{Map, Value};

/// How the value is compared. Letter case never matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Glob,
    Regex,
    Exact,
}

/// `Iterator::any` for a test that can fail.
pub(super) fn any<T>(
    items: impl IntoIterator<Item = T>,
    test: impl FnMut(T) -> Result<bool>,
) -> Result<bool> {
    items.into_iter().map(test).find(|answer| *answer != Ok(false)).unwrap_or(Ok(false))
}

/// Each key and pattern that an expression may mean, since any delimiter may be the one that ends the key.
fn readings<'e>(expression: &'e str, delimiter: &'e str) -> impl Iterator<Item = (&'e str, &'e str)> {
    let split = |(at, _)| Some((expression.get(..at)?, expression.get(at + delimiter.len()..)?));
    expression.rmatch_indices(delimiter).filter_map(split)
}

impl Comparison {
    /// Refuses an expression that has a malformed pattern however it is read.
    pub fn check(self, expression: &str, delimiter: &str) -> Result<()> {
        let patterns = readings(expression, delimiter).filter(|_| self == Self::Regex);
        let compiled = patterns.map(|(_, pattern)| Regex::new(pattern, Flags::IGNORECASE).map(drop));
        compiled.reduce(Result::or).unwrap_or(Ok(()))
    }

    pub fn finds(self, data: &Map, expression: &str, delimiter: &str) -> Result<bool> {
        any(readings(expression, delimiter), |(key, pattern)| match data.traverse(key, delimiter) {
            _ if key == "*" => self.dictionary(data, expression),
            Some(Value::Map(entries)) => Ok(!entries.is_empty() && self.dictionary(entries, pattern)?),
            Some(Value::List(items)) => any(items, |item| match item {
                Value::Map(entries) if self.dictionary(entries, pattern)? => Ok(true),
                _ => self.scalar(item, pattern),
            }),
            Some(value) => self.scalar(value, pattern),
            None => Ok(false),
        })
    }

    /// A dictionary matches by one of its keys, or by a further path. `*:` stands for any depth.
    fn dictionary(self, entries: &Map, pattern: &str) -> Result<bool> {
        let (any_depth, pattern) = pattern.strip_prefix("*:").map_or((false, pattern), |rest| (true, rest));
        let inner = |value: &Value| match value {
            Value::Map(entries) => self.dictionary(entries, pattern),
            Value::List(items) => any(items, |item| self.scalar(item, pattern)),
            scalar => self.scalar(scalar, pattern),
        };
        Ok(pattern == "*"
            || entries.contains_key(pattern)
            || any(entries.keys(), |key| self.scalar(key, pattern))?
            || self.finds(entries, pattern, ":")?
            || (any_depth && any(entries.values(), inner)?))
    }

    fn scalar(self, value: &Value, pattern: &str) -> Result<bool> {
        let text = value.to_string().to_lowercase();
        Ok(match self {
            Self::Glob => wildcard(&pattern.to_lowercase(), &text),
            Self::Exact => pattern.to_lowercase() == text,
            // A reading that splits a group is no regular expression, and no match.
            Self::Regex => match Regex::new(pattern, Flags::IGNORECASE) {
                Ok(regex) => regex.match_start(&text)?.is_some(),
                Err(_) => false,
            },
        })
    }
}
