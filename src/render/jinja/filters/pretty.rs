//! `pprint` and `python`: Python's `pprint.pformat`.

use super::Table;
use super::serializers::dump;
use crate::error::Result;
use crate::render::jinja::object::{Object, sort_by_keys};
use crate::render::jinja::{limits, methods};
use crate::value::str_repr;

const WIDTH: usize = 80;

pub(super) const FILTERS: Table = &[
    ("pprint", |_, it, args| args.none().and(pretty(it)).map(Object::from)),
    ("python", |machine, it, args| args.none().and(dump(machine, it, |_| pretty(it).map(Object::markup)))),
];

/// On one line, if it is beyond what a template may print.
pub(crate) fn pformat(value: &crate::value::Value) -> String {
    pretty(&Object::from(value.clone())).unwrap_or_else(|_| value.repr())
}

fn pretty(value: &Object) -> Result<String> {
    // Printing it once shows that it is neither too deep nor too large to copy.
    value.repr()?;
    let mut out = String::new();
    write(&with_sorted_keys(value)?, 0, 0, &mut out)?;
    Ok(out)
}

fn with_sorted_keys(value: &Object) -> Result<Object> {
    let each = || value.iterate()?.iter().map(with_sorted_keys).collect::<Result<Vec<_>>>();
    match value {
        Object::Dict(dict) => {
            let sorted_by = |key: fn(&Object) -> Object| {
                sort_by_keys(dict.entries().keys().map(|name| (key(name), name.clone())).collect(), false)
            };
            // Keys of several sorts are grouped by sort.
            let keys = sorted_by(Object::clone)
                .or_else(|_| sorted_by(|key| Object::tuple([key.kind().into(), key.clone()])))?;
            let pairs =
                keys.into_iter().map(|key| Ok((key.clone(), with_sorted_keys(&dict.get(&key).into())?)));
            Object::dict(pairs.collect::<Result<Vec<_>>>()?)
        }
        _ if value.is_list() => each().map(Object::list),
        _ if value.is_tuple() => each().map(Object::tuple),
        _ => Ok(value.clone()),
    }
}

/// The value starts in column `indent`, and `after` characters will follow it on its last line.
fn write(value: &Object, indent: usize, after: usize, out: &mut String) -> Result<()> {
    let flat = value.repr()?;
    limits::text_size(out.len())?;
    let is_long = indent + flat.chars().count() + after > WIDTH;
    let (open, close) = match value {
        Object::Str(text) if is_long && !text.is_empty() => return write_text(text, indent, after, out),
        Object::Dict(_) | Object::Set(_) if is_long => ("{", "}"),
        _ if is_long && value.is_list() => ("[", "]"),
        _ if is_long && value.is_tuple() => ("(", if value.len()? == 1 { ",)" } else { ")" }),
        _ => {
            out.push_str(&flat);
            return Ok(());
        }
    };
    out.push_str(open);
    let items = value.iterate()?;
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.extend([",\n", &" ".repeat(indent + 1)]);
        }
        let after = if index + 1 == items.len() { after + close.len() } else { 1 };
        if let Object::Dict(dict) = value {
            let key = item.repr()?;
            out.extend([&key, ": "]);
            write(&dict.get(item).into(), indent + key.chars().count() + 3, after, out)?;
        } else {
            write(item, indent + 1, after, out)?;
        }
    }
    out.push_str(close);
    Ok(())
}

/// A long string becomes adjacent literals, broken at its line ends and then between words.
fn write_text(text: &str, indent: usize, after: usize, out: &mut String) -> Result<()> {
    let is_outermost = usize::from(indent == 0);
    let (indent, after) = (indent + is_outermost, after + is_outermost);
    let (mut literals, mut unread) = (Vec::new(), text.len());
    for line in methods::split_lines(text, true) {
        let (mut literal, mut rest) = (String::new(), line);
        while !rest.is_empty() {
            let space = rest.find(char::is_whitespace).unwrap_or(rest.len());
            let (word, left) = rest.split_at(rest.len() - rest[space..].trim_start().len());
            (rest, unread) = (left, unread - word.len());
            let needed = indent + str_repr(&(literal.clone() + word)).chars().count();
            if needed + if unread == 0 { after } else { 0 } > WIDTH && !literal.is_empty() {
                literals.push(str_repr(&std::mem::take(&mut literal)));
            }
            literal.push_str(word);
        }
        literals.push(str_repr(&literal));
    }
    limits::text_size(literals.len().saturating_mul(indent))?;
    let joined = literals.join(&format!("\n{}", " ".repeat(indent)));
    out.push_str(&if is_outermost > 0 && literals.len() > 1 { format!("({joined})") } else { joined });
    Ok(())
}
