//! A program's output line by line, while it runs.

use std::fmt;
use std::sync::Arc;

/// The rest of a longer line is dropped.
pub(crate) const LONGEST_LINE: usize = 64 << 10;

/// Gets whole lines, and whether they are of standard error.
#[derive(Clone)]
pub(crate) struct Listener(pub Arc<dyn Fn(String, bool) + Send + Sync>);

impl fmt::Debug for Listener {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Listener")
    }
}

/// Holds back the line that has not ended, since half a secret would not be recognised.
#[derive(Default)]
pub(crate) struct Lines {
    open: Vec<u8>,
}

impl Lines {
    /// Gives the lines that these bytes end.
    pub fn add(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut ended = Vec::new();
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            let text = part.strip_suffix(b"\n").unwrap_or(part);
            self.open.extend(&text[..text.len().min(LONGEST_LINE - self.open.len())]);
            if text.len() < part.len() {
                ended.append(&mut self.open);
                ended.push(b'\n');
            }
        }
        ended
    }

    /// Gives the last line, if it has no end.
    pub fn finish(&mut self) -> Vec<u8> {
        if self.open.is_empty() { Vec::new() } else { self.add(b"\n") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_comes_whole_and_an_endless_one_is_cut() {
        let mut lines = Lines::default();
        assert_eq!(lines.add(b"one\ntw"), b"one\n");
        assert_eq!(lines.add(b"o\n\nthr"), b"two\n\n");
        assert_eq!(lines.add(&vec![b'e'; 3 * LONGEST_LINE]), b"");
        assert_eq!(lines.finish().len(), LONGEST_LINE + 1);
        assert_eq!(lines.finish(), b"");
    }
}
