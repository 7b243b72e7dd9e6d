//! The registry of families. Each is a folder with its states, its functions and the driver that only it uses.

// `build.rs` makes the table of families from these lines.
pub(crate) mod acl;
mod alias;
mod alternatives;
mod apache;
pub(crate) mod archive;
mod at;
mod blockdev;
mod chocolatey;
mod cmd;
mod cp;
pub(crate) mod cron;
mod data;
mod database;
mod ddns;
pub(crate) mod debconf;
mod disk;
mod dism;
mod docker;
mod environ;
mod event;
pub(crate) mod file;
mod firewalld;
mod gem;
mod git;
pub(crate) mod gpg;
mod grains;
mod group;
mod helm;
mod history;
mod host;
mod http;
pub(crate) mod ini;
mod ipset;
mod iptables;
mod keyboard;
mod kmod;
pub(crate) mod lgpo;
mod locale;
pub(crate) mod logrotate;
mod lvm;
mod lxd;
mod module;
mod mount;
mod network;
mod nftables;
mod npm;
pub(crate) mod pip;
mod pkg;
mod pkgrepo;
mod powercfg;
mod python;
mod rabbitmq;
mod reg;
mod rsync;
mod salt;
mod schedule;
mod selinux;
mod service;
mod ssh;
mod status;
mod sysctl;
mod sysfs;
mod system;
mod task;
mod temp;
mod test;
mod timezone;
mod user;
mod virtualenv;
mod webutil;
mod win_dns_client;
mod win_firewall;
mod win_path;
mod win_pki;
mod win_servermanager;
mod wua;
pub(crate) mod x509;

// Not a family.
pub(crate) mod basic;

use std::sync::{LazyLock, OnceLock};

use crate::contract::{Family, FunctionEntry, Risk, StateEntry};
use crate::protocol::Step;
use crate::system::Reader;
use crate::system::journal::{Kinds, Setting};

static ALL: &[&Family] = include!(concat!(env!("OUT_DIR"), "/families.rs"));

/// A helper's `main` chooses them, so that the basic one has no reference to the rest.
static CHOSEN: OnceLock<Edition> = OnceLock::new();

struct Edition {
    families: &'static [&'static Family],
    is_basic: bool,
}

pub(crate) fn choose_all() {
    CHOSEN.get_or_init(|| Edition { families: ALL, is_basic: false });
}

pub(crate) fn choose_basic() {
    CHOSEN.get_or_init(|| Edition { families: basic::FAMILIES, is_basic: true });
}

pub(crate) fn is_basic() -> bool {
    CHOSEN.get().is_some_and(|edition| edition.is_basic)
}

/// Sorted by name.
static STATES: LazyLock<Vec<StateEntry>> = LazyLock::new(|| {
    let rows =
        families().flat_map(|family| family.states.iter().map(move |row| StateEntry { family, ..*row }));
    let mut rows = Vec::from_iter(rows);
    rows.sort_unstable_by_key(|row| row.name);
    rows
});

/// Sorted by name.
static FUNCTIONS: LazyLock<Vec<FunctionEntry>> = LazyLock::new(|| {
    let rows = families()
        .flat_map(|family| family.functions.iter().copied().flatten().map(move |row| row.of_family(family)));
    let mut rows = Vec::from_iter(rows);
    rows.sort_unstable_by_key(|row| row.name);
    rows
});

pub(crate) fn families() -> impl Iterator<Item = &'static Family> {
    #[cfg(feature = "controller")]
    choose_all();
    CHOSEN.get().map_or(&[][..], |edition| edition.families).iter().copied()
}

pub(crate) fn all() -> impl Iterator<Item = &'static StateEntry> {
    STATES.iter()
}

/// Finds a state by its full name, such as `file.managed`.
pub(crate) fn find(name: &str) -> Option<&'static StateEntry> {
    STATES.binary_search_by_key(&name, |row| row.name).ok().map(|index| &STATES[index])
}

/// The state that a step runs, unless the tree's Python gives it or nothing does.
pub(crate) fn of_step(step: &Step) -> Option<&'static StateEntry> {
    find(&step.full_function()).filter(|_| !step.python)
}

/// Whether a fact holds for the state that a step runs.
pub(crate) fn holds(step: &Step, fact: fn(&StateEntry) -> bool) -> bool {
    of_step(step).is_some_and(fact)
}

#[cfg(feature = "controller")]
pub(crate) fn reboots(step: &Step) -> bool {
    holds(step, |it| it.effect == crate::contract::Effect::Reboot)
        || holds(step, |it| it.may_reboot) && step.arguments.flag("restart")
}

pub(crate) fn risk(step: &Step) -> Risk {
    Risk::of(step, of_step(step))
}

/// Whether the step may change what a later one installs.
pub(crate) fn bears_on_packages(step: &Step) -> bool {
    holds(step, |it| it.family.bears_on_packages) || crate::system::packages::is_setting(&step.name)
}

pub(crate) fn all_functions() -> impl Iterator<Item = &'static FunctionEntry> {
    FUNCTIONS.iter()
}

pub(crate) fn find_function(name: &str) -> Option<&'static FunctionEntry> {
    FUNCTIONS.binary_search_by_key(&name, |row| row.name).ok().map(|index| &FUNCTIONS[index])
}

/// What the journal may hold besides files and services.
pub(crate) fn journaled() -> Kinds {
    Kinds {
        settings: families().flat_map(|family| family.journaled).copied().collect(),
        chores: families().flat_map(|family| family.chores).copied().collect(),
    }
}

/// The tables of every firewall that the host has.
pub(crate) fn firewall_tables(host: &Reader) -> Vec<Setting> {
    families().filter_map(|family| family.firewall_tables).flat_map(|tables| tables(host)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arguments::Call;
    use crate::value::{Map, map};

    #[test]
    fn no_name_hides_another() {
        let Kinds { settings, chores } = journaled();
        for mut names in [
            Vec::from_iter(all().map(|row| row.name)),
            Vec::from_iter(all_functions().map(|row| row.name)),
            Vec::from_iter(settings.iter().map(|kind| kind.name)),
            Vec::from_iter(chores.iter().map(|kind| kind.name)),
        ] {
            names.sort_unstable();
            assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
        }
    }

    #[test]
    fn the_risk_follows_from_the_family_and_the_name() {
        let risk_of = |state: &str, name: &str, arguments| {
            let (module, function) = state.split_once('.').unwrap();
            let (module, function, python) = (module.into(), function.into(), find(state).is_none());
            risk(&Step { module, function, name: name.into(), arguments, python, ..Step::default() })
        };
        for (state, name, risk) in [
            ("file.managed", "/srv/motd", Risk::Remote),
            ("cmd.run", "make install", Risk::Command),
            ("file.managed", "/root/.ssh/authorized_keys", Risk::Login),
            ("file.managed", "/etc/pam.d/common-auth", Risk::Login),
            ("user.present", "deploy", Risk::Login),
            ("ssh_auth.absent", "AAAA", Risk::Login),
            ("service.running", "sshd.service", Risk::Connection),
            ("sysctl.present", "net.ipv4.conf.all.rp_filter", Risk::Connection),
            ("network.managed", "eth0", Risk::Connection),
            ("cmd.run", "/usr/sbin/nft -f /srv/rules", Risk::Firewall),
            ("iptables.set_policy", "default-deny", Risk::Firewall),
            ("ufw.enabled", "on", Risk::Firewall),
        ] {
            assert_eq!(risk_of(state, name, Map::new()), risk, "{state} {name}");
        }
        assert_eq!(risk_of("module.run", "a", map! { "iptables.flush" => () }), Risk::Firewall);
    }

    #[test]
    fn a_job_gets_a_shell_unless_it_declines() {
        let marked = |function, named| {
            let mut call = Call { positional: vec!["true".into()], named };
            find_function(function).unwrap().mark_as_job(&mut call);
            call.named
        };
        assert_eq!(marked("cmd.run_all", map! {}), map! { "python_shell" => true });
        assert_eq!(marked("cmd.run", map! { "python_shell" => false }), map! { "python_shell" => false });
        assert_eq!(marked("cmd.which", map! {}), map! {});
    }
}
