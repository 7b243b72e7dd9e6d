//! Jinja's filters for plain text.

use super::Table;
use crate::error::{Result, error};
use crate::render::jinja::args::Args;
use crate::render::jinja::eval::Machine;
use crate::render::jinja::object::{Object, percent_format};
use crate::render::jinja::{limits, methods};

pub(super) const FILTERS: Table = &[
    ("capitalize", |_, it, args| changed(it, args, methods::capitalize)),
    ("center", |_, it, args| {
        let [width] = args.bind(["width"])?;
        Ok(it.with_text(methods::center(&it.to_text()?, width.size_or(80)?, ' ')?))
    }),
    ("format", |_, it, args| format(it, args)),
    ("indent", |_, it, args| indent(it, args)),
    ("lower", |_, it, args| changed(it, args, str::to_lowercase)),
    ("replace", |_, it, args| {
        let [old, new, count] = args.bind(["old", "new", "count"])?;
        let (old, new) = (old.get()?.to_text()?, new.get()?.to_text()?);
        methods::replace(&it.to_text()?, &old, &new, count.times()?).map(Object::from)
    }),
    ("string", |_, it, args| changed(it, args, str::to_owned)),
    ("title", |_, it, args| changed(it, args, title)),
    ("trim", |_, it, args| methods::strip(it, args, true, true)),
    ("truncate", |_, it, args| truncate(it, args)),
    ("upper", |_, it, args| changed(it, args, str::to_uppercase)),
    ("wordcount", |_, it, args| {
        args.none()?;
        Ok(it
            .to_text()?
            .split(|character| !is_word(character))
            .filter(|word| !word.is_empty())
            .count()
            .into())
    }),
    ("wordwrap", word_wrap),
];

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn changed(value: &Object, args: Args, change: fn(&str) -> String) -> Result<Object> {
    args.none().and(value.to_text()).map(|text| value.with_text(change(&text)))
}

/// Unlike the method, this starts a word only after a space, a hyphen or an opening bracket.
fn title(text: &str) -> String {
    let words =
        text.split_inclusive(|character: char| character.is_whitespace() || "-({[<".contains(character));
    words.map(methods::capitalize).collect()
}

fn format(template: &Object, args: Args) -> Result<Object> {
    let values = match (args.positional.is_empty(), args.named.is_empty()) {
        (_, true) => Object::tuple(args.positional),
        (true, false) => Object::dict(args.named.into_iter().map(|(name, value)| ((*name).into(), value)))?,
        (false, false) => {
            return Err(error!("values are given both by position and by name").hint("use one way"));
        }
    };
    percent_format::format(&template.with_text(template.to_text()?), &values)
}

fn indent(value: &Object, args: Args) -> Result<Object> {
    let [width, first, blank, old_first] = args.bind(["width", "first", "blank", "indentfirst"])?;
    let first = if old_first.given().is_some() { old_first } else { first };
    let margin = match width.given().and_then(Object::as_str) {
        Some(margin) => margin.to_owned(),
        None => width.size_or(4).and_then(|width| limits::text_size(width).map(|()| " ".repeat(width)))?,
    };
    let (text, first, blank) = (format!("{}\n", value.text()?), first.flag(false)?, blank.flag(false)?);
    let mut out = String::new();
    for (index, line) in methods::split_lines(&text, false).enumerate() {
        let is_indented = if index == 0 { first } else { blank || !line.is_empty() };
        out.extend([if index > 0 { "\n" } else { "" }, if is_indented { &margin } else { "" }, line]);
        limits::text_size(out.len())?;
    }
    Ok(value.with_text(out))
}

fn truncate(value: &Object, args: Args) -> Result<Object> {
    let [length, cut_words, end, leeway] = args.bind(["length", "killwords", "end", "leeway"])?;
    let (length, end) = (length.size_or(255)?, end.text_or("...")?);
    let room =
        length.checked_sub(end.chars().count()).ok_or_else(|| error!("`length` is shorter than `end`"))?;
    if value.len()? <= length.saturating_add(leeway.size_or(5)?) {
        return Ok(value.clone());
    }
    let kept: String = value.text()?.chars().take(room).collect();
    let whole_words = kept.rsplit_once(' ').map_or(kept.as_str(), |(before, _)| before);
    Ok(value.with_text([if cut_words.flag(false)? { &kept } else { whole_words }, end].concat()))
}

fn word_wrap(machine: &Machine, value: &Object, args: Args) -> Result<Object> {
    let [width, break_words, between, break_hyphens] =
        args.bind(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let wrapper = Wrapper {
        width: Some(width.size_or(79)?)
            .filter(|width| *width > 0)
            .ok_or_else(|| error!("`width` must be above zero"))?,
        break_words: break_words.flag(true)?,
        break_hyphens: break_hyphens.flag(true)?,
    };
    limits::list_size(value.text()?.len() / 4)?;
    let lines =
        methods::split_lines(value.text()?, false).flat_map(|line| wrapper.wrap(line)).map(Object::from);
    methods::join(&between.text_or(machine.settings.newline())?.into(), &lines.collect::<Vec<_>>())
}

/// Breaks lines where Python's `textwrap` does, which the crate of that name does not.
struct Wrapper {
    width: usize,
    break_words: bool,
    break_hyphens: bool,
}

impl Wrapper {
    fn wrap(&self, text: &str) -> Vec<String> {
        let characters: Vec<char> = text.chars().collect();
        let is_blank = |chunk: &&[char]| chunk.iter().all(char::is_ascii_whitespace);
        let mut waiting: Vec<&[char]> = self.chunks(&characters).into_iter().rev().collect();
        let mut lines: Vec<String> = Vec::new();
        while !waiting.is_empty() {
            waiting.pop_if(|chunk| !lines.is_empty() && is_blank(chunk));
            let (mut line, mut room) = (Vec::new(), self.width);
            while let Some(chunk) = waiting.pop_if(|chunk| chunk.len() <= room) {
                room -= chunk.len();
                line.push(chunk);
            }
            let may_take_long_word = self.break_words || line.is_empty();
            if let Some(word) = waiting.pop_if(|chunk| chunk.len() > self.width && may_take_long_word) {
                let (taken, left) = word.split_at(self.break_in(word, room));
                line.push(taken);
                waiting.extend(Some(left).filter(|left| !left.is_empty()));
            }
            line.pop_if(|chunk| is_blank(chunk));
            lines.extend((!line.is_empty()).then(|| line.concat().into_iter().collect()));
        }
        if lines.is_empty() { vec![String::new()] } else { lines }
    }

    fn break_in(&self, word: &[char], room: usize) -> usize {
        if !self.break_words {
            return word.len();
        }
        let hyphen = word[..room].iter().rposition(|character| *character == '-');
        let usable =
            hyphen.filter(|at| self.break_hyphens && word[..*at].iter().any(|character| *character != '-'));
        usable.map_or(room, |at| at + 1)
    }

    /// Runs of space, and words or the parts of hyphenated words.
    fn chunks<'a>(&self, text: &'a [char]) -> Vec<&'a [char]> {
        let is_letter = |character: &char| is_word(*character) && !character.is_numeric();
        let breaks_after_hyphen = |before: &[char], after: &[char]| {
            (matches!(before, [.., a, b, '-'] if is_letter(a) && is_letter(b))
                || matches!(before, [.., a, '-', b, '-'] if is_letter(a) && is_letter(b)))
                && matches!(after, [a, '-', b, ..] | [a, b, ..] if is_letter(a) && is_letter(b))
        };
        let (mut chunks, mut start) = (Vec::new(), 0);
        for at in 1..=text.len() {
            let (before, after) = text.split_at(at);
            let is_space = |character: Option<&char>| character.map(char::is_ascii_whitespace);
            if is_space(before.last()) != is_space(after.first())
                || (self.break_hyphens && breaks_after_hyphen(before, after))
            {
                chunks.push(&text[start..at]);
                start = at;
            }
        }
        chunks
    }
}
