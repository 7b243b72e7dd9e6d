//! The `file.*` states. Most of them read the machine into a [`change::FileChange`], which is applied in one place.

pub(crate) mod access;
mod append;
mod attributes;
mod block;
mod cache;
mod change;
pub(crate) mod checksum;
mod clean;
mod comment;
mod copy;
mod data;
mod directory;
mod edit;
mod formats;
pub(crate) mod functions;
mod keyvalue;
mod label;
mod link;
mod managed;
mod merge;
mod node;
mod patch;
pub(crate) mod path;
mod presence;
mod recurse;
mod rehearsal;
mod retention;
pub(super) mod security;
mod shortcut;
pub(crate) mod signing;
pub(crate) mod source;
pub(crate) mod text;
mod tidy;
mod unified;
mod write;

use camino::Utf8Path;

use crate::contract::{Family, Inspect, Platform, State, StateEntry, Writes, undoable};
use crate::error::{Error, Result, error};
use crate::system::process::Output;
use crate::value::{Map, Value, map};
use functions::edit::block::Blockreplace;
use functions::edit::line::Line;
use functions::edit::replace::Replace;
pub(crate) use managed::{foresee, manage};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[
        functions::backup::FUNCTIONS,
        functions::change::FUNCTIONS,
        functions::edit::FUNCTIONS,
        functions::find::FUNCTIONS,
        functions::inspect::FUNCTIONS,
        functions::managed::FUNCTIONS,
        functions::names::FUNCTIONS,
        functions::node::FUNCTIONS,
        functions::storage::FUNCTIONS,
        functions::windows::FUNCTIONS,
    ],
    platform: Platform::Both,
    runs_commands: false,
    settings: &[functions::managed::HIDES_DIFFS],
    #[cfg(feature = "controller")]
    claims: |step, result, _| {
        let makers =
            ["managed", "directory", "recurse", "symlink", "serialize", "copy", "decode", "hardlink"];
        let claim = || crate::contract::Claim::new("file.absent", &step.name, result.is_new);
        makers.contains(&&*step.function).then(claim).into_iter().collect()
    },
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    editing::<presence::Absent>("file.absent"),
    StateEntry {
        lives_in_memory: true,
        accumulates: true,
        ..undoable::<block::Accumulated>("file.accumulated")
    },
    editing::<append::Append>("file.append"),
    editing::<Blockreplace>("file.blockreplace"),
    editing::<cache::Cached>("file.cached"),
    editing::<comment::Comment>("file.comment"),
    editing::<copy::CopyPath>("file.copy"),
    StateEntry { respells: |_, _| true, ..editing::<data::Decode>("file.decode") },
    undoable::<directory::Directory>("file.directory"),
    editing::<presence::Exists>("file.exists"),
    editing::<link::Hardlink>("file.hardlink"),
    editing::<keyvalue::Keyvalue>("file.keyvalue"),
    editing::<Line>("file.line"),
    StateEntry { needs_full_helper: &["sig_backend"], ..writing::<managed::Managed>("file.managed") },
    editing::<presence::Missing>("file.missing"),
    editing::<node::Mknod>("file.mknod"),
    editing::<cache::NotCached>("file.not_cached"),
    editing::<patch::Patch>("file.patch"),
    editing::<append::Prepend>("file.prepend"),
    editing::<retention::Pruned>("file.pruned"),
    writing::<recurse::Recurse>("file.recurse"),
    editing::<copy::Rename>("file.rename"),
    editing::<Replace>("file.replace"),
    editing::<retention::RetentionSchedule>("file.retention_schedule"),
    StateEntry {
        respells: |secret, _| {
            !secret.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
        },
        ..writing::<data::Serialize>("file.serialize")
    },
    editing::<shortcut::Shortcut>("file.shortcut"),
    editing::<link::Symlink>("file.symlink"),
    editing::<tidy::Tidied>("file.tidied"),
    editing::<presence::Touch>("file.touch"),
    editing::<comment::Uncomment>("file.uncomment"),
];

/// It edits a file, and the host reads backslashes in a replacement.
const fn editing<S: State>(name: &'static str) -> StateEntry {
    let respells = |secret: &str, arguments: &Map| secret.contains('\\') && arguments.contains_key("repl");
    StateEntry { respells, ..undoable::<S>(name).writing(Writes::Lines) }
}

/// It gives a file all of its content, and keeps a backup as the settings say.
const fn writing<S: State>(name: &'static str) -> StateEntry {
    StateEntry { defaults: &[("backup", "backup_mode")], ..undoable::<S>(name).writing(Writes::WholeFile) }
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

pub(crate) fn not_found(path: &Utf8Path) -> Error {
    error!("{path} does not exist").hint("check the path, or make it in an earlier state")
}

/// How a program that did the work ended.
pub(crate) fn report(output: &Output) -> Map {
    let (stdout, stderr) = (output.stdout.trim_end(), output.stderr.trim_end());
    map! { "pid" => output.pid, "retcode" => output.code, "stdout" => stdout, "stderr" => stderr }
}
