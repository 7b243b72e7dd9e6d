//! Methods of strings.

use super::{Table, encoding};
use crate::error::{Result, error};
use crate::render::jinja::args::{Arg, Args};
use crate::render::jinja::object::{Object, brace_format, escape_html, slice_bounds};
use crate::render::jinja::{filters, limits};

pub(super) const METHODS: Table = &[
    ("split", |_, it, args| split(it, args, false)),
    ("strip", |_, it, args| strip(it, args, true, true)),
    ("format", |machine, it, args| {
        let named = Object::dict(args.named.into_iter().map(|(name, value)| ((*name).into(), value)))?;
        brace_format::format(machine, it, &args.positional, &named)
    }),
    ("capitalize", |_, it, args| changed(it, args, capitalize)),
    ("casefold", |_, it, args| {
        changed(it, args, |text| text.to_uppercase().chars().flat_map(char::to_lowercase).collect())
    }),
    ("center", |_, it, args| justify(it, args, center)),
    ("count", |_, it, args| {
        let [part, start, end] = args.bind(["sub", "start", "end"])?;
        let part = part.text()?;
        Ok(window(it.text()?, &start, &end)?.map_or(0, |(_, text)| text.matches(part).count()).into())
    }),
    ("encode", |_, it, args| encoding::encode(it, args)),
    ("endswith", |_, it, args| has_affix(it, args, |text, suffix| text.ends_with(suffix))),
    ("expandtabs", |_, it, args| expand_tabs(it, args)),
    ("find", |_, it, args| Ok(search(it, args, false)?.map_or(Object::Int(-1), Object::from))),
    ("format_map", |machine, it, args| brace_format::format(machine, it, &[], &args.one("mapping")?)),
    ("index", |_, it, args| must_be_found(search(it, args, false)?)),
    ("isalnum", |_, it, args| consists_of(it, args, char::is_alphanumeric)),
    ("isalpha", |_, it, args| consists_of(it, args, char::is_alphabetic)),
    ("isascii", |_, it, args| holds(it, args, str::is_ascii)),
    ("isdecimal", |_, it, args| consists_of(it, args, |character| character.is_ascii_digit())),
    ("isdigit", |_, it, args| consists_of(it, args, |character| character.is_ascii_digit())),
    ("isidentifier", |_, it, args| {
        holds(it, args, |text| {
            text.starts_with(|first: char| !first.is_numeric())
                && text.chars().all(|it| it.is_alphanumeric() || it == '_')
        })
    }),
    ("islower", |_, it, args| {
        holds(it, args, |text| text.contains(char::is_lowercase) && !text.contains(char::is_uppercase))
    }),
    ("isnumeric", |_, it, args| consists_of(it, args, char::is_numeric)),
    ("isprintable", |_, it, args| {
        holds(it, args, |text| text.chars().all(|it| it == ' ' || !(it.is_control() || it.is_whitespace())))
    }),
    ("isspace", |_, it, args| consists_of(it, args, is_space)),
    ("istitle", |_, it, args| holds(it, args, |text| text.contains(is_cased) && title(text) == text)),
    ("isupper", |_, it, args| {
        holds(it, args, |text| text.contains(char::is_uppercase) && !text.contains(char::is_lowercase))
    }),
    ("join", |_, it, args| {
        let items = args.one("iterable")?.iterate()?;
        items.iter().try_for_each(|item| item.text().map(drop))?;
        join(it, &items)
    }),
    ("ljust", |_, it, args| justify(it, args, |text, width, fill| padded(text, width, fill, |_| 0))),
    ("lower", |_, it, args| changed(it, args, str::to_lowercase)),
    ("lstrip", |_, it, args| strip(it, args, true, false)),
    ("maketrans", |_, _, args| translation_table(args)),
    ("partition", |_, it, args| partition(it, args, false)),
    ("removeprefix", |_, it, args| {
        let text = it.text()?;
        Ok(it.with_text(text.strip_prefix(args.one("prefix")?.text()?).unwrap_or(text)))
    }),
    ("removesuffix", |_, it, args| {
        let text = it.text()?;
        Ok(it.with_text(text.strip_suffix(args.one("suffix")?.text()?).unwrap_or(text)))
    }),
    ("replace", |_, it, args| {
        let [old, new, count] = args.bind(["old", "new", "count"])?;
        let new = if let Object::Markup(_) = it { escape_html(new.get()?)? } else { new.text()?.to_owned() };
        Ok(it.with_text(replace(it.text()?, old.text()?, &new, count.times()?)?))
    }),
    ("rfind", |_, it, args| Ok(search(it, args, true)?.map_or(Object::Int(-1), Object::from))),
    ("rindex", |_, it, args| must_be_found(search(it, args, true)?)),
    ("rjust", |_, it, args| {
        justify(it, args, |text, width, fill| padded(text, width, fill, |missing| missing))
    }),
    ("rpartition", |_, it, args| partition(it, args, true)),
    ("rsplit", |_, it, args| split(it, args, true)),
    ("rstrip", |_, it, args| strip(it, args, false, true)),
    ("splitlines", |_, it, args| {
        let [keep_ends] = args.bind(["keepends"])?;
        pieces(it, split_lines(it.text()?, keep_ends.flag(false)?))
    }),
    ("startswith", |_, it, args| has_affix(it, args, |text, prefix| text.starts_with(prefix))),
    ("swapcase", |_, it, args| changed(it, args, |text| recase(text, char::is_lowercase))),
    ("title", |_, it, args| changed(it, args, title)),
    ("translate", |_, it, args| translate(it, &args.one("table")?)),
    ("upper", |_, it, args| changed(it, args, str::to_uppercase)),
    ("zfill", |_, it, args| {
        let ([width], text) = (args.bind(["width"])?, it.text()?);
        let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
        let width = width.size()?.saturating_sub(sign.len());
        Ok(it.with_text(sign.to_owned() + &padded(digits, width, '0', |missing| missing)?))
    }),
];

pub(super) const MARKUP_METHODS: Table = &[
    ("striptags", |_, it, args| args.none().and(it.text()).map(|text| filters::strip_tags(text).into())),
    ("unescape", |_, it, args| args.none().and(it.text()).map(|text| filters::unescape_html(text).into())),
];

fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\x1c'..='\x1f')
}

fn is_cased(character: char) -> bool {
    character.is_lowercase() || character.is_uppercase()
}

fn changed(it: &Object, args: Args, change: fn(&str) -> String) -> Result<Object> {
    args.none().and(it.text()).map(|text| it.with_text(change(text)))
}

fn holds(it: &Object, args: Args, test: impl Fn(&str) -> bool) -> Result<Object> {
    args.none().and(it.text()).map(|text| test(text).into())
}

fn consists_of(it: &Object, args: Args, test: fn(char) -> bool) -> Result<Object> {
    holds(it, args, |text| !text.is_empty() && text.chars().all(test))
}

fn recase(text: &str, mut to_upper: impl FnMut(char) -> bool) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        if to_upper(character) {
            out.extend(character.to_uppercase());
        } else {
            out.extend(character.to_lowercase());
        }
    }
    out
}

pub(in super::super) fn capitalize(text: &str) -> String {
    let mut first = true;
    recase(text, |_| std::mem::take(&mut first))
}

fn title(text: &str) -> String {
    let mut starts_word = true;
    recase(text, |character| std::mem::replace(&mut starts_word, !is_cased(character)))
}

pub(in super::super) fn strip(it: &Object, args: Args, start: bool, end: bool) -> Result<Object> {
    let [characters] = args.bind(["chars"])?;
    let characters = characters.optional_text()?;
    let unwanted = |character| characters.map_or_else(|| is_space(character), |set| set.contains(character));
    let text = it.to_text()?;
    let text = if start { text.trim_start_matches(unwanted) } else { &text };
    Ok(it.with_text(if end { text.trim_end_matches(unwanted) } else { text }))
}

pub(in super::super) fn replace(text: &str, old: &str, new: &str, count: usize) -> Result<String> {
    limits::text_size(text.matches(old).take(count).count().saturating_mul(new.len()))?;
    Ok(text.replacen(old, new, count))
}

pub(in super::super) fn join(separator: &Object, items: &[Object]) -> Result<Object> {
    let between = separator.to_text()?;
    let mut out = String::new();
    for (index, item) in items.iter().enumerate() {
        out.push_str(if index > 0 { &between } else { "" });
        out.push_str(&if let Object::Markup(_) = separator {
            escape_html(item)?.into()
        } else {
            item.to_text()?
        });
        limits::text_size(out.len())?;
    }
    Ok(separator.with_text(out))
}

fn padded(text: &str, width: usize, fill: char, on_left: impl Fn(usize) -> usize) -> Result<String> {
    limits::text_size(width)?;
    let missing = width.saturating_sub(text.chars().count());
    let (fill, left) = (fill.to_string(), on_left(missing));
    Ok(fill.repeat(left) + text + &fill.repeat(missing - left))
}

pub(in super::super) fn center(text: &str, width: usize, fill: char) -> Result<String> {
    // The odd space goes to the left only if the width is odd.
    padded(text, width, fill, |missing| missing / 2 + (missing & width & 1))
}

fn justify(it: &Object, args: Args, pad: fn(&str, usize, char) -> Result<String>) -> Result<Object> {
    let [width, fill] = args.bind(["width", "fillchar"])?;
    let fill = fill.text_or(" ")?.parse().map_err(|_| error!("the fill must be one character"))?;
    Ok(it.with_text(pad(it.text()?, width.size()?, fill)?))
}

/// `text[start:end]` and where it starts, unless the start is past the end.
fn window<'a>(text: &'a str, start: &Arg, end: &Arg) -> Result<Option<(usize, &'a str)>> {
    let (start, end) = (start.optional_int()?, end.optional_int()?);
    if start.is_none() && end.is_none() {
        return Ok(Some((0, text)));
    }
    let (start, end) = slice_bounds(start, end, text.chars().count());
    let offset = |position| text.char_indices().nth(position).map_or(text.len(), |(offset, _)| offset);
    Ok((start <= end).then(|| (start, &text[offset(start)..offset(end)])))
}

fn search(it: &Object, args: Args, from_end: bool) -> Result<Option<usize>> {
    let [part, start, end] = args.bind(["sub", "start", "end"])?;
    let part = part.text()?;
    Ok(window(it.text()?, &start, &end)?.and_then(|(start, text)| {
        let offset = if from_end { text.rfind(part) } else { text.find(part) }?;
        Some(start + text[..offset].chars().count())
    }))
}

fn must_be_found(position: Option<usize>) -> Result<Object> {
    position
        .map(Object::from)
        .ok_or_else(|| error!("the text is not there").hint("test for it with `in` first"))
}

fn has_affix(it: &Object, args: Args, test: fn(&str, &str) -> bool) -> Result<Object> {
    let [affix, start, end] = args.bind(["prefix", "start", "end"])?;
    let affix = affix.get()?;
    let window = window(it.text()?, &start, &end)?;
    for choice in if affix.is_tuple() { affix.iterate()? } else { vec![affix.clone()] } {
        let choice = choice.text()?;
        if window.is_some_and(|(_, text)| test(text, choice)) {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn separator(given: &str) -> Result<&str> {
    if given.is_empty() {
        Err(error!("the separator is empty").hint("use `| list` for the characters"))
    } else {
        Ok(given)
    }
}

fn partition(it: &Object, args: Args, from_end: bool) -> Result<Object> {
    let (text, given) = (it.text()?, args.one("sep")?);
    let separator = separator(given.text()?)?;
    let parts = match if from_end { text.rsplit_once(separator) } else { text.split_once(separator) } {
        Some((before, after)) => [before, separator, after],
        None if from_end => ["", "", text],
        None => [text, "", ""],
    };
    Ok(Object::tuple(parts.map(|part| it.with_text(part))))
}

fn pieces<'a>(it: &Object, parts: impl Iterator<Item = &'a str>) -> Result<Object> {
    let parts = parts.enumerate().map(|(index, part)| limits::list_size(index).map(|()| it.with_text(part)));
    parts.collect::<Result<_>>().map(Object::list)
}

fn split(it: &Object, args: Args, from_end: bool) -> Result<Object> {
    let [given, most] = args.bind(["sep", "maxsplit"])?;
    let (text, most) = (it.text()?, most.times()?);
    let parts = match given.optional_text()?.map(separator).transpose()? {
        Some(separator) if from_end => pieces(it, text.rsplitn(most.saturating_add(1), separator)),
        Some(separator) => pieces(it, text.splitn(most.saturating_add(1), separator)),
        None => pieces(it, words(text, most, from_end)),
    }?;
    if from_end { parts.slice(None, None, Some(-1)) } else { Ok(parts) }
}

fn words(mut rest: &str, mut splits: usize, from_end: bool) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let trimmed =
            if from_end { rest.trim_end_matches(is_space) } else { rest.trim_start_matches(is_space) };
        let found = match (splits, from_end) {
            (0, _) => None,
            (_, true) => trimmed.rsplit_once(is_space).map(|(before, word)| (word, before)),
            (_, false) => trimmed.split_once(is_space),
        };
        let word;
        (word, rest) = found.unwrap_or((trimmed, ""));
        splits = splits.saturating_sub(1);
        (!word.is_empty()).then_some(word)
    })
}

pub(in super::super) fn split_lines(mut rest: &str, keep_ends: bool) -> impl Iterator<Item = &str> {
    let ends_line =
        |character| matches!(character, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    std::iter::from_fn(move || {
        let (end, ending) = rest.match_indices(ends_line).next().unwrap_or((rest.len(), ""));
        let next = end + if rest[end..].starts_with("\r\n") { 2 } else { ending.len() };
        let line = (next > 0).then(|| &rest[..if keep_ends { next } else { end }]);
        rest = &rest[next..];
        line
    })
}

fn expand_tabs(it: &Object, args: Args) -> Result<Object> {
    let [size] = args.bind(["tabsize"])?;
    let size = size.size_or(8)?;
    let (mut out, mut column) = (String::new(), 0_usize);
    for character in it.text()?.chars() {
        if character == '\t' {
            let spaces = column.checked_rem(size).map_or(0, |used| size - used);
            limits::text_size(out.len().saturating_add(spaces))?;
            out.push_str(&" ".repeat(spaces));
            column += spaces;
        } else {
            out.push(character);
            column = if matches!(character, '\n' | '\r') { 0 } else { column + 1 };
        }
    }
    Ok(it.with_text(out))
}

fn code(character: char) -> Object {
    Object::Int(u32::from(character).into())
}

fn translation_table(args: Args) -> Result<Object> {
    let [from, to, dropped] = args.bind(["x", "y", "z"])?;
    let Some(to) = to.optional_text()? else {
        let as_code = |key: Object| key.as_str().and_then(|text| text.parse().ok()).map_or(key.clone(), code);
        return Object::dict(
            from.get()?.mapping()?.pairs().into_iter().map(|(key, value)| (as_code(key), value)),
        );
    };
    let from = from.text()?;
    if from.chars().count() != to.chars().count() {
        return Err(error!("the first two arguments differ in length"));
    }
    let dropped = dropped.text_or("")?.chars().map(|character| (code(character), Object::None));
    Object::dict(from.chars().map(code).zip(to.chars().map(code)).chain(dropped))
}

fn translate(it: &Object, table: &Object) -> Result<Object> {
    let mut out = String::new();
    for character in it.text()?.chars() {
        match table.defined()?.item(&code(character)) {
            None => out.push(character),
            Some(Object::None) => {}
            Some(Object::Int(number)) => {
                let character = u32::try_from(number).ok().and_then(char::from_u32);
                out.push(character.ok_or_else(|| error!("{number} is no character"))?);
            }
            Some(text) => out.push_str(text.text()?),
        }
        limits::text_size(out.len())?;
    }
    Ok(it.with_text(out))
}
