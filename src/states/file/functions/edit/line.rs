//! Inserting, replacing or deleting one line, for the state and the function `file.line`.

use std::collections::HashSet;

use crate::arguments::arguments;
use crate::error::{Result, error};
use crate::pattern::{Flags, Regex};
use crate::states::file::access::Account;
use crate::states::file::text::{BackupSuffix, line_ending};
use crate::system::files::Mode;

arguments! {
    /// Inserts, replaces or deletes one line of a file.
    pub(in crate::states::file) struct Line {
        /// The file.
        name: String,
        /// The line.
        content: Option<String>,
        /// Text or a regular expression for the lines to replace or delete; by default `content`.
        r#match: Option<String>,
        /// `ensure`, `insert`, `replace` or `delete`.
        mode: String,
        /// For `insert`: `start` or `end`.
        location: Option<String>,
        /// Text or a regular expression for the one line that it comes before.
        before: Option<String>,
        /// The same, for the one line that it comes after.
        after: Option<String>,
        /// Indent it like its neighbour.
        indent: bool = true,
        /// Keep the old file under its name plus the date and time.
        backup: bool = false,
        /// Report a diff.
        show_changes: bool = true,
        /// For the function: answer False if there is no such file.
        quiet: bool = false,
        /// Make the file if it is missing.
        create: bool = false,
        /// The file's owner.
        user: Account,
        /// Its group.
        group: Account,
        /// Its octal permissions.
        file_mode: Option<Mode>,
    }
}

/// Which matching lines `delete` and `replace` take.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Matches {
    First,
    /// All that Salt's state would take, run after run, until it found nothing to do.
    All,
}

impl Line {
    pub fn backup_suffix(&self) -> BackupSuffix {
        let dated =
            || BackupSuffix::from(chrono::Local::now().format(".%Y-%m-%d-%H-%M-%S").to_string().as_str());
        self.backup.then(dated).unwrap_or_default()
    }

    pub fn edit(&self, old: &str, matches: Matches) -> Result<String> {
        if let Some(body) = old.strip_prefix('\u{feff}') {
            return Ok(format!("\u{feff}{}", self.edit(body.trim_start_matches('\u{feff}'), matches)?));
        }
        let mut lines: Vec<String> = old.split_inclusive('\n').map(Into::into).collect();
        let mode = self.mode.to_lowercase();
        if self.content.is_none() && mode != "delete" {
            return Err(error!("`content` is required unless `mode` is delete").hint("add it"));
        }
        let unplaced = self.before.is_none() && self.after.is_none();
        let pattern = self
            .r#match
            .as_ref()
            .filter(|text| !text.is_empty())
            .or(self.content.as_ref().filter(|_| unplaced));
        let limit = if matches == Matches::First { 1 } else { usize::MAX };
        match mode.as_str() {
            "delete" => {
                let found = matching(&lines, pattern)?.into_iter().take(limit);
                let doomed: HashSet<_> = found.map(|index| lines[index].clone()).collect();
                lines.retain(|line| !doomed.contains(line));
            }
            "replace" => {
                for index in matching(&lines, pattern)?.into_iter().take(limit) {
                    lines[index] = self.shaped(&lines[index]);
                    // The next run would find this one first, and stop there.
                    if !matching(&[format!("{}\n", lines[index])], pattern)?.is_empty() {
                        break;
                    }
                }
            }
            "insert" | "ensure" => self.place(&mut lines, mode == "ensure")?,
            _ => {
                return Err(error!("there is no mode '{mode}'").hint("use ensure, insert, replace or delete"));
            }
        }
        let (mut new, count) = (String::new(), lines.len());
        for (index, line) in lines.into_iter().enumerate() {
            let stays_open = index + 1 == count && !old.is_empty() && !old.ends_with('\n');
            new.extend([
                line.as_str(),
                if line.ends_with('\n') || stays_open { "" } else { line_ending(old) },
            ]);
        }
        Ok(new)
    }

    fn place(&self, lines: &mut Vec<String>, ensure: bool) -> Result<()> {
        let location = self.location.as_deref().filter(|_| !ensure);
        let anchors = match location {
            None => (only(lines, &self.after, "after")?, only(lines, &self.before, "before")?),
            Some(_) => (None, None),
        };
        // Where it goes, the line that may be it already, and the line to indent it like.
        let (index, existing, model) = match (location, anchors) {
            (Some("start"), _) => (0, Some(0), None),
            (Some("end"), _) => (lines.len(), lines.len().checked_sub(1), None),
            (Some(other), _) => return Err(error!("there is no location '{other}'").hint("use start or end")),
            (None, (Some(after), Some(before))) if ensure => {
                let between = lines.get(after + 1..before);
                match between {
                    Some([]) => (before, None, Some(after)),
                    Some([_]) => {
                        lines[after + 1] = self.shaped(&lines[after]);
                        return Ok(());
                    }
                    Some(several) if several.iter().any(|line| self.is(line)) => return Ok(()),
                    _ => {
                        return Err(error!("`before` must be one or two lines below `after`")
                            .hint("give only one of them"));
                    }
                }
            }
            (None, (_, Some(before))) => {
                (before, before.checked_sub(1), if ensure { before.checked_sub(1) } else { Some(before) })
            }
            (None, (Some(after), None)) => (after + 1, Some(after + 1), Some(after)),
            (None, (None, None)) => {
                return Err(error!("no line of {} says where the new one goes", self.name)
                    .hint("give a `before` or `after` that matches, or `mode: insert` with a `location`"));
            }
        };
        if !existing.and_then(|index| lines.get(index)).is_some_and(|line| self.is(line)) {
            let line = self.shaped(model.map_or("", |index| &lines[index]));
            lines.insert(index, line);
        }
        Ok(())
    }

    fn is(&self, line: &str) -> bool {
        let content = self.content.as_deref().unwrap_or_default();
        if self.indent { line.trim() == content.trim() } else { line.trim_end() == content.trim_end() }
    }

    /// The content without an ending, indented like `model` if there is one.
    fn shaped(&self, model: &str) -> String {
        let content = self.content.as_deref().unwrap_or_default().trim_end();
        if !self.indent || model.is_empty() {
            return content.to_owned();
        }
        model.chars().take_while(|c| matches!(c, ' ' | '\t')).chain(content.trim_start().chars()).collect()
    }
}

/// The indices of the lines that hold `pattern` as text, or match it if it is a regular expression.
fn matching(lines: &[String], pattern: Option<&String>) -> Result<Vec<usize>> {
    let Some(pattern) = pattern.filter(|pattern| !pattern.is_empty()) else { return Ok(Vec::new()) };
    let regex = Regex::new(pattern, Flags::DOTALL)?;
    let mut found = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if line.contains(pattern) || regex.is_found(&line.replace("\r\n", "\n"))? {
            found.push(index);
        }
    }
    Ok(found)
}

fn only(lines: &[String], pattern: &Option<String>, argument: &str) -> Result<Option<usize>> {
    match matching(lines, pattern.as_ref())?.as_slice() {
        [] => Ok(None),
        [index] => Ok(Some(*index)),
        several => Err(error!("`{argument}` matches {} lines", several.len()).hint("make it match one")),
    }
}
