//! The lines between two markers, for the state and the function `file.blockreplace`.

use crate::arguments::arguments;
use crate::error::{Result, error};
use crate::pattern::{Flags, Regex};
use crate::states::file::edit::TextSources;
use crate::states::file::text::{BackupSuffix, line_ending, prepended, terminated};

arguments! {
    /// Manages the lines between two markers in a file.
    pub(in crate::states::file) struct Blockreplace {
        /// The file.
        name: String,
        /// Text in the line before the block.
        marker_start: String = "#-- start managed zone --",
        /// Text in the line after the block.
        marker_end: String = "#-- end managed zone --",
        /// The block; accumulators and sources are added to it.
        content: String = "",
        sources: ..TextSources,
        /// Without markers in the file, add the block at the end.
        append_if_not_found: bool = false,
        /// Or at the start.
        prepend_if_not_found: bool = false,
        /// Or before the first line that this regular expression matches.
        insert_before_match: Option<String>,
        /// Or after it.
        insert_after_match: Option<String>,
        /// Put a newline before the end marker; by default, only if the block lacks one.
        append_newline: Option<bool>,
        /// Keep the old file under its name plus this; `False` keeps none.
        backup: BackupSuffix = ".bak",
        /// Report a diff.
        show_changes: bool = true,
    }
}

impl Blockreplace {
    pub fn edit(&self, old: &str, content: &str) -> Result<String> {
        let (start, end, ending) = (self.marker_start.as_str(), self.marker_end.as_str(), line_ending(old));
        if start.is_empty() || end.is_empty() || content.contains(end) {
            return Err(error!("a marker is empty, or the block holds its own end marker")
                .hint("choose other markers"));
        }
        let mut body = content.replace("\r\n", "\n").replace('\n', ending);
        if self.append_newline.unwrap_or(!body.ends_with('\n')) {
            body += ending;
        }
        let (mut new, mut inside, mut found) = (String::new(), false, false);
        for line in old.split_inclusive('\n') {
            if !inside {
                new += line;
                inside = line.contains(start);
            } else if let Some((_, tail)) = line.split_once(end) {
                new.extend([&body, end, tail.trim_end_matches(['\r', '\n']), ending]);
                (inside, found) = (false, true);
            } else if line.contains(start) {
                // The block before has lost its end, so what follows it is not ours to drop.
                break;
            }
        }
        if inside {
            return Err(
                error!("{} has '{start}' without '{end}' after it", self.name).hint("mend the file by hand")
            );
        }
        if found { Ok(new) } else { self.insert(old, &[start, ending, &body, end, ending].concat()) }
    }

    fn insert(&self, old: &str, block: &str) -> Result<String> {
        let [before, after] = [&self.insert_before_match, &self.insert_after_match]
            .map(|pattern| pattern.as_deref().filter(|pattern| !pattern.is_empty()));
        let no_place = || {
            error!("{} has no markers, and no place is given for a new block", self.name)
                .hint("set `append_if_not_found: True`")
        };
        let pattern = match (self.append_if_not_found, self.prepend_if_not_found, before, after) {
            (true, false, None, None) => return Ok(terminated(old) + block),
            (false, true, None, None) => return Ok(prepended(block, old)),
            (false, false, Some(pattern), None) | (false, false, None, Some(pattern)) => pattern,
            (false, false, None, None) => return Err(no_place()),
            _ => return Err(error!("more than one place is given for a new block").hint("keep one")),
        };
        let (regex, mut offset) = (Regex::new(pattern, Flags::NONE)?, 0);
        for line in old.split_inclusive('\n') {
            if regex.is_found(line.trim_end_matches(['\r', '\n']))? {
                let (head, tail) = old.split_at(if after.is_some() { offset + line.len() } else { offset });
                return Ok([&terminated(head), block, tail].concat());
            }
            offset += line.len();
        }
        Err(error!("{} has no markers, and no line that matches '{pattern}'", self.name)
            .hint("check the pattern"))
    }
}
