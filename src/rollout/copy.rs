//! What `brine cp` is asked to copy, and the listing of the operator's own files.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};

use camino::{Utf8Path, Utf8PathBuf};
use walkdir::WalkDir;

use crate::error::{OrFail, Result, error};
use crate::protocol::{Blob, Item, ItemKind};

pub(crate) enum Copying {
    ToHosts {
        sources: Vec<Upload>,
        to: String,
    },
    /// Each host gets a folder of its own in `into`.
    FromHosts {
        paths: Vec<String>,
        into: Utf8PathBuf,
    },
}

/// A file or a folder, read once for all hosts.
pub(crate) struct Upload {
    pub(super) name: String,
    pub(super) items: Vec<Item>,
    pub(super) files: HashMap<Blob, Utf8PathBuf>,
}

#[cfg(unix)]
fn mode_of(found: &Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(found)
}

#[cfg(windows)]
fn mode_of(found: &Metadata) -> u32 {
    if found.is_dir() { 0o755 } else { 0o644 }
}

impl Upload {
    /// A link is followed only if it is `top` itself.
    pub fn of(top: &Utf8Path) -> Result<Self> {
        let real = top.canonicalize_utf8().or_fail(|| format!("cannot read {top}"));
        let real = real.map_err(|cause| cause.hint("check the path"))?;
        let name = top.file_name().or(real.file_name());
        let name = name.ok_or_else(|| error!("{top} has no name").hint("name what is in it"))?.to_owned();
        let (mut items, mut files) = (Vec::new(), HashMap::new());
        for entry in WalkDir::new(&real).sort_by_file_name() {
            let path = entry.or_fail(|| format!("cannot read {top}"))?.into_path();
            let path = Utf8PathBuf::try_from(path).or_fail(|| format!("cannot copy {top}"))?;
            let failed = || format!("cannot read {path}");
            let found = fs::symlink_metadata(&path).or_fail(failed)?;
            let kind = match found.file_type() {
                kind if kind.is_dir() => ItemKind::Directory,
                kind if kind.is_symlink() => ItemKind::Link(path.read_link_utf8().or_fail(failed)?.into()),
                kind if kind.is_file() => {
                    let blob = File::open(&path).and_then(Blob::of_stream).or_fail(failed)?;
                    files.insert(blob, path.clone());
                    ItemKind::File(blob)
                }
                _ => {
                    return Err(
                        error!("{path} is a pipe, a socket or a device").hint("move it, or pack it with tar")
                    );
                }
            };
            let below = Vec::from_iter(path.iter().skip(real.iter().count())).join("/");
            items.push(Item { path: below, mode: mode_of(&found), kind });
        }
        Ok(Self { name, items, files })
    }
}
