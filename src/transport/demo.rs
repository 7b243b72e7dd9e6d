//! SSH hosts inside this process, for `brine demo`.

use camino::Utf8Path;

use crate::error::{Result, error};
use crate::value::Map;

/// Serves until it is dropped.
pub(crate) struct Hosts {
    /// A roster entry for each host, by name.
    pub roster: Map,
}

impl Hosts {
    /// Each host's home and working directory is `folder/NAME`; keys and `known_hosts` go in `folder`.
    pub fn start(_folder: &Utf8Path, _names: &[&str]) -> Result<Self> {
        Err(error!("SSH is not built yet"))
    }
}
