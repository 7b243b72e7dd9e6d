//! Python's `text % values`.

use super::layout::{Layout, ascii_only, take_count, take_one_of};
use super::numbers::truncate;
use super::{Object, escape_html};
use crate::error::{Error, Result, error};
use crate::render::jinja::limits;

fn mismatch(problem: &str) -> Error {
    error!("`%` formatting: {problem}")
        .hint("give one value for each `%s`, and write `%%` for a percent sign")
}

pub(in super::super) fn format(template: &Object, values: &Object) -> Result<Object> {
    let mut positional = if values.is_tuple() { values.iterate()? } else { vec![values.clone()] }.into_iter();
    let mut next = || positional.next().ok_or_else(|| mismatch("there are too few values"));
    let mut rest = template.text()?;
    let mut out = String::new();
    while let Some((before, after)) = rest.split_once('%') {
        out.push_str(before);
        rest = after;
        if take_one_of(&mut rest, "%").is_some() {
            out.push('%');
            continue;
        }
        let mut named = None;
        if let Some((key, after)) = rest.strip_prefix('(').and_then(|inner| inner.split_once(')')) {
            let value = values.mapping()?.get(&key.into());
            named = Some(value.ok_or_else(|| mismatch(&format!("there is no value called '{key}'")))?);
            rest = after;
        }
        let layout = take_layout(&mut rest, &mut next)?;
        let value = named.map_or_else(&mut next, Ok)?;
        let written = write(&value, layout)?;
        match (template, &value) {
            (Object::Str(_), _) | (_, Object::Markup(_)) => out.push_str(&written),
            _ => out.push_str(&escape_html(&written.into())?),
        }
        limits::text_size(out.len())?;
    }
    // Python lets anything that takes a subscript go unused.
    let may_go_unused = matches!(values, Object::Dict(_) | Object::Undefined(_)) || values.is_list();
    if next().is_ok() && !may_go_unused {
        return Err(mismatch("there are too many values"));
    }
    Ok(template.with_text(out + rest))
}

fn take_layout(rest: &mut &str, next: &mut impl FnMut() -> Result<Object>) -> Result<Layout> {
    let flags: String = std::iter::from_fn(|| take_one_of(rest, "-+ #0")).collect();
    let mut count = |rest: &mut &str| match take_one_of(rest, "*") {
        Some(_) => next()?.int(),
        None => Ok(take_count(rest).map_or(0, |count| i64::try_from(count).unwrap_or(i64::MAX))),
    };
    let width = count(rest)?;
    let precision = take_one_of(rest, ".").map(|_| count(rest)).transpose()?;
    take_one_of(rest, "hlL");
    let style = take_one_of(rest, "sradiuxXoeEfFgGc")
        .ok_or_else(|| mismatch("a `%` has no known letter after it"))?;
    let to_left = flags.contains('-') || width < 0;
    let zeros = flags.contains('0') && !to_left && !"srac".contains(style);
    Ok(Layout {
        fill: zeros.then_some('0'),
        align: Some(if to_left {
            '<'
        } else if zeros {
            '='
        } else {
            '>'
        }),
        plus: ['+', ' '].into_iter().find(|sign| flags.contains(*sign)),
        alternate: flags.contains('#'),
        width: width.unsigned_abs() as usize,
        grouping: None,
        precision: precision.map(|places| places.max(0) as usize),
        style: Some(style),
    })
}

fn write(value: &Object, layout: Layout) -> Result<String> {
    match (layout.style.unwrap_or('s'), value) {
        ('s', _) | ('c', Object::Str(_)) => layout.text(&value.to_text()?),
        ('r', _) => layout.text(&value.repr()?),
        ('a', _) => layout.text(&ascii_only(&value.repr()?)),
        ('d' | 'i' | 'u', Object::Float(number)) => layout.whole(truncate(*number)?),
        ('d' | 'i' | 'u' | 'x' | 'X' | 'o' | 'c', _) => layout.whole(value.int()?),
        _ => layout.fractional(value.float()?),
    }
}
