//! What the text of a scalar means.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::error::{OrFail, Result, error};
use crate::value::Value;

pub(super) const TAG_PREFIX: &str = "tag:yaml.org,2002:";

/// The name of the tag that YAML 1.1 gives to unquoted text. Dates are left out: Salt keeps them as text.
pub(super) fn plain_tag(text: &str) -> &'static str {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => "null",
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => "bool",
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => "bool",
        "<<" => "merge",
        "=" => "value",
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => "str",
        _ if is_int(text) => "int",
        _ if is_float(text) => "float",
        _ => "str",
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

fn is_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

/// Digits, then any number of `:59`.
fn is_base_60(text: &str) -> bool {
    let mut parts = text.split(':');
    parts.next().is_some_and(|first| first.starts_with(|c: char| c.is_ascii_digit()) && is_digits(first, 10))
        && parts.all(|part| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

fn is_int(text: &str) -> bool {
    let text = unsigned(text);
    match text.split_at_checked(2) {
        Some(("0b", digits)) => !digits.is_empty() && is_digits(digits, 2),
        Some(("0x", digits)) => !digits.is_empty() && is_digits(digits, 16),
        _ if text.starts_with('0') => is_digits(text, 8),
        _ => is_base_60(text),
    }
}

fn is_float(text: &str) -> bool {
    if matches!(unsigned(text), ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return true;
    }
    let Some((whole, rest)) = text.split_once('.') else { return false };
    let (fraction, exponent) = rest.split_once(['e', 'E']).map_or((rest, None), |(f, e)| (f, Some(e)));
    let exponent_fits = exponent.is_none_or(|exponent| {
        let digits = exponent.strip_prefix(['-', '+']).unwrap_or_default();
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) && !whole.contains(':')
    });
    let whole_fits = match whole {
        "" => fraction.starts_with(|c: char| c.is_ascii_digit()),
        _ => is_base_60(unsigned(whole)),
    };
    whole_fits && is_digits(fraction, 10) && exponent_fits
}

/// Builds the value that the standard tag `name` asks for.
pub(super) fn construct(name: &str, text: String) -> Result<Value> {
    let unfit = || error!("this value cannot be read as !!{name}").hint("put it in quotes if it is text");
    match name {
        "str" | "python/unicode" | "timestamp" => Ok(Value::Str(text)),
        "null" => Ok(Value::None),
        "bool" => match text.to_lowercase().as_str() {
            "yes" | "true" | "on" => Ok(Value::Bool(true)),
            "no" | "false" | "off" => Ok(Value::Bool(false)),
            _ => Err(unfit()),
        },
        "int" => int(&text).ok_or_else(unfit),
        "float" => float(&text).map(Value::Float).ok_or_else(unfit),
        "binary" => binary(text),
        "merge" | "value" => Err(error!("a bare '{text}' is not a value in YAML").hint("put it in quotes")),
        _ => Err(unknown_tag(name)),
    }
}

pub(super) fn unknown_tag(name: &str) -> crate::error::Error {
    error!("the YAML tag '{name}' is not supported here").hint("put text that starts with '!' in quotes")
}

fn int(text: &str) -> Option<Value> {
    // Salt drops leading zeros so that a mode such as 0644 is not read as octal.
    let keeps_zeros = text.starts_with("0b") || text.starts_with("0x") || text.bytes().all(|b| b == b'0');
    let text = if keeps_zeros { text } else { text.trim_start_matches('0') }.replace('_', "");
    let digits = unsigned(&text);
    let size = match digits.split_at_checked(2) {
        Some(("0b", bits)) => i128::from_str_radix(bits, 2).ok(),
        Some(("0x", hex)) => i128::from_str_radix(hex, 16).ok(),
        _ if digits.starts_with('0') => i128::from_str_radix(digits, 8).ok(),
        _ => digits
            .split(':')
            .try_fold(0_i128, |sum, part| sum.checked_mul(60)?.checked_add(part.parse().ok()?)),
    };
    // A number past 64 bits is kept as its decimal digits, which a float would lose.
    let Some(size) = size else {
        let is_decimal = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        return is_decimal.then(|| text.trim_start_matches('+').into());
    };
    let number = if text.starts_with('-') { size.checked_neg()? } else { size };
    Some(i64::try_from(number).map_or_else(|_| number.to_string().into(), Value::Int))
}

fn float(text: &str) -> Option<f64> {
    let text = text.replace('_', "").to_lowercase();
    let size = match unsigned(&text) {
        ".inf" => f64::INFINITY,
        ".nan" => f64::NAN,
        digits => {
            digits.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?))?
        }
    };
    Some(if text.starts_with('-') { -size } else { size })
}

fn binary(mut text: String) -> Result<Value> {
    let lenient = GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true);
    text.retain(|c| !c.is_whitespace());
    let bytes = GeneralPurpose::new(&base64::alphabet::STANDARD, lenient).decode(text);
    bytes.map(Value::Bytes).or_fail(|| "a !!binary value is not base64")
}
