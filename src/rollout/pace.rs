//! How a job goes through its hosts: in which batches, and what counts as a reason to stop.

use std::str::FromStr;
use std::time::Duration;

use crate::error::{Error, Result, error};

#[derive(Clone, Debug, Default)]
pub(crate) struct Pace {
    pub batch_size: Option<Share>,
    /// A grain; the hosts of a batch share its value.
    pub batch_by: Option<String>,
    /// So many hosts go first, and none of them may fail.
    pub canary: usize,
    pub batch_wait: Duration,
    pub max_failures: Option<Share>,
    /// Hosts whose failure does not count.
    pub may_fail: Vec<String>,
    pub health_check: Option<HealthCheck>,
    pub rollback_on_failure: bool,
    pub verify: bool,
    /// Whether a run may stand although no new login works after it.
    pub allow_lockout: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct HealthCheck {
    pub command: String,
    pub timeout: Duration,
}

impl Pace {
    /// Whether failures can stop the job.
    pub(super) fn is_careful(&self) -> bool {
        self.batch_size.is_some() || self.batch_by.is_some() || self.canary > 0 || self.max_failures.is_some()
    }
}

/// A number of hosts, or a percentage of those targeted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Share {
    Hosts(usize),
    Percent(f64),
}

impl Share {
    /// Rounded down.
    pub(super) fn of(self, hosts: usize) -> usize {
        match self {
            Self::Hosts(count) => count,
            Self::Percent(percent) => (hosts as f64 * percent / 100.0) as usize,
        }
    }

    pub fn batch_size(text: &str) -> Result<Self, Error> {
        match text.parse()? {
            Self::Hosts(0) | Self::Percent(0.0) => {
                Err(error!("a batch cannot be empty").hint("give 1 or more"))
            }
            size => Ok(size),
        }
    }
}

impl FromStr for Share {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let share = match text.trim().strip_suffix('%') {
            Some(number) => number
                .trim()
                .parse()
                .ok()
                .filter(|percent| (0.0..=100.0).contains(percent))
                .map(Self::Percent),
            None => text.trim().parse().ok().map(Self::Hosts),
        };
        share.ok_or_else(|| error!("'{text}' is not a number of hosts").hint("write it like 5 or 20%"))
    }
}
