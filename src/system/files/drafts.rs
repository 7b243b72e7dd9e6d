//! Drafts and scratch files bear their process's mark, and their folders are listed, so that the next run can
//! remove those of one that was killed.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use camino::Utf8PathBuf;

use super::{Location, os};
use crate::sync::locked;
use crate::system::{Reader, Writer};

const MARK_DIGITS: usize = 12;
const LIST: &str = "drafts-";

static MARK: LazyLock<String> =
    LazyLock::new(|| format!("brine-{:0MARK_DIGITS$x}", fastrand::u64(..1 << 48)));

/// Programs that load a whole directory skip names that start with a dot or end in a tilde.
pub(super) fn draft_name() -> String {
    format!(".{}{:08x}~", *MARK, fastrand::u32(..))
}

#[derive(Default)]
pub(in crate::system) struct Drafts(Mutex<Option<List>>);

/// The mark, and then a folder on each line. It is locked for as long as its process lives.
struct List {
    path: Utf8PathBuf,
    file: File,
    folders: HashSet<PathBuf>,
}

impl Reader {
    /// How the name of a temporary file in `folder` must start.
    pub(in crate::system) fn scratch_prefix(&self, folder: &Path) -> &'static str {
        self.list_drafts_in(folder);
        &MARK
    }

    pub(super) fn list_drafts_beside(&self, at: &Location) {
        at.path().parent().inspect(|folder| self.list_drafts_in(folder));
    }

    /// A host that cannot keep the list still gets its files.
    fn list_drafts_in(&self, folder: &Path) {
        let mut list = locked(&self.drafts.0);
        if list.is_none() {
            *list = self.open_list();
        }
        if let Some(list) = list.as_mut()
            && list.folders.insert(folder.to_owned())
            && let Ok(folder) = std::path::absolute(folder)
        {
            let _ = list.file.write_all(format!("{}\n", folder.display()).as_bytes());
        }
    }

    fn open_list(&self) -> Option<List> {
        let places = self.places.as_ref().filter(|_| !self.is_rehearsal)?;
        places.note_files(&format!("{LIST}{:016x}", fastrand::u64(..)))?.into_iter().find_map(|path| {
            let mut file = os::create_private(path.as_ref()).ok()?;
            if file.try_lock().is_err() || writeln!(file, "{}", *MARK).is_err() {
                let _ = std::fs::remove_file(&path);
                return None;
            }
            Some(List { path, file, folders: HashSet::new() })
        })
    }
}

impl Writer {
    /// For when this process has no draft left.
    pub fn close_drafts(&self) {
        if let Some(List { path, file, .. }) = locked(&self.drafts.0).take() {
            drop(file);
            let _ = std::fs::remove_file(path);
        }
    }

    /// Removes the drafts of processes that have ended.
    pub fn sweep_drafts(&self) {
        for prefix in self.places.iter().filter_map(|places| places.note_files(LIST)).flatten() {
            let (folder, start) = (prefix.parent().unwrap_or(&prefix), prefix.file_name().unwrap_or(LIST));
            for list in self.named_like(folder.as_ref(), &|name| name.starts_with(start)) {
                self.sweep(&list);
            }
        }
    }

    fn sweep(&self, list: &Location) -> Option<()> {
        self.entry(list).ok()?.filter(|entry| entry.is_file() && entry.is_trusted())?;
        self.open(list).ok()?.try_lock().ok()?;
        let text = self.read_text(list).ok()??;
        let (mark, folders) = text.split_once('\n').unwrap_or_default();
        if mark.len() == MARK.len() && mark != *MARK {
            let is_draft = |name: &str| name.trim_start_matches('.').starts_with(mark);
            for folder in folders.lines() {
                self.named_like(folder.as_ref(), &is_draft).iter().try_for_each(|at| self.remove(at)).ok()?;
            }
        }
        self.remove(list).ok()
    }

    fn named_like(&self, folder: &Path, fits: &dyn Fn(&str) -> bool) -> Vec<Location> {
        let names = self.list(folder).unwrap_or_default().into_iter();
        names
            .filter(|name| name.to_str().is_some_and(fits))
            .map(|name| Location::from(folder).child(name))
            .collect()
    }
}
