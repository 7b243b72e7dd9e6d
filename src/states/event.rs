//! `event.send` and `event.wait`.

use super::{Apply, Entry, Inspect, State, Verdict, entry};
use crate::arguments::arguments;
use crate::error::Result;
use crate::value::{Map, map};

pub(super) static STATES: &[Entry] =
    &[entry::<SendEvent>("event.send"), entry::<SendEvent>("event.fire_master"), entry::<Wait>("event.wait")];

arguments! {
    /// Sends an event to the controller.
    struct SendEvent {
        /// The tag.
        name: String,
        /// Its data.
        data: Option<Map>,
        /// Whether to report the event as a change.
        show_changed: bool = true,
    }
    lacks: preload, with_env, with_grains, with_pillar
}

arguments! {
    /// Sends an event when a watched state has changed.
    struct Wait {
        /// The tag.
        name: String,
        /// Its data.
        data: Option<Map>,
    }
    lacks: preload, with_env, with_grains, with_pillar
}

fn to_send(tag: &str, data: &Option<Map>, is_shown: bool) -> Verdict<Map> {
    let changes = if is_shown {
        map! { "tag" => tag, "data" => data.clone() }
    } else {
        Map::new()
    };
    Verdict::change(changes.clone(), "The event would be sent", changes)
}

fn send(tag: &str, data: &Option<Map>, changes: Map, on: &mut Apply) -> Result<String> {
    on.run.fire(tag, data.clone().unwrap_or_default().into())?;
    on.changes = changes;
    Ok("The event was sent".into())
}

impl State for SendEvent {
    type Action = Map;

    fn check(&self, _: &Inspect) -> Result<Verdict<Map>> {
        Ok(to_send(&self.name, &self.data, self.show_changed))
    }

    fn apply(&self, changes: Map, on: &mut Apply) -> Result<String> {
        send(&self.name, &self.data, changes, on)
    }
}

impl State for Wait {
    type Action = Map;

    const REACTS: bool = true;

    fn check(&self, _: &Inspect) -> Result<Verdict<Map>> {
        Ok(Verdict::in_place("Nothing that it watches has changed"))
    }

    fn react(&self, _: &Inspect) -> Result<Verdict<Map>> {
        Ok(to_send(&self.name, &self.data, true))
    }

    fn apply(&self, changes: Map, on: &mut Apply) -> Result<String> {
        send(&self.name, &self.data, changes, on)
    }
}
