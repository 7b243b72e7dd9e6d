//! `file.comment` and `file.uncomment`.

use super::change::FileChange;
use super::edit::Edit;
use super::functions::edit::comment::Commenting;
use super::text::BackupSuffix;
use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Result, error};
use crate::value::map;

arguments! {
    /// Comments out the lines that start with a match.
    pub(super) struct Comment {
        /// The file.
        name: String,
        /// A regular expression for the line, without the comment mark.
        regex: String,
        /// The comment mark.
        char: String = "#",
        /// Keep the old file under its name plus this; `False` keeps none.
        backup: BackupSuffix = ".bak",
        /// Succeed if no line matches, commented or not.
        ignore_missing: bool = false,
    }
}

impl State for Comment {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        rewrite(
            on,
            (&self.name, &self.backup),
            &Commenting::new(&self.regex, &self.char, true)?,
            self.ignore_missing,
        )?
        .verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

arguments! {
    /// Takes the comment mark off the lines that match after it.
    pub(super) struct Uncomment {
        /// The file.
        name: String,
        /// A regular expression for the line, without the comment mark.
        regex: String,
        /// The comment mark.
        char: String = "#",
        /// Keep the old file under its name plus this; `False` keeps none.
        backup: BackupSuffix = ".bak",
    }
}

impl State for Uncomment {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        rewrite(on, (&self.name, &self.backup), &Commenting::new(&self.regex, &self.char, false)?, false)?
            .verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

fn rewrite(
    on: &Inspect,
    (name, backup): (&str, &BackupSuffix),
    commenting: &Commenting,
    may_lack: bool,
) -> Result<FileChange> {
    let edit = Edit { name, backup: backup.clone(), show_changes: true, ..Edit::default() };
    let mut plan = edit.plan(on, |old| {
        let new = commenting.edit(old)?;
        if new == old && !may_lack && !commenting.has_settled_line(old)? {
            return Err(error!("no line of {name} matches, commented or not").hint("check `regex`"));
        }
        Ok(new)
    })?;
    if let Some(diff) = plan.foreseen.take("diff") {
        plan.foreseen = map! { name => diff };
    }
    Ok(plan)
}
