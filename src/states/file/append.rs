//! `file.append` and `file.prepend`.

use super::change::FileChange;
use super::edit::{Edit, IfMissing, TextSources};
use super::text::{line_ending, prepended, terminated};
use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Result, error};
use crate::system::files::Permissions;
use crate::value::Value;

arguments! {
    /// What both states take.
    pub(super) struct Addition {
        /// The file, which is made if it is missing.
        name: String,
        /// Text, or a list of texts that are each added unless present.
        text: Vec<Value>,
        /// Make missing parent directories.
        makedirs: bool = false,
        sources: ..TextSources,
        /// Report a diff.
        show_changes: bool = true,
    }
}

impl Addition {
    fn check(
        &self,
        on: &Inspect,
        add: impl FnOnce(&str, &[String]) -> String,
    ) -> Result<Verdict<FileChange>> {
        let texts = texts(self.sources.read(on)?, &self.text)?;
        let if_missing = IfMissing::Create { makedirs: self.makedirs, permissions: Permissions::KEEP };
        let edit = Edit { name: &self.name, if_missing, show_changes: self.show_changes, ..Edit::default() };
        edit.plan(on, |old| Ok(add(old, &texts)))?.verdict(on.host)
    }
}

arguments! {
    /// Adds text to the end of a file, unless the file has it anywhere.
    pub(super) struct Append {
        addition: ..Addition,
        /// Count text that differs only in spacing as present.
        ignore_whitespace: bool = true,
    }
}

impl State for Append {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        self.addition.check(on, |old, texts| self.edit(old, texts))
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

arguments! {
    /// Adds text to the start of a file, unless the file has it anywhere.
    pub(super) struct Prepend {
        addition: ..Addition,
        /// Count the text as present only if the file starts with it.
        header: bool = false,
    }
}

impl State for Prepend {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        self.addition.check(on, |old, texts| self.edit(old, texts))
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

impl Append {
    fn edit(&self, old: &str, texts: &[String]) -> String {
        let plain = terminated(&old.replace("\r\n", "\n"));
        let is_present = |text: &str| {
            if self.ignore_whitespace {
                holds(old, text)
            } else {
                plain.contains(&text.replace("\r\n", "\n"))
            }
        };
        let added = lines(texts.iter().filter(|text| !is_present(text)), old);
        if added.is_empty() { old.to_owned() } else { terminated(old) + &added }
    }
}

impl Prepend {
    fn edit(&self, old: &str, texts: &[String]) -> String {
        let added = lines(texts.iter().filter(|text| self.header || !holds(old, text)), old);
        let is_header = self.header && terminated(old).trim_start_matches('\u{feff}').starts_with(&added);
        prepended(if is_header { "" } else { &added }, old)
    }
}

fn texts(from_sources: Vec<String>, given: &[Value]) -> Result<Vec<String>> {
    if !from_sources.is_empty() {
        return Ok(from_sources);
    }
    if given.contains(&Value::None) {
        return Err(error!("an item of `text` is empty").hint("quote a line that starts with `#`"));
    }
    Ok(given.iter().map(ToString::to_string).collect())
}

/// Every line of `texts`, ended as those of `file` are.
fn lines<'a>(texts: impl Iterator<Item = &'a String>, file: &str) -> String {
    let ending = line_ending(file);
    texts.flat_map(|text| text.lines()).flat_map(|line| [line, ending]).collect()
}

/// Whether whole lines of `file` say what `text` does, however its words are spaced.
fn holds(file: &str, text: &str) -> bool {
    let words: Vec<_> = text.split_whitespace().collect();
    let mut rest = file.trim_start_matches('\u{feff}');
    while !words.is_empty() {
        rest = rest.trim_start();
        let after = words.iter().try_fold(rest, |rest, word| rest.trim_start().strip_prefix(word));
        if after.is_some_and(|after| after.lines().next().is_none_or(|tail| tail.trim().is_empty())) {
            break;
        }
        let Some((_, next)) = rest.split_once('\n') else { return false };
        rest = next;
    }
    true
}
