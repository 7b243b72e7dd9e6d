use super::FromValue;
use crate::error::Result;
use crate::value::Value;

/// An optional argument for which `''` and `False` also mean "not given", as formulas often pass them.
#[derive(Clone)]
pub(crate) struct NonEmpty<T>(pub Option<T>);

impl<T: FromValue> FromValue for NonEmpty<T> {
    fn from_value(value: Value) -> Result<Self> {
        if matches!(value, Value::Bool(false)) || value.as_str() == Some("") {
            return Ok(Self(None));
        }
        Option::from_value(value).map(Self)
    }

    fn when_missing() -> Option<Self> {
        Some(Self(None))
    }
}
