//! Inserting, replacing or deleting one line, for the state and the function `file.line`.

use std::collections::HashSet;

use crate::arguments::arguments;
use crate::error::{Result, error};
use crate::pattern::{Flags, Regex};
use crate::protocol::Step;
use crate::states::file::access::Account;
use crate::states::file::text::{BackupSuffix, line_ending};
use crate::system::files::Mode;
use crate::value::Value;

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
        location: Option<Value>,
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

/// The lines that the states of this run give a file. Each state takes those of the others as no part of a distance,
/// or two that want the same place would push each other out of it on every run.
#[derive(Default)]
pub(crate) struct Neighbours(HashSet<String>);

impl Neighbours {
    pub fn of(steps: Vec<&Step>) -> Self {
        let given = ["content", "text", "repl", "not_found_content", "marker_start", "marker_end"];
        let values = steps.iter().flat_map(|step| given.iter().filter_map(|name| step.arguments.given(name)));
        let texts = Vec::from_iter(values.flat_map(Value::one_or_many).map(Value::to_string));
        Self(texts.iter().flat_map(|text| text.lines()).map(|line| line.trim().to_owned()).collect())
    }

    fn gave(&self, line: &str) -> bool {
        self.0.contains(line.trim())
    }
}

impl Line {
    pub fn backup_suffix(&self) -> BackupSuffix {
        let dated =
            || BackupSuffix::from(chrono::Local::now().format(".%Y-%m-%d-%H-%M-%S").to_string().as_str());
        self.backup.then(dated).unwrap_or_default()
    }

    pub fn edit(&self, old: &str, matches: Matches, neighbours: &Neighbours) -> Result<String> {
        if let Some(body) = old.strip_prefix('\u{feff}') {
            return Ok(format!(
                "\u{feff}{}",
                self.edit(body.trim_start_matches('\u{feff}'), matches, neighbours)?
            ));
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
                    let height = self.height();
                    if height > 1
                        && (index.saturating_sub(height - 1)..=index).any(|start| self.is_at(&lines, start))
                    {
                        break;
                    }
                    lines[index] = self.shaped(&lines[index]);
                    // The next run would find this one first, and stop there.
                    if !matching(&[format!("{}\n", lines[index])], pattern)?.is_empty() {
                        break;
                    }
                }
            }
            "insert" | "ensure" => self.place(&mut lines, mode == "ensure", neighbours)?,
            _ => {
                return Err(error!("there is no mode '{mode}'").hint("use ensure, insert, replace or delete"));
            }
        }
        let (mut new, count) = (String::new(), lines.len());
        for (index, line) in lines.into_iter().enumerate() {
            let stays_open = index + 1 == count && !old.is_empty() && !old.ends_with('\n');
            // Content of several lines is still one item.
            let line = if line.ends_with('\n') { line } else { line.replace('\n', line_ending(old)) };
            new.extend([
                line.as_str(),
                if line.ends_with('\n') || stays_open { "" } else { line_ending(old) },
            ]);
        }
        Ok(new)
    }

    fn place(&self, lines: &mut Vec<String>, ensure: bool, neighbours: &Neighbours) -> Result<()> {
        let location =
            self.location.as_ref().filter(|given| !ensure && given.is_truthy()).map(Value::to_string);
        let anchor = |pattern, argument| only(lines, pattern, argument, neighbours);
        let anchors = match location {
            None => (anchor(&self.after, "after")?, anchor(&self.before, "before")?),
            Some(_) => (None, None),
        };
        // Where it goes, whether it may stand below that place or else above it, and the line to indent it like.
        let (index, is_below, model) = match (location.as_deref(), anchors) {
            (Some("start"), _) => (0, true, None),
            (Some("end"), _) => (lines.len(), false, None),
            (Some(other), _) => return Err(error!("there is no location '{other}'").hint("use start or end")),
            (None, (Some(after), Some(before))) if ensure => match lines.get(after + 1..before) {
                Some(_) if (after + 1..before).any(|start| self.is_at(lines, start)) => return Ok(()),
                Some(between) if between.iter().all(|line| neighbours.gave(line)) => {
                    (before, false, Some(after))
                }
                Some([_]) => {
                    lines[after + 1] = self.shaped(&lines[after]);
                    return Ok(());
                }
                _ => {
                    return Err(error!("`before` must be one or two lines below `after`")
                        .hint("give only one of them"));
                }
            },
            (None, (_, Some(before))) => {
                (before, false, if ensure { before.checked_sub(1) } else { Some(before) })
            }
            (None, (Some(after), None)) => (after + 1, true, Some(after)),
            (None, (None, None)) => {
                return Err(error!("no line of {} says where the new one goes", self.name)
                    .hint("give a `before` or `after` that matches, or `mode: insert` with a `location`"));
            }
        };
        let is_given = |line: &&String| neighbours.gave(line);
        let is_there = match is_below {
            true => (0..=lines[index..].iter().take_while(is_given).count())
                .any(|gap| self.is_at(lines, index + gap)),
            false => (0..=lines[..index].iter().rev().take_while(is_given).count())
                .filter_map(|gap| index.checked_sub(gap + self.height()))
                .any(|start| self.is_at(lines, start)),
        };
        if !is_there {
            let line = self.shaped(model.map_or("", |index| &lines[index]));
            lines.insert(index, line);
        }
        Ok(())
    }

    fn content(&self) -> &str {
        let content = self.content.as_deref().unwrap_or_default();
        if self.indent { content.trim() } else { content.trim_end() }
    }

    /// In lines.
    fn height(&self) -> usize {
        self.content().split('\n').count()
    }

    fn is_at(&self, lines: &[String], start: usize) -> bool {
        let plain: fn(&str) -> &str = if self.indent { str::trim } else { str::trim_end };
        let there = lines.iter().skip(start).take(self.height()).map(|line| plain(line));
        there.eq(self.content().split('\n').map(plain))
    }

    /// The content without an ending, indented like `model` if there is one.
    fn shaped(&self, model: &str) -> String {
        let content = self.content.as_deref().unwrap_or_default().trim_end().replace("\r\n", "\n");
        if !self.indent || model.is_empty() {
            return content;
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

fn only(
    lines: &[String],
    pattern: &Option<String>,
    argument: &str,
    neighbours: &Neighbours,
) -> Result<Option<usize>> {
    let mut found = matching(lines, pattern.as_ref())?;
    // A line that was put there may match too.
    if found.iter().any(|index| !neighbours.gave(&lines[*index])) {
        found.retain(|index| !neighbours.gave(&lines[*index]));
    }
    match found.as_slice() {
        [] => Ok(None),
        [index] => Ok(Some(*index)),
        several => Err(error!("`{argument}` matches {} lines", several.len()).hint("make it match one")),
    }
}
