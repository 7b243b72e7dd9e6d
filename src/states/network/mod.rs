//! `network.*`

mod interface;
mod routes;
mod spelling;
mod system;

use super::Entry;
use super::planned::planned;
use crate::error::Result;
use crate::system::Reader;
use crate::system::network::Interface;

pub(super) static STATES: &[Entry] = &[
    planned::<interface::Managed>("network.managed"),
    planned::<routes::Routes>("network.routes"),
    planned::<system::System>("network.system"),
];

fn is_up(host: &Reader, name: &str) -> Result<bool> {
    let has_label = |it: &Interface| it.addresses.iter().any(|address| address.label == name);
    Ok(host.interfaces()?.iter().any(|it| it.up && (it.name == name || has_label(it))))
}
