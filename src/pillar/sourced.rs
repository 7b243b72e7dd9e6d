//! Pillar data that remembers what it was merged from.

use std::collections::HashSet;
use std::sync::Arc;

use crate::error::{Place, Result, error};
use crate::render::Data;
use crate::tree::Config;
use crate::value::merge::{Strategy, merge};
use crate::value::{MAX_DEPTH, Map, Value, map};

/// How many times includes may place files under keys. Each level of them can double the pillar.
const MAX_PARTS: usize = 10_000;

#[derive(Clone, Copy)]
pub(super) struct Merging {
    pub strategy: Strategy,
    pub merge_lists: bool,
}

impl Merging {
    pub const BY_TOP_KEY: Self = Self { strategy: Strategy::Overwrite, merge_lists: false };
    pub const DEEP: Self = Self { strategy: Strategy::Recurse, merge_lists: false };

    pub fn read(config: &Config) -> Result<Self> {
        const SETTING: &str = "pillar_source_merging_strategy";
        let strategy = config.setting::<Option<String>>(SETTING)?.map(|name| name.parse()).transpose();
        Ok(Self {
            strategy: strategy.map_err(|error| config.blame(SETTING, error))?.unwrap_or_default(),
            merge_lists: config.setting("pillar_merge_lists")?,
        })
    }
}

/// One setting of a pillar key.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Origin {
    pub place: Place,
    pub value: Value,
}

#[derive(Clone, Default)]
pub(super) struct Sourced {
    pub data: Map,
    /// In the order of merging. Places are only worked out when somebody asks.
    pub parts: Vec<Part>,
}

#[derive(Clone)]
pub(super) struct Part {
    /// The keys that it was put under, from the outside in.
    under: Vec<String>,
    source: Arc<Source>,
}

enum Source {
    Rendered(Data),
    /// Data whose keys have no lines of their own.
    Whole(Value, Place),
}

impl Sourced {
    pub fn whole(data: Map, place: Place) -> Self {
        Self::of(data.clone(), Source::Whole(data.into(), place))
    }

    /// `data` is what the rendered file adds to the pillar.
    pub fn rendered(data: Map, file: Data) -> Self {
        Self::of(data, Source::Rendered(file))
    }

    fn of(data: Map, source: Source) -> Self {
        Self { data, parts: vec![Part { under: Vec::new(), source: Arc::new(source) }] }
    }

    pub fn merge(&mut self, other: Self, merging: Merging) {
        merge(&mut self.data, other.data, merging.strategy, merging.merge_lists);
        self.parts.extend(other.parts);
    }

    /// Keeps only the last merge of a file that was included more than once.
    pub fn tidy(&mut self) -> Result<()> {
        let mut seen = HashSet::new();
        self.parts.reverse();
        self.parts.retain(|part| seen.insert((Arc::as_ptr(&part.source), part.under.clone())));
        self.parts.reverse();
        if self.parts.len() > MAX_PARTS {
            return Err(error!("includes expand to more than {MAX_PARTS} files")
                .hint("nest fewer of them under keys"));
        }
        Ok(())
    }

    /// Moves everything below a path of keys.
    pub fn under(mut self, keys: &[&str]) -> Result<Self> {
        if keys.len() + self.data.depth() > MAX_DEPTH {
            return Err(error!("the data is put more than {MAX_DEPTH} keys deep").hint("use a shorter key"));
        }
        for part in &mut self.parts {
            part.under.splice(..0, keys.iter().map(|key| (*key).to_owned()));
        }
        self.data = keys.iter().rfold(self.data, |inner, key| map! { *key => inner });
        Ok(self)
    }
}

impl Part {
    pub fn origin(&self, path: &str) -> Option<Origin> {
        let steps: Vec<&str> = path.split(':').collect();
        if !self.under.iter().zip(&steps).all(|(key, step)| key == step) {
            return None;
        }
        let mut value = match &*self.source {
            Source::Rendered(file) => &file.value,
            Source::Whole(value, _) => value,
        };
        let mut keys = Vec::new();
        for step in steps.iter().skip(self.under.len()) {
            value = value.traverse(step, ":")?;
            keys.push(crate::yaml::command_line_value(step));
        }
        let place = match &*self.source {
            Source::Rendered(file) => file.place(&keys.iter().collect::<Vec<_>>()),
            Source::Whole(_, place) => place.clone(),
        };
        let unreached = self.under.iter().skip(steps.len());
        Some(Origin {
            place,
            value: unreached.rfold(value.clone(), |inner, key| map! { key => inner }.into()),
        })
    }
}
