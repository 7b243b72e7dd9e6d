//! States: a file or folder for each family.

mod cmd;
mod contract;
mod cron;
mod environ;
mod file;
mod git;
pub(crate) mod grains;
mod group;
mod pkg;
mod service;
mod ssh;
mod test;
mod user;

pub(crate) use contract::*;

/// One line for each family.
static FAMILIES: &[&[Entry]] = &[
    cmd::STATES,
    cron::STATES,
    environ::STATES,
    file::STATES,
    git::STATES,
    grains::STATES,
    group::STATES,
    pkg::STATES,
    service::STATES,
    ssh::STATES,
    test::STATES,
    user::STATES,
];

pub(crate) fn all() -> impl Iterator<Item = &'static Entry> {
    FAMILIES.iter().copied().flatten()
}

/// Finds a state by its full name, such as `file.managed`.
pub(crate) fn find(name: &str) -> Option<&'static Entry> {
    all().find(|entry| entry.name == name)
}
