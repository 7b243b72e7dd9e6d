//! The directory that an archive is unpacked into.

use std::collections::BTreeMap;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Listing, Shape};
use crate::error::Result;
use crate::states::file::path::trusted_target;
use crate::system::Reader;
use crate::system::files::Location;

pub(crate) struct Target {
    pub top: Utf8PathBuf,
    /// Directories of the archive in whose place root has a link, with where each leads. No other link is followed.
    detours: BTreeMap<String, Location>,
}

impl Target {
    pub fn new(top: &Utf8Path) -> Self {
        Self { top: top.to_owned(), detours: BTreeMap::new() }
    }

    /// Follows root's links to directories, as /usr/local/man is one, wherever it `may_follow`.
    pub fn following(
        mut self,
        host: &Reader,
        listing: &Listing,
        may_follow: &dyn Fn(&str, Shape) -> bool,
    ) -> Result<Self> {
        for (path, _) in
            listing.paths.iter().filter(|(path, shape)| shape.is_directory() && may_follow(path, **shape))
        {
            // An error comes from something else above it, which the survey reports.
            let real = trusted_target(host, &self.at(path)).ok().flatten();
            self.detours.extend(real.filter(|real| host.is_directory(real)).map(|real| (path.clone(), real)));
        }
        Ok(self)
    }

    pub fn is_detour(&self, path: &str) -> bool {
        self.detours.contains_key(path)
    }

    /// Where a member goes.
    pub fn at(&self, path: &str) -> Location {
        let ends = [path.len()].into_iter().chain(path.rmatch_indices('/').map(|(end, _)| end));
        match ends.filter_map(|end| Some((self.detours.get(&path[..end])?, path.get(end + 1..)))).next() {
            Some((real, None)) => real.clone(),
            Some((real, Some(rest))) => real.child(on_disk(rest)),
            None => Location::from(&self.top).child(on_disk(path)),
        }
    }
}

#[cfg(unix)]
fn on_disk(name: &str) -> PathBuf {
    use std::os::unix::ffi::OsStringExt;
    std::ffi::OsString::from_vec(crate::system::text::encode_losslessly(name)).into()
}

#[cfg(windows)]
fn on_disk(name: &str) -> PathBuf {
    crate::system::text::readable(name).into()
}
