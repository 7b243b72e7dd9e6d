//! `event.*`: events for the controller's reactor and event stream.

use crate::contract::{ActingRun, Reply, functions};
use crate::error::Result;
use crate::value::{Map, Value};

functions! {
    /// Sends an event to the controller.
    "event.send" SendEvent {
        /// What the reactor matches.
        tag: String,
        /// Its data.
        data: Option<Map>,
        /// More data.
        .. more,
    } lacks(preload, with_env, with_grains, with_pillar, with_env_opts) => send(given, run);

    /// As `event.send`, with the data first.
    "event.fire" | "event.fire_master" Fire {
        /// Its data.
        data: Value,
        /// What the reactor matches.
        tag: String,
    } lacks(preload) => fire(given, run);
}

fn send(given: SendEvent, run: &dyn ActingRun) -> Result<impl Reply> {
    let mut data = given.data.unwrap_or_default();
    data.extend(given.more);
    run.fire(&given.tag, data.into()).map(|()| true)
}

fn fire(given: Fire, run: &dyn ActingRun) -> Result<impl Reply> {
    run.fire(&given.tag, given.data).map(|()| true)
}
