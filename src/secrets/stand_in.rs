//! `brine check --no-secrets`: a placeholder for each secret. Only that verb turns it on, and it reaches no host.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::error::Error;
use crate::value::Value;

/// It is base64 too, for the templates that decode a secret.
const PLACEHOLDER: &str = "cGxhY2Vob2xkZXIh";
/// What an error says if it may be the placeholder's fault.
pub(crate) const DOUBT: &str = "with a placeholder for a secret";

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

/// Whether the real secrets might not give this error.
pub(crate) fn explains(error: &Error) -> bool {
    let says = |words: &&str| error.message().contains(words);
    let lacks_key = ["has no key", "has no value at"].iter().any(says) && HIDES_KEYS.load(Ordering::Relaxed);
    is_on() && (lacks_key || [DOUBT, PLACEHOLDER].iter().any(says))
}
