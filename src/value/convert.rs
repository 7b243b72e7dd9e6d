//! Values from Rust's own types.

use camino::{Utf8Path, Utf8PathBuf};

use super::{Map, Value};

macro_rules! value_from {
    ($($source:ty => |$it:ident| $value:expr;)*) => {$(
        impl From<$source> for Value {
            fn from($it: $source) -> Self {
                $value
            }
        }
    )*};
}

value_from! {
    () => |_nothing| Value::None;
    bool => |flag| Value::Bool(flag);
    i32 => |number| Value::Int(number.into());
    i64 => |number| Value::Int(number);
    u16 => |number| Value::Int(number.into());
    u32 => |number| Value::Int(number.into());
    u64 => |number| i64::try_from(number).map_or(Value::Float(number as f64), Value::Int);
    usize => |number| Value::from(number as u64);
    f64 => |number| Value::Float(number);
    String => |text| Value::Str(text);
    &String => |text| Value::Str(text.clone());
    &str => |text| Value::Str(text.to_owned());
    Utf8PathBuf => |path| Value::Str(path.into_string());
    &Utf8PathBuf => |path| Value::Str(path.to_string());
    &Utf8Path => |path| Value::Str(path.to_string());
    Map => |entries| Value::Map(entries);
    &Value => |value| value.clone();
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::None, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
