//! Errors and the lines that they point at. A file that does not parse has secrets that nothing has learnt.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Mutex;

use super::{cover, forms, is_secret_key, is_shown, learn_text, mask_with, store};
use crate::error::{Error, Place};
use crate::sync::locked;

/// An error's own numbers, such as an exit code, are shorter.
const SHORTEST_IN_ERRORS: usize = 4;
const LARGEST_FILE: u64 = 64 << 20;

fn read(place: &Place) -> Option<String> {
    std::fs::metadata(&place.file).ok().filter(|found| found.is_file() && found.len() <= LARGEST_FILE)?;
    Some(String::from_utf8_lossy(&std::fs::read(&place.file).ok()?).trim_start_matches('\u{feff}').to_owned())
}

/// The line with what it gives to secrets' keys hidden.
pub(crate) fn source_line(place: &Place) -> Option<String> {
    let text = read(place)?;
    let (line, spans) = secret_parts(&text).nth((place.line as usize).checked_sub(1)?)?;
    Some(if is_shown() { line.to_owned() } else { mask_with(&cover(line, spans), &[]).into_owned() })
}

/// The lines of a rendered text around `line`, with their numbers. `short` are the places of short secrets.
pub(crate) fn rendered_lines(text: &str, short: &[Range<usize>], line: u32) -> Vec<(u32, String)> {
    const AROUND: u32 = 2;
    let covered = cover(text, if is_shown() { Vec::new() } else { short.to_vec() });
    let near = (1..).zip(secret_parts(&covered)).skip(line.saturating_sub(AROUND + 1) as usize);
    let hidden = |(number, (text, spans)): (u32, (&str, _))| {
        (number, if is_shown() { text.to_owned() } else { mask_with(&cover(text, spans), &[]).into_owned() })
    };
    near.take_while(|(number, _)| *number <= line.saturating_add(AROUND)).map(hidden).collect()
}

/// The message may quote a word of the file, as in "there is no anchor 'hunter2'".
pub(crate) fn mask_error(error: &mut Error) {
    static SEEN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if let Some(place) = error.place().filter(|place| place.line > 0) {
        let mut seen = locked(&SEEN);
        // The store is empty in a new round.
        if seen.insert(place.file.clone()) || !super::has_any() {
            read(place).iter().for_each(|text| learn_written(text));
        }
    }
    let is_quoted = |short: &str| {
        ['\'', '`', '"'].iter().any(|quote| error.message().contains(&format!("{quote}{short}{quote}")))
    };
    let is_telling = |short: &&str| {
        error.message().contains(short) && (short.chars().count() >= SHORTEST_IN_ERRORS || is_quoted(short))
    };
    // Every `salt://` in a message would give that one away, and be lost.
    let shorts: Vec<_> =
        store().shorts().filter(|short| *short != "salt").filter(is_telling).map(String::from).collect();
    error.rewrite(|text| mask_with(text, &shorts).into_owned());
}

pub(crate) fn learn_written(text: &str) {
    for (line, spans) in secret_parts(text) {
        for value in spans.into_iter().map(|span| &line[span]).filter(|value| !forms::is_plain_value(value)) {
            let bare = value.trim_matches(|sign: char| "*!&'\"[]{}@`%,".contains(sign));
            // A parser stops at the first sign that it does not expect, and quotes what it has.
            let start = bare.split(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter)).next();
            [Some(bare), start, bare.split(' ').next()]
                .into_iter()
                .flatten()
                .filter(|text| text.len() > 2)
                .for_each(learn_text);
        }
    }
}

/// Each line of YAML, INI or Jinja, with the parts of it that stand under a secret's key.
fn secret_parts(text: &str) -> impl Iterator<Item = (&str, Vec<Range<usize>>)> {
    // The indentation of a secret's key, while the lines are below it.
    let (mut below, mut is_in_key) = (None, false);
    text.lines().map(move |line| {
        let body = line.trim_start();
        let indent = line.len() - body.len();
        let is_statement = body.starts_with("{%") || body.starts_with('#') || body.is_empty();
        below = below.filter(|outer| {
            is_statement
                || indent > *outer
                || (indent == *outer && body.starts_with("- ") && !body.contains(": "))
        });
        is_in_key &= !line.contains("-----END ");
        let key = body
            .trim_start_matches("- ")
            .split_once(':')
            .filter(|(_, rest)| rest.is_empty() || rest.starts_with(' '));
        // What stands below a state's id, such as `root_password`, is no secret for that.
        let is_function = |name: &str| {
            name.split_once('.')
                .is_some_and(|(module, _)| crate::states::all().any(|state| state.name.starts_with(module)))
        };
        below = below.filter(|_| !key.is_some_and(|(key, rest)| rest.trim().is_empty() && is_function(key)));
        let whole = match key {
            _ if is_statement || !(is_in_key || below.is_some()) => None,
            Some((_, value)) if !is_in_key => Some(line.len() - value.trim_start().len()..line.len()),
            _ => Some(line.len() - body.trim_start_matches("- ").len()..line.len()),
        };
        if below.is_none() && key.is_some_and(|(key, _)| is_secret_key(key.trim_matches(['"', '\'']))) {
            below = Some(line.len() - body.trim_start_matches("- ").len());
        }
        is_in_key |=
            line.contains("-----BEGIN ") && line.contains("PRIVATE KEY") && !line.contains("-----END ");
        let spans = whole.map_or_else(|| forms::assigned(line), |whole| vec![whole]);
        let spans =
            spans.into_iter().flat_map(|span| outside_jinja(line, span)).filter(|span| !span.is_empty());
        (line, spans.collect())
    })
}

/// An expression is what the error is likely to be about, so only the texts in it that are not keys are hidden.
fn outside_jinja(line: &str, span: Range<usize>) -> Vec<Range<usize>> {
    let is_inside =
        line[..span.start].rfind("{%").max(line[..span.start].rfind("{{")) > line[..span.start].rfind("}");
    let is_quoted = line[..span.start].ends_with(['"', '\'']);
    let value = &line[span.clone()];
    let code = match (value.find("{{"), value.rfind("}}")) {
        _ if is_inside && !is_quoted => span.clone(),
        (Some(start), Some(end)) if start < end => span.start + start..span.start + end + 2,
        _ => return vec![span],
    };
    let mut spans = vec![span.start..code.start, code.end..span.end];
    spans.retain(|span| line[span.clone()].contains(char::is_alphanumeric));
    let mut quotes = line[code.clone()].match_indices(['"', '\'']).map(|(at, _)| code.start + at);
    while let Some((start, end)) = quotes.next().zip(quotes.next()) {
        let before = line[..start].trim_end();
        spans.extend(
            (!before.ends_with('[') && !before.ends_with("get(") && !before.ends_with("]("))
                .then_some(start + 1..end),
        );
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::super::MASK;
    use super::*;

    #[test]
    fn a_source_shows_its_code_and_not_its_secrets() {
        let text = "db_password: [oops\nweb1: {host: a, passwd: abc\npassword: {{ pillar['x'] | default('abc') }}\n\
                    passwords:\n  bob: *abc\n  all:\n  - abc\nport: 1\n{% set token = 'abc' %}\nweb ansible_ssh_pass=abc";
        let expected = "db_password: #\nweb1: {host: a, passwd: #\npassword: {{ pillar['x'] | default('#') }}\n\
                        passwords:\n  bob: #\n  all:\n  - #\nport: 1\n{% set token = '#' %}\nweb ansible_ssh_pass=#";
        let shown =
            Vec::from_iter(secret_parts(text).map(|(line, spans)| cover(line, spans).replace(MASK, "#")));
        assert_eq!(shown.join("\n"), expected);
        assert!(
            secret_parts("root_password:\n  cmd.run:\n    - user: root").all(|(_, spans)| spans.is_empty())
        );
    }

    #[test]
    fn no_text_makes_a_panic() {
        let pieces = [
            "password",
            "=",
            ":",
            " ",
            "'",
            "\"",
            "{{",
            "}}",
            "{%",
            "\n",
            "я",
            "- ",
            "://",
            "@",
            ",",
            "\\",
            "+",
            "-",
            "@@ ",
            "-----BEGIN ",
            "PRIVATE KEY-----",
            "-----END ",
            ">",
            "Private-Lines: ",
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String = (0..12).filter_map(|_| random.choice(pieces)).collect();
            for (line, spans) in secret_parts(&text) {
                assert!(cover(line, spans.clone()).contains(MASK) || spans.is_empty());
            }
            super::super::Scope::default().diff(&text);
            mask_with(&text, &[]);
        }
    }
}
