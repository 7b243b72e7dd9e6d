//! The one place where outcomes become exit codes.

use std::process::ExitCode;

use crate::error::Result;
use crate::report::Tally;
use crate::tree::Config;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Success,
    /// A host's failure, for `brine call`.
    CallFailed,
    /// Only with `--detailed-exitcode`.
    Changed,
    HostFailed,
    Usage,
    Interrupted,
    /// That of the command of `brine ssh`.
    Own(u8),
}

impl Exit {
    pub fn of(tally: Tally, interrupted: bool, config: &Config) -> Result<Self> {
        let detailed = config.setting::<bool>("detailed_exitcode")?;
        Ok(match tally {
            _ if interrupted => Self::Interrupted,
            _ if !tally.all_succeeded() => Self::HostFailed,
            Tally { changed: 1.., .. } if detailed => Self::Changed,
            _ => Self::Success,
        })
    }

    pub fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::CallFailed => 1,
            Self::Changed => 2,
            Self::HostFailed => 20,
            Self::Usage => 64,
            // As timeout(1).
            Self::Interrupted if super::signals::is_overdue() => 124,
            Self::Interrupted => 130,
            Self::Own(code) => code,
        }
    }

    pub fn is_success(self) -> bool {
        matches!(self, Self::Success | Self::Changed)
    }

    /// For when something beside the hosts has gone wrong.
    pub fn or_failure(self) -> Self {
        if self.is_success() { Self::HostFailed } else { self }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit.code())
    }
}
