//! Execution functions that the controller answers without asking the host.

mod config;
mod cp;
mod crypt;
mod defaults;
pub(crate) mod fleet;
mod grains;
mod hashutil;
mod jinja;
mod log;
mod lookup;
mod matching;
mod pillar;
mod python;
mod random;
pub(crate) mod saltcheck;
mod saltutil;
mod slsutil;
mod states;
mod sys;
mod tree_paths;
mod vault;

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Renderer;
use crate::arguments::{Arguments, Call, Signature};
use crate::error::Result;
use crate::value::Value;

/// Arguments declared with `arguments!`, and what the controller does with them.
trait Function: Arguments {
    fn call(self, renderer: &Renderer) -> Result<Value>;
}

/// A row of the controller's table of functions.
pub(crate) struct Entry {
    pub name: &'static str,
    pub signature: &'static Signature,
    /// Whether a host may call it once its states name it. Those that read the controller's files or reach out from it are closed.
    pub open_to_hosts: bool,
    pub(super) call: fn(Call, &Renderer) -> Result<Value>,
}

impl Entry {
    const fn closed(self) -> Self {
        Self { open_to_hosts: false, ..self }
    }
}

/// One of several functions that share their arguments.
const fn entry<A: Arguments>(name: &'static str, call: fn(Call, &Renderer) -> Result<Value>) -> Entry {
    Entry { name, signature: A::SIGNATURE, open_to_hosts: true, call }
}

/// A function that tells a host nothing but what is its own.
const fn open<F: Function>(name: &'static str) -> Entry {
    entry::<F>(name, |call, renderer| F::bind(call)?.call(renderer))
}

const fn closed<F: Function>(name: &'static str) -> Entry {
    open::<F>(name).closed()
}

/// One line for each module.
static MODULES: &[&[Entry]] = &[
    config::FUNCTIONS,
    cp::FUNCTIONS,
    crypt::FUNCTIONS,
    defaults::FUNCTIONS,
    grains::FUNCTIONS,
    hashutil::FUNCTIONS,
    jinja::FUNCTIONS,
    log::FUNCTIONS,
    matching::FUNCTIONS,
    pillar::FUNCTIONS,
    python::FUNCTIONS,
    random::FUNCTIONS,
    saltcheck::FUNCTIONS,
    saltutil::FUNCTIONS,
    slsutil::FUNCTIONS,
    states::FUNCTIONS,
    sys::FUNCTIONS,
    tree_paths::FUNCTIONS,
    vault::FUNCTIONS,
];

pub(crate) fn all() -> impl Iterator<Item = &'static Entry> {
    MODULES.iter().copied().flatten()
}

pub(crate) fn find(name: &str) -> Option<&'static Entry> {
    static BY_NAME: LazyLock<HashMap<&str, &Entry>> =
        LazyLock::new(|| all().map(|entry| (entry.name, entry)).collect());
    BY_NAME.get(name).copied()
}

/// The functions that a tree may call. Where one comes twice, the later is the one that answers.
pub(crate) fn signatures() -> impl Iterator<Item = (&'static str, &'static Signature)> {
    let hosts = crate::states::all_functions().map(|entry| (entry.name, entry.signature));
    let own = hosts
        .chain(fleet::SIGNATURES.iter().copied())
        .chain(all().map(|entry| (entry.name, entry.signature)));
    own.filter(|(name, _)| !name.starts_with(crate::python::OWN_PREFIX))
}

/// The names of all of brine's own functions, the host's included. Some come twice.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    let own = all().map(|entry| entry.name).chain(fleet::SIGNATURES.iter().map(|(name, _)| *name));
    own.chain(crate::states::all_functions().map(|entry| entry.name))
}

pub(crate) fn is_answered_by_controller(name: &str) -> bool {
    find(name).is_some()
}

pub(crate) fn is_built_in(name: &str) -> bool {
    find(name).is_some() || crate::states::find_function(name).is_some() || is_for_fleet(name)
}

/// Whether the answer comes from other hosts.
pub(super) fn is_for_fleet(name: &str) -> bool {
    fleet::SIGNATURES.iter().any(|(known, _)| *known == name)
}
