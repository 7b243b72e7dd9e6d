//! Putting a comment mark before lines, and taking it off.

use crate::error::Result;
use crate::pattern::{Flags, Regex, escape};

pub(crate) struct Commenting<'a> {
    mark: &'a str,
    adds: bool,
    /// For the lines to change.
    wanted: Regex,
    /// For a line that is as it should be.
    settled: Regex,
}

/// The user's pattern, anchored after `prefix` and not at the start of the line.
fn after(prefix: &str, pattern: &str) -> Result<Regex> {
    let (flags, pattern) =
        pattern.strip_prefix("(?i)").map_or((Flags::NONE, pattern), |rest| (Flags::IGNORECASE, rest));
    Regex::new(&format!("{prefix}(?:{})", pattern.trim_start_matches('^')), flags)
}

impl<'a> Commenting<'a> {
    pub fn new(pattern: &str, mark: &'a str, adds: bool) -> Result<Self> {
        let escaped = escape(mark);
        let (wanted, settled) = match adds {
            true => (format!(r"\A(?!\s*{escaped})"), format!(r"{escaped}\s*")),
            false => (format!(r"\A{escaped}\s*"), format!(r"\A(?!\s*{escaped})\s*")),
        };
        Ok(Self { mark, adds, wanted: after(&wanted, pattern)?, settled: after(&settled, pattern)? })
    }

    pub fn edit(&self, old: &str) -> Result<String> {
        let body = old.trim_start_matches('\u{feff}');
        let mut new = old[..old.len() - body.len()].to_owned();
        for line in body.split_inclusive('\n') {
            new.extend(match (self.wanted.is_found(line.trim_end_matches(['\r', '\n']))?, self.adds) {
                (true, true) => [self.mark, line],
                (true, false) => ["", line.trim_start_matches(|letter| self.mark.contains(letter))],
                (false, _) => ["", line],
            });
        }
        Ok(new)
    }

    pub fn has_settled_line(&self, text: &str) -> Result<bool> {
        let mut lines = text.trim_start_matches('\u{feff}').lines();
        lines.try_fold(false, |found, line| Ok(found || self.settled.is_found(line)?))
    }
}
