//! To and from the values that the rest of brine uses.

use std::cell::RefCell;

use super::{Dict, Object, SequenceKind, Text};
use crate::error::{Result, error};
use crate::render::jinja::eval::Special;
use crate::render::jinja::limits;
use crate::value::{Map, Value};

macro_rules! object_from {
    ($($source:ty => |$it:ident| $object:expr;)*) => {$(
        impl From<$source> for Object {
            fn from($it: $source) -> Self {
                $object
            }
        }
    )*};
}

object_from! {
    bool => |flag| Object::Bool(flag);
    i64 => |number| Object::Int(number);
    usize => |number| Object::Int(number as i64);
    f64 => |number| Object::Float(number);
    String => |text| Object::Str(Text::new(text));
    &str => |text| text.to_owned().into();
    char => |character| character.to_string().into();
    Special => |special| Object::Special(special.into());
    Value => |value| match value {
        Value::None => Object::None,
        Value::Bool(flag) => Object::Bool(flag),
        Value::Int(number) => Object::Int(number),
        Value::Float(number) => Object::Float(number),
        Value::Str(text) => text.into(),
        Value::Bytes(bytes) => Object::bytes(bytes),
        Value::List(items) => items.into_iter().collect(),
        Value::Map(entries) => Object::Dict(Dict::sharing(entries.into())),
    };
}

impl<T: Into<Object>> From<Option<T>> for Object {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::None, Into::into)
    }
}

impl<T: Into<Object>> FromIterator<T> for Object {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::list(items.into_iter().map(Into::into).collect())
    }
}

impl Object {
    /// A list can be a key only as a tuple.
    pub(super) fn key_from(value: Value) -> Self {
        match value {
            Value::List(items) => Self::tuple(items.into_iter().map(Self::key_from).collect::<Vec<_>>()),
            Value::Map(_) => value.to_string().into(),
            scalar => scalar.into(),
        }
    }

    /// A deep copy. Tuples, sets and the like become lists.
    pub fn to_value(&self) -> Result<Value> {
        self.copy_out(0, &mut 0, None)
    }

    /// Parts that are shared get copied many times, so `size` is counted as it grows.
    fn copy_out(&self, depth: usize, size: &mut usize, stand_ins: Option<&StandIns>) -> Result<Value> {
        limits::value_depth(depth)?;
        *size += 32 + self.binary_len();
        limits::text_size(*size)?;
        let mut inner = |object: &Self| object.copy_out(depth + 1, size, stand_ins);
        if let (Self::Undefined(_) | Self::Special(_), Some(stand_ins), 1..) = (self, stand_ins, depth) {
            return Ok(stand_ins.add(self));
        }
        Ok(match self {
            Self::Undefined(missing) if missing.lenient => Value::None,
            Self::Undefined(missing) => return Err(missing.error()),
            Self::None => Value::None,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Int(number) => Value::Int(*number),
            Self::Float(number) => Value::Float(*number),
            Self::Str(text) | Self::Markup(text) => Value::Str(text.to_string()),
            Self::Bytes(bytes) => Value::Bytes(bytes.to_vec()),
            Self::Sequence(sequence) if sequence.kind != SequenceKind::Generator => {
                Value::List(sequence.items().iter().map(inner).collect::<Result<_>>()?)
            }
            Self::Sequence(_) | Self::Set(_) => {
                Value::List(self.iterate()?.iter().map(inner).collect::<Result<_>>()?)
            }
            Self::Dict(dict) => {
                if let Some(entries) = dict.untouched() {
                    *size += entries.size();
                    limits::text_size(*size)?;
                    return Ok(Value::Map(entries.clone()));
                }
                let entries = dict.entries();
                let pairs = entries.iter().map(|(key, value)| Ok((inner(key)?, inner(value)?)));
                let mut map: Map = pairs.collect::<Result<_>>()?;
                map.ordered = dict.ordered;
                Value::Map(map)
            }
            Self::Special(_) => {
                return Err(error!("{} is not data", self.kind()).hint("call it, or take a value out of it"));
            }
        })
    }

    fn binary_len(&self) -> usize {
        if let Self::Bytes(bytes) = self { bytes.len() } else { self.as_str().map_or(0, str::len) }
    }

    /// Merges `new` into this dictionary in place. Dictionaries and equal values inside it keep their identity.
    pub fn overwrite(&self, new: &Self) -> Result<()> {
        let (Self::Dict(dict), Self::Dict(new)) = (self, new) else { return Ok(()) };
        limits::check()?;
        for (key, value) in new.pairs() {
            match dict.get(&key) {
                Some(old @ Self::Dict(_)) if matches!(value, Self::Dict(_)) => old.overwrite(&value)?,
                Some(old @ Self::Sequence(_)) if old.equals(&value) == Ok(true) => {}
                _ => dict.insert(key, value)?,
            }
        }
        Ok(())
    }
}

/// Carries what is not data through a function that only picks and merges. A table by operating system may
/// well hold undefined values for the systems that the host is not.
#[derive(Default)]
pub(in super::super) struct StandIns(RefCell<Vec<Object>>);

impl StandIns {
    const MARK: &[u8] = b"\0stands in for value ";

    pub fn add(&self, object: &Object) -> Value {
        let mut originals = self.0.borrow_mut();
        let index = originals.len().to_be_bytes();
        originals.push(object.clone());
        Value::Bytes([Self::MARK, &index].concat())
    }

    /// As [`Object::to_value`], with stand-ins inside lists and dictionaries.
    pub fn copy(&self, object: &Object) -> Result<Value> {
        object.copy_out(0, &mut 0, Some(self))
    }

    pub fn restore(&self, value: Value) -> Result<Object> {
        let original = |bytes: &[u8]| {
            let index = usize::from_be_bytes(bytes.strip_prefix(Self::MARK)?.try_into().ok()?);
            self.0.borrow().get(index).cloned()
        };
        match value {
            _ if self.0.borrow().is_empty() => Ok(value.into()),
            Value::Bytes(bytes) => Ok(original(&bytes).unwrap_or_else(|| Object::bytes(bytes))),
            Value::List(items) => items.into_iter().map(|item| self.restore(item)).collect(),
            Value::Map(entries) => {
                let ordered = entries.ordered;
                let pairs =
                    entries.into_iter().map(|(key, value)| Ok((Object::key_from(key), self.restore(value)?)));
                Dict::from_pairs(pairs.collect::<Result<Vec<_>>>()?, ordered).map(Object::Dict)
            }
            scalar => Ok(scalar.into()),
        }
    }
}
