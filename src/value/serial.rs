//! Values through serde: frames on the wire, and JSON output.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};

use super::{Map, Value};

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::None => out.serialize_unit(),
            Self::Bool(flag) => out.serialize_bool(*flag),
            Self::Int(number) => out.serialize_i64(*number),
            Self::Float(number) => out.serialize_f64(*number),
            Self::Str(text) => out.serialize_str(text),
            Self::Bytes(bytes) if out.is_human_readable() => {
                out.serialize_str(&String::from_utf8_lossy(bytes))
            }
            Self::Bytes(bytes) => out.serialize_bytes(bytes),
            Self::List(items) => out.collect_seq(items),
            Self::Map(entries) => entries.serialize(out),
        }
    }
}

impl Serialize for Map {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if !out.is_human_readable() {
            return out.collect_map(self);
        }
        // JSON has no keys but scalars.
        out.collect_map(self.iter().map(|(key, value)| match key {
            Value::None => (Value::from("null"), value),
            Value::Bool(_) | Value::Int(_) | Value::Str(_) => (key.clone(), value),
            other => (Value::from(other.to_string()), value),
        }))
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(AnyValue)
    }
}

impl<'de> Deserialize<'de> for Map {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match Value::deserialize(input)? {
            Value::Map(entries) => Ok(entries),
            other => Err(de::Error::custom(format!("expected a dictionary, found {}", other.kind()))),
        }
    }
}

struct AnyValue;

macro_rules! visit_scalars {
    ($($method:ident($scalar:ty)),*) => {$(
        fn $method<E>(self, scalar: $scalar) -> Result<Value, E> {
            Ok(scalar.into())
        }
    )*};
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a value")
    }

    visit_scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Value, E> {
        Ok(Value::Bytes(bytes.to_vec()))
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::None)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| input.next_element::<Value>().transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| input.next_entry::<Value, Value>().transpose())
            .collect::<Result<_, _>>()
            .map(Value::Map)
    }
}
