//! Small files that tell the next run something. Where the disk takes none, they last until the next boot.

use std::io::Read;

use camino::Utf8PathBuf;

use super::files::Permissions;
use super::{Reader, Writer};
use crate::error::Result;

impl Reader {
    /// Empty if there is none.
    pub(super) fn note(&self, name: &str) -> String {
        self.note_files(name).find_map(|file| self.read_text(file).ok()?).unwrap_or_default()
    }

    /// Those that are there. The one that lasts until a boot comes first, and is there only while it is the newer.
    fn note_files(&self, name: &str) -> impl Iterator<Item = Utf8PathBuf> {
        let files =
            self.places.as_ref().and_then(|places| places.note_files(name)).into_iter().flatten().rev();
        files.filter(|file| self.entry(file).ok().flatten().is_some_and(|it| it.is_file() && it.is_trusted()))
    }
}

impl Writer {
    /// Adds to a note that begins with `head`, and says whether that has worked.
    pub(super) fn extend_note(&self, name: &str, head: &str, addition: &str) -> bool {
        let extend = |file: &Utf8PathBuf| {
            let mut start = vec![0; head.len()];
            self.open(file).ok()?.read_exact(&mut start).ok()?;
            (start == head.as_bytes())
                .then(|| self.unrecorded().append_to_file(file, addition.as_bytes()).ok())?
        };
        self.note_files(name).next().and_then(|file| extend(&file)).is_some()
    }

    /// No text removes the note. Without `makes_folder`, a host on which brine keeps nothing stays that way.
    pub(super) fn write_note(&self, name: &str, text: &str, makes_folder: bool) -> Result<()> {
        let Some([lasting, transient]) = self.places.as_ref().and_then(|places| places.note_files(name))
        else {
            return Ok(());
        };
        let host = self.unrecorded();
        let write = |file| host.replace_file(file, text.as_bytes(), Permissions::mode(0o600));
        if let Some(folder) = lasting.parent().filter(|_| makes_folder && !text.is_empty()) {
            let _ = host.make_dirs(folder, Permissions::mode(0o700));
        }
        match if text.is_empty() { host.remove(&lasting) } else { write(&lasting) } {
            Ok(()) if host.entry(&transient)?.is_none_or(|entry| !entry.is_trusted()) => Ok(()),
            Ok(()) => host.remove(&transient),
            Err(cause) => write(&transient).map_err(|_| cause),
        }
    }
}
