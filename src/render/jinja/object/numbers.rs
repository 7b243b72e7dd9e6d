//! Python's `int()` and `float()`.

use super::arithmetic::overflow;
use crate::error::Result;

/// Digits may be separated by single underscores.
fn without_underscores(text: &str) -> Option<String> {
    let is_digit = |part: Option<char>| part.is_some_and(|character| character.is_ascii_alphanumeric());
    let parts: Vec<&str> = text.split('_').collect();
    let sound =
        parts.windows(2).all(|pair| is_digit(pair[0].chars().last()) && is_digit(pair[1].chars().next()));
    sound.then(|| parts.concat())
}

/// Python's `int(text, base)`: `None` if it is not a number, and an error if it is too large.
pub(in super::super) fn parse_int(text: &str, base: u32) -> Option<Result<i64>> {
    let text = without_underscores(text.trim())?.to_ascii_lowercase();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(|(prefix, radix)| {
        Some((unsigned.strip_prefix(prefix).filter(|_| base == radix || base == 0)?, radix))
    });
    let (digits, radix) = prefixed.unwrap_or((unsigned, if base == 0 { 10 } else { base }));
    if !(2..=36).contains(&radix) || digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return None;
    }
    let sign = if text.starts_with('-') { "-" } else { "" };
    Some(i64::from_str_radix(&format!("{sign}{digits}"), radix).map_err(|_| overflow()))
}

/// Python's `float(text)`.
pub(in super::super) fn parse_float(text: &str) -> Option<f64> {
    without_underscores(text.trim())?.parse().ok()
}

/// Python's `int(number)`.
pub(in super::super) fn truncate(number: f64) -> Result<i64> {
    if number.abs() < i64::MAX as f64 { Ok(number as i64) } else { Err(overflow()) }
}
