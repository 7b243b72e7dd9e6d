//! `docker_container.*`, `docker_image.*`, `docker_network.*` and `docker_volume.*`

mod attachments;
mod container;
mod image;
mod network;
mod once;
mod recipe;
mod running;
mod volume;

use super::planned::planned;
use super::{Entry, entry};

pub(super) static STATES: &[Entry] = &[
    planned::<container::Absent>("docker_container.absent"),
    entry::<once::RunOnce>("docker_container.run"),
    entry::<running::Running>("docker_container.running"),
    planned::<container::Stopped>("docker_container.stopped"),
    planned::<image::Absent>("docker_image.absent"),
    entry::<image::Present>("docker_image.present"),
    planned::<network::Absent>("docker_network.absent"),
    planned::<network::Present>("docker_network.present"),
    planned::<volume::Absent>("docker_volume.absent"),
    planned::<volume::Present>("docker_volume.present"),
];
