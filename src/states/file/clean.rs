//! Choosing paths by `include_pat` and `exclude_pat`, and what `clean: True` removes.

use std::collections::HashSet;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use camino::Utf8Path;

use super::path;
use crate::arguments::FromValue;
use crate::contract::Inspect;
use crate::error::Result;
use crate::pattern::{Flags, Regex, wildcard};
use crate::protocol::TreeSource;
use crate::system::files::{Location, folded};
use crate::system::machine::is_windows;
use crate::value::Value;

/// A wildcard, or after `E@` a regular expression, for a path inside a directory.
pub(super) enum PathPattern {
    Wildcard(String),
    Regex(Box<Regex>),
}

impl FromValue for PathPattern {
    fn from_value(value: Value) -> Result<Self> {
        let text = String::from_value(value)?;
        match text.strip_prefix("E@") {
            Some(pattern) => Ok(Self::Regex(Box::new(Regex::new(pattern, Flags::NONE)?))),
            None => Ok(Self::Wildcard(text)),
        }
    }
}

pub(super) fn any_matches(patterns: &[PathPattern], path: &str) -> Result<bool> {
    patterns.iter().try_fold(false, |found, pattern| match pattern {
        PathPattern::Wildcard(pattern) if is_windows() => {
            Ok(found || wildcard(&pattern.replace('\\', "/").to_lowercase(), &path.to_lowercase()))
        }
        PathPattern::Wildcard(pattern) => Ok(found || wildcard(pattern, path)),
        PathPattern::Regex(regex) => Ok(found || regex.is_found(path)?),
    })
}

/// What is inside `top` and is neither `managed`, excluded, the work of a required file state or a
/// mount point, nor a directory that holds any of those. Children come before their parents.
pub(super) fn strays<'a>(
    on: &Inspect,
    top: &Utf8Path,
    managed: impl IntoIterator<Item = &'a str>,
    exclude: &[PathPattern],
) -> Result<Vec<Location>> {
    let mut kept: Vec<PathBuf> = managed.into_iter().map(folded).collect();
    let mut whole_trees = HashSet::new();
    for step in on.run.required().into_iter().filter(|step| step.module == "file") {
        let name = path::expand(on.host, &step.name)?.into_std_path_buf();
        let copied = step.supplies.sources.values().filter_map(|source| match source {
            TreeSource::Directory(entries) => Some(entries.keys().map(|relative| name.join(relative))),
            TreeSource::File(_) => None,
        });
        let inside = |path: PathBuf| folded(path).strip_prefix(folded(top)).ok().map(Path::to_owned);
        kept.extend(copied.flatten().chain([name.clone()]).filter_map(inside));
        whole_trees.extend(inside(name).filter(|_| step.function != "recurse"));
    }
    if whole_trees.contains(Path::new("")) {
        return Ok(Vec::new());
    }
    let mounts = on.host.mounts_below(&top.into())?;
    kept.extend(mounts.iter().cloned());
    whole_trees.extend(mounts);
    let present = on.host.walk(top, |directory| !whole_trees.contains(&folded(directory.below())))?;
    for (at, _) in &present {
        if any_matches(exclude, &at.below().to_string_lossy().replace(MAIN_SEPARATOR, "/"))? {
            kept.push(folded(at.below()));
        }
    }
    let kept: HashSet<_> = kept.iter().flat_map(|path| path.ancestors()).collect();
    Ok(present
        .into_iter()
        .rev()
        .map(|(at, _)| at)
        .filter(|at| !kept.contains(&*folded(at.below())))
        .collect())
}
