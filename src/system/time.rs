//! Times as text.

use std::fmt::Write;

use chrono::FixedOffset;

use crate::error::{Result, error};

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
