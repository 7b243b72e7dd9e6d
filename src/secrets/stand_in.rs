//! `brine check --no-secrets`: a placeholder for each secret. Only that verb turns it on, and it reaches no host.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::{Error, Kind};
use crate::value::Value;

/// It is base64 too, for the templates that decode a secret.
const PLACEHOLDER: &str = "cGxhY2Vob2xkZXIh";

static IS_ON: AtomicBool = AtomicBool::new(false);
static HIDES_KEYS: AtomicBool = AtomicBool::new(false);

pub(crate) fn turn_on() {
    IS_ON.store(true, Ordering::Relaxed);
}

pub(crate) fn is_on() -> bool {
    IS_ON.load(Ordering::Relaxed)
}

pub(crate) fn placeholder() -> Value {
    super::learn_text(PLACEHOLDER);
    PLACEHOLDER.into()
}

/// Notes that a whole dictionary was left out, whose keys cannot be known.
pub(crate) fn note_hidden_keys() {
    HIDES_KEYS.store(true, Ordering::Relaxed);
}

/// For the error of an operation that was given a placeholder.
pub(crate) fn blame(error: Error) -> Error {
    match error.kind() {
        Kind::NeedsHost => error,
        _ => error.during("with a placeholder for a secret").of_kind(Kind::Placeholder),
    }
}

/// Whether the real secrets might not give this error.
pub(crate) fn explains(error: &Error) -> bool {
    is_on()
        && match error.kind() {
            Kind::Placeholder => true,
            Kind::NoKey | Kind::NoPillarKey(_) if HIDES_KEYS.load(Ordering::Relaxed) => true,
            // It quotes the value that it could not use.
            _ => error.message().contains(PLACEHOLDER),
        }
}
