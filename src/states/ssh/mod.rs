//! `ssh_auth.*` and `ssh_known_hosts.*`: the files in which OpenSSH lists public keys.

mod authorized;
mod key;
mod key_file;
mod known_hosts;

use super::{Entry, entry};

pub(super) static STATES: &[Entry] = &[
    entry::<authorized::Absent>("ssh_auth.absent"),
    entry::<authorized::Present>("ssh_auth.present"),
    entry::<known_hosts::Absent>("ssh_known_hosts.absent"),
    entry::<known_hosts::Present>("ssh_known_hosts.present"),
];
