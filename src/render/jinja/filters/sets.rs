//! Salt's filters that treat lists as sets.

use super::Table;
use crate::error::Result;
use crate::render::jinja::args::Args;
use crate::render::jinja::object::{Dict, Object};

pub(super) const FILTERS: Table = &[
    ("compare_lists", |_, it, args| compare_lists(it, &args.one("new")?)),
    ("difference", |_, it, args| combine(it, args, |first, second| first && !second)),
    ("intersect", |_, it, args| combine(it, args, |first, second| first && second)),
    ("substring_in_list", |_, it, args| {
        let found = args
            .one("list_to_search")?
            .iterate()?
            .iter()
            .map(|item| item.contains(it))
            .find(|found| *found != Ok(false));
        found.unwrap_or(Ok(false)).map(Object::from)
    }),
    ("symmetric_difference", |_, it, args| combine(it, args, |first, second| first != second)),
    ("union", |_, it, args| combine(it, args, |_, _| true)),
    ("unique", |_, it, args| args.none().and_then(|()| distinct(it.iterate()?, it.has_hashable_type()))),
];

/// Finds what can be hashed at once, and compares the rest one by one.
struct Members {
    hashed: std::rc::Rc<Dict>,
    others: Vec<Object>,
}

impl Members {
    fn of(items: &[Object]) -> Result<Self> {
        let mut members = Self { hashed: Dict::empty(false), others: Vec::new() };
        items.iter().try_for_each(|item| members.add(item))?;
        Ok(members)
    }

    fn add(&mut self, item: &Object) -> Result<()> {
        if self.hashed.insert(item.usable()?.clone(), Object::None).is_err() {
            self.others.push(item.clone());
        }
        Ok(())
    }

    fn has(&self, item: &Object) -> Result<bool> {
        if item.hashable().is_ok() {
            Ok(self.hashed.get(item).is_some())
        } else {
            Ok(item.position_in(&self.others)?.is_some())
        }
    }
}

/// Salt gives a set for strings, tuples and generators, and a list for lists.
fn distinct(items: Vec<Object>, as_set: bool) -> Result<Object> {
    if as_set {
        return Object::set(items);
    }
    let (mut seen, mut kept) = (Members::of(&[])?, Vec::new());
    for item in items {
        if !seen.has(&item)? {
            seen.add(&item)?;
            kept.push(item);
        }
    }
    Ok(Object::list(kept))
}

fn combine(first: &Object, args: Args, keep: fn(bool, bool) -> bool) -> Result<Object> {
    let second = args.one("lst2")?;
    let as_set = first.has_hashable_type() && second.has_hashable_type();
    let (first, second) = (first.iterate()?, second.iterate()?);
    let (in_first, in_second) = (Members::of(&first)?, Members::of(&second)?);
    let mut kept = Vec::new();
    for item in first.into_iter().chain(second) {
        if keep(in_first.has(&item)?, in_second.has(&item)?) {
            kept.push(item);
        }
    }
    distinct(kept, as_set)
}

fn compare_lists(old: &Object, new: &Object) -> Result<Object> {
    let (old, new, result) = (old.iterate()?, new.iterate()?, Dict::empty(false));
    for (label, items, others) in [("new", &new, &old), ("old", &old, &new)] {
        let (others, mut only_here) = (Members::of(others)?, Vec::new());
        for item in items {
            if !others.has(item)? {
                only_here.push(item.clone());
            }
        }
        if !only_here.is_empty() {
            result.insert(label.into(), Object::list(only_here))?;
        }
    }
    Ok(Object::Dict(result))
}
