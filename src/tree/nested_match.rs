//! Expressions such as `roles:web*` against grains or pillar.

use crate::pattern::{Flags, Regex, wildcard};
use crate::value::{Map, Value};

/// How the value is compared. Letter case never matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Comparison {
    Glob,
    Regex,
    Exact,
}

impl Comparison {
    /// Any delimiter may be the one that ends the key, so each is tried.
    pub fn finds(self, data: &Map, expression: &str, delimiter: &str) -> bool {
        expression.rmatch_indices(delimiter).any(|(at, _)| {
            let (key, rest) = expression.split_at(at);
            let pattern = rest.strip_prefix(delimiter).unwrap_or(rest);
            if key == "*" {
                return self.dictionary(data, expression);
            }
            match data.traverse(key, delimiter) {
                Some(Value::Map(entries)) => !entries.is_empty() && self.dictionary(entries, pattern),
                Some(Value::List(items)) => items.iter().any(|item| {
                    item.as_map().is_some_and(|entries| self.dictionary(entries, pattern))
                        || self.scalar(item, pattern)
                }),
                Some(value) => self.scalar(value, pattern),
                None => false,
            }
        })
    }

    /// A dictionary matches by one of its keys, or by a further path. `*:` stands for any depth.
    fn dictionary(self, entries: &Map, pattern: &str) -> bool {
        let (any_depth, pattern) = pattern.strip_prefix("*:").map_or((false, pattern), |rest| (true, rest));
        let inner = |value: &Value| match value {
            Value::Map(entries) => self.dictionary(entries, pattern),
            Value::List(items) => items.iter().any(|item| self.scalar(item, pattern)),
            scalar => self.scalar(scalar, pattern),
        };
        pattern == "*"
            || entries.contains_key(pattern)
            || entries.keys().any(|key| self.scalar(key, pattern))
            || self.finds(entries, pattern, ":")
            || (any_depth && entries.values().any(inner))
    }

    fn scalar(self, value: &Value, pattern: &str) -> bool {
        let text = value.to_string().to_lowercase();
        match self {
            Self::Glob => wildcard(&pattern.to_lowercase(), &text),
            Self::Exact => pattern.to_lowercase() == text,
            // A split in the middle of a group is no regular expression, and no match.
            Self::Regex => Regex::new(pattern, Flags::IGNORECASE)
                .is_ok_and(|regex| matches!(regex.match_start(&text), Ok(Some(_)))),
        }
    }
}
