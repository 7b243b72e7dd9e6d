//! `docker_container.*`, `docker_image.*`, `docker_network.*` and `docker_volume.*`

mod attachments;
mod container;
mod engine;
mod functions;
mod image;
mod network;
mod once;
mod recipe;
mod running;
mod settings;
mod translate;
mod volume;

use crate::contract::{Family, StateEntry, state};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    state::<container::Absent>("docker_container.absent"),
    state::<once::RunOnce>("docker_container.run"),
    state::<running::Running>("docker_container.running"),
    state::<container::Stopped>("docker_container.stopped"),
    state::<image::Absent>("docker_image.absent"),
    state::<image::Present>("docker_image.present"),
    state::<network::Absent>("docker_network.absent"),
    state::<network::Present>("docker_network.present"),
    state::<volume::Absent>("docker_volume.absent"),
    state::<volume::Present>("docker_volume.present"),
];
