//! Execution functions that run on a host.

pub(crate) mod aliases;
pub(crate) mod alternatives;
pub(crate) mod apache;
pub(crate) mod archive;
pub(crate) mod chocolatey;
pub(crate) mod cmd;
pub(crate) mod cp;
mod cron;
pub(crate) mod database;
pub(crate) mod debconf;
pub(crate) mod disk;
pub(crate) mod docker;
pub(crate) mod environ;
pub(crate) mod event;
pub(crate) mod file;
pub(crate) mod firewalld;
pub(crate) mod git;
pub(crate) mod grains;
pub(crate) mod group;
pub(crate) mod helm;
pub(crate) mod hosts;
pub(crate) mod ini;
pub(crate) mod ip;
pub(crate) mod iptables;
pub(crate) mod journal;
pub(crate) mod kmod;
pub(crate) mod locale;
pub(crate) mod lvm;
pub(crate) mod lxd;
pub(crate) mod mount;
pub(crate) mod network;
pub(crate) mod nftables;
pub(crate) mod pip;
pub(crate) mod pkg;
pub(crate) mod pkgrepo;
pub(crate) mod plan;
pub(crate) mod platform;
mod python;
pub(crate) mod rabbitmq;
pub(crate) mod reboot;
pub(crate) mod reg;
pub(crate) mod rsync;
mod run;
pub(crate) mod selinux;
pub(crate) mod service;
pub(crate) mod shadow;
mod status;
pub(crate) mod sysctl;
mod system;
mod table;
mod test;
pub(crate) mod time;
pub(crate) mod timezone;
pub(crate) mod user;
pub(crate) mod virtualenv;
pub(crate) mod webutil;
pub(crate) mod win_path;
pub(crate) mod win_pki;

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
    aliases::FUNCTIONS,
    alternatives::FUNCTIONS,
    apache::FUNCTIONS,
    archive::FUNCTIONS,
    chocolatey::FUNCTIONS,
    cmd::FUNCTIONS,
    cp::FUNCTIONS,
    cron::FUNCTIONS,
    database::mysql::FUNCTIONS,
    database::postgres::ask::FUNCTIONS,
    database::postgres::change::FUNCTIONS,
    debconf::FUNCTIONS,
    disk::FUNCTIONS,
    docker::FUNCTIONS,
    environ::FUNCTIONS,
    event::FUNCTIONS,
    file::backup::FUNCTIONS,
    file::change::FUNCTIONS,
    file::edit::FUNCTIONS,
    file::find::FUNCTIONS,
    file::inspect::FUNCTIONS,
    file::names::FUNCTIONS,
    file::node::FUNCTIONS,
    file::windows::FUNCTIONS,
    firewalld::FUNCTIONS,
    git::FUNCTIONS,
    grains::FUNCTIONS,
    group::FUNCTIONS,
    helm::FUNCTIONS,
    hosts::FUNCTIONS,
    ini::FUNCTIONS,
    ip::FUNCTIONS,
    iptables::FUNCTIONS,
    journal::FUNCTIONS,
    kmod::FUNCTIONS,
    locale::FUNCTIONS,
    lvm::FUNCTIONS,
    lxd::FUNCTIONS,
    mount::FUNCTIONS,
    network::FUNCTIONS,
    network::arithmetic::FUNCTIONS,
    network::dns::FUNCTIONS,
    network::http::FUNCTIONS,
    nftables::FUNCTIONS,
    pip::FUNCTIONS,
    pkg::FUNCTIONS,
    pkgrepo::FUNCTIONS,
    python::FUNCTIONS,
    rabbitmq::FUNCTIONS,
    rabbitmq::node::FUNCTIONS,
    reboot::FUNCTIONS,
    reg::FUNCTIONS,
    rsync::FUNCTIONS,
    selinux::FUNCTIONS,
    service::FUNCTIONS,
    shadow::FUNCTIONS,
    status::FUNCTIONS,
    sysctl::FUNCTIONS,
    system::FUNCTIONS,
    test::FUNCTIONS,
    time::FUNCTIONS,
    timezone::FUNCTIONS,
    user::FUNCTIONS,
    virtualenv::FUNCTIONS,
    webutil::FUNCTIONS,
    win_path::FUNCTIONS,
    win_pki::FUNCTIONS,
];

pub(crate) fn all() -> impl Iterator<Item = &'static Entry> {
    MODULES.iter().copied().flatten()
}

pub(crate) fn find(name: &str) -> Option<&'static Entry> {
    all().find(|entry| entry.name == name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_function_hides_another() {
        let mut seen = std::collections::HashSet::new();
        let doubles = super::all().map(|entry| entry.name).filter(|name| !seen.insert(*name));
        assert_eq!(Vec::from_iter(doubles), [""; 0]);
    }
}
