//! `timezone.*`: comparing and setting. Reading the zone is with the clock, in `time`.

use super::functions;
use crate::error::error;

functions! {
    /// Whether the host is in this time zone.
    "timezone.zone_compare" Compare {
        /// Such as `Europe/Kyiv`.
        timezone: String,
    } => |given, host, _| host.is_in_zone(&given.timezone);

    /// Sets the time zone.
    "timezone.set_zone" SetZone {
        /// Such as `Europe/Kyiv`.
        timezone: String,
    } => |given, host, _| host.set_zone(&given.timezone).and(Ok(true));

    /// What the hardware clock keeps: `UTC` or `localtime`.
    "timezone.get_hwclock" GetClock {} => |_, host, _| Ok(if host.clock_is_local()? { "localtime" } else { "UTC" });

    /// Sets what the hardware clock keeps.
    "timezone.set_hwclock" SetClock {
        /// `UTC` or `localtime`.
        clock: String,
    } => |given, host, _| match given.clock.to_lowercase().as_str() {
        kind @ ("utc" | "localtime") => host.set_clock_local(kind == "localtime").and(Ok(true)),
        _ => Err(error!("a clock cannot keep '{}'", given.clock).hint("give UTC or localtime")),
    };
}
