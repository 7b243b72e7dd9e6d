//! A script that is on disk only while it runs.

use std::io::Write;

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::NamedTempFile;

use crate::error::{OrFail, Result};
use crate::system::Reader;

#[derive(Clone, Debug)]
#[cfg_attr(windows, derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Script {
    pub content: Vec<u8>,
    /// Kept, since some interpreters go by it.
    pub extension: Option<String>,
    /// Runs the script in place of its `#!` line.
    pub interpreter: Option<String>,
}

impl Script {
    pub(super) fn write_in(
        &self,
        host: &Reader,
        directory: &Utf8Path,
    ) -> Result<(NamedTempFile, Utf8PathBuf)> {
        let failed = || format!("cannot write the script in {directory}");
        let suffix = self.extension.as_ref().map(|extension| format!(".{extension}")).unwrap_or_default();
        let mut file = tempfile::Builder::new()
            .prefix(host.scratch_prefix(directory.as_ref()))
            .suffix(&suffix)
            .tempfile_in(directory)
            .or_fail(failed)?;
        file.write_all(&self.content).or_fail(failed)?;
        let path = Utf8PathBuf::try_from(file.path().to_owned()).or_fail(failed)?;
        Ok((file, path))
    }
}
