//! The types that an argument may have, and the spellings that each accepts.

use camino::Utf8PathBuf;

use super::Supply;
use crate::error::{Error, Result, error};
use crate::value::{Map, Value};

pub(crate) trait FromValue: Sized {
    /// What the controller must send along with an argument of this type.
    const SUPPLY: Supply = Supply::Nothing;

    fn from_value(value: Value) -> Result<Self>;

    /// What leaving the argument out means when it has no default; `None` makes it required.
    fn when_missing() -> Option<Self> {
        None
    }

    /// What an explicit `None` means; `None` makes it the default.
    fn from_none() -> Option<Self> {
        None
    }
}

fn expected(wanted: &str, found: &Value) -> Error {
    // The value itself may be a secret, so only its kind is named.
    error!("expected {wanted}, found {}", found.kind()).hint(format!("give it {wanted}"))
}

impl FromValue for Value {
    fn from_value(value: Value) -> Result<Self> {
        Ok(value)
    }

    fn from_none() -> Option<Self> {
        Some(Self::None)
    }
}

impl FromValue for String {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Str(text) => Ok(text),
            Value::Bytes(bytes) => Self::from_utf8(bytes).map_err(|_| {
                error!("expected a string, found bytes that are not UTF-8").hint("give it a string")
            }),
            Value::Bool(_) | Value::Int(_) | Value::Float(_) => Ok(value.to_string()),
            other => Err(expected("a string", &other)),
        }
    }
}

impl FromValue for Utf8PathBuf {
    fn from_value(value: Value) -> Result<Self> {
        String::from_value(value).map(Self::from)
    }
}

impl FromValue for bool {
    fn from_value(value: Value) -> Result<Self> {
        match &value {
            Value::Str(text) => match text.to_lowercase().as_str() {
                "true" | "yes" | "on" | "1" => Ok(true),
                "false" | "no" | "off" | "0" | "none" | "" => Ok(false),
                _ => Err(expected("True or False", &value)),
            },
            other => Ok(other.is_truthy()),
        }
    }

    fn from_none() -> Option<Self> {
        Some(false)
    }
}

impl FromValue for i64 {
    fn from_value(value: Value) -> Result<Self> {
        let number = match &value {
            Value::Int(number) => Some(*number),
            Value::Bool(flag) => Some(Self::from(*flag)),
            Value::Float(number) if number.fract() == 0.0 => Some(*number as Self),
            Value::Str(text) => text.trim().parse().ok(),
            _ => None,
        };
        number.ok_or_else(|| expected("a whole number", &value))
    }
}

impl FromValue for u32 {
    fn from_value(value: Value) -> Result<Self> {
        let number = i64::from_value(value)?;
        Self::try_from(number)
            .map_err(|_| error!("{number} is out of range").hint(format!("use 0 to {}", Self::MAX)))
    }
}

impl FromValue for f64 {
    fn from_value(value: Value) -> Result<Self> {
        let number = match &value {
            Value::Int(number) => Some(*number as Self),
            Value::Float(number) => Some(*number),
            Value::Str(text) => text.trim().parse().ok(),
            _ => None,
        };
        number.ok_or_else(|| expected("a number", &value))
    }
}

/// A number of seconds.
impl FromValue for std::time::Duration {
    fn from_value(value: Value) -> Result<Self> {
        let seconds = f64::from_value(value)?;
        Self::try_from_secs_f64(seconds)
            .map_err(|_| error!("{seconds} is not a length of time").hint("give seconds, 0 or more"))
    }
}

impl FromValue for Map {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Map(entries) => Ok(entries),
            Value::None => Ok(Self::new()),
            other => Err(expected("a dictionary", &other)),
        }
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Result<Self> {
        if value.is_none() { Ok(None) } else { T::from_value(value).map(Some) }
    }

    fn when_missing() -> Option<Self> {
        Some(None)
    }

    fn from_none() -> Option<Self> {
        Some(None)
    }
}

/// A list, or one item without the brackets. Left out, it is empty.
impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::List(items) => items.into_iter().map(T::from_value).collect(),
            Value::None => Ok(Self::new()),
            one => Ok(vec![T::from_value(one)?]),
        }
    }

    fn when_missing() -> Option<Self> {
        Some(Self::new())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_are_a_string_only_if_they_are_utf8() {
        assert_eq!(String::from_value(Value::Bytes("é".into())).unwrap(), "é");
        assert!(String::from_value(Value::Bytes(vec![0xe9])).is_err());
    }
}
