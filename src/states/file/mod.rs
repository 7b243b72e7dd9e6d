//! The `file.*` states. Each reads the machine into a [`plan::Plan`], which is applied in one place.

mod append;
mod attributes;
mod block;
mod clean;
mod comment;
mod copy;
mod data;
mod directory;
mod edit;
mod keyvalue;
mod line;
mod link;
mod managed;
mod plan;
mod presence;
mod recurse;
mod tidy;
mod write;

use plan::{Planned, Planner};

use super::{Entry, Inspect, entry};
use crate::error::{Error, Result, error};
use crate::functions::file::replace::Replace;
use crate::value::Value;

pub(super) const STATES: &[Entry] = &[
    planned::<presence::Absent>("file.absent"),
    planned::<block::Accumulated>("file.accumulated"),
    planned::<append::Append>("file.append"),
    planned::<block::Blockreplace>("file.blockreplace"),
    planned::<comment::Comment>("file.comment"),
    planned::<copy::CopyPath>("file.copy"),
    planned::<data::Decode>("file.decode"),
    planned::<directory::Directory>("file.directory"),
    planned::<presence::Exists>("file.exists"),
    planned::<link::Hardlink>("file.hardlink"),
    planned::<keyvalue::Keyvalue>("file.keyvalue"),
    planned::<line::Line>("file.line"),
    planned::<managed::Managed>("file.managed"),
    planned::<presence::Missing>("file.missing"),
    planned::<append::Prepend>("file.prepend"),
    planned::<recurse::Recurse>("file.recurse"),
    planned::<copy::Rename>("file.rename"),
    planned::<Replace>("file.replace"),
    planned::<data::Serialize>("file.serialize"),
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
