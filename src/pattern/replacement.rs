//! The replacement text of `re.sub`, with its escapes and group references.

use super::translate::{Numbered, control, numbered};
use super::{Match, Regex};
use crate::error::{Result, error};

pub(super) struct Replacement(Vec<Numbered>);

impl Replacement {
    pub fn parse(text: &str, regex: &Regex) -> Result<Self> {
        let mut pieces = Vec::new();
        let mut rest = text.chars().peekable();
        while let Some(character) = rest.next() {
            if character != '\\' {
                pieces.push(Numbered::Character(character));
                continue;
            }
            let piece = match rest.next() {
                None => return Err(error!("it ends in a backslash")),
                Some('\\') => Numbered::Character('\\'),
                Some('g') if rest.next_if_eq(&'<').is_some() => {
                    let name: String = rest.by_ref().take_while(|character| *character != '>').collect();
                    let number = name.parse().ok().or_else(|| regex.group_number(&name));
                    Numbered::Group(number.ok_or_else(|| error!("the pattern has no group named '{name}'"))?)
                }
                Some(digit @ '0'..='9') => numbered(digit, &mut rest, false)?,
                Some(letter) if letter.is_ascii_alphabetic() => Numbered::Character(
                    control(letter).ok_or_else(|| error!("`\\{letter}` is not an escape"))?,
                ),
                Some(other) => {
                    pieces.push(Numbered::Character('\\'));
                    Numbered::Character(other)
                }
            };
            match piece {
                Numbered::Group(number) if number > regex.group_count() => {
                    return Err(error!("the pattern has no group {number}"));
                }
                piece => pieces.push(piece),
            }
        }
        Ok(Self(pieces))
    }

    /// Adds to `out`, and gives up once that is longer than `limit`.
    pub fn expand(&self, found: &Match, out: &mut String, limit: usize) {
        for piece in &self.0 {
            if out.len() > limit {
                return;
            }
            match piece {
                Numbered::Character(character) => out.push(*character),
                Numbered::Group(number) => out.push_str(found.group(*number).unwrap_or_default()),
            }
        }
    }
}
