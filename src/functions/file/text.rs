//! A text file that is read whole, edited, and written back.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use similar::TextDiff;

use super::path;
use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::system::files::{Entry, Permissions};
use crate::system::{Reader, Writer};
use crate::value::Value;

/// After this long, a diff is finished coarsely.
const DIFF_PATIENCE: Duration = Duration::from_secs(1);

/// The ending of the name of a copy to keep, or `False` for no copy.
#[derive(Clone, Debug, Default)]
pub(crate) struct BackupSuffix(Option<String>);

impl From<&str> for BackupSuffix {
    fn from(suffix: &str) -> Self {
        Self(Some(suffix.to_owned()))
    }
}

impl FromValue for BackupSuffix {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Bool(true) => Ok(".bak".into()),
            value if value.is_truthy() => String::from_value(value).map(|suffix| Self(Some(suffix))),
            _ => Ok(Self(None)),
        }
    }

    fn from_none() -> Option<Self> {
        Some(Self(None))
    }
}

pub(crate) struct TextFile {
    /// With a link at its end resolved.
    pub path: Utf8PathBuf,
    pub text: String,
    pub entry: Entry,
}

impl TextFile {
    /// `None` if there is no such file.
    pub fn load(host: &Reader, name: &Utf8Path) -> Result<Option<Self>> {
        let path = path::through_link(host, name)?;
        let Some(entry) = host.entry(&path)? else { return Ok(None) };
        if !entry.is_file() {
            return Err(error!("{name} is {}, not a file", entry.noun()).hint("check the path"));
        }
        let bytes = host.read(&path)?.unwrap_or_default();
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or_else(|| {
            error!("{name} is not UTF-8 text, so it cannot be edited").hint("convert it, or use file.managed")
        })?;
        Ok(Some(Self { path, text, entry }))
    }

    pub fn require(host: &Reader, name: &Utf8Path) -> Result<Self> {
        Self::load(host, name)?.ok_or_else(|| super::not_found(name))
    }

    /// Writes the copy, and then the new text.
    pub fn save(&self, host: &Writer, new: &str, backup: &BackupSuffix) -> Result<()> {
        if let Some(suffix) = &backup.0 {
            let copy = format!("{}{suffix}", self.path);
            host.replace_file(copy, self.text.as_bytes(), Permissions::of(&self.entry))?;
        }
        host.replace_file(&self.path, new.as_bytes(), Permissions::KEEP)
    }
}

/// What stands for a diff that `show_changes: False` hides.
pub(crate) const HIDDEN_DIFF: &str = "<show_changes=False>";

/// A unified diff; empty if nothing differs.
pub(crate) fn diff(old: &str, new: &str) -> String {
    TextDiff::configure()
        .timeout(DIFF_PATIENCE)
        .diff_lines(old, new)
        .unified_diff()
        .header("", "")
        .to_string()
}

/// The line ending that `text` uses.
pub(crate) fn line_ending(text: &str) -> &'static str {
    if text.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" }
}

/// `text`, ready to have a line added after it.
pub(crate) fn terminated(text: &str) -> String {
    let is_open = !text.is_empty() && !text.ends_with('\n');
    [text, if is_open { line_ending(text) } else { "" }].concat()
}

/// Puts `lines` before `text`, and after its byte order mark.
pub(crate) fn prepended(lines: &str, text: &str) -> String {
    match text.strip_prefix('\u{feff}') {
        Some(rest) => format!("\u{feff}{lines}{rest}"),
        None => format!("{lines}{text}"),
    }
}

/// Refuses an `encoding` argument that asks for anything but UTF-8.
pub(crate) fn require_utf8(encoding: Option<&str>) -> Result<()> {
    match encoding {
        Some(name) if !matches!(name.to_lowercase().as_str(), "" | "utf-8" | "utf8" | "utf_8") => {
            Err(error!("brine writes only UTF-8, not {name}").hint("ship the encoded file as a `source`"))
        }
        _ => Ok(()),
    }
}
