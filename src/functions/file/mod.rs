//! The `file.*` functions, and what they share with the states of that name.

pub(crate) mod access;
pub(crate) mod backup;
pub(crate) mod change;
pub(crate) mod checksum;
pub(crate) mod edit;
pub(super) mod find;
pub(super) mod inspect;
pub(crate) mod names;
pub(crate) mod node;
pub(crate) mod path;
pub(crate) mod security;
pub(crate) mod source;
pub(crate) mod text;
pub(super) mod windows;

use camino::Utf8Path;

use crate::error::{Error, error};
use crate::system::process::Output;
use crate::value::{Map, map};

pub(crate) fn not_found(path: &Utf8Path) -> Error {
    error!("{path} does not exist").hint("check the path, or make it in an earlier state")
}

/// How a program that did the work ended.
pub(crate) fn report(output: &Output) -> Map {
    let (stdout, stderr) = (output.stdout.trim_end(), output.stderr.trim_end());
    map! { "pid" => output.pid, "retcode" => output.code, "stdout" => stdout, "stderr" => stderr }
}
