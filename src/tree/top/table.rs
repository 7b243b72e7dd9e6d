//! The targets of the top files, ready to be matched against any number of hosts.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Entry, Written};
use crate::error::Result;
use crate::tree::{Config, Matcher, Subject, TreeFile};

#[derive(Default)]
pub(crate) struct Table {
    /// Every target of the merged top files, in the order in which they apply.
    pub entries: Vec<Entry>,
    /// The top files that were read.
    pub files: Vec<Arc<TreeFile>>,
    matchers: Vec<Matcher>,
    /// The entries that only list ids, by each id.
    by_id: HashMap<String, Vec<usize>>,
    /// All the other entries.
    general: Vec<usize>,
    /// The environment and name of each SLS that some target lists under `ignore_missing`.
    optional: HashSet<(String, String)>,
}

impl Table {
    pub fn new(Written { entries, files }: Written, config: &Config) -> Result<Self> {
        let mut table = Self { files, ..Self::default() };
        for (index, entry) in entries.iter().enumerate() {
            let matcher =
                Matcher::parse(&entry.target, entry.matcher.as_deref().unwrap_or("compound"), config)
                    .map_err(|error| error.at(entry.place.clone()))?;
            match matcher.ids() {
                Some(ids) => {
                    ids.into_iter().for_each(|id| table.by_id.entry(id.into()).or_default().push(index))
                }
                None => table.general.push(index),
            }
            let optional = entry.sls.iter().filter(|_| entry.ignore_missing);
            table.optional.extend(optional.map(|sls| (sls.env.clone(), sls.name.clone())));
            table.matchers.push(matcher);
        }
        Ok(Self { entries, ..table })
    }

    pub fn is_of(&self, written: &Written) -> bool {
        self.entries == written.entries
            && self.files.iter().map(Arc::as_ptr).eq(written.files.iter().map(Arc::as_ptr))
    }

    /// The entries that pick the host, in order.
    pub(super) fn matching(&self, subject: &dyn Subject) -> Result<Vec<usize>> {
        let mut matched = self.by_id.get(subject.id()).cloned().unwrap_or_default();
        for &index in &self.general {
            let matches = self.matchers[index].matches(subject);
            matched.extend(
                matches.map_err(|error| error.at(self.entries[index].place.clone()))?.then_some(index),
            );
        }
        matched.sort_unstable();
        matched.dedup();
        Ok(matched)
    }

    pub fn with_matchers(&self) -> impl Iterator<Item = (&Entry, &Matcher)> {
        self.entries.iter().zip(&self.matchers)
    }

    /// The entries that match on what a host says about itself.
    pub fn by_grains(&self) -> impl Iterator<Item = (&Entry, &Matcher)> {
        let general = self.general.iter().map(|&index| (&self.entries[index], &self.matchers[index]));
        general.filter(|(_, matcher)| matcher.reads_grains())
    }

    pub fn is_optional(&self, env: &str, name: &str) -> bool {
        self.optional.contains(&(env.to_owned(), name.to_owned()))
    }
}
