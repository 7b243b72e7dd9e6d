//! Width, precision and the other options that `%` and `format` share.

use crate::error::{Result, error};
use crate::render::jinja::limits;
use crate::value::float_repr;

/// How to write one value, for `%` and for `format`.
#[derive(Default)]
pub(super) struct Layout {
    pub fill: Option<char>,
    /// One of `<`, `>`, `^`, and `=` for padding after the sign.
    pub align: Option<char>,
    /// What stands before a number that is not negative.
    pub plus: Option<char>,
    pub alternate: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    pub style: Option<char>,
}

impl Layout {
    pub fn text(&self, text: &str) -> Result<String> {
        let shortened: String = text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        self.pad("", &shortened, '<')
    }

    pub fn whole(&self, number: i64) -> Result<String> {
        let size = number.unsigned_abs();
        let (prefix, digits) = match self.style.unwrap_or('d') {
            'd' | 'i' | 'u' | 'n' => ("", size.to_string()),
            'x' => ("0x", format!("{size:x}")),
            'X' => ("0X", format!("{size:X}")),
            'o' => ("0o", format!("{size:o}")),
            'b' => ("0b", format!("{size:b}")),
            'c' => {
                let character = u32::try_from(number).ok().and_then(char::from_u32);
                return self.pad(
                    "",
                    &character.ok_or_else(|| error!("{number} is no character"))?.to_string(),
                    '>',
                );
            }
            _ => return self.fractional(number as f64),
        };
        let digits =
            "0".repeat(self.checked_precision()?.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        let sign = self.sign(number < 0) + if self.alternate { prefix } else { "" };
        self.pad(&sign, &self.grouped(&digits, if prefix.is_empty() { 3 } else { 4 }), '>')
    }

    pub fn fractional(&self, number: f64) -> Result<String> {
        let (size, precision) = (number.abs(), self.checked_precision()?);
        let places = precision.unwrap_or(6);
        let digits = match self.style.map(|style| style.to_ascii_lowercase()) {
            _ if !size.is_finite() => float_repr(size),
            Some('f') => format!("{size:.places$}"),
            Some('%') => format!("{:.places$}%", size * 100.0),
            Some('e') => scientific(size, places),
            Some('g' | 'n') => general(size, places, self.alternate, false),
            None if precision.is_some() => general(size, places, self.alternate, true),
            None => float_repr(size),
            Some(style) => {
                return Err(error!("the format `{style}` does not suit this number").hint("use `| int`"));
            }
        };
        let digits = if self.style.is_some_and(char::is_uppercase) { digits.to_uppercase() } else { digits };
        let (whole, rest) =
            digits.split_at(digits.find(|digit: char| !digit.is_ascii_digit()).unwrap_or(digits.len()));
        let point = if self.alternate && rest.is_empty() { "." } else { "" };
        let sign = self.sign(number.is_sign_negative() && !number.is_nan());
        self.pad(&sign, &format!("{}{point}{rest}", self.grouped(whole, 3)), '>')
    }

    /// Rust's formatter takes no more than 16 bits.
    fn checked_precision(&self) -> Result<Option<usize>> {
        match self.precision {
            Some(places @ 10_001..) => {
                Err(error!("a precision of {places} is too large").hint("use at most 10000"))
            }
            precision => Ok(precision),
        }
    }

    fn sign(&self, negative: bool) -> String {
        (if negative { Some('-') } else { self.plus }).into_iter().collect()
    }

    fn grouped(&self, digits: &str, group: usize) -> String {
        let mut out = String::new();
        for (index, digit) in digits.chars().enumerate() {
            out.extend(self.grouping.filter(|_| index > 0 && (digits.len() - index).is_multiple_of(group)));
            out.push(digit);
        }
        out
    }

    fn pad(&self, sign: &str, body: &str, default_align: char) -> Result<String> {
        limits::text_size(self.width)?;
        let missing = self.width.saturating_sub(sign.len() + body.chars().count());
        let fill = |count| self.fill.unwrap_or(' ').to_string().repeat(count);
        Ok(match self.align.unwrap_or(default_align) {
            '<' => format!("{sign}{body}{}", fill(missing)),
            '^' => format!("{}{sign}{body}{}", fill(missing / 2), fill(missing - missing / 2)),
            '=' => format!("{sign}{}{body}", fill(missing)),
            _ => format!("{}{sign}{body}", fill(missing)),
        })
    }
}

fn split_exponent(size: f64, places: usize) -> (String, i32) {
    let text = format!("{size:.places$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}

fn scientific(size: f64, places: usize) -> String {
    let (digits, exponent) = split_exponent(size, places);
    format!("{digits}e{exponent:+03}")
}

/// The `g` format. With `as_float` the result keeps a decimal point, as a precision with no letter does.
fn general(size: f64, precision: usize, keep_zeros: bool, as_float: bool) -> String {
    let places = precision.saturating_sub(1);
    let (digits, exponent) = split_exponent(size, places);
    let trim = |digits: &str| match digits.contains('.') && !keep_zeros {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    if exponent < -4 || exponent > places as i32 - i32::from(as_float) {
        return format!("{}e{exponent:+03}", trim(&digits));
    }
    let fixed = trim(&format!("{size:.*}", (places as i32 - exponent) as usize));
    if as_float && !fixed.contains('.') { fixed + ".0" } else { fixed }
}

/// Takes the digits at the start of `rest`.
pub(super) fn take_count(rest: &mut &str) -> Option<usize> {
    let (digits, after) =
        rest.split_at(rest.find(|digit: char| !digit.is_ascii_digit()).unwrap_or(rest.len()));
    *rest = after;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

/// Takes the first character of `rest`, if it is one of `wanted`.
pub(super) fn take_one_of(rest: &mut &str, wanted: &str) -> Option<char> {
    let mut characters = rest.chars();
    let first = characters.next().filter(|first| wanted.contains(*first))?;
    *rest = characters.as_str();
    Some(first)
}

/// Python's `ascii()`, from a `repr()`.
pub(super) fn ascii_only(repr: &str) -> String {
    let escaped = repr.chars().map(|character| match u32::from(character) {
        ..0x80 => character.to_string(),
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ ..0x1_0000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    });
    escaped.collect()
}
