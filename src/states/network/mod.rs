//! `network.*`

mod interface;
mod routes;
mod spelling;
mod system;

use super::planned::planned;
use super::{Effect, Entry};

pub(super) static STATES: &[Entry] = &[
    planned::<interface::Managed>("network.managed").with(Effect::Recorded),
    planned::<routes::Routes>("network.routes").with(Effect::Recorded),
    planned::<system::System>("network.system").with(Effect::Recorded),
];
