//! `saltutil.*` that refresh or sync a minion's caches. brine has none: every run reads the tree afresh.

use super::{Entry, Function, entry, open};
use crate::arguments::arguments;
use crate::error::Result;
use crate::render::Renderer;
use crate::value::Value;

pub(super) const FUNCTIONS: &[Entry] = &[
    open::<Refresh>("saltutil.clear_cache"),
    open::<Refresh>("saltutil.pillar_refresh"),
    open::<Refresh>("saltutil.refresh_beacons"),
    open::<Refresh>("saltutil.refresh_grains"),
    open::<Refresh>("saltutil.refresh_matchers"),
    open::<Refresh>("saltutil.refresh_modules"),
    open::<Refresh>("saltutil.refresh_pillar"),
    entry::<Sync>("saltutil.sync_all", |_, renderer| Ok(renderer.python()?.by_kind().into())),
    entry::<Sync>("saltutil.sync_grains", |_, renderer| modules(renderer, "grains")),
    entry::<Sync>("saltutil.sync_modules", |_, renderer| modules(renderer, "modules")),
    entry::<Sync>("saltutil.sync_pillar", |_, renderer| modules(renderer, "pillar")),
    entry::<Sync>("saltutil.sync_renderers", |_, renderer| modules(renderer, "renderers")),
    entry::<Sync>("saltutil.sync_states", |_, renderer| modules(renderer, "states")),
    entry::<Sync>("saltutil.sync_utils", |_, renderer| modules(renderer, "utils")),
    open::<Unused>("saltutil.sync_beacons"),
    open::<Unused>("saltutil.sync_engines"),
    open::<Unused>("saltutil.sync_log_handlers"),
    open::<Unused>("saltutil.sync_matchers"),
    open::<Unused>("saltutil.sync_output"),
    open::<Unused>("saltutil.sync_returners"),
    open::<Unused>("saltutil.sync_sdb"),
    open::<Unused>("saltutil.sync_serializers"),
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
    /// Lists the tree's own Python modules, which every run uses as they are.
    struct Sync {
        /// Accepted.
        * _arguments,
        /// Accepted.
        .. _options,
    }
}

fn modules(renderer: &Renderer, kind: &str) -> Result<Value> {
    Ok(renderer.python()?.by_kind().take(kind).unwrap_or_default())
}

arguments! {
    /// Gives an empty list, since brine uses no modules of this kind.
    struct Unused {
        /// Accepted.
        * _arguments,
        /// Accepted.
        .. _options,
    }
}

impl Function for Unused {
    fn call(self, _: &Renderer) -> Result<Value> {
        Ok(Value::List(Vec::new()))
    }
}
