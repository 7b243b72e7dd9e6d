//! Execution functions that run on a host.

pub(crate) mod cmd;
mod cp;
mod cron;
pub(crate) mod database;
pub(crate) mod environ;
pub(crate) mod file;
mod git;
pub(crate) mod grains;
pub(crate) mod group;
pub(crate) mod network;
pub(crate) mod pkg;
mod python;
mod run;
mod service;
pub(crate) mod shadow;
mod status;
mod table;
mod test;
pub(crate) mod time;
pub(crate) mod user;

pub(crate) use run::Run;
use table::{functions, pure_functions};

use crate::arguments::{Arguments, Call, Signature};
use crate::error::Result;
use crate::protocol::Returned;
use crate::system::Writer;

/// An execution function: arguments declared with `arguments!`, and what it does with them.
pub(crate) trait Function: Arguments {
    fn call(self, host: &Writer, run: &dyn Run) -> Result<Returned>;
}

/// A row of the table of functions.
pub(crate) struct Entry {
    pub name: &'static str,
    pub signature: &'static Signature,
    pub call: fn(Call, &Writer, &dyn Run) -> Result<Returned>,
    /// The same function without a host, if it needs none. The controller then runs it itself.
    pub pure: Option<fn(Call) -> Result<Returned>>,
}

pub(crate) const fn entry<F: Function>(name: &'static str) -> Entry {
    Entry {
        name,
        signature: F::SIGNATURE,
        call: |call, host, run| F::bind(call)?.call(host, run),
        pure: None,
    }
}

/// An execution function whose result depends on its arguments alone.
pub(crate) trait PureFunction: Arguments {
    fn compute(self) -> Result<Returned>;
}

pub(crate) const fn pure_entry<F: PureFunction>(name: &'static str) -> Entry {
    let compute = |call| F::bind(call)?.compute();
    Entry { name, signature: F::SIGNATURE, call: |call, _, _| F::bind(call)?.compute(), pure: Some(compute) }
}

/// One line for each module.
static MODULES: &[&[Entry]] = &[
    cp::FUNCTIONS,
    cron::FUNCTIONS,
    database::mysql::FUNCTIONS,
    database::postgres::FUNCTIONS,
    git::FUNCTIONS,
    network::arithmetic::FUNCTIONS,
    network::dns::FUNCTIONS,
    network::hosts::FUNCTIONS,
    network::http::FUNCTIONS,
    network::FUNCTIONS,
    status::FUNCTIONS,
    time::FUNCTIONS,
    cmd::FUNCTIONS,
    environ::FUNCTIONS,
    file::FUNCTIONS,
    file::change::FUNCTIONS,
    file::find::FUNCTIONS,
    file::inspect::FUNCTIONS,
    file::names::FUNCTIONS,
    grains::FUNCTIONS,
    python::FUNCTIONS,
    group::FUNCTIONS,
    pkg::FUNCTIONS,
    service::FUNCTIONS,
    shadow::FUNCTIONS,
    test::FUNCTIONS,
    user::FUNCTIONS,
];

pub(crate) fn all() -> impl Iterator<Item = &'static Entry> {
    MODULES.iter().copied().flatten()
}

pub(crate) fn find(name: &str) -> Option<&'static Entry> {
    all().find(|entry| entry.name == name)
}
