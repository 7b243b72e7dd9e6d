//! Filters that read, round and print numbers.

use super::Table;
use crate::error::{Result, error};
use crate::render::jinja::args::Args;
use crate::render::jinja::eval::Machine;
use crate::render::jinja::object::numbers::{parse_float, parse_int, truncate};
use crate::render::jinja::object::{Object, arithmetic};

pub(super) const FILTERS: Table = &[
    ("abs", |_, it, args| {
        if args.none().and(it.float())?.is_sign_negative() { arithmetic::negate(it) } else { Ok(it.clone()) }
    }),
    ("filesizeformat", |_, it, args| file_size(it, args)),
    ("float", |_, it, args| {
        let [default] = args.bind(["default"])?;
        Ok(as_float(it.defined()?).map_or_else(|| default.or(0.0), Object::Float))
    }),
    ("human_to_bytes", |_, it, args| human_to_bytes(it, args)),
    ("int", |_, it, args| int(it, args)),
    ("is_hex", |_, it, args| {
        args.none().map(|()| it.as_str().and_then(|text| parse_int(text, 16)).is_some().into())
    }),
    ("round", |_, it, args| round(it, args)),
    ("str_to_num", to_number),
    ("to_num", to_number),
];

fn number_text(value: &Object) -> Option<&str> {
    if let Object::Bytes(bytes) = value { str::from_utf8(bytes).ok() } else { value.as_str() }
}

pub(super) fn as_float(value: &Object) -> Option<f64> {
    number_text(value).map_or(value.as_float(), parse_float)
}

fn int(value: &Object, args: Args) -> Result<Object> {
    let [default, base] = args.bind(["default", "base"])?;
    let base = u32::try_from(base.int_or(10)?).unwrap_or(u32::MAX);
    let exact = value.defined()?.as_int().map(Ok).or_else(|| parse_int(number_text(value)?, base));
    let number = exact.or_else(|| as_float(value).filter(|number| number.is_finite()).map(truncate));
    number.map_or_else(|| Ok(default.or(0_i64)), |number| number.map(Object::Int))
}

pub(super) fn to_number(_: &Machine, value: &Object, args: Args) -> Result<Object> {
    args.none()?;
    let Some(text) = number_text(value) else {
        return value.as_int().map_or_else(|| truncate(value.float()?), Ok).map(Object::Int);
    };
    let whole = parse_int(text, 10).transpose()?.map(Object::Int);
    Ok(whole.or_else(|| parse_float(text).map(Object::Float)).unwrap_or_else(|| value.clone()))
}

fn round(value: &Object, args: Args) -> Result<Object> {
    let [precision, method] = args.bind(["precision", "method"])?;
    let (number, places) = (value.float()?, precision.int_or(0)?.clamp(-300, 300) as i32);
    let scaled = |round: fn(f64) -> f64| match places {
        0.. => round(number * 10_f64.powi(places)) / 10_f64.powi(places),
        _ => round(number / 10_f64.powi(-places)) * 10_f64.powi(-places),
    };
    Ok(match (method.text_or("common")?, value.as_int(), usize::try_from(places)) {
        ("ceil", ..) => (scaled(f64::ceil) + 0.0).into(),
        ("floor", ..) => (scaled(f64::floor) + 0.0).into(),
        ("common", Some(whole), Ok(_)) => whole.into(),
        ("common", Some(_), Err(_)) => truncate(scaled(f64::round_ties_even))?.into(),
        // Printing rounds the exact binary value, as Python does; scaling first would not.
        ("common", None, Ok(places)) => format!("{number:.places$}").parse().unwrap_or(number).into(),
        ("common", None, Err(_)) => scaled(f64::round_ties_even).into(),
        (other, ..) => return Err(error!("there is no method '{other}'").hint("use common, ceil or floor")),
    })
}

fn file_size(value: &Object, args: Args) -> Result<Object> {
    let [binary] = args.bind(["binary"])?;
    let (bytes, binary) = (as_float(value).ok_or_else(|| value.is_not("a number"))?, binary.flag(false)?);
    let (base, prefixes, unit) =
        if binary { (1024_f64, "KMGTPEZY", "iB") } else { (1000_f64, "kMGTPEZY", "B") };
    let reached = (1..).zip(prefixes.chars()).take_while(|(power, _)| bytes >= base.powi(*power)).last();
    Ok(match reached {
        Some((power, prefix)) => format!("{:.1} {prefix}{unit}", base * bytes / base.powi(power + 1)),
        None if bytes == 1.0 => "1 Byte".to_owned(),
        None => format!("{} Bytes", truncate(bytes)?),
    }
    .into())
}

/// What cannot be read is zero, as in Salt.
fn human_to_bytes(value: &Object, args: Args) -> Result<Object> {
    let [default_unit, metric] = args.bind(["default_unit", "handle_metric"])?;
    let text = value.to_text()?;
    let text = text.trim();
    let (number, unit) =
        text.split_at(text.find(|it: char| !it.is_ascii_digit() && it != '.').unwrap_or(text.len()));
    let unit = if unit.is_empty() { default_unit.text_or("B")? } else { unit.trim_start() }.to_lowercase();
    let mut letters = unit.chars();
    let power = letters.next().and_then(|prefix| "bkmgtpezy".find(prefix));
    let (power, base) = match (power, letters.as_str()) {
        (Some(power @ 1..), "b") if metric.flag(false)? => (power, 1000_f64),
        (Some(power), "") | (Some(power @ 1..), "b" | "ib") => (power, 1024_f64),
        _ => return Ok(Object::Int(0)),
    };
    truncate(number.parse().unwrap_or(0.0) * base.powi(power as i32)).map(Object::Int)
}
