//! States: a file or folder for each family.

mod cmd;
mod contract;
mod cron;
mod environ;
mod file;
pub(crate) mod grains;
mod test;

pub(crate) use contract::*;

/// One line for each family.
static FAMILIES: &[&[Entry]] =
    &[cron::STATES, cmd::STATES, environ::STATES, file::STATES, grains::STATES, test::STATES];

pub(crate) fn all() -> impl Iterator<Item = &'static Entry> {
    FAMILIES.iter().copied().flatten()
}

/// Finds a state by its full name, such as `file.managed`.
pub(crate) fn find(name: &str) -> Option<&'static Entry> {
    all().find(|entry| entry.name == name)
}
