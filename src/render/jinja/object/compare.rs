//! Equality, order and hashing, as in Python.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::sync::Arc;

use super::{Dict, Object, SequenceKind};
use crate::error::{Result, error};
use crate::render::jinja::limits;
use crate::render::jinja::syntax::tree::Comparison;

pub(in super::super) fn compare(left: &Object, comparison: Comparison, right: &Object) -> Result<bool> {
    let ordered = |wanted: fn(Ordering) -> bool| Ok(left.order(right, 0)?.is_some_and(wanted));
    match comparison {
        Comparison::Equal => left.equals(right),
        Comparison::NotEqual => Ok(!left.equals(right)?),
        Comparison::In => right.contains(left),
        Comparison::NotIn => Ok(!right.contains(left)?),
        Comparison::Less => ordered(Ordering::is_lt),
        Comparison::LessOrEqual => ordered(Ordering::is_le),
        Comparison::Greater => ordered(Ordering::is_gt),
        Comparison::GreaterOrEqual => ordered(Ordering::is_ge),
    }
}

/// A stable merge sort of (key, item). The standard one cannot fail, and panics on an order that is not total.
pub(in super::super) fn sort_by_keys(mut pairs: Vec<(Object, Object)>, reverse: bool) -> Result<Vec<Object>> {
    fn sorted(mut left: Vec<(Object, Object)>) -> Result<Vec<(Object, Object)>> {
        if left.len() < 2 {
            return Ok(left);
        }
        let mut merged = Vec::with_capacity(left.len());
        let mut right = sorted(left.split_off(left.len() / 2))?.into_iter().peekable();
        for pair in sorted(left)? {
            while let Some((key, _)) = right.peek()
                && compare(key, Comparison::Less, &pair.0)?
            {
                merged.extend(right.next());
            }
            merged.push(pair);
        }
        merged.extend(right);
        Ok(merged)
    }
    // Reversing before and after keeps equal items in their order.
    if reverse {
        pairs.reverse();
    }
    let items = sorted(pairs)?.into_iter().map(|(_, item)| item);
    Ok(if reverse { items.rev().collect() } else { items.collect() })
}

impl Object {
    pub fn equals(&self, other: &Self) -> Result<bool> {
        self.equal(other, 0)
    }

    /// Python's `is`. Equal numbers and strings count as the same object.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::None, Self::None) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Str(a), Self::Str(b)) | (Self::Markup(a), Self::Markup(b)) => {
                Arc::ptr_eq(a, b) || ***a == ***b
            }
            (Self::Bytes(a), Self::Bytes(b)) => Rc::ptr_eq(a, b),
            (Self::Sequence(a), Self::Sequence(b)) => Rc::ptr_eq(a, b),
            (Self::Dict(a), Self::Dict(b)) | (Self::Set(a), Self::Set(b)) => Rc::ptr_eq(a, b),
            (Self::Special(a), Self::Special(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }

    fn equal(&self, other: &Self, depth: usize) -> Result<bool> {
        limits::value_depth(depth)?;
        if let (Some(a), Some(b)) = (self.as_str(), other.as_str()) {
            limits::scan(if a.len() == b.len() { a } else { "" })?;
            return Ok(a == b);
        }
        Ok(match (self.usable()?, other.usable()?) {
            (Self::Undefined(_), Self::Undefined(_)) => true,
            (Self::Float(_) | Self::Int(_) | Self::Bool(_), _) => {
                self.number_order(other) == Some(Ordering::Equal)
            }
            _ if self.is(other) => true,
            (Self::Bytes(a), Self::Bytes(b)) => ***a == ***b,
            _ if self.is_set_like() && other.is_set_like() => {
                self.order(other, depth)? == Some(Ordering::Equal)
            }
            (Self::Sequence(a), Self::Sequence(b)) if same_family(a.kind, b.kind) => {
                let (a, b) = (a.items(), b.items());
                a.len() == b.len() && first_difference(&a, &b, depth)?.is_none()
            }
            (Self::Dict(a), Self::Dict(b)) => a.len() == b.len() && includes(a, b, depth)?,
            _ => false,
        })
    }

    pub(super) fn is_set_like(&self) -> bool {
        matches!(self, Self::Set(_))
            || matches!(self.sequence_kind(), Some(SequenceKind::Keys | SequenceKind::Items))
    }

    fn number_order(&self, other: &Self) -> Option<Ordering> {
        match (self.as_int(), other.as_int()) {
            (Some(a), Some(b)) => Some(a.cmp(&b)),
            _ => self.as_float()?.partial_cmp(&other.as_float()?),
        }
    }

    /// `None` for values of one sort that have no order, such as sets that overlap.
    fn order(&self, other: &Self, depth: usize) -> Result<Option<Ordering>> {
        limits::value_depth(depth)?;
        if let (Some(a), Some(b)) = (self.as_str(), other.as_str()) {
            return Ok(Some(a.cmp(b)));
        }
        Ok(match (self.defined()?, other.defined()?) {
            _ if self.as_float().is_some() && other.as_float().is_some() => self.number_order(other),
            (Self::Bytes(a), Self::Bytes(b)) => Some(a[..].cmp(&b[..])),
            _ if self.is_set_like() && other.is_set_like() => {
                let (a, b) = (self.iterate()?, other.iterate()?);
                let sizes = a.len().cmp(&b.len());
                let (smaller, larger) = if sizes.is_le() { (a, other) } else { (b, self) };
                for item in &smaller {
                    if !larger.contains(item)? {
                        return Ok(None);
                    }
                }
                Some(sizes)
            }
            (Self::Sequence(a), Self::Sequence(b)) if same_family(a.kind, b.kind) => {
                let (a, b) = (a.items(), b.items());
                match first_difference(&a, &b, depth)? {
                    Some((a, b)) => a.order(b, depth + 1)?,
                    None => Some(a.len().cmp(&b.len())),
                }
            }
            _ => {
                return Err(error!("cannot tell whether {} is less than {}", self.kind(), other.kind())
                    .hint("convert one of them with `| int` or `| string`"));
            }
        })
    }

    /// Python's `item in self`.
    pub fn contains(&self, item: &Self) -> Result<bool> {
        match self.usable()? {
            Self::Undefined(_) => Ok(false),
            Self::Str(text) | Self::Markup(text) => {
                limits::scan(text)?;
                Ok(text.contains(item.text().map_err(|cause| cause.during("`in` with a string"))?))
            }
            Self::Bytes(bytes) => match item.as_int() {
                Some(byte) => Ok(bytes.iter().any(|each| i64::from(*each) == byte)),
                None => {
                    let part = item.binary()?;
                    Ok(part.is_empty() || bytes.windows(part.len()).any(|window| window == part))
                }
            },
            Self::Dict(dict) | Self::Set(dict) => item.hashable().map(|()| dict.get(item).is_some()),
            Self::Sequence(sequence) => Ok(item.position_in(&sequence.items())?.is_some()),
            _ => {
                Err(error!("cannot look for something `in` {}", self.kind())
                    .hint("check the value on the right"))
            }
        }
    }

    pub fn position_in(&self, items: &[Self]) -> Result<Option<usize>> {
        for (at, item) in items.iter().enumerate() {
            if item.equals(self)? {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    /// Whether Python's `Hashable` holds it to be, which looks no deeper than its type.
    pub fn has_hashable_type(&self) -> bool {
        !(matches!(self, Self::Dict(_)) || self.is_set_like() || self.is_list())
    }

    /// Must pass before this becomes a key.
    pub fn hashable(&self) -> Result<()> {
        if let Self::Str(text) = self { limits::scan(text) } else { self.hashable_within(0) }
    }

    fn hashable_within(&self, depth: usize) -> Result<()> {
        limits::value_depth(depth)?;
        match self.usable()? {
            Self::Sequence(tuple) if tuple.kind.is_tuple() => {
                tuple.items().iter().try_for_each(|item| item.hashable_within(depth + 1))
            }
            _ if self.has_hashable_type() => Ok(()),
            _ => Err(error!("{} cannot be a key", self.kind()).hint("use a string, a number or a tuple")),
        }
    }
}

fn same_family(a: SequenceKind, b: SequenceKind) -> bool {
    use SequenceKind::{List, Range};
    matches!((a, b), (List, List) | (Range { .. }, Range { .. })) || (a.is_tuple() && b.is_tuple())
}

fn first_difference<'a>(
    a: &'a [Object],
    b: &'a [Object],
    depth: usize,
) -> Result<Option<(&'a Object, &'a Object)>> {
    for (a, b) in a.iter().zip(b) {
        if !a.equal(b, depth + 1)? {
            return Ok(Some((a, b)));
        }
    }
    Ok(None)
}

fn includes(whole: &Dict, part: &Dict, depth: usize) -> Result<bool> {
    for (key, value) in part.entries().iter() {
        if !whole.get(key).map_or(Ok(false), |found| found.equal(value, depth + 1))? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// For keys, which have passed [`Object::hashable`].
impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.is(other) || self.equals(other).unwrap_or(false)
    }
}

impl Eq for Object {}

impl Hash for Object {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Str(text) | Self::Markup(text) => text.hash(state),
            Self::Bytes(bytes) => bytes.hash(state),
            Self::Sequence(tuple) if tuple.kind.is_tuple() => tuple.items().hash(state),
            // Adding zero makes -0.0 into 0.0.
            _ => self.as_float().map(|number| (number + 0.0).to_bits()).hash(state),
        }
    }
}
