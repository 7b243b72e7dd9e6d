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

/// Finder stores an accented letter as two. git composes it again, and so a Linux controller would see it.
#[cfg(target_os = "macos")]
pub(super) fn composed(name: &str) -> String {
    unicode_normalization::UnicodeNormalization::nfc(name).collect()
}

#[cfg(not(target_os = "macos"))]
pub(super) fn composed(name: &str) -> &str {
    name
}

/// macOS and Windows find a file in any case. A tree must mean there what it means on Linux.
pub(super) fn is_in_another_case(location: &camino::Utf8Path) -> bool {
    if cfg!(target_os = "linux") {
        return false;
    }
    let Ok(real) = location.canonicalize_utf8() else { return false };
    let (asked, real) = (location.file_name().unwrap_or_default(), real.file_name().unwrap_or_default());
    asked != real && asked.to_lowercase() == real.to_lowercase()
}
