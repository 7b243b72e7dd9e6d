//! `str()`, `repr()`, and what `{{ }}` prints.

use std::borrow::Cow;

use super::{Dict, Object, SequenceKind};
use crate::error::Result;
use crate::render::jinja::limits;
use crate::value::{Value, float_repr, str_repr};

impl Object {
    /// Python's `str()`.
    pub fn to_text(&self) -> Result<Cow<'_, str>> {
        Ok(match self.usable()? {
            Self::Undefined(_) => "".into(),
            Self::Str(_) | Self::Markup(_) => self.text()?.into(),
            Self::Special(special) => special.to_text(),
            _ => self.repr()?.into(),
        })
    }

    pub fn repr(&self) -> Result<String> {
        Printer::print(self, false)
    }

    /// As `str()`, but Salt writes a dictionary's strings of several lines so that YAML reads them back.
    pub fn printed(&self) -> Result<Cow<'_, str>> {
        match self {
            Self::Dict(_) | Self::Sequence(_) => Printer::print(self, true).map(Cow::Owned),
            _ => self.to_text(),
        }
    }
}

struct Printer {
    out: String,
    for_yaml: bool,
}

impl Printer {
    fn print(object: &Object, for_yaml: bool) -> Result<String> {
        let mut printer = Self { out: String::new(), for_yaml };
        printer.object(object, 0)?;
        Ok(printer.out)
    }

    fn object(&mut self, object: &Object, depth: usize) -> Result<()> {
        limits::value_depth(depth)?;
        limits::text_size(self.out.len())?;
        let text = match object {
            // Salt would write the word `Undefined` into the file.
            Object::Undefined(missing) if !missing.lenient && self.for_yaml => return Err(missing.error()),
            Object::Undefined(_) => "Undefined".to_owned(),
            Object::None => "None".to_owned(),
            Object::Bool(flag) => Value::Bool(*flag).to_string(),
            Object::Int(number) => number.to_string(),
            Object::Float(number) => float_repr(*number),
            Object::Str(text) => str_repr(text),
            Object::Markup(text) => format!("Markup({})", str_repr(text)),
            Object::Bytes(bytes) => Value::Bytes(bytes.to_vec()).to_string(),
            Object::Special(special) => format!("<{}>", special.kind()),
            Object::Set(set) if set.len() == 0 => "set()".to_owned(),
            Object::Set(_) => return self.items("{", &object.iterate()?, "}", depth),
            Object::Dict(dict) => return self.dict(dict, depth),
            Object::Sequence(sequence) => {
                let items = sequence.items();
                let (open, close) = match sequence.kind {
                    SequenceKind::List => ("[", "]"),
                    SequenceKind::Tuple | SequenceKind::Group => {
                        ("(", if items.len() == 1 { ",)" } else { ")" })
                    }
                    SequenceKind::Keys => ("dict_keys([", "])"),
                    SequenceKind::Values => ("dict_values([", "])"),
                    SequenceKind::Items => ("dict_items([", "])"),
                    SequenceKind::Generator => return self.items("<generator object", &[], ">", depth),
                    SequenceKind::Range { start, stop, step } => {
                        let bounds = [start, stop, step].map(Object::Int);
                        return self.items("range(", &bounds[..if step == 1 { 2 } else { 3 }], ")", depth);
                    }
                };
                return self.items(open, &items, close, depth);
            }
        };
        self.out.push_str(&text);
        Ok(())
    }

    fn items(&mut self, open: &str, items: &[Object], close: &str, depth: usize) -> Result<()> {
        self.out.push_str(open);
        for (index, item) in items.iter().enumerate() {
            self.out.push_str(if index > 0 { ", " } else { "" });
            self.object(item, depth + 1)?;
        }
        self.out.push_str(close);
        Ok(())
    }

    fn dict(&mut self, dict: &Dict, depth: usize) -> Result<()> {
        self.out.push('{');
        for (index, (key, value)) in dict.entries().iter().enumerate() {
            self.out.push_str(if index > 0 { ", " } else { "" });
            self.object(key, depth + 1)?;
            self.out.push_str(": ");
            match value {
                Object::Str(text) if self.for_yaml && text.contains(['\n', '\r', '\t']) => {
                    self.out.push_str(&yaml_double_quoted(text, true));
                }
                _ => self.object(value, depth + 1)?,
            }
        }
        self.out.push('}');
        Ok(())
    }
}

/// A YAML string on one line. Without `unicode` it is all ASCII.
pub(in super::super) fn yaml_double_quoted(text: &str, unicode: bool) -> String {
    const ESCAPED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}";
    const LETTERS: &str = "0abtnvfre\"\\NLP";
    let mut out = String::from('"');
    for character in text.chars() {
        let letter = ESCAPED.chars().zip(LETTERS.chars()).find(|(escaped, _)| *escaped == character);
        match (letter, u32::from(character)) {
            (Some((_, letter)), _) => out.extend(['\\', letter]),
            (_, 0x20..=0x7e) => out.push(character),
            (_, 0xa0..=0xfefe | 0xff00..=0xfffd) if unicode => out.push(character),
            (_, 0xa0) => out.push_str("\\_"),
            (_, code @ ..=0xff) => out.push_str(&format!("\\x{code:02X}")),
            (_, code @ ..=0xffff) => out.push_str(&format!("\\u{code:04X}")),
            (_, code) => out.push_str(&format!("\\U{code:08X}")),
        }
    }
    out + "\""
}

/// The value as HTML text. `Markup` is that already.
pub(in super::super) fn escape_html(value: &Object) -> Result<String> {
    let text = value.to_text()?;
    if let Object::Markup(_) = value {
        return Ok(text.into_owned());
    }
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '\'' => out.push_str("&#39;"),
            '"' => out.push_str("&#34;"),
            _ => out.push(character),
        }
        limits::text_size(out.len())?;
    }
    Ok(out)
}
