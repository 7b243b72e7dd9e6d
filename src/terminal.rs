//! The progress bars on stderr, which all else that uses the terminal must get out of its way.

use std::sync::LazyLock;

use indicatif::MultiProgress;

pub(crate) static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints or asks with the bars out of the way.
pub(crate) fn aside<T>(work: impl FnOnce() -> T) -> T {
    BARS.suspend(work)
}
