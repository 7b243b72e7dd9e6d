//! `timezone.*`: comparing and setting. Reading the zone is with the clock, in `time`.

use crate::contract::steps::Steps;
use crate::contract::{OnWindows, Platform, Reply, Run, functions};
use crate::error::{Result, error};
use crate::system::{Reader, Writer};

functions! {
    /// Whether the host is in this time zone.
    "timezone.zone_compare" Compare {
        /// Such as `Europe/Kyiv`.
        timezone: String,
    } => zone_compare(given, host).on(Platform::Both);

    /// Sets the time zone.
    "timezone.set_zone" SetZone {
        /// Such as `Europe/Kyiv`.
        timezone: String,
    } => set_zone(given, host, run).on(Platform::Both);

    /// What the hardware clock keeps: `UTC` or `localtime`.
    "timezone.get_hwclock" GetClock {} => get_hwclock(host);

    /// Sets what the hardware clock keeps.
    "timezone.set_hwclock" SetClock {
        /// `UTC` or `localtime`.
        clock: String,
    } => set_hwclock(given, host);
}

fn zone_compare(given: Compare, host: &Reader) -> Result<impl Reply> {
    if cfg!(windows) {
        return Ok(super::windows::steps(host, &given.timezone)?.is_empty());
    }
    host.is_in_zone(&given.timezone)
}

fn set_zone(given: SetZone, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    if cfg!(windows) {
        return Steps::perform_checked(
            &OnWindows(super::System { name: given.timezone, utc: false }),
            host,
            run,
        );
    }
    host.set_zone(&given.timezone).and(Ok(true))
}

fn get_hwclock(host: &Reader) -> Result<impl Reply> {
    Ok(if host.clock_is_local()? { "localtime" } else { "UTC" })
}

fn set_hwclock(given: SetClock, host: &Writer) -> Result<impl Reply> {
    match given.clock.to_lowercase().as_str() {
        kind @ ("utc" | "localtime") => host.set_clock_local(kind == "localtime").and(Ok(true)),
        _ => Err(error!("a clock cannot keep '{}'", given.clock).hint("give UTC or localtime")),
    }
}
