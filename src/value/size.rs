//! How much room values take, known before they are built or copied.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Map, Value};

impl Value {
    /// Bytes, roughly.
    #[cfg(feature = "controller")]
    pub fn size(&self) -> usize {
        32 + match self {
            Self::Str(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::List(items) => items.iter().map(Self::size).sum(),
            Self::Map(entries) => entries.size(),
            _ => 0,
        }
    }

    /// The levels of lists and dictionaries above its innermost value.
    #[cfg(feature = "controller")]
    pub fn depth(&self) -> usize {
        match self {
            Self::List(items) => items.iter().map(|item| item.depth() + 1).max().unwrap_or(0),
            Self::Map(entries) => entries.depth(),
            _ => 0,
        }
    }
}

impl Map {
    /// Bytes, roughly.
    #[cfg(feature = "controller")]
    pub fn size(&self) -> usize {
        self.iter().map(|(key, value)| key.size() + value.size()).sum()
    }

    #[cfg(feature = "controller")]
    pub fn depth(&self) -> usize {
        self.values().map(|value| value.depth() + 1).max().unwrap_or(0)
    }
}

/// Reads a document only to count its values, since one byte of it can become a whole [`Value`].
pub(crate) struct Count(pub usize);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self(1))
    }
}

macro_rules! count_scalars {
    ($($method:ident($($scalar:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $scalar)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Count {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a value")
    }

    count_scalars!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64));
    count_scalars!(visit_str(&str), visit_bytes(&[u8]));

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut input: A) -> Result<Self, A::Error> {
        while let Some(Self(item)) = input.next_element()? {
            self.0 += item;
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut input: A) -> Result<Self, A::Error> {
        while let Some((Self(key), Self(value))) = input.next_entry()? {
            self.0 += key + value;
        }
        Ok(self)
    }
}
