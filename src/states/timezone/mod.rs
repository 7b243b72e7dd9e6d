//! `timezone.*`

mod clock;
mod functions;
mod windows;

pub(super) use windows::usual_name;

use crate::arguments::arguments;
use crate::contract::{
    Apply, Family, Inspect, OnWindows, Platform, State, StateEntry, Verdict, old_and_new, state,
};
use crate::creation::Creation;
use crate::error::Result;
use crate::value::Map;
use clock::zone_file;

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] =
    &[state::<System>("timezone.system").on(Platform::Both).or_on_windows::<OnWindows<System>>()];

arguments! {
    /// Sets the time zone.
    struct System {
        /// Such as `Europe/Kyiv`.
        name: String,
        /// Make the hardware clock keep UTC. With `False`, and on Windows, it is left as it is.
        utc: bool = true,
    }
}

/// What has to be set.
struct Due {
    zone: bool,
    clock: bool,
}

impl State for System {
    type Change = Due;

    fn check(&self, on: &Inspect) -> Result<Verdict<Due>> {
        let (name, mut changes, mut proviso) = (&self.name, Map::new(), "");
        let due = Due { zone: !on.host.is_in_zone(name)?, clock: self.utc && on.host.clock_is_local()? };
        if due.zone {
            let awaited = Creation::File(zone_file(name)?);
            match on.host.require_zone(name) {
                Err(_) if on.host.may_appear(&awaited) => proviso = ", if an earlier state brings that zone",
                known => known?,
            }
            changes.set("timezone", old_and_new(on.host.time_zone(), name));
        }
        if due.clock {
            changes.set("utc", old_and_new(false, true));
        }
        if changes.is_empty() {
            return Ok(Verdict::in_place(format!("The time zone is already {name}")));
        }
        Ok(Verdict::change(due, format!("The time would be set for {name}{proviso}"), changes))
    }

    fn apply(&self, due: Due, on: &mut Apply) -> Result<String> {
        if due.zone {
            on.host.set_zone(&self.name)?;
            on.changed("timezone", &self.name);
        }
        if due.clock {
            on.host.set_clock_local(false)?;
            on.changed("utc", true);
        }
        Ok(format!("The time was set for {}", self.name))
    }
}
