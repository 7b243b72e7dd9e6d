//! Mount points, at which removing stops.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Location;
use crate::error::{Result, error};
use crate::system::Reader;

impl Reader {
    /// None on a system that does not tell.
    fn mount_points(&self) -> BTreeSet<PathBuf> {
        self.mounts().unwrap_or_default().into_iter().map(|mount| mount.point.into()).collect()
    }

    /// The mount points inside a directory, by their paths from it.
    pub fn mounts_below(&self, top: &Location) -> Result<BTreeSet<PathBuf>> {
        let top = self.real_path(top.path())?;
        let points = self.mount_points().into_iter().filter(|point| *point != top);
        Ok(points.filter_map(|point| Some(point.strip_prefix(&top).ok()?.to_owned())).collect())
    }

    /// Fails if removing these would empty a mounted file system.
    pub fn refuse_mounts<'a>(&self, doomed: impl IntoIterator<Item = &'a Location>) -> Result<()> {
        let mut points = None;
        for at in doomed {
            if self.entry(at)?.is_none_or(|entry| !entry.is_directory()) {
                continue;
            }
            let real = self.real_path(at.named())?.as_std_path().join(at.below());
            let first = points.get_or_insert_with(|| self.mount_points()).range(real.clone()..).next();
            if let Some(point) = first.filter(|point| point.starts_with(&real)) {
                return Err(error!(
                    "{at} is not removed, because a file system is mounted at {}",
                    point.display()
                )
                .hint("unmount it first, with mount.unmounted"));
            }
        }
        Ok(())
    }
}
