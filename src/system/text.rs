//! Text as bytes, in encodings that go by Python's names for them.

use crate::error::{Error, Result, error};

/// Stands in a code page's table for a byte that means nothing.
const UNDEFINED: char = char::REPLACEMENT_CHARACTER;
const BYTE_ORDER_MARK: char = '\u{feff}';
/// Added to a byte that is not UTF-8, it gives a letter of private use that stands for that byte.
const STRAY_BYTES: u32 = 0x10_ff00;

/// What becomes of a letter that an encoding lacks, or of bytes that are no letter in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Errors {
    #[default]
    Strict,
    Ignore,
    Replace,
}

impl Errors {
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "strict" => Ok(Self::Strict),
            "ignore" => Ok(Self::Ignore),
            "replace" => Ok(Self::Replace),
            _ => Err(error!("brine knows no error handler '{name}'").hint("use strict, ignore or replace")),
        }
    }
}

#[derive(Clone, Debug)]
enum Form {
    Utf8,
    /// UTF-8, among which any other bytes are carried along.
    Lossless,
    /// UTF-16 or UTF-32, with units of this many bytes.
    Wide {
        width: usize,
        big_endian: bool,
    },
    /// The letters of the bytes from 128 on.
    Page(Vec<char>),
}

#[derive(Clone, Debug)]
#[cfg_attr(
    windows,
    derive(serde::Serialize, serde::Deserialize),
    serde(into = "String", try_from = "String")
)]
pub(crate) struct Encoding {
    name: String,
    form: Form,
    /// Writes a byte order mark, and takes one off.
    marked: bool,
}

impl From<Encoding> for String {
    fn from(encoding: Encoding) -> Self {
        encoding.name
    }
}

impl TryFrom<String> for Encoding {
    type Error = crate::error::Error;

    fn try_from(name: String) -> Result<Self> {
        Self::named(&name)
    }
}

/// A file of Windows' own, which is in UTF-16 if it starts with that mark.
pub(crate) fn decode_by_mark(bytes: &[u8]) -> Result<String> {
    let text = Encoding::of_file(bytes, None)?.decode(bytes, Errors::Strict)?;
    Ok(text.trim_start_matches(BYTE_ORDER_MARK).to_owned())
}

impl Encoding {
    /// Reads any bytes, and writes them back as they were.
    pub fn lossless() -> Self {
        Self { name: "UTF-8".into(), form: Form::Lossless, marked: false }
    }

    /// For a file that is to be edited. A byte order mark stays in its text, so that it is written back.
    pub fn of_file(bytes: &[u8], given: Option<&str>) -> Result<Self> {
        match (given.filter(|name| !name.is_empty()), bytes) {
            (Some(given), _) if !given.contains("16") => Self::named(given),
            (_, [0xff, 0xfe, ..]) => Self::named("utf-16-le"),
            (_, [0xfe, 0xff, ..]) => Self::named("utf-16-be"),
            (given, _) => given.map_or_else(|| Ok(Self::lossless()), Self::named),
        }
    }

    /// Such as `utf-16`, `cp1251` or `KOI8-R`.
    pub fn named(name: &str) -> Result<Self> {
        let plain = name.trim().to_lowercase().replace(['-', '_', ' '], "");
        let wide = |width| Form::Wide { width, big_endian: plain.ends_with("be") };
        let form = match plain.as_str() {
            "utf8" | "utf8sig" | "u8" | "cp65001" => Form::Utf8,
            "utf16" | "utf16le" | "utf16be" => wide(2),
            "utf32" | "utf32le" | "utf32be" => wide(4),
            "ascii" | "usascii" => Form::Page(vec![UNDEFINED; 128]),
            "latin1" | "latin" | "l1" | "iso88591" => Form::Page(('\u{80}'..='\u{ff}').collect()),
            other => Form::Page(code_page(other).ok_or_else(|| {
                error!("brine knows no encoding '{name}'")
                    .hint("use UTF-8, UTF-16, UTF-32 or a single-byte code page such as cp1251")
            })?),
        };
        Ok(Self { name: name.to_owned(), form, marked: ["utf8sig", "utf16", "utf32"].contains(&&*plain) })
    }

    pub fn encode(&self, text: &str, errors: Errors) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(text.len());
        let mut line = 1;
        for letter in self.marked.then_some(BYTE_ORDER_MARK).into_iter().chain(text.chars()) {
            line += usize::from(letter == '\n');
            match &self.form {
                Form::Lossless if stray_byte(letter).is_some() => bytes.extend(stray_byte(letter)),
                Form::Utf8 | Form::Lossless => bytes.extend(letter.encode_utf8(&mut [0; 4]).as_bytes()),
                Form::Wide { width: 2, big_endian } => {
                    let order = if *big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                    bytes.extend(letter.encode_utf16(&mut [0; 2]).iter().copied().flat_map(order));
                }
                Form::Wide { big_endian: true, .. } => bytes.extend(u32::from(letter).to_be_bytes()),
                Form::Wide { .. } => bytes.extend(u32::from(letter).to_le_bytes()),
                Form::Page(_) if letter.is_ascii() => bytes.push(letter as u8),
                Form::Page(upper) => {
                    match (upper.iter().position(|own| *own == letter && letter != UNDEFINED), errors) {
                        (Some(index), _) => bytes.push(128 + index as u8),
                        (None, Errors::Ignore) => {}
                        (None, Errors::Replace) => bytes.push(b'?'),
                        // The letter itself may be part of a secret.
                        (None, Errors::Strict) => {
                            return Err(error!(
                                "line {line} of the text has a letter that {} lacks",
                                self.name
                            ));
                        }
                    }
                }
            }
        }
        Ok(bytes)
    }

    pub fn decode(&self, bytes: &[u8], errors: Errors) -> Result<String> {
        let mut text = String::with_capacity(bytes.len());
        let mut add = |letter: Option<char>| -> Result<(), Error> {
            match (letter, errors) {
                (Some(letter), _) => text.push(letter),
                (None, Errors::Ignore) => {}
                (None, Errors::Replace) => text.push(UNDEFINED),
                (None, Errors::Strict) => {
                    return Err(error!("line {} is not {} text", text.matches('\n').count() + 1, self.name));
                }
            }
            Ok(())
        };
        match &self.form {
            Form::Utf8 => {
                for chunk in bytes.utf8_chunks() {
                    let flaw = (!chunk.invalid().is_empty()).then_some(None);
                    chunk.valid().chars().map(Some).chain(flaw).try_for_each(&mut add)?;
                }
            }
            Form::Lossless => return Ok(decode_losslessly(bytes)),
            Form::Wide { width, big_endian } => {
                let reversed_mark = &[0, 0, 0xfe, 0xff][4 - width..];
                let big_endian = *big_endian || (self.marked && bytes.starts_with(reversed_mark));
                let join = |unit: u32, byte: &u8| unit << 8 | u32::from(*byte);
                let units = bytes.chunks_exact(*width).map(|unit| match big_endian {
                    true => unit.iter().fold(0, join),
                    false => unit.iter().rfold(0, join),
                });
                match width {
                    2 => char::decode_utf16(units.map(|unit| unit as u16)).try_for_each(|it| add(it.ok()))?,
                    _ => units.map(char::from_u32).try_for_each(&mut add)?,
                }
                if !bytes.len().is_multiple_of(*width) {
                    add(None)?;
                }
            }
            Form::Page(upper) => bytes.iter().try_for_each(|byte| match byte.checked_sub(128) {
                Some(index) => add(upper.get(usize::from(index)).copied().filter(|it| *it != UNDEFINED)),
                None => add(Some(char::from(*byte))),
            })?,
        }
        if self.marked && text.starts_with(BYTE_ORDER_MARK) {
            text.remove(0);
        }
        Ok(text)
    }
}

fn stray_byte(letter: char) -> Option<u8> {
    u32::from(letter).checked_sub(STRAY_BYTES + 128).map(|above| above as u8 + 128)
}

pub(crate) fn decode_losslessly(bytes: &[u8]) -> String {
    fn carried(bytes: &[u8]) -> impl Iterator<Item = char> {
        bytes.iter().filter_map(|byte| char::from_u32(STRAY_BYTES + u32::from(*byte)))
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match stray_byte(letter) {
                Some(_) => text.extend(carried(letter.encode_utf8(&mut [0; 4]).as_bytes())),
                None => text.push(letter),
            }
        }
        text.extend(carried(chunk.invalid()));
    }
    text
}

pub(crate) fn encode_losslessly(text: &str) -> Vec<u8> {
    Encoding::lossless().encode(text, Errors::Ignore).unwrap_or_default()
}

/// For people: bytes that are not UTF-8 are shown as Latin-1.
pub(crate) fn readable(text: &str) -> String {
    text.chars().map(|letter| stray_byte(letter).map_or(letter, char::from)).collect()
}

/// Fails if an edit would put UTF-8 into a text that is in some code page.
pub(crate) fn refuse_mixing(old: &str, new: &str) -> Result<()> {
    let is_wide = |letter: char| !letter.is_ascii() && stray_byte(letter).is_none();
    if !old.contains(is_wide) && new.contains(is_wide) && new.contains(|letter| stray_byte(letter).is_some())
    {
        return Err(error!("it is not UTF-8, so only ASCII can be added to it")
            .hint("convert it to UTF-8, or name its `encoding` where the state takes one"));
    }
    Ok(())
}

fn code_page(name: &str) -> Option<Vec<char>> {
    const PAGES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/code_pages.rs"));
    let name = name.replace("windows", "cp").replace("ibm", "cp");
    let (_, letters) = PAGES.iter().find(|(own, _)| *own == name || own.strip_prefix("cp") == Some(&name))?;
    Some(letters.chars().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_written_and_read_as_python_does() {
        for (name, bytes) in [
            ("cp866", &b"\x9f1"[..]),
            ("Windows-1251", b"\xdf1"),
            ("KOI8-R", b"\xf11"),
            ("iso8859_5", b"\xcf1"),
            ("utf-8-sig", b"\xef\xbb\xbf\xd0\xaf1"),
            ("utf-16", b"\xff\xfe\x2f\x041\0"),
            ("utf-16-be", b"\x04\x2f\x001"),
            ("utf-32-le", b"\x2f\x04\0\x001\0\0\0"),
        ] {
            let encoding = Encoding::named(name).unwrap();
            assert_eq!(encoding.encode("Я1", Errors::Strict).unwrap(), bytes, "{name}");
            assert_eq!(encoding.decode(bytes, Errors::Strict).unwrap(), "Я1", "{name}");
        }
        let utf16 = Encoding::named("utf-16").unwrap();
        assert_eq!(utf16.decode(b"\xfe\xff\x04\x2f", Errors::Strict).unwrap(), "Я");
        assert!(utf16.decode(b"\xff\xfe\x2f", Errors::Strict).is_err());
    }

    #[test]
    fn any_bytes_are_carried_through_text() {
        let mut random = fastrand::Rng::with_seed(7);
        let pieces: [&[u8]; 6] =
            [b"a", b"\xe9", b"\xf4\x8f", "я".as_bytes(), "\u{10ffe9}".as_bytes(), b"\xbf"];
        for _ in 0..5000 {
            let bytes = Vec::from_iter((0..random.usize(..6)).filter_map(|_| random.choice(pieces))).concat();
            assert_eq!(encode_losslessly(&decode_losslessly(&bytes)), bytes);
        }
        assert_eq!(readable(&decode_losslessly(b"Zo\xeb")), "Zoë");
    }

    #[test]
    fn what_an_encoding_lacks_is_an_error_unless_excused() {
        let western = Encoding::named("cp1252").unwrap();
        assert!(western.encode("a\nЯ", Errors::Strict).unwrap_err().to_string().contains("line 2"));
        assert_eq!(western.encode("aЯ", Errors::Replace).unwrap(), b"a?");
        assert_eq!(western.encode("aЯ", Errors::Ignore).unwrap(), b"a");
        assert!(Encoding::named("shift_jis").is_err());
    }
}
