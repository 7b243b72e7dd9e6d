//! Rewrites a Python pattern so that fancy-regex reads it the same way.

use std::iter::Peekable;
use std::str::Chars;

use super::Flags;
use crate::error::{Result, error};

pub(super) fn translate(pattern: &str, flags: Flags) -> Result<String> {
    let out = String::from(if flags.has(Flags::IGNORECASE) { "(?i)" } else { "" });
    let mut translator = Translator { rest: pattern.chars().peekable(), out, flags, outer: Vec::new() };
    while let Some(character) = translator.rest.next() {
        translator.item(character)?;
    }
    Ok(translator.out)
}

struct Translator<'a> {
    rest: Peekable<Chars<'a>>,
    out: String,
    flags: Flags,
    /// The flags to go back to at the end of each open group.
    outer: Vec<Flags>,
}

enum Escape {
    Literal(char),
    /// Already in fancy-regex's syntax.
    Syntax(String),
}

impl Translator<'_> {
    fn item(&mut self, character: char) -> Result<()> {
        let verbose = self.flags.has(Flags::VERBOSE);
        let multiline = self.flags.has(Flags::MULTILINE);
        match character {
            '#' if verbose => self.skip_past('\n'),
            ' ' | '\t'..='\r' if verbose => {}
            '.' if self.flags.has(Flags::DOTALL) => self.out.push_str("(?s:.)"),
            '^' => self.out.push_str(if multiline { "(?m:^)" } else { r"\A" }),
            '$' => self.out.push_str(if multiline { "(?m:$)" } else { r"(?=\n?\z)" }),
            '\\' => {
                let escape = self.escape(false)?;
                self.push(escape);
            }
            '[' => self.class()?,
            '{' => self.braces(),
            '(' => self.group()?,
            ')' => {
                self.flags = self.outer.pop().ok_or_else(|| error!("a `)` closes nothing"))?;
                self.out.push(')');
            }
            '.' | '*' | '+' | '?' | '|' => self.out.push(character),
            _ => self.push(Escape::Literal(character)),
        }
        Ok(())
    }

    fn push(&mut self, escape: Escape) {
        match escape {
            Escape::Literal(mark) if mark.is_ascii() && !mark.is_ascii_alphanumeric() => {
                self.out.push_str(&format!(r"\x{:02X}", u32::from(mark)));
            }
            Escape::Literal(character) => self.out.push(character),
            Escape::Syntax(text) => self.out.push_str(&text),
        }
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.rest.next_if_eq(&wanted).is_some()
    }

    fn skip_past(&mut self, end: char) {
        self.rest.find(|character| *character == end);
    }

    fn take(&mut self, most: usize, wanted: impl Fn(&char) -> bool) -> String {
        std::iter::from_fn(|| self.rest.next_if(&wanted)).take(most).collect()
    }

    /// A brace is a repetition only in the forms `{m}`, `{m,}`, `{,n}` and `{m,n}`.
    fn braces(&mut self) {
        let start = self.rest.clone();
        let least = self.take(usize::MAX, char::is_ascii_digit);
        let most = self.eat(',').then(|| self.take(usize::MAX, char::is_ascii_digit));
        match (self.eat('}'), most) {
            (true, Some(most)) => self.out.push_str(&format!("{{{least:0>1},{most}}}")),
            (true, None) if !least.is_empty() => self.out.push_str(&format!("{{{least}}}")),
            _ => {
                self.rest = start;
                self.push(Escape::Literal('{'));
            }
        }
    }

    fn group(&mut self) -> Result<()> {
        let before = self.flags;
        let opening = if !self.eat('?') {
            "(".to_owned()
        } else if self.eat('#') {
            self.skip_past(')');
            return Ok(());
        } else if self.eat('P') {
            format!("(?P{}", self.take(usize::MAX, |c| c.is_alphanumeric() || "<=_".contains(*c)))
                + if self.eat('>') { ">" } else { "" }
        } else if self.eat('(') {
            format!("(?({})", self.rest.by_ref().take_while(|c| *c != ')').collect::<String>())
        } else if self.eat('<') {
            let kind = self.rest.next_if(|c| "=!".contains(*c));
            format!("(?<{}", kind.ok_or_else(|| error!("a named group is written `(?P<name>...)`"))?)
        } else if let Some(kind) = self.rest.next_if(|c| ":=!>".contains(*c)) {
            format!("(?{kind}")
        } else {
            let on = self.flag_letters();
            let off = if self.eat('-') { self.flag_letters() } else { Flags::NONE };
            self.flags = (self.flags | on).without(off);
            let case = if self.flags.has(Flags::IGNORECASE) { "i" } else { "-i" };
            match self.rest.next() {
                Some(':') => format!("(?{case}:"),
                Some(')') => {
                    self.out.push_str(&format!("(?{case})"));
                    return Ok(());
                }
                _ => return Err(error!("unknown flag after `(?`")),
            }
        };
        self.outer.push(before);
        self.out.push_str(&opening);
        Ok(())
    }

    fn flag_letters(&mut self) -> Flags {
        let letters = self.take(usize::MAX, |letter| Flags::from_letter(*letter).is_some());
        letters.chars().filter_map(Flags::from_letter).fold(Flags::NONE, |all, flag| all | flag)
    }

    /// Python's classes do not nest and have no operators, so every mark in one is escaped.
    fn class(&mut self) -> Result<()> {
        let opening = if self.eat('^') { "[^" } else { "[" };
        self.out.push_str(opening);
        loop {
            let first = self.class_member()?;
            let mut ahead = self.rest.clone();
            if ahead.next() == Some('-') && ahead.next() != Some(']') {
                self.rest.next();
                match (first, self.class_member()?) {
                    (Escape::Literal(low), Escape::Literal(high)) if low <= high => {
                        self.push(Escape::Literal(low));
                        self.out.push('-');
                        self.push(Escape::Literal(high));
                    }
                    _ => return Err(error!("a range in `[...]` must go from a lower character to a higher")),
                }
            } else {
                self.push(first);
            }
            if self.eat(']') {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn class_member(&mut self) -> Result<Escape> {
        match self.rest.next() {
            None => Err(error!("a `[` is never closed")),
            Some('\\') => self.escape(true),
            Some(character) => Ok(Escape::Literal(character)),
        }
    }

    fn escape(&mut self, in_class: bool) -> Result<Escape> {
        let letter = self.rest.next().ok_or_else(|| error!("it ends in a backslash"))?;
        let syntax = |text: &str| Ok(Escape::Syntax(text.to_owned()));
        let ascii = self.flags.has(Flags::ASCII);
        match letter {
            'A' if !in_class => syntax(r"\A"),
            'Z' if !in_class => syntax(r"\z"),
            'b' if !in_class && ascii => {
                syntax("(?:(?<![0-9A-Z_a-z])(?=[0-9A-Z_a-z])|(?<=[0-9A-Z_a-z])(?![0-9A-Z_a-z]))")
            }
            'b' | 'B' if !in_class => syntax(&format!(r"\{letter}")),
            'd' | 'D' | 's' | 'S' | 'w' | 'W' if ascii => {
                let members = match letter.to_ascii_lowercase() {
                    'd' => "0-9",
                    's' => r"\x09-\x0D\x20",
                    _ => "0-9A-Z_a-z",
                };
                syntax(&format!("[{}{members}]", if letter.is_uppercase() { "^" } else { "" }))
            }
            'd' | 'D' | 's' | 'S' | 'w' | 'W' => syntax(&format!(r"\{letter}")),
            'x' => self.hexadecimal(2),
            'u' => self.hexadecimal(4),
            'U' => self.hexadecimal(8),
            '0'..='9' => match numbered(letter, &mut self.rest, in_class)? {
                Numbered::Character(character) => Ok(Escape::Literal(character)),
                Numbered::Group(number) => syntax(&format!(r"(?:\{number})")),
            },
            _ if letter.is_ascii_alphabetic() => {
                control(letter).map(Escape::Literal).ok_or_else(|| error!("`\\{letter}` is not an escape"))
            }
            _ => Ok(Escape::Literal(letter)),
        }
    }

    fn hexadecimal(&mut self, length: usize) -> Result<Escape> {
        let digits = self.take(length, char::is_ascii_hexdigit);
        let code = u32::from_str_radix(&digits, 16).ok().filter(|_| digits.len() == length);
        let character = code.and_then(char::from_u32);
        character.map(Escape::Literal).ok_or_else(|| error!("an escape needs {length} hexadecimal digits"))
    }
}

/// The character that `\n` and its like stand for.
pub(super) fn control(letter: char) -> Option<char> {
    "abtnvfr".chars().zip('\u{7}'..).find(|(known, _)| *known == letter).map(|(_, character)| character)
}

pub(super) enum Numbered {
    Character(char),
    Group(usize),
}

/// Reads the digits after a backslash: octal if they start with 0 or there are three, else a group.
pub(super) fn numbered(first: char, rest: &mut Peekable<Chars>, always_octal: bool) -> Result<Numbered> {
    let is_octal = |digit: &char| digit.is_digit(8);
    let three = is_octal(&first) && rest.clone().take(2).filter(is_octal).count() == 2;
    let mut digits = String::from(first);
    let read = if first == '0' || three || always_octal {
        digits.extend(std::iter::from_fn(|| rest.next_if(is_octal)).take(2));
        u8::from_str_radix(&digits, 8).map(|code| Numbered::Character(code.into()))
    } else {
        digits.extend(rest.next_if(char::is_ascii_digit));
        digits.parse().map(Numbered::Group)
    };
    read.map_err(|_| error!("`\\{digits}` is not an escape"))
}
