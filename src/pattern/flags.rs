//! The flags of Python's `re` module.

use std::ops::BitOr;

use crate::error::{Result, error};
use crate::value::Value;

/// Numbered as in Python, since trees write `flags: 8`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags(u32);

impl Flags {
    pub const NONE: Self = Self(0);
    pub const IGNORECASE: Self = Self(2);
    pub const MULTILINE: Self = Self(8);
    pub const DOTALL: Self = Self(16);
    pub const UNICODE: Self = Self(32);
    pub const VERBOSE: Self = Self(64);
    pub const ASCII: Self = Self(256);

    const NAMES: [(char, &str, Self); 6] = [
        ('i', "IGNORECASE", Self::IGNORECASE),
        ('m', "MULTILINE", Self::MULTILINE),
        ('s', "DOTALL", Self::DOTALL),
        ('u', "UNICODE", Self::UNICODE),
        ('x', "VERBOSE", Self::VERBOSE),
        ('a', "ASCII", Self::ASCII),
    ];

    /// Reads a number, a name such as `IGNORECASE` or `I`, or a list of those.
    pub fn parse(value: &Value) -> Result<Self> {
        value.one_or_many().iter().try_fold(Self::NONE, |all, item| Ok(all | Self::parse_one(item)?))
    }

    fn parse_one(value: &Value) -> Result<Self> {
        let text = value.to_string().to_uppercase();
        let named = Self::NAMES
            .iter()
            .find(|(letter, name, _)| text == *name || text.eq_ignore_ascii_case(&letter.to_string()));
        named.map(|(_, _, flag)| *flag).or_else(|| text.parse().ok().map(Self)).ok_or_else(|| {
            error!("'{value}' is not a regular expression flag")
                .suggest(&text, Self::NAMES.map(|(_, name, _)| name))
                .hint("use IGNORECASE, MULTILINE, DOTALL, VERBOSE or ASCII")
        })
    }

    /// The flag that `(?i)` and its like set.
    pub(super) fn from_letter(letter: char) -> Option<Self> {
        Self::NAMES.iter().find(|(known, ..)| *known == letter).map(|(_, _, flag)| *flag)
    }

    /// These flags if `wanted`, else none.
    pub fn when(self, wanted: bool) -> Self {
        if wanted { self } else { Self::NONE }
    }

    pub(super) fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    pub(super) fn without(self, flags: Self) -> Self {
        Self(self.0 & !flags.0)
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
