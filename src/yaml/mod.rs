//! YAML 1.1 as Salt reads and writes it.

mod dump;
mod lines;
mod load;
mod scalar;
#[cfg(test)]
mod tests;

pub(crate) use dump::{DumpOptions, dump};
#[cfg(feature = "controller")]
pub(crate) use lines::Lines;
#[cfg(feature = "controller")]
pub(crate) use load::Document;
#[cfg(feature = "controller")]
pub(crate) use load::load_ordered;
pub(crate) use load::{load, respelled_scalars};

#[cfg(feature = "controller")]
use crate::value::Value;

/// An argument typed on the command line: YAML where that is clearly meant, and otherwise the text itself.
#[cfg(feature = "controller")]
pub(crate) fn command_line_value(text: &str) -> Value {
    let trimmed = text.trim();
    let is_text = matches!(trimmed, "" | "---" | "..." | "|" | "!")
        || (trimmed.contains('_') && trimmed.bytes().all(|byte| byte == b'_' || byte.is_ascii_digit()))
        || text.contains(['\t', '\r', '\n']);
    if is_text {
        return text.into();
    }
    if text == "None" {
        return Value::None;
    }
    match load(text, "").map(|document| document.value) {
        Ok(Value::Str(_) | Value::None) if text.contains('#') => text.into(),
        Ok(Value::Map(_)) if !text.starts_with('{') => text.into(),
        Ok(Value::List(_)) if !text.starts_with('[') => text.into(),
        Ok(Value::Bytes(_)) | Err(_) => text.into(),
        Ok(value) => value,
    }
}
