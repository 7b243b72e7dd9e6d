//! `+ - * / // % **`, as in Python.

use super::{Object, escape_html, percent_format};
use crate::error::{Error, Result, error};
use crate::render::jinja::limits;
use crate::render::jinja::syntax::tree::Operator;

pub(in super::super) fn overflow() -> Error {
    error!("the result does not fit in 64 bits").hint("work with smaller numbers, or with `| float`")
}

fn division_by_zero() -> Error {
    error!("division by zero").hint("check the value on the right")
}

pub(in super::super) fn negate(value: &Object) -> Result<Object> {
    match value.as_int() {
        Some(number) => number.checked_neg().map(Object::Int).ok_or_else(overflow),
        None => Ok(Object::Float(-value.float()?)),
    }
}

pub(in super::super) fn apply(left: &Object, operator: Operator, right: &Object) -> Result<Object> {
    if let (Some(a), Some(b)) = (left.as_int(), right.as_int()) {
        return whole(a, operator, b);
    }
    if let (Some(a), Some(b)) = (left.as_float(), right.as_float()) {
        return fractional(a, operator, b).map(Object::Float);
    }
    if operator == Operator::Remainder && left.as_str().is_some() {
        return percent_format::format(left, right);
    }
    let result = match (left.defined()?, operator, right.defined()?) {
        (_, Operator::Add, _) => joined(left, right)?,
        (_, Operator::Multiply, _) => match (left.as_int(), right.as_int()) {
            (_, Some(times)) => repeated(left, times)?,
            (Some(times), _) => repeated(right, times)?,
            _ => None,
        },
        (_, Operator::Subtract, _) if left.is_set_like() && right.is_iterable()? => {
            let unwanted = Object::set(right.iterate()?)?;
            let kept = left.iterate()?.into_iter().filter(|item| !unwanted.contains(item).unwrap_or(false));
            Some(Object::set(kept)?)
        }
        _ => None,
    };
    result.ok_or_else(|| {
        let sign = ["+", "-", "*", "/", "//", "%", "**"][operator as usize];
        error!("cannot use `{sign}` on {} and {}", left.kind(), right.kind())
            .hint("join text with `~`, or convert with `| int`, `| string` or `| list`")
    })
}

/// Python's `sum`.
pub(in super::super) fn sum(items: &[Object], start: Object) -> Result<Object> {
    items.iter().try_fold(start, |total, item| apply(&total, Operator::Add, item))
}

fn whole(a: i64, operator: Operator, b: i64) -> Result<Object> {
    let rounds_down = || a.wrapping_rem(b) != 0 && (a < 0) != (b < 0);
    let result = match operator {
        Operator::Add => a.checked_add(b),
        Operator::Subtract => a.checked_sub(b),
        Operator::Multiply => a.checked_mul(b),
        Operator::FloorDivide | Operator::Remainder if b == 0 => return Err(division_by_zero()),
        Operator::FloorDivide => a.checked_div(b).map(|quotient| quotient - i64::from(rounds_down())),
        Operator::Remainder => Some(a.wrapping_rem(b) + if rounds_down() { b } else { 0 }),
        Operator::Power if b >= 0 => u32::try_from(b).ok().and_then(|power| a.checked_pow(power)),
        Operator::Power | Operator::Divide => {
            return fractional(a as f64, operator, b as f64).map(Object::Float);
        }
    };
    result.map(Object::Int).ok_or_else(overflow)
}

fn fractional(a: f64, operator: Operator, b: f64) -> Result<f64> {
    let remainder = || match a % b {
        0.0 => 0.0_f64.copysign(b),
        rest if (rest < 0.0) != (b < 0.0) => rest + b,
        rest => rest,
    };
    Ok(match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Power if a == 0.0 && b < 0.0 => return Err(division_by_zero()),
        Operator::Power => match a.powf(b) {
            power if power.is_finite() || !a.is_finite() || !b.is_finite() => power,
            _ => return Err(error!("{a} to the power {b} is out of range").hint("check both numbers")),
        },
        _ if b == 0.0 => return Err(division_by_zero()),
        Operator::Divide => a / b,
        Operator::FloorDivide => ((a - remainder()) / b).round(),
        Operator::Remainder => remainder(),
    })
}

fn joined(left: &Object, right: &Object) -> Result<Option<Object>> {
    if let (Some(a), Some(b)) = (left.as_str(), right.as_str()) {
        limits::text_size(a.len() + b.len())?;
        return Ok(Some(match (left, right) {
            (Object::Str(_), Object::Str(_)) => [a, b].concat().into(),
            _ => Object::markup(escape_html(left)? + &escape_html(right)?),
        }));
    }
    Ok(match (left, right) {
        (Object::Bytes(a), Object::Bytes(b)) => {
            limits::text_size(a.len() + b.len())?;
            Some(Object::bytes([&a[..], &b[..]].concat()))
        }
        _ if (left.is_list() && right.is_list()) || (left.is_tuple() && right.is_tuple()) => {
            limits::list_size(left.len()? + right.len()?)?;
            let mut items = left.iterate()?;
            items.extend(right.iterate()?);
            Some(if left.is_list() { Object::list(items) } else { Object::tuple(items) })
        }
        _ => None,
    })
}

fn repeated(value: &Object, times: i64) -> Result<Option<Object>> {
    let times = usize::try_from(times).unwrap_or(0);
    Ok(match value {
        Object::Str(text) | Object::Markup(text) => {
            limits::text_size(text.len().saturating_mul(times))?;
            Some(value.with_text(text.repeat(times)))
        }
        Object::Bytes(bytes) => {
            limits::text_size(bytes.len().saturating_mul(times))?;
            Some(Object::bytes(bytes.repeat(times)))
        }
        _ if value.is_list() || value.is_tuple() => {
            let items = value.iterate()?;
            let total = items.len().saturating_mul(times);
            limits::list_size(total)?;
            let items = items.iter().cycle().take(total).cloned().collect();
            Some(if value.is_list() { Object::list(items) } else { Object::tuple(items) })
        }
        _ => None,
    })
}
