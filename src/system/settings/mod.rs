//! Configuration files of the whole machine.

mod config_file;
pub(crate) mod hosts;
pub(crate) mod interfaces;

pub(crate) use config_file::ConfigFile;

use camino::Utf8Path;

use super::Writer;
use super::files::Permissions;
use crate::error::{Result, error};

/// Refuses what would be read as an option, as several words or as a comment. `noun` follows "is not".
pub(crate) fn check_word(word: &str, noun: &str) -> Result<()> {
    let breaks = |letter: char| letter.is_whitespace() || letter.is_control() || letter == '#';
    if word.is_empty() || word.starts_with('-') || word.contains(breaks) {
        return Err(error!("'{}' is not {noun}", word.escape_debug())
            .hint("give one word, with no `#` and no `-` at its start"));
    }
    Ok(())
}

/// Refuses text that would add a line to a file. The text may be secret, so only `what` is named.
pub(crate) fn check_line(text: &str, what: &str) -> Result<()> {
    if text.contains(['\n', '\r', '\0']) {
        return Err(error!("{what} holds a line break").hint("write it on one line"));
    }
    Ok(())
}

/// Writes a system's configuration file, through a link and with its directory.
pub(crate) fn write_configuration(host: &Writer, path: &Utf8Path, text: &str) -> Result<()> {
    let path = host.real_path(path)?;
    host.make_dirs(path.parent().unwrap_or(&path), Permissions::KEEP)?;
    host.replace_file(&path, text.as_bytes(), Permissions::KEEP)
}
