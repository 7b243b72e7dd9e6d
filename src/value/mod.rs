//! The ordered, Python-like data that trees are made of.

mod convert;
pub(crate) mod json;
mod map;
#[cfg(feature = "controller")]
pub(crate) mod merge;
mod path;
mod repr;
#[cfg(test)]
pub(crate) mod sample;
mod serial;
mod size;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};

pub(crate) use map::{Map, map};
pub(crate) use repr::float_repr;
#[cfg(feature = "controller")]
pub(crate) use repr::str_repr;
pub(crate) use size::Count;

/// How deep lists and dictionaries may nest, wherever a value comes from.
pub(crate) const MAX_DEPTH: usize = 128;
/// How many values, keys included, one YAML or JSON document may spell out.
pub(crate) const MAX_VALUES: usize = 1_000_000;

/// `Display` is Python's `str()`. Equality is Python's too: `1 == 1.0 == True`, and key order is ignored.
#[derive(Clone, Debug, Default)]
pub(crate) enum Value {
    #[default]
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(String),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Map(Map),
}

impl Value {
    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    /// What Python's `bool()` gives.
    pub fn is_truthy(&self) -> bool {
        match self {
            Self::None => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Map(entries) => !entries.is_empty(),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(entries) = self { Some(entries) } else { None }
    }

    /// The items of a list, nothing for `None`, or else the value alone.
    pub fn one_or_many(&self) -> &[Value] {
        match self {
            Self::List(items) => items,
            Self::None => &[],
            one => std::slice::from_ref(one),
        }
    }

    /// The entry `key` of a dictionary; `None` for any other kind of value.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// What to call this kind of value in a message.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::None => "nothing",
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::Float(_) => "a number",
            Self::Str(_) => "a string",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "a list",
            Self::Map(_) => "a dictionary",
        }
    }

    fn whole_number(&self) -> Option<i64> {
        match self {
            Self::Bool(flag) => Some(i64::from(*flag)),
            Self::Int(number) => Some(*number),
            Self::Float(number) if (*number as i64) as f64 == *number => Some(*number as i64),
            _ => None,
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::Float(a), Self::Float(b)) => a == b || (a.is_nan() && b.is_nan()),
            (Self::Str(a), Self::Str(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            _ => self.whole_number().is_some_and(|number| other.whole_number() == Some(number)),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            // Exactly as a `str`, so that a map can be searched by one.
            Self::Str(text) => text.hash(state),
            Self::Bytes(bytes) => bytes.hash(state),
            Self::List(items) => items.hash(state),
            // A sum, since the order of the entries makes no difference to equality.
            Self::Map(entries) => {
                let hasher = BuildHasherDefault::<DefaultHasher>::default();
                entries.iter().fold(0, |sum, entry| hasher.hash_one(entry).wrapping_add(sum)).hash(state);
            }
            Self::Float(number) if self.whole_number().is_none() && !number.is_nan() => {
                number.to_bits().hash(state);
            }
            _ => self.whole_number().hash(state),
        }
    }
}
