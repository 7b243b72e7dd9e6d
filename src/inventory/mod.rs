//! Rosters, and which of their hosts a target names.

mod flat;
mod target;

pub(crate) use target::Target;

use crate::error::{Place, Result, error};
use crate::render::{self, Library};
use crate::tree::sdb;
use crate::value::Map;

/// One host of a roster.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub id: String,
    /// Salt's roster keys: `host`, `user`, `grains` and the rest.
    pub settings: Map,
    pub place: Option<Place>,
}

/// Reads the roster. An entry's own keys win over `roster_defaults`, and those over `defaults`.
pub(crate) fn load(
    library: &Library,
    controller: &dyn render::Host,
    mut defaults: Map,
) -> Result<Vec<Entry>> {
    let config = &library.config;
    let mut entries = match config.setting::<Option<String>>("roster")?.as_deref().unwrap_or("flat") {
        "flat" => flat::load(library, controller)?,
        other => {
            return Err(error!("brine has no roster of the kind '{other}'").hint("use a flat roster file"));
        }
    };
    defaults.extend(config.setting::<Option<Map>>("roster_defaults")?.unwrap_or_default());
    for entry in &mut entries {
        let mut settings = defaults.clone();
        settings.extend(std::mem::take(&mut entry.settings));
        for value in settings.values_mut() {
            sdb::resolve(config, value).map_err(|error| error.at(entry.place.clone()))?;
        }
        settings.entry("host".into()).or_insert_with(|| entry.id.as_str().into());
        entry.settings = settings;
    }
    Ok(entries)
}
