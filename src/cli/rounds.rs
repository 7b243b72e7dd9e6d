//! The flags that stand in for a master: `--every`, `--events` and `--prometheus`.

use std::time::{Duration, Instant};

use camino::Utf8PathBuf;

use super::exit::Exit;
use super::setup::TreeFlags;
use super::signals;
use crate::error::{Result, error};
use crate::orchestration::Metrics;
use crate::report;
use crate::transport::length_of_time;
use crate::value::{Map, map};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Without a master")]
pub(super) struct RoundFlags {
    /// Run again at this interval, reading the tree and the roster afresh, until interrupted
    #[arg(long, value_name = "TIME", value_parser = interval, conflicts_with = "time_limit")]
    every: Option<Duration>,
    /// Add each event to this file, as a line of JSON
    #[arg(long, value_name = "FILE")]
    events: Option<Utf8PathBuf>,
    /// Write each host's outcome, drift and duration for node_exporter's textfile collector
    #[arg(long, value_name = "FILE")]
    prometheus: Option<Utf8PathBuf>,
}

fn interval(text: &str) -> Result<Duration> {
    Some(length_of_time(text)?).filter(|length| !length.is_zero()).ok_or_else(|| error!("it cannot be 0"))
}

impl RoundFlags {
    pub fn settings(&self) -> Map {
        map! { "events_file" => self.events.clone() }
    }

    pub fn repeat(&self, flags: &TreeFlags, round: impl Fn(&Metrics) -> Result<Exit>) -> Exit {
        loop {
            let (clock, metrics) = (Instant::now(), Metrics::default());
            let mut exit = round(&metrics).unwrap_or_else(|error| flags.refuse(&error));
            if let Some(Err(error)) =
                self.prometheus.as_ref().map(|path| metrics.write(path, exit.is_success()))
            {
                report::print_error(&error, flags.output.stderr_palette());
                exit = exit.or_failure();
            }
            let Some(every) = self.every.filter(|_| exit != Exit::Interrupted) else { return exit };
            let left = every.saturating_sub(clock.elapsed());
            report::say(&format!("The next round is in {} s.", left.as_secs_f64().round()));
            if !signals::sleep(left) {
                return Exit::Interrupted;
            }
            crate::secrets::forget();
        }
    }
}
