//! Regular expressions and wildcards, with Python's syntax and meaning.

mod flags;
mod regex;
mod replacement;
mod translate;
mod wildcard;

pub(crate) use flags::Flags;
pub(crate) use regex::{Match, Regex, escape};
pub(crate) use wildcard::{has_wildcard, wildcard};
