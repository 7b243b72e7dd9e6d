//! `file.comment` and `file.uncomment`.

use super::edit::Edit;
use super::plan::{Plan, Planner};
use crate::arguments::arguments;
use crate::error::{Result, error};
use crate::functions::file::text::BackupSuffix;
use crate::pattern::{Flags, Regex, escape};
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

impl Planner for Comment {
    fn plan(&self, on: &Inspect) -> Result<Plan> {
        let mark = escape(&self.char);
        let active = after(&format!(r"\A(?!\s*{mark})"), &self.regex)?;
        let settled = after(&format!(r"{mark}\s*"), &self.regex)?;
        let settled = Some(&settled).filter(|_| !self.ignore_missing);
        rewrite(on, (&self.name, &self.backup), &active, settled, |line| format!("{}{line}", self.char))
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

impl Planner for Uncomment {
    fn plan(&self, on: &Inspect) -> Result<Plan> {
        let mark = escape(&self.char);
        let commented = after(&format!(r"\A{mark}\s*"), &self.regex)?;
        let settled = after(&format!(r"\A(?!\s*{mark})\s*"), &self.regex)?;
        let uncomment = |line: &str| line.trim_start_matches(|c| self.char.contains(c)).to_owned();
        rewrite(on, (&self.name, &self.backup), &commented, Some(&settled), uncomment)
    }
}

/// The user's pattern, anchored after `prefix` and not at the start of the line.
fn after(prefix: &str, pattern: &str) -> Result<Regex> {
    let (flags, pattern) =
        pattern.strip_prefix("(?i)").map_or((Flags::NONE, pattern), |rest| (Flags::IGNORECASE, rest));
    Regex::new(&format!("{prefix}(?:{})", pattern.trim_start_matches('^')), flags)
}

/// Changes each line that is `wanted`. If there is none, some line must be `settled`.
fn rewrite(
    on: &Inspect,
    (name, backup): (&str, &BackupSuffix),
    wanted: &Regex,
    settled: Option<&Regex>,
    change: impl Fn(&str) -> String,
) -> Result<Plan> {
    let edit = Edit { name, backup: backup.clone(), show_changes: true, ..Edit::default() };
    let mut plan = edit.plan(on, |old| {
        let (mut new, mut is_known) = (String::new(), false);
        for line in old.split_inclusive('\n') {
            let bare = line.trim_end_matches(['\r', '\n']);
            is_known = is_known || settled.map_or(Ok(true), |settled| settled.is_found(bare))?;
            new += &if wanted.is_found(bare)? { change(line) } else { line.to_owned() };
        }
        if new == old && !is_known && settled.is_some() {
            return Err(error!("no line of {name} matches, commented or not").hint("check `regex`"));
        }
        Ok(new)
    })?;
    if let Some(diff) = plan.foreseen.take("diff") {
        plan.foreseen = map! { name => diff };
    }
    Ok(plan)
}
