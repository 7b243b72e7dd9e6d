//! Values printed as Python prints them.

use std::fmt::{self, Write};

use super::Value;

impl Value {
    /// What Python's `repr()` gives.
    pub fn repr(&self) -> String {
        match self {
            Self::Str(text) => str_repr(text),
            other => other.to_string(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => out.pad("None"),
            Self::Bool(flag) => out.pad(if *flag { "True" } else { "False" }),
            Self::Int(number) => number.fmt(out),
            Self::Float(number) => out.pad(&float_repr(*number)),
            Self::Str(text) => out.pad(text),
            Self::Bytes(bytes) => out.write_str(&bytes_repr(bytes)),
            Self::List(items) => {
                write!(out, "[{}]", items.iter().map(Self::repr).collect::<Vec<_>>().join(", "))
            }
            Self::Map(entries) => {
                let pairs = entries.iter().map(|(key, value)| format!("{}: {}", key.repr(), value.repr()));
                write!(out, "{{{}}}", pairs.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// Python's `repr()` of a float: the shortest digits that read back, with an exponent outside 1e-4..1e16.
pub(crate) fn float_repr(number: f64) -> String {
    if !number.is_finite() {
        return number.to_string().to_lowercase();
    }
    let shortest = format!("{number:?}");
    match shortest.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(size) => format!("{digits}e-{size:0>2}"),
            None => format!("{digits}e+{exponent:0>2}"),
        },
        None => shortest,
    }
}

/// Python's `repr()` of a string.
pub(crate) fn str_repr(text: &str) -> String {
    quoted(text.chars(), is_printable)
}

fn bytes_repr(bytes: &[u8]) -> String {
    format!("b{}", quoted(bytes.iter().map(|byte| char::from(*byte)), |c| matches!(c, ' '..='~')))
}

fn is_printable(character: char) -> bool {
    let invisible = matches!(
        character,
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{e000}'..='\u{f8ff}' | '\u{feff}'
    );
    character == ' ' || !(character.is_control() || character.is_whitespace() || invisible)
}

fn quoted(characters: impl Iterator<Item = char> + Clone, printable: fn(char) -> bool) -> String {
    let has = |wanted| characters.clone().any(|character| character == wanted);
    let quote = if has('\'') && !has('"') { '"' } else { '\'' };
    let mut out = String::from(quote);
    for character in characters {
        // Writing to a `String` cannot fail.
        let _ = match (character, u32::from(character)) {
            ('\n', _) => out.write_str("\\n"),
            ('\r', _) => out.write_str("\\r"),
            ('\t', _) => out.write_str("\\t"),
            _ if character == quote || character == '\\' => write!(out, "\\{character}"),
            _ if printable(character) => out.write_char(character),
            (_, code @ ..=0xff) => write!(out, "\\x{code:02x}"),
            (_, code) => write!(out, "\\u{code:04x}"),
        };
    }
    out.push(quote);
    out
}

#[cfg(test)]
mod tests {
    use crate::value::{Value, map};

    #[test]
    fn values_print_as_in_python() {
        let numbers = vec![1e16, 1e15, 0.0001, 0.00001, 1.5, f64::NAN];
        let data = map! { "it's" => numbers, 1 => "a\n\u{1b}я", () => Value::Bytes(vec![0xff, b'a']) };
        assert_eq!(
            Value::from(data).to_string(),
            r#"{"it's": [1e+16, 1000000000000000.0, 0.0001, 1e-05, 1.5, nan], 1: 'a\n\x1bя', None: b'\xffa'}"#
        );
    }
}
