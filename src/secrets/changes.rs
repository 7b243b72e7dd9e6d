//! Hiding secrets in the result of one state or function, whose old values may be secrets that nobody knows any more.

use std::borrow::Cow;

use super::diff::{is_diff, is_trifle};
use super::{MASK, forms, is_plain_under, is_secret_key, is_shown, mask_with, store, text_of};
use crate::value::{Map, Value};

/// What states call the two sides of a change.
const SIDES: [(&str, &str); 4] =
    [("old", "new"), ("before", "after"), ("Old Value", "Value"), ("old_value", "new_value")];

/// What is known about where a result comes from.
#[derive(Default)]
pub(crate) struct Scope {
    /// The short secrets that went into it.
    pub shorts: Vec<String>,
    pub holds_secret: bool,
    /// Whether it is about a file that others cannot read.
    pub is_private: bool,
    /// Whether all of that file's new content comes from the tree and the pillar.
    pub gives_content: bool,
    /// Whether its diffs are the whole content of files that a dry run would make.
    pub is_new_file: bool,
    /// Whether its keys are settings, and not such names as those of packages.
    pub has_settings: bool,
}

impl Scope {
    /// For a function's value, which any secret may have gone into.
    pub fn of_function() -> Self {
        const MOST_SHORTS: usize = 10_000;
        let shorts = store()
            .shorts()
            .filter(|short| short.chars().count() > 2)
            .take(MOST_SHORTS)
            .map(String::from)
            .collect();
        Self { shorts, has_settings: true, ..Self::default() }
    }

    pub fn text(&self, text: &mut String) {
        if let Cow::Owned(masked) = mask_with(text, &self.shorts) {
            *text = masked;
        }
    }

    /// Says whether it held a secret.
    pub fn value(&self, value: &mut Value) -> bool {
        match value {
            Value::List(items) => items.iter_mut().fold(false, |any, item| self.value(item) | any),
            Value::Map(entries) => self.map(entries),
            scalar => {
                let masked = text_of(scalar).and_then(|text| match mask_with(&text, &self.shorts) {
                    Cow::Owned(masked) if masked != text => Some(masked),
                    _ => None,
                });
                masked.map(|masked| *scalar = masked.into()).is_some()
            }
        }
    }

    pub fn map(&self, entries: &mut Map) -> bool {
        if is_shown() {
            return false;
        }
        for (old, new) in SIDES {
            let new = entries.get(new).cloned().unwrap_or_default();
            entries.get_mut(old).into_iter().for_each(|old| self.hide_replaced(old, &new));
        }
        let mut any = false;
        for (mut key, mut value) in std::mem::take(&mut **entries) {
            let name = key.as_str().unwrap_or_default();
            match &mut value {
                Value::Str(text) if name == "diff" && is_diff(text) => *text = self.diff(text),
                value if self.has_settings && is_secret_key(name) => any |= hide_all(value),
                value if text_of(value).is_some_and(|text| is_plain_under(name, &text)) => {}
                value => any |= self.value(value),
            }
            any |= key.as_str().is_some() && self.value(&mut key);
            // Two keys that are masked alike both stay.
            while entries.contains_key(&key) {
                key = format!("{key} ({})", entries.len()).into();
            }
            entries.set(key, value);
        }
        any
    }

    fn hide_replaced(&self, old: &mut Value, new: &Value) {
        if let (Value::Map(old), Value::Map(new)) = (&mut *old, new) {
            return old
                .iter_mut()
                .for_each(|(key, old)| self.hide_replaced(old, new.get(key).unwrap_or(&Value::None)));
        }
        let is_unknown =
            self.is_private && (new.is_none() || !text_of(old).is_some_and(|text| is_trifle(&text)));
        if old != new && (is_unknown || self.value(&mut new.clone())) {
            hide_all(old);
        }
    }
}

/// Keys, flags and what is empty stay.
fn hide_all(value: &mut Value) -> bool {
    match value {
        Value::List(items) => items.iter_mut().fold(false, |any, item| hide_all(item) | any),
        Value::Map(entries) => entries.values_mut().fold(false, |any, item| hide_all(item) | any),
        scalar => {
            let is_telling =
                text_of(scalar).is_some_and(|text| !text.is_empty() && !forms::is_plain_value(&text));
            is_telling.then(|| *scalar = MASK.into()).is_some()
        }
    }
}
