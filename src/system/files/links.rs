//! Which links may be followed, and a path with its links resolved.

use std::path::{Component, Path, PathBuf};

use camino::Utf8PathBuf;

use super::{Entry, os};
use crate::error::{Error, OrFail, Result, error};
use crate::system::Reader;

pub(super) const MOST_LINKS: usize = 40;

/// A link that another user may have planted in `holder` is followed only to something of that user's own.
pub(super) fn may_follow(owner: u32, holder: &Entry, reached: &Entry) -> bool {
    let is_closed = holder.is_trusted() && holder.mode.0 & 0o022 == 0;
    os::is_trusted(owner) || is_closed || reached.uid == owner
}

pub(super) fn foreign_link(link: &Path, owner: u32, target: &Path) -> Error {
    error!(
        "{} is a link of user {owner} to {}, which that user does not own",
        link.display(),
        target.display()
    )
    .hint("remove the link, or name its target")
}

impl Reader {
    /// An absolute path with every link resolved. It need not exist.
    pub fn real_path(&self, path: impl AsRef<Path>) -> Result<Utf8PathBuf> {
        let failed = || format!("cannot resolve {}", path.as_ref().display());
        let real = self.resolve(&std::path::absolute(&path).or_fail(failed)?, &mut 0);
        Utf8PathBuf::try_from(real.map_err(|cause| cause.during(failed()))?).or_fail(failed)
    }

    fn resolve(&self, path: &Path, links: &mut usize) -> Result<PathBuf> {
        let mut real = PathBuf::new();
        for part in path.components() {
            match part {
                Component::ParentDir => drop(real.pop()),
                Component::CurDir => {}
                part => real.push(part),
            }
            let Ok(target) = real.read_link() else { continue };
            *links += 1;
            if *links > MOST_LINKS {
                return Err(error!("its links form a loop").hint("remove one of them"));
            }
            let link = real.clone();
            real.pop();
            let (owner, holder) = (self.entry(&*link)?.map(|link| link.uid), self.entry(&*real)?);
            real = self.resolve(&real.join(target), links)?;
            let reached = real.ancestors().find_map(|path| self.entry(path).ok().flatten());
            if let (Some(owner), Some(holder), Some(reached)) = (owner, holder, reached)
                && !may_follow(owner, &holder, &reached)
            {
                return Err(foreign_link(&link, owner, &real));
            }
        }
        Ok(real)
    }
}
