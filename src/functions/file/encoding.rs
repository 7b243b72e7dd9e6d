//! Text as bytes, in the encodings that need no table.

use crate::error::{Result, error};

/// `errors` says what becomes of a letter that the encoding lacks: `strict`, `ignore` or `replace`.
pub(crate) fn encode(text: &str, encoding: Option<&str>, errors: &str) -> Result<Vec<u8>> {
    let name = encoding.unwrap_or_default();
    let marked = || format!("\u{feff}{text}");
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let single_bytes = |highest: u8| {
        let bytes = text.chars().filter_map(|letter| {
            match (u8::try_from(letter).ok().filter(|byte| *byte <= highest), errors) {
                (Some(byte), _) => Some(Ok(byte)),
                (None, "ignore") => None,
                (None, "replace") => Some(Ok(b'?')),
                (None, _) => Some(Err(error!("the text has a letter that {name} lacks")
                    .hint("set `encoding_errors` to ignore or replace"))),
            }
        });
        bytes.collect()
    };
    match name.to_lowercase().replace(['-', '_'], "").as_str() {
        "" | "utf8" => Ok(text.into()),
        "utf8sig" => Ok(marked().into()),
        "utf16" => Ok(utf16(&marked(), u16::to_le_bytes)),
        "utf16le" => Ok(utf16(text, u16::to_le_bytes)),
        "utf16be" => Ok(utf16(text, u16::to_be_bytes)),
        "ascii" | "usascii" => single_bytes(0x7f),
        "latin1" | "iso88591" => single_bytes(0xff),
        _ => Err(error!("brine cannot write {name}")
            .hint("use UTF-8, UTF-16, Latin-1 or ASCII, or ship the encoded file as a `source`")),
    }
}
