//! The target of a command line.

use super::Entry;
use crate::error::{Error, Result, error};
use crate::pattern::has_wildcard;
use crate::tree::{Config, Matcher};

pub(crate) struct Target {
    pub expression: String,
    /// As after `match:` in a top file.
    pub kind: &'static str,
    pub delimiter: String,
}

impl Target {
    pub fn one(id: &str) -> Self {
        Self { expression: id.to_owned(), kind: "list", delimiter: ":".into() }
    }

    /// Whether it has the form `USER@HOST`, which needs no roster.
    pub fn is_login(&self) -> bool {
        self.kind == "glob" && super::inline::is_login(&self.expression)
    }

    /// A name in a list that the roster lacks is an error, since it is more likely a slip than a wish.
    pub fn matcher(&self, roster: &[Entry], config: &Config) -> Result<Matcher> {
        let mut expression = self.expression.clone();
        if self.kind == "list" {
            let names: Vec<_> = self.expression.split([',', ' ']).filter(|name| !name.is_empty()).collect();
            let known: std::collections::BTreeSet<_> = roster.iter().map(|entry| entry.id.as_str()).collect();
            if let Some(unknown) = names.iter().find(|name| !known.contains(*name)) {
                return Err(error!("the roster has no host '{unknown}'")
                    .suggest(unknown, &known)
                    .hint("add it to the roster, or take it off the list"));
            }
            expression = names.join(",");
        }
        Matcher::parse_delimited(&expression, self.kind, &self.delimiter, config)
    }

    pub fn nothing_matched<'a>(&self, ids: impl ExactSizeIterator<Item = &'a str>) -> Error {
        let hint = match ids.len() {
            0 => "the roster is empty; add a host to it".to_owned(),
            _ if self.kind == "glob" && !has_wildcard(&self.expression) => {
                "add it to the roster, or reach it as USER@HOST or with --host".to_owned()
            }
            hosts => format!("the roster has {hosts}; quote wildcards, as in '*'"),
        };
        error!("no host matches '{}'", self.expression).suggest(&self.expression, ids).hint(hint)
    }
}
