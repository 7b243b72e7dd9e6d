//! Rendered text, with the template line that each of its lines came from.

use std::ops::Range;
use std::sync::Arc;

use super::limits;
use crate::error::{Place, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct Rendered {
    pub text: String,
    /// Where short secrets were printed into it.
    pub secrets: Vec<Range<usize>>,
    files: Vec<Arc<str>>,
    /// For each line of `text`: an index into `files`, and a line of that file.
    origins: Vec<(u32, u32)>,
    /// Whether the last line has more than indentation. Its first visible character decides its origin.
    settled: bool,
    /// Text that only becomes a string needs no origins.
    untraced: bool,
}

impl Rendered {
    /// Where line `line` of the text, counted from 1, was written. Line 0 is the file as a whole.
    pub fn place(&self, line: u32) -> Place {
        let origin = line.checked_sub(1).and_then(|at| self.origins.get(at as usize).or(self.origins.last()));
        let (file, line) = origin.copied().unwrap_or_default();
        Place::new(self.files.get(file as usize).map_or("", |name| name), line)
    }

    pub(super) fn of(file: &Arc<str>) -> Self {
        Self { files: vec![file.clone()], origins: vec![(0, 1)], ..Self::default() }
    }

    /// Comes when the text is whole, and before it is used.
    pub(super) fn learn_secret_lines(&self) {
        limits::hold(crate::secrets::learn_lines(&self.text, &self.secrets));
    }

    pub(super) fn untraced() -> Self {
        Self { untraced: true, ..Self::default() }
    }

    /// `verbatim` text stands in the template, so its lines are successive lines of the file.
    pub(super) fn write(&mut self, text: &str, file: &Arc<str>, mut line: u32, verbatim: bool) -> Result<()> {
        limits::text_size(self.text.len() + text.len())?;
        limits::scan(text)?;
        self.text.push_str(text);
        if self.untraced {
            return Ok(());
        }
        if self.files.last() != Some(file) {
            self.files.push(file.clone());
        }
        let file = self.files.len() as u32 - 1;
        for (index, part) in text.split('\n').enumerate() {
            if index > 0 {
                line += u32::from(verbatim);
                self.origins.push((file, line));
                self.settled = false;
                limits::text_size(self.origins.len() * size_of::<(u32, u32)>())?;
            }
            if !self.settled && !part.trim_ascii_start().is_empty() {
                self.origins.pop();
                self.origins.push((file, line));
                self.settled = true;
            }
        }
        Ok(())
    }
}
