//! Python's `str.format`.

use super::layout::{Layout, ascii_only, take_count, take_one_of};
use super::{Object, escape_html};
use crate::error::{Error, Result, error};
use crate::render::jinja::eval::Machine;
use crate::render::jinja::limits;

fn mistake(problem: &str) -> Error {
    error!("bad format string: {problem}").hint("give one value for each `{}`, and double a literal brace")
}

/// `named` is a dictionary.
pub(in super::super) fn format(
    machine: &Machine,
    template: &Object,
    positional: &[Object],
    named: &Object,
) -> Result<Object> {
    let escape = matches!(template, Object::Markup(_));
    let mut formatter = Formatter { machine, positional, named, escape, next_position: 0 };
    Ok(template.with_text(formatter.expand(template.text()?)?))
}

struct Formatter<'a, 'w> {
    machine: &'a Machine<'w>,
    positional: &'a [Object],
    named: &'a Object,
    escape: bool,
    next_position: usize,
}

impl Formatter<'_, '_> {
    fn expand(&mut self, mut rest: &str) -> Result<String> {
        limits::check()?;
        let mut out = String::new();
        while let Some(at) = rest.find(['{', '}']) {
            let (before, from_brace) = rest.split_at(at);
            let (brace, after) = from_brace.split_at(1);
            out.push_str(before);
            if let Some(after) = after.strip_prefix(brace) {
                out.push_str(brace);
                rest = after;
                continue;
            }
            let mut depth = 1;
            let end = after.find(|character| {
                depth += i32::from(character == '{') - i32::from(character == '}');
                depth == 0
            });
            let end = end.filter(|_| brace == "{").ok_or_else(|| mistake("a brace has no partner"))?;
            out.push_str(&self.field(&after[..end])?);
            limits::text_size(out.len())?;
            rest = &after[end + 1..];
        }
        Ok(out + rest)
    }

    fn field(&mut self, field: &str) -> Result<String> {
        let mut in_brackets = false;
        let name_end = field.find(|character| {
            in_brackets = (in_brackets || character == '[') && character != ']';
            !in_brackets && matches!(character, '!' | ':')
        });
        let (name, mut rest) = field.split_at(name_end.unwrap_or(field.len()));
        let mut value = self.look_up(name)?;
        if take_one_of(&mut rest, "!").is_some() {
            value = match take_one_of(&mut rest, "sra") {
                Some('s') => value.to_text()?.into_owned(),
                Some('r') => value.repr()?,
                Some(_) => ascii_only(&value.repr()?),
                None => return Err(mistake("only `s`, `r` or `a` may follow `!`")),
            }
            .into();
        }
        let written = write(&value, &self.expand(rest.strip_prefix(':').unwrap_or(rest))?)?;
        if self.escape { escape_html(&value.with_text(written)) } else { Ok(written) }
    }

    fn look_up(&mut self, name: &str) -> Result<Object> {
        let (first, mut path) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
        let found = if first.is_empty() {
            self.next_position += 1;
            self.positional.get(self.next_position - 1).cloned()
        } else if let Ok(position) = first.parse::<usize>() {
            self.positional.get(position).cloned()
        } else {
            self.named.mapping()?.get(&first.into())
        };
        let mut value = found.ok_or_else(|| mistake(&format!("there is no value for {{{first}}}")))?;
        while let Some(mark) = take_one_of(&mut path, ".[") {
            if mark == '.' {
                let (step, after) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
                (value, path) = (self.machine.attribute(&value, &step.into())?, after);
            } else {
                let (step, after) = path.split_once(']').ok_or_else(|| mistake("a `[` is not closed"))?;
                let key = step.parse::<usize>().map_or_else(|_| step.into(), Object::from);
                (value, path) = (self.machine.item(&value, &key)?, after);
            }
        }
        Ok(value)
    }
}

fn write(value: &Object, specification: &str) -> Result<String> {
    if specification.is_empty() {
        return Ok(value.to_text()?.into_owned());
    }
    let layout = layout(specification, value.as_str().is_none());
    match (layout, value.defined()?) {
        (Some(layout), Object::Str(text) | Object::Markup(text))
            if matches!(layout.style, None | Some('s')) =>
        {
            layout.text(text)
        }
        (Some(layout), Object::Int(_) | Object::Bool(_)) => layout.whole(value.int()?),
        (Some(layout), Object::Float(number)) => layout.fractional(*number),
        _ => Err(error!("the format `{specification}` does not suit {}", value.kind())
            .hint("convert the value with `| int`, `| float` or `| string`")),
    }
}

fn layout(mut rest: &str, is_number: bool) -> Option<Layout> {
    const ALIGNMENTS: &str = "<>^=";
    let mut layout = Layout::default();
    let mut characters = rest.chars();
    if let (Some(fill), Some(align)) = (characters.next(), characters.next())
        && ALIGNMENTS.contains(align)
    {
        (layout.fill, layout.align, rest) = (Some(fill), Some(align), characters.as_str());
    } else {
        layout.align = take_one_of(&mut rest, ALIGNMENTS);
    }
    layout.plus = take_one_of(&mut rest, "+- ").filter(|sign| *sign != '-');
    layout.alternate = take_one_of(&mut rest, "#").is_some();
    if take_one_of(&mut rest, "0").is_some() {
        layout.fill = layout.fill.or(Some('0'));
        layout.align = layout.align.or(is_number.then_some('='));
    }
    layout.width = take_count(&mut rest).unwrap_or(0);
    layout.grouping = take_one_of(&mut rest, ",_");
    if take_one_of(&mut rest, ".").is_some() {
        layout.precision = Some(take_count(&mut rest)?);
    }
    layout.style = take_one_of(&mut rest, "sbcdoxXneEfFgG%");
    rest.is_empty().then_some(layout)
}
