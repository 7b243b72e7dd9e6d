//! The `file.*` functions that work on the text of a path, and need no host. A path that starts with a
//! drive or with two backslashes is taken as Windows takes it.

use crate::arguments::{FromValue, arguments};
use crate::error::Result;
use crate::functions::{Entry, PureFunction, pure_entry};
use crate::protocol::Returned;

pub(in crate::functions) static FUNCTIONS: &[Entry] = &[
    pure_entry::<Basename>("file.basename"),
    pure_entry::<Dirname>("file.dirname"),
    pure_entry::<Join>("file.join"),
    pure_entry::<Normpath>("file.normpath"),
];

arguments! {
    /// What follows the last slash of a path.
    struct Basename {
        /// The path.
        path: String,
    }
}

impl PureFunction for Basename {
    fn compute(self) -> Result<Returned> {
        Ok(self.path.rsplit(separators(&self.path)).next().into())
    }
}

arguments! {
    /// What comes before the last slash of a path.
    struct Dirname {
        /// The path.
        path: String,
    }
}

impl PureFunction for Dirname {
    fn compute(self) -> Result<Returned> {
        let separators = separators(&self.path);
        let head = self.path.trim_end_matches(|character| !separators.contains(&character));
        let is_root = |trimmed: &str| trimmed.is_empty() || (trimmed.len() == 2 && is_windows_path(head));
        Ok(Some(head.trim_end_matches(separators)).filter(|trimmed| !is_root(trimmed)).unwrap_or(head).into())
    }
}

arguments! {
    /// Joins parts with slashes. An absolute part starts the path afresh.
    struct Join {
        /// The parts.
        * parts,
    }
}

impl PureFunction for Join {
    fn compute(self) -> Result<Returned> {
        let mut path = String::new();
        for part in self.parts {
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
}

arguments! {
    /// A path without `.`, `..` and doubled slashes.
    struct Normpath {
        /// The path.
        path: String,
    }
}

impl PureFunction for Normpath {
    fn compute(self) -> Result<Returned> {
        if !is_windows_path(&self.path) {
            return Ok(normalize_path(&self.path).into());
        }
        let (drive, rest) = self.path.split_at(if self.path.starts_with('\\') { 0 } else { 2 });
        Ok(format!("{drive}{}", normalize_path(&rest.replace('\\', "/")).replace('/', "\\")).into())
    }
}

fn is_windows_path(path: &str) -> bool {
    matches!(path.as_bytes(), [b'\\', b'\\', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..])
}

fn separators(path: &str) -> &'static [char] {
    if is_windows_path(path) { &['\\', '/'] } else { &['/'] }
}

/// Python's `posixpath.normpath`.
pub(crate) fn normalize_path(path: &str) -> String {
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." || (parts.pop_if(|last| *last != "..").is_none() && root.is_empty()) {
            parts.push(part);
        }
    }
    if root.is_empty() && parts.is_empty() { ".".to_owned() } else { root.to_owned() + &parts.join("/") }
}
