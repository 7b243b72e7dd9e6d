//! The one place where outcomes become exit codes.

use std::process::ExitCode;

use crate::report::Tally;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Success = 0,
    /// A host's failure, for `brine call`.
    CallFailed = 1,
    /// Only with `--detailed-exitcode`.
    Changed = 2,
    HostFailed = 20,
    Usage = 64,
    Interrupted = 130,
}

impl Exit {
    pub fn of(tally: Tally, interrupted: bool, detailed: bool) -> Self {
        match tally {
            _ if interrupted => Self::Interrupted,
            _ if !tally.all_succeeded() => Self::HostFailed,
            Tally { changed: 1.., .. } if detailed => Self::Changed,
            _ => Self::Success,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
