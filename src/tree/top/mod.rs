//! Top files: which SLS files each host gets.

mod entries;
mod merging;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Config, Matcher, Roots, Subject, TreeFile};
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

#[derive(Clone, Debug, Default)]
pub(crate) struct Top {
    /// Every target of the merged top files, in the order in which they apply.
    pub entries: Vec<Entry>,
    /// The top files that were read.
    pub files: Vec<Arc<TreeFile>>,
}

/// One target of a top file.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub env: String,
    pub target: String,
    /// What it gives after `match:`.
    pub matcher: Option<String>,
    pub place: Place,
    pub matched: bool,
    /// Whether it matches on what a host says about itself.
    pub reads_grains: bool,
    pub reads_pillar: bool,
    /// The grains that decided it.
    pub grains_read: Vec<String>,
    pub ignore_missing: bool,
    pub sls: Vec<Sls>,
    /// Where it goes among the targets of a pillar top file.
    order: i64,
}

/// An SLS that a top file names.
#[derive(Clone, Debug)]
pub(crate) struct Sls {
    pub env: String,
    pub name: String,
    pub place: Place,
}

/// Renders the top files, merges them and matches a host against each target.
pub(crate) fn compile<'r>(
    request: Request,
    render: &dyn Fn(&Arc<TreeFile>) -> Result<Rendered<'r>>,
    subject: &dyn Subject,
) -> Result<Top> {
    let (mut entries, files) = merging::read_and_merge(request, render)?;
    entries.retain(|entry| request.only.is_none_or(|only| only == entry.env));
    for entry in &mut entries {
        let matcher =
            Matcher::parse(&entry.target, entry.matcher.as_deref().unwrap_or("compound"), request.config)
                .map_err(|error| error.at(entry.place.clone()))?;
        entry.reads_grains = matcher.reads_grains();
        entry.reads_pillar = matcher.reads_pillar();
        let watched = Watched { subject, grains_read: RefCell::default() };
        entry.matched = matcher.matches(&watched).map_err(|error| error.at(entry.place.clone()))?;
        entry.grains_read = watched.grains_read.into_inner().into_iter().collect();
    }
    Ok(Top { entries, files })
}

struct Watched<'a> {
    subject: &'a dyn Subject,
    grains_read: RefCell<BTreeSet<String>>,
}

impl Subject for Watched<'_> {
    fn id(&self) -> &str {
        self.subject.id()
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        self.grains_read.borrow_mut().insert(name.to_owned());
        self.subject.grain(name)
    }

    fn grains(&self) -> Result<Map> {
        self.subject.grains()
    }

    fn pillar(&self) -> Result<&Map> {
        self.subject.pillar()
    }
}

impl Top {
    fn by_environment(&self) -> IndexMap<&str, Vec<&Sls>> {
        let mut named: IndexMap<&str, Vec<&Sls>> = IndexMap::new();
        for entry in self.entries.iter().filter(|entry| entry.matched) {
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
        let optional = self.optional();
        let mut seen = HashSet::new();
        let mut selected = Vec::new();
        for sls in
            self.by_environment().into_values().flatten().filter(|sls| seen.insert((&sls.env, &sls.name)))
        {
            for name in roots.expand_sls(&sls.env, &sls.name)? {
                if !optional.contains(&(&sls.env, &name)) || roots.find_sls(&sls.env, &name)?.is_some() {
                    selected.push(Sls { name, ..sls.clone() });
                }
            }
        }
        Ok(selected)
    }

    /// The environment and name of each SLS that some target lists under `ignore_missing`.
    pub fn optional(&self) -> HashSet<(&str, &str)> {
        let named = self.entries.iter().filter(|entry| entry.ignore_missing).flat_map(|entry| &entry.sls);
        named.map(|sls| (sls.env.as_str(), sls.name.as_str())).collect()
    }
}
