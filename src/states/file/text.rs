//! A text file that is read whole, edited, and written back.

use camino::{Utf8Path, Utf8PathBuf};

use super::path;
use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::system::machine::is_windows;
use crate::system::text::{Encoding, Errors, readable, refuse_mixing};
use crate::system::{Reader, Writer};
use crate::value::Value;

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
    encoding: Encoding,
}

impl TextFile {
    /// `None` if there is no such file. It is UTF-16 if its byte order mark says so.
    pub fn load(host: &Reader, name: &Utf8Path) -> Result<Option<Self>> {
        Self::load_as(host, name, None)
    }

    pub fn load_as(host: &Reader, name: &Utf8Path, encoding: Option<&str>) -> Result<Option<Self>> {
        let path = path::through_link(host, name)?;
        let Some(entry) = host.entry(&path)? else { return Ok(None) };
        if !entry.is_file() {
            return Err(error!("{name} is {}, not a file", entry.noun()).hint("check the path"));
        }
        let bytes = host.read(&path)?.unwrap_or_default();
        let label =
            encoding.filter(|name| !name.is_empty()).map(|name| format!("{name} ")).unwrap_or_default();
        let encoding = Encoding::of_file(&bytes, encoding)?;
        let text =
            encoding.decode(&bytes, Errors::Strict).ok().filter(|text| !text.contains('\0')).ok_or_else(
                || {
                    error!("{name} is not {label}text, so it cannot be edited")
                        .hint("convert it, or use file.managed")
                },
            )?;
        Ok(Some(Self { path, text, encoding }))
    }

    pub fn require(host: &Reader, name: &Utf8Path) -> Result<Self> {
        Self::load(host, name)?.ok_or_else(|| super::not_found(name))
    }

    /// Writes the copy, and then the new text.
    pub fn save(&self, host: &Writer, new: &str, backup: &BackupSuffix) -> Result<()> {
        let (old, new) = (self.encoded(&self.text)?, self.encoded(new)?);
        if let Some(suffix) = &backup.0 {
            host.back_up(&(&self.path).into(), format!("{}{suffix}", self.path))?;
        }
        match new.strip_prefix(&old[..]) {
            Some(addition) => host.append_to_file(&self.path, addition),
            None => host.edit_file(&self.path, &new),
        }
    }

    /// Fails for a text that the file cannot hold.
    pub fn encoded(&self, new: &str) -> Result<Vec<u8>> {
        let bytes = refuse_mixing(&self.text, new).and_then(|()| self.encoding.encode(new, Errors::Strict));
        bytes.map_err(|cause| cause.during(&self.path))
    }
}

/// What stands for a diff that `show_changes: False` hides.
pub(crate) const HIDDEN_DIFF: &str = "<show_changes=False>";

/// A unified diff; empty if nothing differs.
pub(crate) fn diff(old: &str, new: &str) -> String {
    readable(&super::unified::between(old, new))
}

/// The line ending that `text` uses or, if it has none, the system's.
pub(crate) fn line_ending(text: &str) -> &'static str {
    if text.split_once('\n').map_or(is_windows(), |(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
}

pub(crate) fn with_native_endings(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', line_ending(""))
}

/// `errors` says what becomes of a letter that the encoding lacks: `strict`, `ignore` or `replace`.
pub(crate) fn encode(text: &str, encoding: Option<&str>, errors: &str) -> Result<Vec<u8>> {
    let Some(name) = encoding.filter(|name| !name.is_empty()) else { return Ok(text.into()) };
    let encoded = Encoding::named(name)?.encode(text, Errors::named(errors)?);
    encoded.map_err(|cause| cause.hint("set `encoding_errors` to ignore or replace"))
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
