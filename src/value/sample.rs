//! Random values for property tests.

use fastrand::Rng;

use super::{Map, Value};

/// Pieces that mean something to YAML.
const PIECES: &[&str] = &[
    "a",
    "b",
    "0",
    "7",
    "59",
    ".",
    "e+",
    "_",
    "x",
    ":",
    ": ",
    "-",
    "- ",
    " ",
    "  ",
    "\n",
    "\n",
    "\r\n",
    "\t",
    "#",
    "'",
    "\"",
    "\\",
    "[",
    "]",
    "{",
    "}",
    ",",
    "&a",
    "*a",
    "<<",
    "=",
    "!",
    "!!int ",
    "|",
    ">",
    "|+",
    "?",
    "%",
    "~",
    "yes",
    "null",
    "---",
    "я",
    "😀",
    "\u{85}",
    "\u{feff}",
    "\u{1b}",
    "2024-01-02",
];

pub(crate) fn text(random: &mut Rng, most_pieces: usize) -> String {
    (0..random.usize(..=most_pieces)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

/// Keys repeat often, so that two dictionaries overlap.
pub(crate) fn dictionary(random: &mut Rng, depth: u32) -> Map {
    let entry = |random: &mut Rng| {
        let key = if random.u8(..4) == 0 { text(random, 3) } else { random.char('a'..='d').to_string() };
        (key, value(random, depth))
    };
    (0..random.usize(..5)).map(|_| entry(random)).collect()
}

pub(crate) fn value(random: &mut Rng, depth: u32) -> Value {
    match random.u8(..if depth == 0 { 7 } else { 14 }) {
        0 => random.bool().then(|| random.bool()).into(),
        1 => (random.i64(..) >> random.u8(..64)).into(),
        2 => f64::from_bits(random.u64(..)).into(),
        3 => Value::Bytes((0..random.usize(..80)).map(|_| random.u8(..)).collect()),
        4 | 5 => text(random, 3).into(),
        6 => text(random, 60).into(),
        7..10 => (0..random.usize(..4)).map(|_| value(random, depth - 1)).collect(),
        _ => dictionary(random, depth - 1).into(),
    }
}
