//! The `file.*` functions that work on the text of a POSIX path, and need no host.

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
        Ok(self.path.rsplit('/').next().into())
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
        let head = self.path.trim_end_matches(|character| character != '/');
        Ok(Some(head.trim_end_matches('/')).filter(|trimmed| !trimmed.is_empty()).unwrap_or(head).into())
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
            if part.starts_with('/') {
                path.clear();
            } else if !path.is_empty() && !path.ends_with('/') {
                path.push('/');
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
        Ok(normalize_path(&self.path).into())
    }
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
