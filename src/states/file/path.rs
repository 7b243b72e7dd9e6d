//! Paths as trees write them, and which links among them may be followed.

use std::path::is_separator;

use camino::{Utf8Path, Utf8PathBuf};

use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::files::Location;
use crate::system::machine::is_windows;

/// Expands a leading `~` or `~user`.
pub(crate) fn expand(host: &Reader, path: &str) -> Result<Utf8PathBuf> {
    let Some(tail) = path.strip_prefix('~') else { return Ok(path.into()) };
    let (name, rest) = tail.split_once(is_separator).unwrap_or((tail, ""));
    if is_windows() && name.is_empty() {
        return Ok(host
            .variable("USERPROFILE")
            .map_or_else(|| path.into(), |home| Utf8Path::new(&home).join(rest)));
    }
    let user = if name.is_empty() { host.user_by_id(host.own_ids().0)? } else { host.user(name)? };
    Ok(user.map_or_else(|| path.into(), |user| user.home.join(rest.trim_start_matches(is_separator))))
}

/// An absolute path without doubled or final slashes.
pub(crate) fn absolute(host: &Reader, path: &str) -> Result<Utf8PathBuf> {
    let expanded = expand(host, path)?;
    if !expanded.is_absolute() {
        let start = if is_windows() { r"a drive, such as C:\" } else { "`/`" };
        return Err(error!("'{path}' is not an absolute path").hint(format!("start it with {start}")));
    }
    Ok(expanded.components().collect())
}

/// What a change to `path` should act on: itself, or what it links to.
pub(crate) fn through_link(host: &Reader, path: &Utf8Path) -> Result<Utf8PathBuf> {
    let is_link = host.entry(path)?.is_some_and(|entry| entry.link_target().is_some());
    if is_link { host.real_path(path) } else { Ok(path.to_owned()) }
}

/// The target of something found inside a directory, if it is a link that root or this user made.
pub(crate) fn trusted_target(host: &Reader, at: &Location) -> Result<Option<Location>> {
    let Some(link) = host.entry(at)?.filter(|entry| entry.link_target().is_some() && entry.is_trusted())
    else {
        return Ok(None);
    };
    let real = host.real_path(at.path())?;
    // It may have been swapped while it was being resolved.
    let unchanged = host.entry(at)?.is_some_and(|now| (now.identity, now.kind) == (link.identity, link.kind));
    Ok(unchanged.then(|| real.into()))
}

/// Whether an earlier state of this dry run may put something at `path`.
pub(crate) fn may_appear(host: &Reader, path: &Utf8Path) -> bool {
    host.may_appear(&Creation::File(path.to_owned()))
        || host.is_pending(&Creation::Directory(path.to_owned()))
}
