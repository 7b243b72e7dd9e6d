//! Replacing a pattern in a file, for the state and the function of that name.

use crate::arguments::arguments;
use crate::error::{Result, error};
use crate::pattern::{Flags, Regex};
use crate::states::file::text::{self, BackupSuffix};
use crate::value::Value;

arguments! {
    /// Replaces what a regular expression matches in a file.
    pub(in crate::states::file) struct Replace {
        /// The file.
        name: String,
        /// A Python regular expression.
        pattern: String,
        /// The replacement; `\1` and `\g<name>` insert groups.
        repl: String,
        /// How many matches to replace; 0 is all.
        count: u32 = 0_u32,
        /// A list such as `[IGNORECASE, MULTILINE]`, or Python's number for it; 8 is `MULTILINE`.
        flags: Value = 8,
        /// Has no effect: the file is always read whole.
        _bufsize: Option<Value>,
        /// Add the replacement as a last line if nothing matches.
        append_if_not_found: bool = false,
        /// Add the replacement as a first line if nothing matches.
        prepend_if_not_found: bool = false,
        /// What those two add in place of `repl`.
        not_found_content: Option<String>,
        /// Keep the old file under its name plus this; `False` keeps none.
        backup: BackupSuffix = ".bak",
        /// Report a diff.
        show_changes: bool = true,
        /// Succeed if there is no such file.
        ignore_if_missing: bool = false,
        /// Take backslashes in `repl` as they are.
        backslash_literal: bool = false,
        /// The file's encoding, such as `cp1251`; naming one also makes `\w` and its like match beyond ASCII.
        encoding: Option<String>,
    }
}

impl Replace {
    pub fn edit(&self, old: &str) -> Result<String> {
        if self.append_if_not_found && self.prepend_if_not_found {
            return Err(
                error!("`append_if_not_found` and `prepend_if_not_found` are both set").hint("keep one")
            );
        }
        let flags = Flags::parse(&self.flags)? | Flags::ASCII.when(self.encoding.is_none());
        let repl = if self.backslash_literal { self.repl.replace('\\', r"\\") } else { self.repl.clone() };
        let body = old.trim_start_matches('\u{feff}');
        let (new, count) = Regex::new(&self.pattern, flags)?.subn(&repl, body, self.count as usize)?;
        let line = self.not_found_content.as_ref().unwrap_or(&self.repl);
        let (line, ending) = (line.replace("\r\n", "\n"), text::line_ending(old));
        let is_there = || {
            format!("\n{}\n", body.replace("\r\n", "\n"))
                .contains(&format!("\n{}\n", line.trim_end_matches('\n')))
        };
        let line = line.replace('\n', ending);
        Ok(if count == 0 && self.append_if_not_found && !is_there() {
            format!("{}{line}{ending}", text::terminated(old))
        } else if count == 0 && self.prepend_if_not_found && !is_there() {
            text::prepended(&format!("{line}{ending}"), old)
        } else {
            [old.strip_suffix(body).unwrap_or_default(), &new].concat()
        })
    }
}
