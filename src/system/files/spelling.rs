//! Paths as text.

use std::path::Path;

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

/// The path that a `source` names, if it is on the host.
pub(crate) fn local_path(location: &str) -> Option<&str> {
    // A drive comes after the third slash of `file:///C:/x`.
    let spellings = [location.strip_prefix("file://"), location.strip_prefix("file:///"), Some(location)];
    spellings.into_iter().flatten().find(|path| path.starts_with('~') || Path::new(path).is_absolute())
}
