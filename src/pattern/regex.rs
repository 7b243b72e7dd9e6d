//! The operations of Python's `re` module.

use std::ops::Range;
use std::sync::OnceLock;

use fancy_regex::{RegexBuilder, RegexInput};

use super::Flags;
use super::replacement::Replacement;
use super::translate::translate;
use crate::error::{Error, Result, error};

/// Steps back allowed in one search. Scanning can cost one for each character of the text.
const BACKTRACK_LIMIT: usize = 20_000_000;
const LONGEST_PATTERN: usize = 1 << 20;
const LONGEST_RESULT: usize = 128 << 20;

#[derive(Clone, Debug)]
pub(crate) struct Regex {
    pattern: String,
    compiled: fancy_regex::Regex,
    /// Tried where an empty match was just found; `None` if the pattern only ever matches nothing.
    not_empty: OnceLock<Option<fancy_regex::Regex>>,
}

pub(crate) struct Match<'t> {
    text: &'t str,
    /// Group 0 is the whole match.
    spans: Vec<Option<Range<usize>>>,
}

impl<'t> Match<'t> {
    /// In bytes.
    pub fn range(&self) -> Range<usize> {
        self.spans.first().cloned().flatten().unwrap_or_default()
    }

    #[cfg(feature = "controller")]
    pub fn as_str(&self) -> &'t str {
        self.group(0).unwrap_or_default()
    }

    /// `None` for a group that took no part in the match.
    pub fn group(&self, number: usize) -> Option<&'t str> {
        self.text.get(self.spans.get(number)?.clone()?)
    }

    /// Groups 1 and up.
    #[cfg(feature = "controller")]
    pub fn groups(&self) -> Vec<Option<&'t str>> {
        (1..self.spans.len()).map(|number| self.group(number)).collect()
    }
}

impl Regex {
    pub fn new(pattern: &str, flags: Flags) -> Result<Self> {
        if pattern.len() > LONGEST_PATTERN {
            return Err(error!("a regular expression is longer than 1 MiB").hint("shorten it"));
        }
        let compiled = translate(pattern, flags)
            .and_then(|translated| builder(&translated).build().map_err(reason))
            .map_err(|cause| {
                cause
                    .during(format_args!("bad regular expression '{pattern}'"))
                    .hint("put a backslash before a mark that should match itself")
            })?;
        Ok(Self { pattern: pattern.to_owned(), compiled, not_empty: OnceLock::new() })
    }

    pub fn group_count(&self) -> usize {
        self.compiled.captures_len().saturating_sub(1)
    }

    pub(super) fn group_number(&self, name: &str) -> Option<usize> {
        self.compiled.capture_names().position(|known| known == Some(name))
    }

    /// `re.search`: the first match anywhere.
    #[cfg(feature = "controller")]
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.run(&self.compiled, RegexInput::new(text))
    }

    /// `re.match`: a match that begins at the start.
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        self.run(&self.compiled, RegexInput::new(text).anchored(true))
    }

    /// Whether [`Self::search`] finds anything.
    pub fn is_found(&self, text: &str) -> Result<bool> {
        self.compiled.is_match(text).map_err(|_| self.too_costly())
    }

    /// `re.finditer`.
    pub fn matches<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Match<'t>>> {
        let mut previous = None;
        let mut failed = false;
        std::iter::from_fn(move || {
            if failed {
                return None;
            }
            let next = self.match_after(text, previous.clone()).transpose()?;
            match &next {
                Ok(found) => previous = Some(found.range()),
                Err(_) => failed = true,
            }
            Some(next)
        })
    }

    /// `re.sub`. A `limit` of 0 is no limit.
    #[cfg(feature = "controller")]
    pub fn sub(&self, replacement: &str, text: &str, limit: usize) -> Result<String> {
        Ok(self.subn(replacement, text, limit)?.0)
    }

    /// `re.subn`: the new text, and how many matches were replaced.
    pub fn subn(&self, replacement: &str, text: &str, limit: usize) -> Result<(String, usize)> {
        let replacement = Replacement::parse(replacement, self)
            .map_err(|cause| cause.during("bad replacement").hint(r"write a plain backslash as `\\`"))?;
        let (mut out, mut done, mut count) = (String::new(), 0, 0);
        for found in self.matches(text).take(or_unlimited(limit)) {
            let found = found?;
            out.extend(text.get(done..found.range().start));
            replacement.expand(&found, &mut out, LONGEST_RESULT);
            if out.len() > LONGEST_RESULT {
                return Err(error!("replacing '{}' gives over {} MiB", self.pattern, LONGEST_RESULT >> 20)
                    .hint("narrow the pattern"));
            }
            (done, count) = (found.range().end, count + 1);
        }
        out.extend(text.get(done..));
        Ok((out, count))
    }

    /// As in Python, an empty match may follow any match except an empty one at the same place.
    fn match_after<'t>(&self, text: &'t str, previous: Option<Range<usize>>) -> Result<Option<Match<'t>>> {
        let mut start = previous.as_ref().map_or(0, |range| range.end);
        if previous.is_some_and(|range| range.is_empty()) {
            let Some(next) = text.get(start..).and_then(|rest| rest.chars().next()) else { return Ok(None) };
            let not_empty = self
                .not_empty
                .get_or_init(|| builder(self.compiled.as_str()).find_not_empty(true).build().ok());
            if let Some(not_empty) = not_empty
                && let Some(found) =
                    self.run(not_empty, RegexInput::new(text).from_pos(start).anchored(true))?
            {
                return Ok(Some(found));
            }
            start += next.len_utf8();
        }
        self.run(&self.compiled, RegexInput::new(text).from_pos(start))
    }

    fn run<'t>(&self, regex: &fancy_regex::Regex, input: RegexInput<'t, str>) -> Result<Option<Match<'t>>> {
        let text = input.haystack();
        let captures = regex.captures_input(input).map_err(|_| self.too_costly())?;
        Ok(captures
            .map(|groups| Match { text, spans: groups.iter().map(|group| Some(group?.range())).collect() }))
    }

    fn too_costly(&self) -> Error {
        error!("the regular expression '{}' backtracks too much on this text", self.pattern)
            .hint("avoid a repetition inside a repetition")
    }
}

fn builder(translated: &str) -> RegexBuilder {
    let mut builder = RegexBuilder::new(translated);
    builder.backtrack_limit(BACKTRACK_LIMIT);
    builder
}

/// Leaves out the position, which counts in the translated pattern.
fn reason(cause: fancy_regex::Error) -> Error {
    match cause {
        fancy_regex::Error::ParseError(_, what) => error!("{what}"),
        other => error!("{other}"),
    }
}

fn or_unlimited(limit: usize) -> usize {
    if limit == 0 { usize::MAX } else { limit }
}

/// `re.escape`.
pub(crate) fn escape(text: &str) -> String {
    let special = |character| "()[]{}?*+-|^$\\.&~# \t\n\r\u{b}\u{c}".contains(character);
    text.chars()
        .flat_map(|character| special(character).then_some('\\').into_iter().chain([character]))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn regex(pattern: &str) -> Regex {
        Regex::new(pattern, Flags::NONE).unwrap()
    }

    #[test]
    fn substitution_gives_what_python_gives() {
        for (pattern, replacement, text, expected) in [
            ("x*", "-", "abxd", "-a-b--d-"),
            ("|a", "-", "a", "---"),
            ("b$", "-", "ab\nab\n", "ab\na-\n"),
            ("(?m)b$", "-", "ab\nab\n", "a-\na-\n"),
            ("(?m)^", "#", "a\nb", "#a\n#b"),
            (r"b\Z", "-", "ab\n", "ab\n"),
            (r"\<a\>", "-", "<a> a", "- a"),
            ("[[a&&b]", "-", "[&c", "--c"),
            ("[[:space:]]", "-", " s]", " -"),
            (r"[]\w-]+", "_", "a-] b", "_ _"),
            (r"(?a)\w+", "-", "aяb", "-я-"),
            (r"(?a)[\W]", "-", "aяb", "a-b"),
            (r"\101\0", "-", "A\0", "-"),
            ("a{,2}{x}", "-", "aaa{x}", "a-"),
            ("(?x) a \\  b # why\n [ ]", "-", "a b ", "-"),
            ("(?i:я)(?s:.)B", "-", "Я\nB Я\nb", "- Я\nb"),
            (r"(?P<k>\w)=(?P=k)(x)?", r"\g<k>\2\n\.\g<1>0", "a=a", "a\n\\.a0"),
            (r"(?<!#)(a)\1(?!b)", r"\\$1", "#aa aab aa", r"#aa aab \$1"),
            ("(<)?a(?(1)>|!)", "-", "<a> a! a>", "- - a>"),
        ] {
            assert_eq!(regex(pattern).sub(replacement, text, 0).unwrap(), expected, "{pattern}");
        }
    }

    #[test]
    fn the_other_operations_follow_python() {
        assert!(regex("b").match_start("ab").unwrap().is_none());
        assert!(regex("b(?!c)").match_start("ab").unwrap().is_none());
        let marks: String = ('\0'..='~').collect();
        assert_eq!(regex(&escape(&marks)).match_start(&marks).unwrap().unwrap().as_str(), marks);
    }

    #[test]
    fn what_python_refuses_is_refused() {
        for pattern in ["(", ")", "[a", "*a", r"\q", "\\", "[z-a]", r"[\w-a]", "(?<n>a)", r"\x1"] {
            assert!(Regex::new(pattern, Flags::NONE).is_err(), "{pattern}");
        }
        for replacement in [r"\2", r"\g<x>", r"\d", "\\"] {
            assert!(regex("(a)").sub(replacement, "", 0).is_err(), "{replacement}");
        }
    }
}
