//! A path, with how much of it can be trusted.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};

/// Safe links are followed in the part of a path that the tree names, and none in the part added by
/// [`Location::child`]: whoever can write to a directory can swap what is in it while we work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub(super) named: PathBuf,
    pub(super) below: PathBuf,
}

impl Location {
    /// `relative` holds plain names only, with no `..`.
    pub fn child(&self, relative: impl AsRef<Path>) -> Self {
        Self { named: self.named.clone(), below: self.below.join(relative) }
    }

    /// Another name in the same directory.
    pub(super) fn beside(&self, name: &str) -> Self {
        match self.is_named() {
            true => self.named.with_file_name(name).into(),
            false => Self { named: self.named.clone(), below: self.below.with_file_name(name) },
        }
    }

    pub fn path(&self) -> PathBuf {
        if self.is_named() { self.named.clone() } else { self.named.join(&self.below) }
    }

    /// The part that the tree names.
    pub fn named(&self) -> &Path {
        &self.named
    }

    /// The part that [`Self::child`] added.
    pub fn below(&self) -> &Path {
        &self.below
    }

    /// Whether [`Self::child`] added nothing.
    pub fn is_named(&self) -> bool {
        self.below == OsStr::new("")
    }
}

/// A path in the form in which two names of the same thing are equal: on Windows, whatever their case.
pub(crate) fn folded(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    if cfg!(windows) { path.to_string_lossy().to_uppercase().into() } else { path.to_owned() }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path().display().fmt(out)
    }
}

macro_rules! location_from {
    ($($path:ty),*) => {$(
        impl From<$path> for Location {
            fn from(path: $path) -> Self {
                Self { named: PathBuf::from(&path), below: PathBuf::new() }
            }
        }
    )*};
}

location_from!(&str, &String, String, &Utf8Path, &Utf8PathBuf, Utf8PathBuf, &Path, PathBuf);

impl From<&Location> for Location {
    fn from(location: &Location) -> Self {
        location.clone()
    }
}
