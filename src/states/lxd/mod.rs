//! `lxd.*`, `lxd_container.*`, `lxd_image.*` and `lxd_profile.*`

mod container;
mod daemon;
mod functions;
mod image;
mod migration;
mod profile;
mod server;
mod settings;

use crate::contract::{Family, StateEntry, state};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    state::<daemon::Authenticate>("lxd.authenticate"),
    state::<daemon::Setting>("lxd.config_managed"),
    state::<daemon::Init>("lxd.init"),
    state::<container::Absent>("lxd_container.absent"),
    state::<container::Frozen>("lxd_container.frozen"),
    state::<migration::Migrated>("lxd_container.migrated"),
    state::<container::Present>("lxd_container.present"),
    state::<container::Running>("lxd_container.running"),
    state::<container::Stopped>("lxd_container.stopped"),
    state::<image::Absent>("lxd_image.absent"),
    state::<image::Present>("lxd_image.present"),
    state::<profile::Absent>("lxd_profile.absent"),
    state::<profile::Present>("lxd_profile.present"),
];
