//! A temporary folder that only this user may enter.

use camino::Utf8PathBuf;
use tempfile::TempDir;

use crate::error::{OrFail, Result, error};

/// The folder at the path lasts until the guard is dropped.
pub(super) fn folder(prefix: &str) -> Result<(TempDir, Utf8PathBuf)> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let guard = builder.prefix(prefix).tempdir().or_fail(|| "cannot make a temporary folder")?;
    let path = Utf8PathBuf::from_path_buf(guard.path().to_owned())
        .map_err(|_| error!("the temporary folder's name is not UTF-8"))?;
    Ok((guard, path))
}
