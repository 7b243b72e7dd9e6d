//! The line of each part of a document.

use std::collections::HashMap;

use crate::value::Value;

/// Has the shape of the value that it was loaded with.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lines {
    pub(super) line: u32,
    pub(super) inside: Inside,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Inside {
    #[default]
    Nothing,
    Items(Vec<Lines>),
    Entries(HashMap<Value, Lines>),
}

impl Lines {
    /// Counted from 1. For an entry of a dictionary, the line of its key. 0 if it is unknown.
    #[cfg(feature = "controller")]
    pub fn line(&self) -> u32 {
        self.line
    }

    #[cfg(feature = "controller")]
    pub fn key(&self, key: &Value) -> Option<&Lines> {
        if let Inside::Entries(entries) = &self.inside { entries.get(key) } else { None }
    }

    #[cfg(feature = "controller")]
    pub fn item(&self, index: usize) -> Option<&Lines> {
        if let Inside::Items(items) = &self.inside { items.get(index) } else { None }
    }
}
