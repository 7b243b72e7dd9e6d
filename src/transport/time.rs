//! Lengths of time as OpenSSH writes them.

use std::time::Duration;

use crate::error::{Result, error};

/// Reads `90`, `90s`, `5m` or `1h30m`.
pub(crate) fn length_of_time(text: &str) -> Result<Duration> {
    let part_seconds = |part: &str| {
        let digits = part.trim_end_matches(char::is_alphabetic);
        let unit = match part.strip_prefix(digits)?.to_lowercase().as_str() {
            "" | "s" => 1,
            "m" => 60,
            "h" => 60 * 60,
            "d" => 24 * 60 * 60,
            _ => return None,
        };
        digits.parse::<u32>().ok()?.checked_mul(unit)
    };
    let mut parts = text.trim().split_inclusive(char::is_alphabetic);
    let seconds = parts.try_fold(0_u32, |sum, part| sum.checked_add(part_seconds(part)?));
    match seconds.filter(|_| !text.trim().is_empty()) {
        Some(seconds) => Ok(Duration::from_secs(seconds.into())),
        None => Err(error!("'{text}' is not a length of time").hint("write it like 90s, 5m or 1h30m")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_add_up_and_nonsense_is_refused() {
        for (text, seconds) in [("90", 90), ("5M", 300), ("1h30m", 5400)] {
            assert_eq!(length_of_time(text).unwrap().as_secs(), seconds);
        }
        for text in ["", "m", "5x", "-1", "1.5h", "99999999d"] {
            assert!(length_of_time(text).is_err(), "{text}");
        }
    }
}
