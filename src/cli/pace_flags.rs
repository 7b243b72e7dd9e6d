//! The flags that make a run careful: batches, health checks, rollback and `--verify`.

use std::time::Duration;

use crate::rollout::{HealthCheck, Pace, Share};
use crate::transport::length_of_time;

const HEALTH_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Rolling out")]
pub(super) struct PaceFlags {
    /// Work on so many hosts at a time, and stop when one fails
    #[arg(short, long, alias = "batch", value_name = "N|N%", value_parser = Share::batch_size)]
    batch_size: Option<Share>,
    /// Take together the hosts that share a value of this grain, one value after another
    #[arg(long, value_name = "GRAIN")]
    batch_by: Option<String>,
    /// Begin with so many hosts, none of which may fail
    #[arg(long, value_name = "N", default_value_t, hide_default_value = true)]
    canary: usize,
    /// Wait this long between batches
    #[arg(long, value_name = "TIME", value_parser = length_of_time)]
    batch_wait: Option<Duration>,
    /// Go on until more hosts than this have failed [default: 0 with batches]
    #[arg(long, value_name = "N|N%")]
    max_failures: Option<Share>,
    /// Run this on each host after its states, until it succeeds
    #[arg(long, value_name = "COMMAND", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    health_check: Option<String>,
    /// How long the health check may keep failing [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = length_of_time, requires = "health_check")]
    health_timeout: Option<Duration>,
    /// Undo the run on each host whose states or health check failed
    #[arg(long)]
    rollback_on_failure: bool,
    /// Follow the apply with a dry run, and fail if a state would change again
    #[arg(long)]
    verify: bool,
    /// Keep a run's changes without making sure that a new login still works
    #[arg(long)]
    allow_lockout: bool,
}

impl PaceFlags {
    pub fn pace(&self) -> Pace {
        let timeout = self.health_timeout.unwrap_or(HEALTH_TIMEOUT);
        Pace {
            batch_size: self.batch_size,
            batch_by: self.batch_by.clone(),
            canary: self.canary,
            batch_wait: self.batch_wait.unwrap_or_default(),
            max_failures: self.max_failures,
            may_fail: Vec::new(),
            health_check: self.health_check.clone().map(|command| HealthCheck { command, timeout }),
            rollback_on_failure: self.rollback_on_failure,
            verify: self.verify,
            allow_lockout: self.allow_lockout,
        }
    }
}
