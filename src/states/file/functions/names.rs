//! The `file.*` functions that work on the text of a path, and need no host. A path that starts with a
//! drive or with two backslashes is taken as Windows takes it.

use crate::arguments::FromValue;
use crate::contract::functions;
use crate::error::Result;
use crate::protocol::Returned;
use crate::system::files::normalize_path;

functions! {
    /// What follows the last slash of a path.
    "file.basename" Basename {
        /// The path.
        path: String,
    } => basename(given) pure;

    /// What comes before the last slash of a path.
    "file.dirname" Dirname {
        /// The path.
        path: String,
    } => dirname(given) pure;

    /// Joins parts with slashes. An absolute part starts the path afresh.
    "file.join" Join {
        /// The parts.
        * parts,
    } => join(given) pure;

    /// A path without `.`, `..` and doubled slashes.
    "file.normpath" Normpath {
        /// The path.
        path: String,
    } => normpath(given) pure;
}

fn basename(given: Basename) -> Result<Returned> {
    Ok(given.path.rsplit(separators(&given.path)).next().into())
}

fn dirname(given: Dirname) -> Result<Returned> {
    let separators = separators(&given.path);
    let head = given.path.trim_end_matches(|character| !separators.contains(&character));
    let is_root = |trimmed: &str| trimmed.is_empty() || (trimmed.len() == 2 && is_windows_path(head));
    Ok(Some(head.trim_end_matches(separators)).filter(|trimmed| !is_root(trimmed)).unwrap_or(head).into())
}

fn join(given: Join) -> Result<Returned> {
    let mut path = String::new();
    for part in given.parts {
        let part = String::from_value(part)?;
        if part.starts_with('/') || is_windows_path(&part) {
            path.clear();
        } else if !path.is_empty() && !path.ends_with(separators(&path)) {
            path.push(separators(&path)[0]);
        }
        path += &part;
    }
    Ok(path.into())
}

fn normpath(given: Normpath) -> Result<Returned> {
    if !is_windows_path(&given.path) {
        return Ok(normalize_path(&given.path).into());
    }
    let (drive, rest) = given.path.split_at(if given.path.starts_with('\\') { 0 } else { 2 });
    Ok(format!("{drive}{}", normalize_path(&rest.replace('\\', "/")).replace('/', "\\")).into())
}

fn is_windows_path(path: &str) -> bool {
    matches!(path.as_bytes(), [b'\\', b'\\', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..])
}

fn separators(path: &str) -> &'static [char] {
    if is_windows_path(path) { &['\\', '/'] } else { &['/'] }
}
