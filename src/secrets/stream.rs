//! Hiding secrets in output that comes a few lines at a time.

use super::{MASK, Scope, forms, is_shown};
use crate::system::process::LONGEST_LINE;

/// One stream of one command.
#[derive(Default)]
pub(crate) struct Stream {
    is_in_key: bool,
}

impl Stream {
    pub fn masked(&mut self, lines: &str, scope: &Scope) -> Vec<String> {
        lines.lines().map(|line| self.line(line, scope)).collect()
    }

    fn line(&mut self, line: &str, scope: &Scope) -> String {
        let is_last = line.contains("-----END ") || line.starts_with("Private-MAC: ");
        let was_in_key = self.is_in_key;
        let opens = line.contains("-----BEGIN ") && line.contains("PRIVATE KEY")
            || line.starts_with("Private-Lines: ");
        self.is_in_key = (was_in_key || opens) && !is_last;
        if was_in_key && !forms::is_armour(line) && !is_shown() {
            return MASK.into();
        }
        let mut masked = line.to_owned();
        scope.text(&mut masked);
        // The host may have cut it in the middle of a secret.
        if line.len() > LONGEST_LINE / 2 {
            masked.truncate(masked.floor_char_boundary(masked.len().saturating_sub(LONGEST_LINE / 4)));
            masked += " …";
        }
        masked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_key_is_hidden_although_its_lines_come_apart() {
        let (mut stream, scope) = (Stream::default(), Scope::default());
        let parts = ["a\n-----BEGIN PRIVATE KEY-----\nbody\n", "more\n", "-----END PRIVATE KEY-----\nb\n"];
        let shown = parts.map(|lines| stream.masked(lines, &scope)).concat().join("|");
        assert_eq!(shown, "a|-----BEGIN PRIVATE KEY-----|********|********|-----END PRIVATE KEY-----|b");
    }
}
