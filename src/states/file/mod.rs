//! The `file.*` states. Each but `patch` reads the machine into a [`plan::Plan`], which is applied in one place.

mod append;
mod attributes;
mod block;
mod cache;
mod clean;
mod comment;
mod copy;
mod data;
mod directory;
mod edit;
mod formats;
mod keyvalue;
mod link;
mod managed;
mod node;
mod patch;
mod plan;
mod presence;
mod recurse;
mod retention;
mod shortcut;
mod tidy;
mod write;

use plan::{Planned, Planner};

use super::{Entry, Inspect, entry};
use crate::error::{Error, Result, error};
use crate::functions::file::edit::block::Blockreplace;
use crate::functions::file::edit::line::Line;
use crate::functions::file::edit::replace::Replace;
use crate::value::Value;

pub(super) const STATES: &[Entry] = &[
    planned::<presence::Absent>("file.absent"),
    planned::<block::Accumulated>("file.accumulated"),
    planned::<append::Append>("file.append"),
    planned::<Blockreplace>("file.blockreplace"),
    planned::<cache::Cached>("file.cached"),
    planned::<comment::Comment>("file.comment"),
    planned::<copy::CopyPath>("file.copy"),
    planned::<data::Decode>("file.decode"),
    planned::<directory::Directory>("file.directory"),
    planned::<presence::Exists>("file.exists"),
    planned::<link::Hardlink>("file.hardlink"),
    planned::<keyvalue::Keyvalue>("file.keyvalue"),
    planned::<Line>("file.line"),
    planned::<managed::Managed>("file.managed"),
    planned::<presence::Missing>("file.missing"),
    planned::<node::Mknod>("file.mknod"),
    planned::<cache::NotCached>("file.not_cached"),
    entry::<patch::Patch>("file.patch"),
    planned::<append::Prepend>("file.prepend"),
    planned::<retention::Pruned>("file.pruned"),
    planned::<recurse::Recurse>("file.recurse"),
    planned::<copy::Rename>("file.rename"),
    planned::<Replace>("file.replace"),
    planned::<retention::RetentionSchedule>("file.retention_schedule"),
    planned::<data::Serialize>("file.serialize"),
    planned::<shortcut::Shortcut>("file.shortcut"),
    planned::<link::Symlink>("file.symlink"),
    planned::<tidy::Tidied>("file.tidied"),
    planned::<presence::Touch>("file.touch"),
    planned::<comment::Uncomment>("file.uncomment"),
];

const fn planned<P: Planner>(name: &'static str) -> Entry {
    entry::<Planned<P>>(name)
}

/// The value of a `*_pillar` key of the current state.
fn pillar_value<'a>(on: &Inspect<'a>, key: &str) -> Result<&'a Value> {
    let value = on.run.supplies().pillar.get(key).filter(|value| !value.is_none());
    value.ok_or_else(|| {
        error!("pillar has no value at '{key}'").hint("check the key, and the pillar top file")
    })
}

/// Whether rendering `text` could change it.
fn has_markup(text: &str) -> bool {
    ["{{", "{%", "{#"].iter().any(|mark| text.contains(mark))
}

fn template_outside_tree() -> Error {
    error!("a template must come from the tree or the pillar, not from the host or a download")
        .hint("move it under salt://")
}

/// The `win_*` arguments of a state.
macro_rules! asked_on_windows {
    ($state:expr, reset: $reset:expr) => {
        $crate::functions::file::security::Asked {
            owner: $state.win_owner.as_deref().filter(|name| !name.is_empty()),
            grants: $state.win_perms.as_ref(),
            denials: $state.win_deny_perms.as_ref(),
            inheritance: $state.win_inheritance,
            reset: $reset,
        }
    };
}
use asked_on_windows;
