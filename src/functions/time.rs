//! The host's clock and time zone.

use std::fmt::Write;

use chrono::{FixedOffset, Local};

use super::functions;
use crate::error::{Result, error};
use crate::system::process::Command;

functions! {
    /// The date, such as `Tue 05/12/2026`.
    "system.get_system_date" Date {
        /// An offset such as `'+0200'`, in place of the host's zone.
        utc_offset: Option<String>,
    } => |given, _, _| now("%a %m/%d/%Y", given.utc_offset.as_deref());

    /// The time, such as `03:04:05 PM`.
    "system.get_system_time" Time {
        /// An offset such as `'+0200'`, in place of the host's zone.
        utc_offset: Option<String>,
    } => |given, _, _| now("%I:%M:%S %p", given.utc_offset.as_deref());

    /// The date and time, such as `2026-05-12 15:04:05`.
    "system.get_system_date_time" DateTime {
        /// An offset such as `'+0200'`, in place of the host's zone.
        utc_offset: Option<String>,
    } => |given, _, _| now("%Y-%m-%d %H:%M:%S", given.utc_offset.as_deref());

    /// The time, in any format.
    "status.time" Formatted {
        /// A format for `strftime`.
        format: String = "%A, %d. %B %Y %I:%M%p",
    } => |given, _, _| now(&given.format, None);

    /// The time zone, such as `Europe/Kyiv`.
    "timezone.get_zone" Zone {} => |_, host, _| {
        host.time_zone().ok_or_else(|| error!("the host does not name its time zone").hint("make /etc/localtime a link"))
    };

    /// The time zone's abbreviation, such as `EET`.
    "timezone.get_zonecode" ZoneCode {} => |_, host, _| {
        Ok(host.query(&Command::new("date").arg("+%Z"))?.checked()?.stdout.trim().to_owned())
    };

    /// The offset from UTC, such as `+0200`.
    "timezone.get_offset" Offset {} => |_, _, _| now("%z", None);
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

/// Python's `strftime`.
pub(crate) fn format_time(time: chrono::DateTime<FixedOffset>, format: &str) -> Result<String> {
    let mut text = String::new();
    // Python's `%f` is microseconds, and chrono's is nanoseconds.
    let pieces: Vec<_> = format.split("%%").map(|piece| piece.replace("%f", "%6f")).collect();
    write!(text, "{}", time.format(&pieces.join("%%")))
        .map_err(|_| error!("'{format}' is not a time format").hint("see strftime(3)"))?;
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::format_time;

    #[test]
    fn a_doubled_percent_sign_starts_no_field() {
        let time = chrono::DateTime::parse_from_rfc3339("2026-05-12T15:04:05.25Z").unwrap();
        assert_eq!(format_time(time, "%f %%f %%%f").unwrap(), "250000 %f %250000");
    }
}
