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

use plan::{FilePlanner, FileState};

use super::{Entry, Inspect, undoable};
use crate::error::{Error, Result, error};
use crate::functions::file::edit::block::Blockreplace;
use crate::functions::file::edit::line::Line;
use crate::functions::file::edit::replace::Replace;
use crate::value::Value;

pub(super) const STATES: &[Entry] = &[
    file_state::<presence::Absent>("file.absent"),
    file_state::<block::Accumulated>("file.accumulated"),
    file_state::<append::Append>("file.append"),
    file_state::<Blockreplace>("file.blockreplace"),
    file_state::<cache::Cached>("file.cached"),
    file_state::<comment::Comment>("file.comment"),
    file_state::<copy::CopyPath>("file.copy"),
    file_state::<data::Decode>("file.decode"),
    file_state::<directory::Directory>("file.directory"),
    file_state::<presence::Exists>("file.exists"),
    file_state::<link::Hardlink>("file.hardlink"),
    file_state::<keyvalue::Keyvalue>("file.keyvalue"),
    file_state::<Line>("file.line"),
    file_state::<managed::Managed>("file.managed"),
    file_state::<presence::Missing>("file.missing"),
    file_state::<node::Mknod>("file.mknod"),
    file_state::<cache::NotCached>("file.not_cached"),
    undoable::<patch::Patch>("file.patch"),
    file_state::<append::Prepend>("file.prepend"),
    file_state::<retention::Pruned>("file.pruned"),
    file_state::<recurse::Recurse>("file.recurse"),
    file_state::<copy::Rename>("file.rename"),
    file_state::<Replace>("file.replace"),
    file_state::<retention::RetentionSchedule>("file.retention_schedule"),
    file_state::<data::Serialize>("file.serialize"),
    file_state::<shortcut::Shortcut>("file.shortcut"),
    file_state::<link::Symlink>("file.symlink"),
    file_state::<tidy::Tidied>("file.tidied"),
    file_state::<presence::Touch>("file.touch"),
    file_state::<comment::Uncomment>("file.uncomment"),
];

const fn file_state<P: FilePlanner>(name: &'static str) -> Entry {
    undoable::<FileState<P>>(name)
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
