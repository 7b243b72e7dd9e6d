//! Reactions that a change has made due, kept on the host until they are made, in case the run is cut off.

use std::collections::BTreeSet;
use std::sync::Mutex;

use camino::{Utf8Path, Utf8PathBuf};
use sha2::{Digest, Sha256};

use crate::protocol::{RequisiteKind, Step};
use crate::system::files::Permissions;
use crate::system::{Writer, locked};

/// The file is this line, and then a line for each debt.
const HEADER: &str = "brine-owed 1";

/// A step that reacts when another changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Watch {
    pub watcher: usize,
    pub source: usize,
    /// Whether it reacts at the end of the walk, and not in its own turn.
    pub listens: bool,
}

pub(super) struct Debts<'a> {
    host: &'a Writer,
    steps: &'a [Step],
    /// `None` in a dry run.
    file: Option<Utf8PathBuf>,
    /// For each step, the watches that it is a part of.
    watches: Vec<Vec<Watch>>,
    inherited: BTreeSet<String>,
    owed: Mutex<BTreeSet<String>>,
}

impl<'a> Debts<'a> {
    pub fn load(host: &'a Writer, steps: &'a [Step], folder: Option<&Utf8Path>, dry_run: bool) -> Self {
        use RequisiteKind::*;
        let mut watches = vec![Vec::new(); steps.len()];
        for (index, step) in steps.iter().enumerate() {
            for requisite in step.requisites.iter().filter(|requisite| requisite.step < steps.len()) {
                let (watcher, source, listens) = match requisite.kind {
                    Watch | WatchAny | OnChanges | OnChangesAny => (index, requisite.step, false),
                    Listen => (index, requisite.step, true),
                    ListenIn => (requisite.step, index, true),
                    _ => continue,
                };
                for end in [watcher, source] {
                    watches[end].push(self::Watch { watcher, source, listens });
                }
            }
        }
        let file = folder.map(|folder| folder.join("owed"));
        let text = file.as_ref().and_then(|file| host.read_text(file).ok()?).unwrap_or_default();
        let lines = text.strip_prefix(HEADER).unwrap_or_default().split_whitespace();
        let inherited: BTreeSet<_> = lines.map(String::from).collect();
        let owed = Mutex::new(inherited.clone());
        Self { host, steps, file: file.filter(|_| !dry_run), watches, inherited, owed }
    }

    pub fn watching(&self, source: usize) -> impl Iterator<Item = Watch> {
        self.watches[source].iter().copied().filter(move |watch| watch.source == source)
    }

    /// Whether an earlier run made the change and not the reaction.
    pub fn is_inherited(&self, watch: Watch) -> bool {
        !self.inherited.is_empty() && self.inherited.contains(&self.name(watch))
    }

    /// Before `source` changes.
    pub fn incur(&self, source: usize) {
        self.update(|owed| owed.extend(self.watching(source).map(|watch| self.name(watch))));
    }

    /// When `source` has made no change after all.
    pub fn cancel(&self, source: usize) {
        self.strike(self.watching(source).filter(|watch| !self.is_inherited(*watch)));
    }

    /// When `watcher` has had its turn. One that a failure kept from running still owes what it inherited.
    pub fn settle(&self, watcher: usize, listens: bool, ran: bool) {
        let own =
            self.watches[watcher].iter().filter(|watch| watch.watcher == watcher && watch.listens == listens);
        self.strike(own.copied().filter(|watch| ran || !self.is_inherited(*watch)));
    }

    fn strike(&self, watches: impl Iterator<Item = Watch>) {
        if !locked(&self.owed).is_empty() {
            self.update(|owed| watches.for_each(|watch| _ = owed.remove(&self.name(watch))));
        }
    }

    /// A digest, since a state's name may hold a secret.
    fn name(&self, watch: Watch) -> String {
        let [watcher, source] = [watch.watcher, watch.source].map(|step| self.steps[step].key());
        hex::encode(&Sha256::digest(format!("{watcher}\0{source}\0{}", watch.listens))[..16])
    }

    /// A host that cannot keep the file is no worse off than without it, so that is no error.
    fn update(&self, change: impl FnOnce(&mut BTreeSet<String>)) {
        let Some(file) = &self.file else { return };
        let mut owed = locked(&self.owed);
        let count = owed.len();
        change(&mut owed);
        if owed.len() == count {
            return;
        }
        let text = owed.iter().fold(format!("{HEADER}\n"), |text, debt| text + debt + "\n");
        let _ = match file.parent().filter(|_| !owed.is_empty()) {
            None => self.host.remove(file),
            Some(folder) => (self.host.make_dirs(folder, Permissions::mode(0o700)))
                .and_then(|()| self.host.replace_file(file, text.as_bytes(), Permissions::mode(0o600))),
        };
    }
}
