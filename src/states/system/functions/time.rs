//! The host's clock and time zone.

use chrono::{FixedOffset, Local};

use crate::contract::{Platform, Reply, functions};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::process::Command;
use crate::system::time::format_time;

functions! {
    /// The date, such as `Tue 05/12/2026`.
    "system.get_system_date" Date {
        /// An offset such as `'+0200'`, in place of the host's zone.
        utc_offset: Option<String>,
    } => get_system_date(given);

    /// The time, such as `03:04:05 PM`.
    "system.get_system_time" Time {
        /// An offset such as `'+0200'`, in place of the host's zone.
        utc_offset: Option<String>,
    } => get_system_time(given);

    /// The date and time, such as `2026-05-12 15:04:05`.
    "system.get_system_date_time" DateTime {
        /// An offset such as `'+0200'`, in place of the host's zone.
        utc_offset: Option<String>,
    } => get_system_date_time(given);

    /// The time, in any format.
    "status.time" Formatted {
        /// A format for `strftime`.
        format: String = "%A, %d. %B %Y %I:%M%p",
    } => time(given).on(Platform::Unix);

    /// The time zone, such as `Europe/Kyiv`.
    "timezone.get_zone" Zone {} => get_zone(host);

    /// The time zone's abbreviation, such as `EET`.
    "timezone.get_zonecode" ZoneCode {} => get_zonecode(host).on(Platform::Unix);

    /// The offset from UTC, such as `+0200`.
    "timezone.get_offset" Offset {} => get_offset().on(Platform::Unix);
}

fn get_system_date(given: Date) -> Result<impl Reply> {
    now("%a %m/%d/%Y", given.utc_offset.as_deref())
}

fn get_system_time(given: Time) -> Result<impl Reply> {
    now("%I:%M:%S %p", given.utc_offset.as_deref())
}

fn get_system_date_time(given: DateTime) -> Result<impl Reply> {
    now("%Y-%m-%d %H:%M:%S", given.utc_offset.as_deref())
}

fn time(given: Formatted) -> Result<impl Reply> {
    now(&given.format, None)
}

fn get_zone(host: &Reader) -> Result<impl Reply> {
    let usual =
        |zone: String| if cfg!(windows) { crate::states::timezone::usual_name(&zone).into() } else { zone };
    host.time_zone()
        .map(usual)
        .ok_or_else(|| error!("the host does not name its time zone").hint("make /etc/localtime a link"))
}

fn get_zonecode(host: &Reader) -> Result<impl Reply> {
    Ok(host.query(&Command::new("date").arg("+%Z"))?.checked()?.stdout.trim().to_owned())
}

fn get_offset() -> Result<impl Reply> {
    now("%z", None)
}

fn now(format: &str, utc_offset: Option<&str>) -> Result<String> {
    let mut time = Local::now().fixed_offset();
    if let Some(text) = utc_offset {
        // YAML may have made a number of it, and dropped the sign and the zeros.
        let offset = text
            .parse::<i16>()
            .ok()
            .map(i32::from)
            .and_then(|it| FixedOffset::east_opt(it / 100 * 3600 + it % 100 * 60));
        time = time.with_timezone(
            &offset.ok_or_else(|| error!("'{text}' is not an offset").hint("write it as '+0200'"))?,
        );
    }
    format_time(time, format)
}
