//! Paths as settings and trees spell them.

use camino::{Utf8Path, Utf8PathBuf};

use crate::error::{OrFail, Result};

pub(super) fn home() -> Option<Utf8PathBuf> {
    std::env::home_dir()?.try_into().ok()
}

pub(crate) fn expand_home(path: &Utf8Path) -> Utf8PathBuf {
    match (path.strip_prefix("~"), home()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// The paths that match a shell pattern, sorted. `*` does not match a leading dot.
pub(crate) fn expand_glob(pattern: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let doing = || format!("cannot expand {pattern}");
    let found = glob::glob_with(pattern.as_str(), options).or_fail(doing)?;
    found.map(|path| Utf8PathBuf::try_from(path.or_fail(doing)?).or_fail(doing)).collect()
}

/// Without `.`, `..` and doubled slashes; `None` if it is absolute or climbs out.
pub(super) fn normalized(path: &str) -> Option<String> {
    if path.starts_with('/') || (cfg!(windows) && path.contains(['\\', ':'])) {
        return None;
    }
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
