//! `log.*`: messages from templates, shown at the level that `-l` chooses.

use log::Level;

use super::{Entry, entry};
use crate::arguments::{Arguments, Call, arguments};
use crate::error::Result;
use crate::render::Renderer;
use crate::value::Value;

pub(super) const FUNCTIONS: &[Entry] = &[
    entry::<Log>("log.critical", |call, renderer| write(Level::Error, call, renderer)),
    entry::<Log>("log.debug", |call, renderer| write(Level::Debug, call, renderer)),
    entry::<Log>("log.error", |call, renderer| write(Level::Error, call, renderer)),
    entry::<Log>("log.exception", |call, renderer| write(Level::Error, call, renderer)),
    entry::<Log>("log.info", |call, renderer| write(Level::Info, call, renderer)),
    entry::<Log>("log.warning", |call, renderer| write(Level::Warn, call, renderer)),
];

arguments! {
    /// Writes a message to brine's log.
    struct Log {
        /// The message.
        message: Value,
    }
}

fn write(level: Level, call: Call, renderer: &Renderer) -> Result<Value> {
    let Log { message } = Log::bind(call)?;
    // The message may hold what a host said, and that must not reach a terminal as an escape.
    let printable =
        || message.to_string().replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}");
    log::log!(level, "{}: {}", renderer.host.id(), printable());
    Ok(true.into())
}
