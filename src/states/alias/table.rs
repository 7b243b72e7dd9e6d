//! Mail aliases, as aliases(5) describes them.

use std::ops::Range;

use crate::error::{Result, error};
use crate::system::journal::ChoreKind;
use crate::system::process::Command;
use crate::system::settings::{ConfigFile, check_line, check_word};
use crate::system::{Reader, Writer};

pub(crate) struct Aliases {
    pub file: ConfigFile,
}

pub(crate) struct Alias {
    pub name: String,
    pub target: String,
    /// With the space before it.
    comment: String,
    lines: Range<usize>,
}

/// Splits off a comment, which starts at a `#` that follows a space outside quotes.
fn split_comment(line: &str) -> (&str, &str) {
    let (mut quoted, mut after_space) = (false, true);
    let start = line.find(|letter: char| {
        quoted ^= letter == '"';
        std::mem::replace(&mut after_space, letter.is_whitespace()) && letter == '#' && !quoted
    });
    line.split_at(start.map_or(line.len(), |start| line[..start].trim_end().len()))
}

/// Spaces around commas mean nothing.
pub(crate) fn same_target(one: &str, other: &str) -> bool {
    one.split(',').map(str::trim).eq(other.split(',').map(str::trim))
}

impl Aliases {
    pub fn load(host: &Reader, path: Option<String>) -> Result<Self> {
        Ok(Self { file: ConfigFile::load(host, path.as_deref().unwrap_or("/etc/aliases"))? })
    }

    /// Whether the file or the mail server's index of it is still to be written.
    pub fn is_due(&self, host: &Reader) -> Result<bool> {
        Ok(self.file.is_edited() || host.owes(&INDEX.chore())?)
    }

    /// `saved` is told once the file has been written.
    pub fn save(&self, host: &Writer, saved: impl FnOnce()) -> Result<()> {
        host.owe(&INDEX.chore())?;
        self.file.save_public(host)?;
        saved();
        host.do_chore(&INDEX.chore())
    }

    pub fn all(&self) -> Vec<Alias> {
        let mut all = Vec::<Alias>::new();
        for (index, line) in self.file.lines.iter().enumerate() {
            let (text, comment) = split_comment(line);
            if !text.starts_with([' ', '\t']) {
                all.extend(text.split_once(':').map(|(name, target)| Alias {
                    name: name.trim().into(),
                    target: target.trim().into(),
                    comment: comment.into(),
                    lines: index..index + 1,
                }));
            } else if let Some(continued) = all.last_mut().filter(|_| !text.trim().is_empty()) {
                continued.target = format!("{} {}", continued.target, text.trim()).trim_start().into();
                continued.lines.end = index + 1;
            }
        }
        all
    }

    pub fn target(&self, name: &str) -> Option<String> {
        self.all().into_iter().find(|alias| alias.name.eq_ignore_ascii_case(name)).map(|alias| alias.target)
    }

    /// Returns the first of the entries that it removed.
    pub fn remove(&mut self, name: &str) -> Option<Alias> {
        let mut first = None;
        for alias in self.all().into_iter().rev().filter(|alias| alias.name.eq_ignore_ascii_case(name)) {
            self.file.lines.drain(alias.lines.clone());
            first = Some(alias);
        }
        first
    }

    pub fn set(&mut self, name: &str, target: &str) -> Result<()> {
        check_word(name, "an alias")?;
        check_line(target, "`target`")?;
        if name.contains(':') || target.trim().is_empty() || !split_comment(target).1.is_empty() {
            return Err(error!("{name} and its target do not make an alias")
                .hint("give a name with no colon, and a target that is neither empty nor a comment"));
        }
        if self.target(name).is_some_and(|old| same_target(&old, target)) {
            return Ok(());
        }
        let old = self.remove(name);
        let (at, comment) =
            old.map_or((self.file.lines.len(), String::new()), |old| (old.lines.start, old.comment));
        self.file.lines.insert(at, format!("{name}: {}{comment}", target.trim()));
        Ok(())
    }
}

/// Has the mail server, if there is one, read the aliases again.
pub(super) static INDEX: ChoreKind = ChoreKind {
    name: "index_aliases",
    command: "newaliases",
    run: |host| {
        if host.which("newaliases").is_none() {
            return Ok(());
        }
        let indexed = host.execute(&Command::new("newaliases"))?.checked();
        indexed.map(drop).map_err(|cause| cause.hint("mend the cause, and run again"))
    },
};
