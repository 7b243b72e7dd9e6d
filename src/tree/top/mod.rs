//! Top files: which SLS files each host gets.

mod entries;
mod merging;
mod table;

use std::collections::HashSet;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use indexmap::IndexMap;

pub(crate) use table::Table;

use super::{Config, Roots, Subject, TreeFile};
use crate::error::{Place, Result};
use crate::value::{Map, Value};

/// A top file after rendering.
pub(crate) struct Rendered<'a> {
    pub value: Value,
    pub place: Box<PlaceOf<'a>>,
}

/// Where the value under a path of keys was written.
pub(crate) type PlaceOf<'a> = dyn Fn(&[&Value]) -> Place + 'a;

/// Which top files to read, and how.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub config: &'a Config,
    pub roots: &'a Roots,
    pub purpose: Purpose<'a>,
    /// The `saltenv` for states, or the `pillarenv` for pillar. `None` reads every environment.
    pub only: Option<&'a str>,
    /// Replaces the setting `state_top`.
    pub file: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose<'a> {
    States,
    Pillar { saltenv: Option<&'a str> },
}

/// The merged top files.
pub(crate) struct Written {
    pub entries: Vec<Entry>,
    files: Vec<Arc<TreeFile>>,
}

/// The top files as they apply to one host.
#[derive(Clone, Default)]
pub(crate) struct Top {
    pub table: Arc<Table>,
    /// Positions among its entries, in order.
    matched: Vec<usize>,
}

impl Deref for Top {
    type Target = Table;

    fn deref(&self) -> &Table {
        &self.table
    }
}

impl fmt::Debug for Top {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.matches().fmt(formatter)
    }
}

/// One target of a top file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub env: String,
    pub target: String,
    /// What it gives after `match:`.
    pub matcher: Option<String>,
    pub place: Place,

    pub ignore_missing: bool,
    pub sls: Vec<Sls>,
    /// Where it goes among the targets of a pillar top file.
    order: i64,
}

/// An SLS that a top file names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sls {
    pub env: String,
    pub name: String,
    pub place: Place,
}

/// Renders the top files and merges them.
pub(crate) fn read<'r>(
    request: Request,
    render: &dyn Fn(&Arc<TreeFile>) -> Result<Rendered<'r>>,
) -> Result<Written> {
    let (mut entries, files) = merging::read_and_merge(request, render)?;
    entries.retain(|entry| request.only.is_none_or(|only| only == entry.env));
    Ok(Written { entries, files })
}

impl Top {
    pub fn new(table: Arc<Table>, subject: &dyn Subject) -> Result<Self> {
        Ok(Self { matched: table.matching(subject)?, table })
    }

    pub fn has_matched(&self, entry: usize) -> bool {
        self.matched.binary_search(&entry).is_ok()
    }

    fn by_environment(&self) -> IndexMap<&str, Vec<&Sls>> {
        let mut named: IndexMap<&str, Vec<&Sls>> = IndexMap::new();
        for entry in self.matched.iter().map(|&index| &self.entries[index]) {
            named.entry(&entry.env).or_default();
            entry.sls.iter().for_each(|sls| named.entry(&sls.env).or_default().push(sls));
        }
        named
    }

    /// The names that matched, as written, by environment: what `state.show_top` shows.
    pub fn matches(&self) -> Map {
        let names = |named: Vec<&Sls>| named.into_iter().map(|sls| &sls.name).collect::<Value>();
        self.by_environment().into_iter().map(|(env, named)| (env, names(named))).collect()
    }

    /// What to load, with wildcards expanded. A name that is missing is kept, unless `ignore_missing` covers it.
    pub fn selected(&self, roots: &Roots) -> Result<Vec<Sls>> {
        let mut seen = HashSet::new();
        let mut selected = Vec::new();
        for sls in
            self.by_environment().into_values().flatten().filter(|sls| seen.insert((&sls.env, &sls.name)))
        {
            for name in roots.expand_sls(&sls.env, &sls.name)? {
                if !self.is_optional(&sls.env, &name) || roots.find_sls(&sls.env, &name)?.is_some() {
                    selected.push(Sls { name, ..sls.clone() });
                }
            }
        }
        Ok(selected)
    }
}
