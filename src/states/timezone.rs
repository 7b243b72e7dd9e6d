//! `timezone.*`

use super::{Apply, Entry, Inspect, State, Verdict, entry};
use crate::arguments::arguments;
use crate::error::Result;
use crate::functions::plan::old_and_new;
use crate::system::Creation;
use crate::system::settings::clock::zone_file;
use crate::value::Map;

pub(super) static STATES: &[Entry] = &[entry::<System>("timezone.system")];

arguments! {
    /// Sets the time zone.
    struct System {
        /// Such as `Europe/Kyiv`.
        name: String,
        /// Make the hardware clock keep UTC. With `False` it is left as it is.
        utc: bool = true,
    }
}

impl State for System {
    type Action = Map;

    fn check(&self, on: &Inspect) -> Result<Verdict<Map>> {
        let (name, mut changes, mut proviso) = (&self.name, Map::new(), "");
        if !on.host.is_in_zone(name)? {
            let awaited = Creation::File(zone_file(name)?);
            match on.host.require_zone(name) {
                Err(_) if on.host.may_appear(&awaited) => proviso = ", if an earlier state brings that zone",
                known => known?,
            }
            changes.set("timezone", old_and_new(on.host.time_zone(), name));
        }
        if self.utc && on.host.clock_is_local()? {
            changes.set("utc", old_and_new(false, true));
        }
        if changes.is_empty() {
            return Ok(Verdict::in_place(format!("The time zone is already {name}")));
        }
        Ok(Verdict::change(changes.clone(), format!("The time would be set for {name}{proviso}"), changes))
    }

    fn apply(&self, differing: Map, on: &mut Apply) -> Result<String> {
        if differing.contains_key("timezone") {
            on.host.set_zone(&self.name)?;
            on.changed("timezone", &self.name);
        }
        if differing.contains_key("utc") {
            on.host.set_clock_local(false)?;
            on.changed("utc", true);
        }
        Ok(format!("The time was set for {}", self.name))
    }
}
