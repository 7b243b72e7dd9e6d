//! `encode`, `decode` and the other methods of bytes.

use super::Table;
use crate::error::{Result, error};
use crate::render::jinja::args::Args;
use crate::render::jinja::eval::Machine;
use crate::render::jinja::object::Object;

macro_rules! as_for_text {
    ($name:literal) => {
        ($name, |machine, it, args| through_text(machine, it, $name, args))
    };
}

pub(super) const BYTES_METHODS: Table = &[
    ("decode", |_, it, args| decode(it, args)),
    ("hex", |_, it, args| {
        let [separator] = args.bind(["sep"])?;
        let pairs: Vec<_> = it.binary()?.iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(pairs.join(separator.text_or("")?).into())
    }),
    as_for_text!("count"),
    as_for_text!("endswith"),
    as_for_text!("find"),
    as_for_text!("lstrip"),
    as_for_text!("replace"),
    as_for_text!("rstrip"),
    as_for_text!("split"),
    as_for_text!("startswith"),
    as_for_text!("strip"),
];

/// Runs the string's method with each byte standing as one character.
fn through_text(machine: &Machine, bytes: &Object, method: &str, args: Args) -> Result<Object> {
    fn to_bytes(value: Object) -> Result<Object> {
        match value.as_str() {
            Some(text) => Ok(Object::bytes(text.chars().map(|byte| byte as u8).collect::<Vec<_>>())),
            None if value.is_list() => value.iterate()?.into_iter().map(to_bytes).collect(),
            None => Ok(value),
        }
    }
    let to_text = |value: &Object| match value {
        Object::Bytes(bytes) => bytes.iter().copied().map(char::from).collect::<String>().into(),
        other => other.clone(),
    };
    let args = Args { positional: args.positional.iter().map(to_text).collect(), ..args };
    to_bytes(super::call(machine, &to_text(bytes), method, args)?)
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Utf8,
    Utf16LittleEndian,
    /// ASCII or Latin-1: each character up to this one is its own byte.
    Direct(char),
}

/// The encoding, and what stands for a character that it cannot hold; `None` makes that an error.
fn options(args: Args, replacement: char) -> Result<(Encoding, Option<String>)> {
    let [name, errors] = args.bind(["encoding", "errors"])?;
    let name = name.text_or("utf-8")?;
    let encoding = match name.to_lowercase().replace(['-', '_'], "").as_str() {
        "utf8" => Encoding::Utf8,
        "utf16le" => Encoding::Utf16LittleEndian,
        "ascii" | "usascii" => Encoding::Direct('\x7f'),
        "latin1" | "iso88591" => Encoding::Direct('\u{ff}'),
        _ => {
            return Err(
                error!("brine has no encoding '{name}'").hint("use utf-8, utf-16-le, ascii or latin-1")
            );
        }
    };
    match errors.text_or("strict")? {
        "strict" => Ok((encoding, None)),
        "ignore" => Ok((encoding, Some(String::new()))),
        "replace" => Ok((encoding, Some(replacement.into()))),
        other => Err(error!("brine has no error handler '{other}'").hint("use strict, ignore or replace")),
    }
}

fn stand_in(substitute: Option<&str>) -> Result<&str> {
    substitute.ok_or_else(|| {
        error!("the data does not fit the encoding").hint("choose another, or pass errors='replace'")
    })
}

pub(in super::super) fn encode(text: &Object, args: Args) -> Result<Object> {
    let ((encoding, substitute), text) = (options(args, '?')?, text.text()?);
    let mut bytes = Vec::new();
    match encoding {
        Encoding::Utf8 => bytes.extend(text.bytes()),
        Encoding::Utf16LittleEndian => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
        Encoding::Direct(last) => {
            for character in text.chars() {
                match u8::try_from(character) {
                    Ok(byte) if character <= last => bytes.push(byte),
                    _ => bytes.extend(stand_in(substitute.as_deref())?.bytes()),
                }
            }
        }
    }
    Ok(Object::bytes(bytes))
}

fn decode(bytes: &Object, args: Args) -> Result<Object> {
    let ((encoding, substitute), bytes) = (options(args, char::REPLACEMENT_CHARACTER)?, bytes.binary()?);
    let characters: Box<dyn Iterator<Item = Option<char>>> =
        match encoding {
            Encoding::Utf8 => Box::new(bytes.utf8_chunks().flat_map(|chunk| {
                chunk.valid().chars().map(Some).chain(chunk.invalid().first().map(|_| None))
            })),
            Encoding::Utf16LittleEndian => {
                let (units, odd) = bytes.as_chunks();
                let decoded = char::decode_utf16(units.iter().copied().map(u16::from_le_bytes));
                Box::new(decoded.map(Result::ok).chain(odd.iter().map(|_| None)))
            }
            Encoding::Direct(last) => Box::new(
                bytes.iter().map(move |byte| Some(char::from(*byte)).filter(|character| *character <= last)),
            ),
        };
    let mut text = String::new();
    for character in characters {
        match character {
            Some(character) => text.push(character),
            None => text.push_str(stand_in(substitute.as_deref())?),
        }
    }
    Ok(text.into())
}
