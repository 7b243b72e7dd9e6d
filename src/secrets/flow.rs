//! What an operation makes of a secret is a secret too.
//!
//! If each secret comes out as it went in, there is nothing to learn. Otherwise every word of the result that was not
//! among the plain words that went in must have come from one.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::{each_scalar, is_plain_under, is_secret_key, is_short_secret, store, store_mut};
use crate::value::Value;

/// What serialisers write of their own.
const NEUTRAL: &[&str] = &["true", "false", "null", "True", "False", "None", "OrderedDict"];

/// All that went into one operation.
#[derive(Default)]
pub(crate) struct Inputs {
    /// How many times each secret did.
    secrets: HashMap<String, usize>,
    shorts: HashSet<String>,
    plain: Vec<String>,
}

fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| span_of(word, text))
}

fn span_of(part: &str, whole: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// The parts of `text` around `spans`.
fn gaps(text: &str, mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.sort_by_key(|span| span.start);
    let (mut gaps, mut from) = (Vec::new(), 0);
    for span in spans.into_iter().chain(std::iter::once(text.len()..text.len())) {
        gaps.extend((span.start > from).then_some(from..span.start));
        from = from.max(span.end);
    }
    gaps
}

impl Inputs {
    /// `may_be_short` is false for a text that is known not to be a short secret, whatever it equals.
    pub fn add_text(&mut self, text: &str, may_be_short: bool) {
        if may_be_short && is_short_secret(text) {
            self.shorts.insert(text.trim().to_owned());
            return;
        }
        let spans = store().find(text);
        spans.iter().for_each(|span| *self.secrets.entry(text[span.clone()].to_owned()).or_default() += 1);
        self.plain.extend(gaps(text, spans).into_iter().map(|gap| text[gap].to_owned()));
    }

    pub fn add(&mut self, value: &Value) {
        each_scalar(value, "", false, &mut |text, key, _| self.add_text(text, !is_plain_under(key, text)));
        let mut waiting = vec![value];
        while let Some(value) = waiting.pop() {
            waiting.extend(value.as_list().unwrap_or_default());
            for (key, inner) in value.as_map().into_iter().flatten() {
                self.add_text(&key.to_string(), false);
                waiting.push(inner);
            }
        }
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.secrets.keys().chain(&self.shorts).map(String::as_str)
    }

    /// Learns what is secret about the texts that came out. Says how many bytes that took.
    pub fn gave(&self, outputs: &[String]) -> usize {
        if self.secrets().next().is_none() {
            return 0;
        }
        let lines: Vec<_> =
            outputs.iter().flat_map(|output| output.lines()).map(|line| (line, store().find(line))).collect();
        let mut counts = HashMap::<&str, usize>::new();
        for (line, spans) in &lines {
            spans.iter().for_each(|span| *counts.entry(&line[span.clone()]).or_default() += 1);
        }
        let is_whole = |(secret, count): (&String, &usize)| counts.get(secret.as_str()) >= Some(count);
        let is_there = |short: &String| outputs.iter().any(|output| output.contains(short));
        let is_verbatim = self.secrets.iter().all(is_whole) && self.shorts.iter().all(is_there);
        let plain = (!is_verbatim).then(|| self.plain_words());

        let mut learnt = 0;
        for (line, known) in lines {
            let mut marks = Vec::new();
            for short in &self.shorts {
                let alone = store::as_word(line, short);
                let is_glued =
                    alone.is_empty() && !outputs.iter().any(|text| !store::as_word(text, short).is_empty());
                marks.extend(alone);
                marks.extend(line.find(short).filter(|_| is_glued).map(|at| at..at + short.len()));
            }
            for run in plain.iter().flat_map(|plain| unexplained(line, known.clone(), plain)) {
                for span in [run.clone(), widened(line, &run)] {
                    learnt += span.len();
                    store_mut().add(&line[span]);
                }
                marks.extend(store::is_short(&line[run.clone()]).then_some(run));
            }
            if plain.is_some()
                && self.secrets().any(|secret| words(secret).next().is_none())
                && known.is_empty()
            {
                // A secret of signs alone leaves no word to tell by.
                let signs = line.split(char::is_alphanumeric).filter(|signs| signs.trim().len() > 2);
                signs.for_each(|signs| store_mut().add(signs));
            }
            learnt += learn_lines(line, &marks);
        }
        learnt
    }

    fn plain_words(&self) -> HashSet<&str> {
        fn of(text: &str) -> impl Iterator<Item = &str> {
            words(text).map(|word| &text[word])
        }
        let mut plain: HashSet<&str> =
            self.plain.iter().map(String::as_str).flat_map(of).chain(NEUTRAL.iter().copied()).collect();
        self.secrets().flat_map(of).for_each(|word| _ = plain.remove(word));
        plain
    }
}

/// The runs of words, outside the `known` secrets, that are not `plain`.
fn unexplained(line: &str, known: Vec<Range<usize>>, plain: &HashSet<&str>) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for gap in gaps(line, known) {
        let mut is_open = false;
        for word in words(&line[gap.clone()]).map(|word| gap.start + word.start..gap.start + word.end) {
            let own = &line[word.clone()];
            // A line end that was spelt `\n` runs into the word after it.
            let after_escape =
                own.strip_prefix(['n', 'r', 't']).filter(|_| line[..word.start].ends_with('\\'));
            let is_plain = plain.contains(own)
                || after_escape.is_some_and(|rest| rest.is_empty() || plain.contains(rest));
            match runs.last_mut() {
                _ if is_plain => {}
                Some(run) if is_open => run.end = word.end,
                _ => runs.push(word),
            }
            is_open = !is_plain;
        }
    }
    runs
}

/// With the signs next to it, which may be the secret's own.
fn widened(line: &str, run: &Range<usize>) -> Range<usize> {
    let is_sign = |letter: char| !letter.is_alphanumeric() && !letter.is_whitespace();
    let (before, after) =
        (line[..run.start].trim_end_matches(is_sign), line[run.end..].trim_start_matches(is_sign));
    // Signs between a plain word and the run are what separates them.
    let start = if before.ends_with(char::is_alphanumeric) { run.start } else { before.len() };
    let end = if after.starts_with(char::is_alphanumeric) { run.end } else { line.len() - after.len() };
    span_of(line[start..end].trim_end_matches([',', ':', ']', '}']).trim_matches(['"', '\'']), line)
}

/// Learns each line of `text` that holds one of these short secrets, so that it is hidden there alone. Says how many
/// bytes that took.
pub(crate) fn learn_lines(text: &str, marks: &[Range<usize>]) -> usize {
    /// Of a long line, so much before and after the secret is enough to tell the place.
    const CONTEXT: usize = 24;
    let mut learnt = 0;
    for mark in marks {
        let before = &text[text.ceil_char_boundary(mark.start.saturating_sub(CONTEXT))..mark.start];
        let mut before = before.rsplit('\n').next().unwrap_or_default().trim_start();
        // A word that was cut would never be found as one.
        if text[..mark.start - before.len()].ends_with(char::is_alphanumeric) {
            before = before.trim_start_matches(char::is_alphanumeric).trim_start();
        }
        let secret = text[mark.clone()].trim();
        let key = before
            .rsplit(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter))
            .find(|word| !word.is_empty());
        if key.is_some_and(|key| !is_secret_key(key) && is_plain_under(key, secret)) {
            continue;
        }
        let rest = text[mark.end..].split('\n').next().unwrap_or_default();
        let is_enough = !store::is_short(&text[mark.start - before.len()..mark.end]);
        let after = match is_enough {
            true => rest.len() - rest.trim_start_matches(char::is_alphanumeric).len(),
            false => rest.trim_end().len(),
        };
        let line = text[mark.start - before.len()..mark.end + after].trim_end();
        learnt += line.len();
        store_mut().add_line(line, before.len().min(line.len()));
    }
    learnt
}
