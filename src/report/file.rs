//! Writing a file that another program may read at any moment.

use std::io::Write;

use camino::Utf8Path;

use crate::error::{OrFail, Result, error};

/// A reader sees the old file or the new, which on Unix has at most the permissions `mode`.
pub(crate) fn replace_file(path: &Utf8Path, text: &super::Masked, mode: u32) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        return Err(error!("cannot write {path}: it is not a regular file").hint("name a file"));
    }
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(".".into());
    let write = || -> std::io::Result<()> {
        std::fs::create_dir_all(folder)?;
        let mut file = with_mode(mode).tempfile_in(folder)?;
        file.write_all(text.as_str().as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write()
        .or_fail(|| format!("cannot write {path}"))
        .map_err(|error| error.hint("name a file that you may write"))
}

#[cfg_attr(not(unix), expect(unused_mut, unused_variables))]
fn with_mode(mode: u32) -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    builder
}
