//! `saltutil.*` that refresh or sync a minion's caches. brine has none: every run reads the tree afresh.

use super::{Entry, Function, open};
use crate::arguments::arguments;
use crate::error::Result;
use crate::render::Renderer;
use crate::value::{Map, Value};

pub(super) const FUNCTIONS: &[Entry] = &[
    open::<Refresh>("saltutil.clear_cache"),
    open::<Refresh>("saltutil.pillar_refresh"),
    open::<Refresh>("saltutil.refresh_grains"),
    open::<Refresh>("saltutil.refresh_matchers"),
    open::<Refresh>("saltutil.refresh_modules"),
    open::<Refresh>("saltutil.refresh_pillar"),
    open::<SyncAll>("saltutil.sync_all"),
    open::<SyncOne>("saltutil.sync_grains"),
    open::<SyncOne>("saltutil.sync_modules"),
    open::<SyncOne>("saltutil.sync_pillar"),
    open::<SyncOne>("saltutil.sync_renderers"),
    open::<SyncOne>("saltutil.sync_sdb"),
    open::<SyncOne>("saltutil.sync_states"),
    open::<SyncOne>("saltutil.sync_utils"),
    open::<Refresh>("sys.reload_modules"),
];

arguments! {
    /// Succeeds. Nothing is kept between runs, so nothing is stale.
    struct Refresh {
        /// Accepted.
        * _arguments,
        /// Accepted.
        .. _options,
    }
}

impl Function for Refresh {
    fn call(self, _: &Renderer) -> Result<Value> {
        Ok(true.into())
    }
}

arguments! {
    /// Lists the modules that had to be synced: none, since every run uses the tree's own.
    struct SyncOne {
        /// Accepted.
        * _arguments,
        /// Accepted.
        .. _options,
    }
}

impl Function for SyncOne {
    fn call(self, _: &Renderer) -> Result<Value> {
        Ok(Value::List(Vec::new()))
    }
}

arguments! {
    /// Lists the modules of each kind that had to be synced: none, since every run uses the tree's own.
    struct SyncAll {
        /// Accepted.
        * _arguments,
        /// Accepted.
        .. _options,
    }
}

impl Function for SyncAll {
    fn call(self, _: &Renderer) -> Result<Value> {
        let kinds = ["grains", "modules", "pillar", "states", "utils"];
        Ok(Map::from_iter(kinds.map(|kind| (kind, Value::List(Vec::new())))).into())
    }
}
