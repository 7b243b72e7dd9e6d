//! Length, iteration, subscripts and slices.

use super::{Object, SequenceKind};
use crate::error::{Result, error};
use crate::render::jinja::limits;

/// A position that may count from the end, if it is inside `0..len`.
pub(in super::super) fn wrap_index(index: i64, len: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + len as i64 } else { index }).ok().filter(|at| *at < len)
}

/// The range of `[start:stop]`. The start may be past the end.
pub(in super::super) fn slice_bounds(start: Option<i64>, stop: Option<i64>, len: usize) -> (usize, usize) {
    let from_start = |at: i64| (if at < 0 { at + len as i64 } else { at }).max(0) as usize;
    (start.map_or(0, from_start), stop.map_or(len, from_start).min(len))
}

fn sliced<T: Clone>(items: &[T], start: Option<i64>, stop: Option<i64>, step: i64) -> Vec<T> {
    let stride = step.unsigned_abs() as usize;
    if step > 0 {
        let (start, stop) = slice_bounds(start, stop, items.len());
        return items.get(start..stop).unwrap_or_default().iter().step_by(stride).cloned().collect();
    }
    let len = items.len() as i64;
    let after = |at: i64| ((if at < 0 { at + len } else { at }).clamp(-1, len - 1) + 1) as usize;
    let range = stop.map_or(0, after)..start.map_or(items.len(), after);
    items.get(range).unwrap_or_default().iter().rev().step_by(stride).cloned().collect()
}

impl Object {
    pub fn len(&self) -> Result<usize> {
        Ok(match self.usable()? {
            Self::Undefined(_) => 0,
            Self::Str(_) | Self::Markup(_) => self.text()?.chars().count(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Sequence(sequence) if sequence.kind != SequenceKind::Generator => sequence.items().len(),
            Self::Sequence(_) => {
                return Err(error!("a generator has no length").hint("put `| list` after it"));
            }
            Self::Dict(dict) | Self::Set(dict) => dict.len(),
            _ => return Err(error!("{} has no length", self.kind()).hint("check the value")),
        })
    }

    pub fn is_iterable(&self) -> Result<bool> {
        let single = matches!(self, Self::None | Self::Special(_)) || self.usable()?.as_float().is_some();
        Ok(!single)
    }

    /// The items that a loop would see. This uses a generator up.
    pub fn iterate(&self) -> Result<Vec<Self>> {
        let items: Vec<Self> = match self.usable()? {
            Self::Undefined(_) => Vec::new(),
            Self::Str(text) | Self::Markup(text) => {
                limits::list_size(text.chars().count())?;
                // A loop may print a secret letter by letter.
                if crate::secrets::occur_in(text)
                    || (crate::secrets::has_any() && crate::secrets::is_short_secret(text))
                {
                    text.chars().for_each(|letter| crate::secrets::learn_text(&letter.to_string()));
                }
                text.chars().map(Self::from).collect()
            }
            Self::Bytes(bytes) => {
                limits::list_size(bytes.len())?;
                bytes.iter().map(|byte| Self::Int((*byte).into())).collect()
            }
            Self::Sequence(sequence) if sequence.kind == SequenceKind::Generator => {
                sequence.edit(std::mem::take)
            }
            Self::Sequence(sequence) => sequence.items().clone(),
            Self::Dict(dict) | Self::Set(dict) => dict.entries().keys().cloned().collect(),
            _ => {
                return Err(error!("cannot loop over {}", self.kind())
                    .hint("give it a list, or an empty one with `| default([], true)`"));
            }
        };
        limits::work(items.len()).map(|()| items)
    }

    /// The two halves of a pair.
    pub fn pair(&self) -> Result<(Self, Self)> {
        match <[Self; 2]>::try_from(self.iterate()?) {
            Ok([first, second]) => Ok((first, second)),
            Err(items) => Err(error!("expected a pair, but got {} items", items.len())),
        }
    }

    /// `self[key]` of plain data.
    pub fn item(&self, key: &Self) -> Option<Self> {
        match self {
            Self::Dict(dict) => dict.get(key),
            Self::Sequence(sequence) if sequence.kind.has_positions() => {
                let items = sequence.items();
                items.get(wrap_index(key.as_int()?, items.len())?).cloned()
            }
            Self::Str(text) | Self::Markup(text) => {
                let index = key.as_int()?;
                let found = match usize::try_from(index) {
                    Ok(at) => text.chars().nth(at),
                    Err(_) => text.chars().nth_back(index.unsigned_abs() as usize - 1),
                };
                limits::work(index.unsigned_abs().min(text.len() as u64) as usize / 64).ok()?;
                found.map(|character| self.with_text(character))
            }
            Self::Bytes(bytes) => {
                bytes.get(wrap_index(key.as_int()?, bytes.len())?).map(|byte| Self::Int((*byte).into()))
            }
            _ => None,
        }
    }

    pub fn slice(&self, start: Option<i64>, stop: Option<i64>, step: Option<i64>) -> Result<Self> {
        let step = step.unwrap_or(1);
        if step == 0 {
            return Err(error!("a slice cannot have a step of zero").hint("leave the step out"));
        }
        Ok(match self.defined()? {
            Self::Str(text) | Self::Markup(text) if text.is_ascii() => {
                limits::scan(text)?;
                self.with_text(String::from_utf8_lossy(&sliced(text.as_bytes(), start, stop, step)))
            }
            Self::Str(text) | Self::Markup(text) => {
                limits::work(text.len() / 8)?;
                let characters: Vec<char> = text.chars().collect();
                self.with_text(sliced(&characters, start, stop, step).into_iter().collect::<String>())
            }
            Self::Bytes(bytes) => Self::bytes(sliced(bytes, start, stop, step)),
            Self::Sequence(sequence) if sequence.kind.has_positions() => {
                let items = sliced(&sequence.items(), start, stop, step);
                if self.is_tuple() { Self::tuple(items) } else { Self::list(items) }
            }
            _ => return Err(error!("cannot slice {}", self.kind()).hint("make it a list with `| list`")),
        })
    }
}
