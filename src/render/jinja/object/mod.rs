//! Python's values while a template runs: shared by reference, and changed in place.

pub(super) mod arithmetic;
pub(super) mod brace_format;
mod compare;
mod containers;
mod convert;
mod index;
mod layout;
pub(super) mod numbers;
pub(super) mod percent_format;
mod print;

use std::rc::Rc;
use std::sync::Arc;

pub(super) use compare::{compare, sort_by_keys};
pub(super) use containers::{Binary, Dict, Sequence, SequenceKind, Text, Watcher, drop_flat};
pub(super) use convert::StandIns;
pub(super) use index::{slice_bounds, wrap_index};
pub(super) use print::{escape_html, yaml_double_quoted};

use super::eval::Special;
use super::limits;
use crate::error::{Error, Result, error};

#[derive(Clone)]
pub(super) enum Object {
    Undefined(Rc<Missing>),
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Arc<Text>),
    /// A string that HTML escaping leaves alone. What is added to it gets escaped.
    Markup(Arc<Text>),
    Bytes(Rc<Binary>),
    Sequence(Rc<Sequence>),
    Dict(Rc<Dict>),
    /// Only the keys count. Python's order is arbitrary; this one keeps the order of insertion.
    Set(Rc<Dict>),
    Special(Rc<Special>),
}

/// What an undefined value knows about itself, for the error that using it gives.
pub(super) struct Missing {
    pub cause: Cause,
    /// Whether it prints as nothing, is false and is empty, instead of being an error.
    pub lenient: bool,
}

pub(super) enum Cause {
    /// `label` is how the template spells the owner, where that is short.
    Member {
        owner: Object,
        key: Object,
        label: Option<String>,
    },
    Variable {
        name: Arc<str>,
        scope: std::rc::Weak<super::eval::Scope>,
    },
    Said(Error),
}

impl Missing {
    pub fn error(&self) -> Error {
        match &self.cause {
            Cause::Said(error) => error.clone(),
            Cause::Variable { name, scope } => error!("'{name}' is undefined")
                .suggest(name, scope.upgrade().map(|scope| scope.names()).unwrap_or_default())
                .hint("set it first, or give it a `| default(...)`"),
            Cause::Member { owner, key, label } => {
                let name = key.repr().unwrap_or_default();
                let subject = label.clone().unwrap_or_else(|| owner.kind().to_owned());
                let typed = key.as_str().unwrap_or_default();
                match owner {
                    Object::Dict(dict) => error!("{subject} has no key {name}")
                        .of_kind(match key.as_str().filter(|_| subject == "pillar") {
                            Some(key) => crate::error::Kind::NoPillarKey(key.into()),
                            None => crate::error::Kind::NoKey,
                        })
                        .suggest(typed, dict.entries().keys().filter_map(Object::as_str))
                        .hint("define it, or read it with `.get(key, default)`"),
                    _ => {
                        let what = if key.as_str().is_some() { "attribute" } else { "item" };
                        let subject = match label {
                            Some(label) => format!("{label} is {}, which", owner.kind()),
                            None => subject,
                        };
                        error!("{subject} has no {what} {name}")
                            .suggest(typed, super::methods::member_names(owner))
                            .hint("check the value, or give it a `| default(...)`")
                    }
                }
            }
        }
    }
}

impl Object {
    pub fn list(items: Vec<Object>) -> Self {
        Self::sequence(SequenceKind::List, items)
    }

    pub fn tuple(items: impl Into<Vec<Object>>) -> Self {
        Self::sequence(SequenceKind::Tuple, items.into())
    }

    pub fn generator(items: Vec<Object>) -> Self {
        Self::sequence(SequenceKind::Generator, items)
    }

    pub fn sequence(kind: SequenceKind, items: Vec<Object>) -> Self {
        Self::Sequence(Sequence::new(kind, items))
    }

    pub fn dict(pairs: impl IntoIterator<Item = (Object, Object)>) -> Result<Self> {
        Dict::from_pairs(pairs, false).map(Self::Dict)
    }

    pub fn set(items: impl IntoIterator<Item = Object>) -> Result<Self> {
        Dict::from_pairs(items.into_iter().map(|item| (item, Self::None)), false).map(Self::Set)
    }

    pub fn markup(text: impl Into<String>) -> Self {
        Self::Markup(Text::new(text.into()))
    }

    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Bytes(Binary::new(bytes.into()))
    }

    /// `text` as the same sort of string as this one.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        if let Self::Markup(_) = self { Self::markup(text) } else { text.into().into() }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) | Self::Markup(text) = self { Some(text) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Bool(flag) => Some(i64::from(*flag)),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        if let Self::Float(number) = self { Some(*number) } else { self.as_int().map(|number| number as f64) }
    }

    pub fn as_special(&self) -> Option<&Special> {
        if let Self::Special(special) = self { Some(special) } else { None }
    }

    pub fn sequence_kind(&self) -> Option<SequenceKind> {
        if let Self::Sequence(sequence) = self { Some(sequence.kind) } else { None }
    }

    pub fn is_list(&self) -> bool {
        self.sequence_kind() == Some(SequenceKind::List)
    }

    pub fn is_tuple(&self) -> bool {
        self.sequence_kind().is_some_and(SequenceKind::is_tuple)
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self, Self::Undefined(_))
    }

    pub fn text(&self) -> Result<&str> {
        let text = self.as_str().ok_or_else(|| self.is_not("a string").hint("convert it with `| string`"))?;
        limits::scan(text).map(|()| text)
    }

    pub fn int(&self) -> Result<i64> {
        self.as_int().ok_or_else(|| self.is_not("a whole number").hint("convert it with `| int`"))
    }

    pub fn float(&self) -> Result<f64> {
        self.as_float().ok_or_else(|| self.is_not("a number").hint("convert it with `| float`"))
    }

    pub fn mapping(&self) -> Result<&Rc<Dict>> {
        if let Self::Dict(dict) = self { Ok(dict) } else { Err(self.is_not("a dictionary")) }
    }

    /// The bytes of a string or of bytes.
    pub fn binary(&self) -> Result<&[u8]> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { self.text().map(str::as_bytes) }
    }

    /// The error for a value of the wrong sort. An undefined one tells its own story.
    pub fn is_not(&self, wanted: &str) -> Error {
        match self {
            Self::Undefined(missing) => missing.error(),
            _ => error!("expected {wanted}, but got {}", self.kind()),
        }
    }

    /// Fails for any undefined value.
    pub fn defined(&self) -> Result<&Self> {
        if let Self::Undefined(missing) = self { Err(missing.error()) } else { Ok(self) }
    }

    /// Fails for an undefined value that is not lenient.
    pub fn usable(&self) -> Result<&Self> {
        match self {
            Self::Undefined(missing) if !missing.lenient => Err(missing.error()),
            _ => Ok(self),
        }
    }

    pub fn is_true(&self) -> Result<bool> {
        Ok(match self.usable()? {
            Self::Undefined(_) | Self::None => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) | Self::Markup(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::Sequence(sequence) => {
                sequence.kind == SequenceKind::Generator || !sequence.items().is_empty()
            }
            Self::Dict(dict) | Self::Set(dict) => dict.len() > 0,
            Self::Special(_) => true,
        })
    }

    /// What to call this sort of value in a message.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Undefined(_) => "an undefined value",
            Self::None => "None",
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::Float(_) => "a number",
            Self::Str(_) | Self::Markup(_) => "a string",
            Self::Bytes(_) => "bytes",
            Self::Sequence(sequence) => match sequence.kind {
                SequenceKind::List => "a list",
                SequenceKind::Tuple | SequenceKind::Group => "a tuple",
                SequenceKind::Keys | SequenceKind::Values | SequenceKind::Items => "a view of a dictionary",
                SequenceKind::Range { .. } => "a range",
                SequenceKind::Generator => "a generator",
            },
            Self::Dict(_) => "a dictionary",
            Self::Set(_) => "a set",
            Self::Special(special) => special.kind(),
        }
    }
}
