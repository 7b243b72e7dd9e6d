//! The texts that are secret, kept so that adding one is cheap and a search is one pass.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::{Bound, Range};

use serde::{Deserialize, Serialize};

/// Anything shorter is too likely to stand somewhere else with another meaning.
const SHORTEST: usize = 6;
/// Unless it looks like a password, such as `Zq7x`.
const SHORTEST_DISTINCTIVE: usize = 4;
const FILTER_BITS: u32 = 18;
/// The search goes on after the end of a longer match, so that a long run of one letter is not read again and again.
const LONGEST_OVERLAPPED: usize = 256;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Needle {
    /// So many bytes at its start are only there to tell the place, as in `pin = 1234`.
    context: u16,
    /// Whether it counts only with no letter or digit next to it.
    is_word: bool,
}

pub(super) struct Store {
    needles: BTreeMap<Box<str>, Needle>,
    /// A bit for the first four bytes of each.
    starts: Vec<u64>,
    /// With whether it was decrypted, and so is secret under any key.
    short: BTreeMap<Box<str>, bool>,
    /// Keys with a value that only happens to be the same as a short secret.
    plain: HashSet<(String, String)>,
}

/// The part of the store that a saved plan holds.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Kept {
    needles: BTreeMap<Box<str>, Needle>,
    short: BTreeSet<Box<str>>,
}

impl Default for Store {
    fn default() -> Self {
        let (needles, short, plain) = Default::default();
        Self { needles, starts: vec![0; 1 << (FILTER_BITS - 6)], short, plain }
    }
}

pub(super) fn is_short(text: &str) -> bool {
    !text.is_empty() && text.chars().nth(SHORTEST - 1).is_none()
}

fn is_distinctive(text: &str) -> bool {
    let has_mixed_case = text.chars().any(char::is_lowercase) && text.chars().skip(1).any(char::is_uppercase);
    let has_other = text.chars().any(|letter| !letter.is_alphabetic() && !" .-_/".contains(letter));
    text.chars().count() >= SHORTEST_DISTINCTIVE
        && text.chars().any(char::is_alphabetic)
        && (has_mixed_case || has_other)
}

fn slot(start: [u8; 4]) -> (usize, u64) {
    let hash = u32::from_le_bytes(start).wrapping_mul(0x9e37_79b1) >> (32 - FILTER_BITS);
    (hash as usize >> 6, 1 << (hash & 63))
}

fn stands_alone(text: &str, span: &Range<usize>) -> bool {
    let joins = |one: Option<char>, other: Option<char>| {
        [one, other].iter().all(|it| it.is_some_and(char::is_alphanumeric))
    };
    let (before, own, after) = (&text[..span.start], &text[span.clone()], &text[span.end..]);
    !joins(before.chars().next_back(), own.chars().next())
        && !joins(own.chars().next_back(), after.chars().next())
}

/// Where `word` stands with no letter or digit next to it.
pub(super) fn as_word(text: &str, word: &str) -> Vec<Range<usize>> {
    let spans = text.match_indices(word).map(|(at, _)| at..at + word.len());
    spans.filter(|span| !word.is_empty() && stands_alone(text, span)).collect()
}

impl Store {
    pub fn knows(&self, text: &str) -> bool {
        self.needles.get(text).is_some_and(|needle| needle.context == 0) || self.short.contains_key(text)
    }

    /// One line of a secret.
    pub fn add(&mut self, text: &str) {
        let text = text.trim();
        // A command's `stdin` reads that as a line end.
        if text.contains("\\n") {
            text.split("\\n").filter(|part| !is_short(part.trim())).for_each(|part| self.add(part));
        }
        if is_short(text) {
            self.short.entry(text.into()).or_default();
        }
        if !text.is_empty() && (!is_short(text) || is_distinctive(text)) {
            self.insert(text, Needle { context: 0, is_word: is_short(text) });
        }
    }

    /// A line that is secret from `context` on.
    pub fn add_line(&mut self, line: &str, context: usize) {
        match u16::try_from(context) {
            Ok(context) if !is_short(line) && !self.needles.contains_key(line) => {
                self.insert(line, Needle { context, is_word: true })
            }
            _ if self.needles.contains_key(line) => {}
            _ => self.add(line),
        }
    }

    fn insert(&mut self, text: &str, needle: Needle) {
        if let Some(start) = text.as_bytes().first_chunk() {
            let (word, bit) = slot(*start);
            self.starts[word] |= bit;
            self.needles.insert(text.into(), needle);
        }
    }

    pub fn has_short(&self) -> bool {
        !self.short.is_empty()
    }

    pub fn is_short_secret(&self, text: &str) -> bool {
        self.short.contains_key(text)
    }

    pub fn shorts(&self) -> impl Iterator<Item = &str> {
        self.short.keys().map(|short| &**short)
    }

    pub fn note_source(&mut self, text: &str) {
        self.short.insert(text.into(), true);
    }

    pub fn is_from_source(&self, text: &str) -> bool {
        self.short.get(text.trim()) == Some(&true)
    }

    pub fn add_plain(&mut self, key: &str, text: &str) {
        self.plain.insert((key.to_owned(), text.trim().to_owned()));
    }

    pub fn is_plain_under(&self, key: &str, text: &str) -> bool {
        !self.plain.is_empty() && self.plain.contains(&(key.to_owned(), text.to_owned()))
    }

    /// The parts of `text` to hide, in the order of their needles' starts. They may overlap.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        self.matches(text).map(|(span, needle)| span.start + usize::from(needle.context)..span.end).collect()
    }

    fn matches<'s>(&'s self, text: &'s str) -> impl Iterator<Item = (Range<usize>, Needle)> + 's {
        let mut resume = 0;
        let starts = text.as_bytes().array_windows().enumerate().filter_map(move |(at, start)| {
            let (word, bit) = slot(*start);
            if self.starts[word] & bit == 0 || at < resume || !text.is_char_boundary(at) {
                return None;
            }
            let (span, needle) = self.longest_in(text, at..text.len())?;
            let is_long = span.len() > LONGEST_OVERLAPPED && needle.context == 0;
            resume = if is_long { span.end } else { 0 };
            Some((span, needle))
        });
        // A line leaves its context in the open, and a shorter secret may stand there.
        let shorter = move |(span, needle): &(Range<usize>, Needle)| {
            (needle.context > 0)
                .then(|| self.longest_in(text, span.start..text.floor_char_boundary(span.end - 1)))?
        };
        starts.flat_map(move |longest| std::iter::successors(Some(longest), shorter))
    }

    /// In sorted order, a needle that a text starts with comes before it, and only others like it come between.
    fn longest_in(&self, text: &str, within: Range<usize>) -> Option<(Range<usize>, Needle)> {
        let (at, mut rest) = (within.start, &text[within]);
        while rest.len() >= SHORTEST_DISTINCTIVE {
            let (known, needle) =
                self.needles.range::<str, _>((Bound::Unbounded, Bound::Included(rest))).next_back()?;
            let common = known.bytes().zip(rest.bytes()).take_while(|(one, other)| one == other).count();
            let span = at..at + common;
            if common == known.len() && (!needle.is_word || stands_alone(text, &span)) {
                return Some((span, *needle));
            }
            rest = &rest[..rest.floor_char_boundary(common.min(known.len() - 1))];
        }
        None
    }

    pub fn keep<'t>(&self, texts: impl Iterator<Item = &'t str>) -> Kept {
        let mut kept = Kept::default();
        for text in texts {
            kept.needles.extend(self.matches(text).map(|(span, needle)| (text[span].into(), needle)));
            let lines = text.lines().map(str::trim);
            kept.short
                .extend(lines.filter(|line| is_short(line) && self.is_short_secret(line)).map(Into::into));
        }
        kept
    }

    pub fn restore(&mut self, kept: &Kept) {
        let is_sound = |text: &str, needle: &Needle| text.is_char_boundary(needle.context.into());
        for (text, needle) in kept.needles.iter().filter(|(text, needle)| is_sound(text, needle)) {
            self.insert(text, *needle);
        }
        kept.short.iter().for_each(|short| self.add(short));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_finds_what_a_plain_one_does() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut text =
            |length| String::from_iter((0..length).map(|_| random.choice(['a', 'b', 'я']).unwrap()));
        for _ in 0..200 {
            let (mut store, secrets) = (Store::default(), [6, 6, 7, 7, 8, 9].map(&mut text));
            secrets.iter().for_each(|secret| store.add(secret));
            let haystack = secrets.iter().map(|secret| text(5) + secret).collect::<String>();
            let longest = |(at, _)| {
                let found = secrets.iter().filter(|secret| haystack[at..].starts_with(*secret));
                found.map(String::len).max().map(|length| at..at + length)
            };
            assert_eq!(store.find(&haystack), Vec::from_iter(haystack.char_indices().filter_map(longest)));
        }
    }

    #[test]
    fn a_short_secret_is_found_only_if_it_looks_like_one_or_stands_in_its_line() {
        let mut store = Store::default();
        ["1234", "Zq7xK", "admin"].iter().for_each(|secret| store.add(secret));
        store.add_line("pin=1234", 4);
        let text = "port=1234 admin Zq7xK aZq7xK pin=1234 spin=1234 pin=12345";
        assert_eq!(store.find(text), [16..21, 33..37]);
        store.add("hunter22");
        store.add_line("hunter22:1234", 9);
        assert_eq!(store.find("hunter22:1234"), [9..13, 0..8]);
    }
}
