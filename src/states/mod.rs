//! States: a file or folder for each family.

mod alias;
mod alternatives;
mod apache;
mod archive;
mod chocolatey;
mod cmd;
mod computer_name;
mod contract;
mod cron;
mod ddns;
mod debconf;
mod docker;
mod environ;
mod event;
mod file;
mod firewalld;
mod git;
pub(crate) mod grains;
mod group;
mod helm;
mod host;
mod http;
mod ini;
mod iptables;
mod kmod;
mod locale;
mod lvm;
mod lxd;
mod module;
mod mount;
mod mysql;
mod network;
mod nftables;
mod pip;
mod pkg;
mod pkgrepo;
mod planned;
mod postgres;
mod rabbitmq;
mod reboot;
mod reg;
mod rsync;
mod salt;
mod selinux;
mod service;
mod ssh;
mod sysctl;
mod test;
mod timezone;
mod user;
mod virtualenv;
mod waiting;
mod webutil;
mod win_path;
mod win_pki;

pub(crate) use contract::*;

/// One line for each family.
static FAMILIES: &[&[Entry]] = &[
    alias::STATES,
    alternatives::STATES,
    apache::STATES,
    archive::STATES,
    chocolatey::STATES,
    cmd::STATES,
    computer_name::STATES,
    cron::STATES,
    ddns::STATES,
    debconf::STATES,
    docker::STATES,
    environ::STATES,
    event::STATES,
    file::STATES,
    firewalld::STATES,
    git::STATES,
    grains::STATES,
    group::STATES,
    helm::STATES,
    host::STATES,
    http::STATES,
    ini::STATES,
    iptables::STATES,
    kmod::STATES,
    locale::STATES,
    lvm::STATES,
    lxd::STATES,
    module::STATES,
    mount::STATES,
    mysql::STATES,
    network::STATES,
    nftables::STATES,
    pip::STATES,
    pkg::STATES,
    pkgrepo::STATES,
    postgres::STATES,
    rabbitmq::STATES,
    reboot::STATES,
    reg::STATES,
    rsync::STATES,
    salt::STATES,
    selinux::STATES,
    service::STATES,
    ssh::STATES,
    sysctl::STATES,
    test::STATES,
    timezone::STATES,
    user::STATES,
    virtualenv::STATES,
    webutil::STATES,
    win_path::STATES,
    win_pki::STATES,
];

pub(crate) fn all() -> impl Iterator<Item = &'static Entry> {
    FAMILIES.iter().copied().flatten()
}

/// Finds a state by its full name, such as `file.managed`.
pub(crate) fn find(name: &str) -> Option<&'static Entry> {
    all().find(|entry| entry.name == name)
}

#[cfg(test)]
mod tests {
    use crate::functions;

    #[test]
    fn every_name_with_a_platform_exists() {
        let names = super::all().map(|state| state.name).chain(functions::all().map(|it| it.name));
        let names: Vec<_> = names.flat_map(|name| [name, name.split('.').next().unwrap()]).collect();
        let listed = functions::platform::names_with_platform();
        assert_eq!(Vec::from_iter(listed.filter(|it| !names.contains(it))), [""; 0]);
    }
}
