//! `ssh_auth.*` and `ssh_known_hosts.*`: the files in which OpenSSH lists public keys.

mod authorized;
mod key;
mod key_file;
mod known_hosts;

use crate::contract::{Family, Risk, StateEntry, undoable};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    risk: Risk::Login,
    #[cfg(feature = "controller")]
    claims: authorized::claims,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    undoable::<authorized::Absent>("ssh_auth.absent"),
    undoable::<authorized::Manage>("ssh_auth.manage"),
    undoable::<authorized::Present>("ssh_auth.present"),
    undoable::<known_hosts::Absent>("ssh_known_hosts.absent"),
    undoable::<known_hosts::Present>("ssh_known_hosts.present"),
];
