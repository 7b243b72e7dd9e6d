//! `lxd.*`, `lxd_container.*`, `lxd_image.*` and `lxd_profile.*`

mod container;
mod daemon;
mod image;
mod migration;
mod profile;
mod settings;

use super::Entry;
use super::planned::planned;

pub(super) static STATES: &[Entry] = &[
    planned::<daemon::Authenticate>("lxd.authenticate"),
    planned::<daemon::Setting>("lxd.config_managed"),
    planned::<daemon::Init>("lxd.init"),
    planned::<container::Absent>("lxd_container.absent"),
    planned::<container::Frozen>("lxd_container.frozen"),
    planned::<migration::Migrated>("lxd_container.migrated"),
    planned::<container::Present>("lxd_container.present"),
    planned::<container::Running>("lxd_container.running"),
    planned::<container::Stopped>("lxd_container.stopped"),
    planned::<image::Absent>("lxd_image.absent"),
    planned::<image::Present>("lxd_image.present"),
    planned::<profile::Absent>("lxd_profile.absent"),
    planned::<profile::Present>("lxd_profile.present"),
];
