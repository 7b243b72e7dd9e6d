//! `file.comment` and `file.uncomment`.

use super::edit::Edit;
use super::plan::{FilePlanner, Plan};
use crate::arguments::arguments;
use crate::error::{Result, error};
use crate::functions::file::edit::comment::Commenting;
use crate::functions::file::text::BackupSuffix;
use crate::states::Inspect;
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

impl FilePlanner for Comment {
    fn plan(&self, on: &Inspect) -> Result<Plan> {
        rewrite(
            on,
            (&self.name, &self.backup),
            &Commenting::new(&self.regex, &self.char, true)?,
            self.ignore_missing,
        )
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

impl FilePlanner for Uncomment {
    fn plan(&self, on: &Inspect) -> Result<Plan> {
        rewrite(on, (&self.name, &self.backup), &Commenting::new(&self.regex, &self.char, false)?, false)
    }
}

fn rewrite(
    on: &Inspect,
    (name, backup): (&str, &BackupSuffix),
    commenting: &Commenting,
    may_lack: bool,
) -> Result<Plan> {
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
