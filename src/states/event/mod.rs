//! `event.send` and `event.wait`.

mod functions;

use crate::arguments::arguments;
use crate::contract::{
    Apply, CanWait, Family, Inspect, Platform, State, StateEntry, Verdict, Waiting, undoable,
};
use crate::error::Result;
use crate::value::{Map, map};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Both,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    undoable::<SendEvent>("event.send"),
    undoable::<SendEvent>("event.fire_master"),
    undoable::<Waiting<SendEvent>>("event.wait"),
];

arguments! {
    /// Sends an event to the controller.
    struct SendEvent {
        /// The tag.
        name: String,
        /// Its data.
        data: Option<Map>,
        /// Whether to report the event as a change.
        show_changed: bool = true,
        /// More data, where `data` has no such key.
        .. extra,
    }
    lacks: preload, with_env, with_env_opts, with_grains, with_pillar
}

impl SendEvent {
    fn all_data(&self) -> Map {
        self.extra.iter().chain(self.data.iter().flatten()).collect()
    }

    fn changes(&self) -> Map {
        let shown = self.show_changed.then(|| map! { "tag" => &self.name, "data" => self.data.clone() });
        shown.unwrap_or_default()
    }
}

impl State for SendEvent {
    type Change = ();

    const REACTS: bool = true;

    fn check(&self, _: &Inspect) -> Result<Verdict<()>> {
        Ok(Verdict::change((), "The event would be sent", self.changes()))
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        on.run.fire(&self.name, self.all_data().into())?;
        on.changes = self.changes();
        Ok("The event was sent".into())
    }
}

impl CanWait for SendEvent {
    const WAITING_DOC: &'static str = " Sends an event when a watched state has changed.\n";
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arguments::{Arguments, Call};

    #[test]
    fn other_arguments_are_data() {
        let named = map! { "name" => "tag", "a" => 1, "b" => 2, "data" => map! { "b" => 3 } };
        assert_eq!(SendEvent::bind(Call::named(named)).unwrap().all_data(), map! { "a" => 1, "b" => 3 });
    }
}
