//! `brine check --no-secrets`: a placeholder for each secret. Only that verb turns it on, and it reaches no host.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use camino::{Utf8Path, Utf8PathBuf};

use crate::error::{Error, Kind};
use crate::memo::Memo;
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

/// Whether a missing pillar file is one that a checkout does not get: git ignores it, or its submodule is empty.
pub(crate) fn stands_in_for(root: &Utf8Path, path: &str) -> bool {
    static KNOWN: LazyLock<Memo<Utf8PathBuf, bool>> = LazyLock::new(Memo::default);
    let is_withheld = || {
        let is_empty =
            |folder: &Utf8Path| root.join(folder).read_dir().is_ok_and(|mut all| all.next().is_none());
        let mut git = std::process::Command::new("git");
        Utf8Path::new(path).ancestors().any(|folder| folder != "" && is_empty(folder))
            || git
                .args(["check-ignore", "--", path])
                .current_dir(root)
                .output()
                .is_ok_and(|it| it.status.success())
    };
    let stands_in = is_on() && KNOWN.get(root.join(path), is_withheld);
    HIDES_KEYS.fetch_or(stands_in, Ordering::Relaxed);
    stands_in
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
