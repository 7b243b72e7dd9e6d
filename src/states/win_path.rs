//! `win_path.*`: folders in Windows' own `Path`.

use super::{Apply, Entry, Inspect, State, Verdict, undoable};
use crate::arguments::arguments;
use crate::error::Result;
use crate::functions::win_path::{Folder, stored};
use crate::value::{Map, map};

pub(super) static STATES: &[Entry] =
    &[undoable::<Exists>("win_path.exists"), undoable::<Absent>("win_path.absent")];

arguments! {
    /// Ensures that a folder is in the machine's `Path`.
    struct Exists {
        /// The folder.
        name: String,
        /// Its place, counted from 0, or from the end if negative; without it, any place will do.
        index: Option<i64>,
    }
}

impl State for Exists {
    type Action = Map;

    fn check(&self, on: &Inspect) -> Result<Verdict<Map>> {
        let (folder, old) = (Folder::new(on.host, &self.name)?, stored(on.host)?);
        let new = folder.placed(old.clone(), self.index);
        if new == old {
            return Ok(Verdict::in_place(format!("{} is already in Path", folder.name)));
        }
        let place = |folders: &[String]| {
            let origin = if self.index.is_some_and(i64::is_negative) { folders.len() } else { 0 };
            folder.position(folders).map(|position| position as i64 - origin as i64)
        };
        let changes = map! { "index" => map! { "old" => place(&old), "new" => place(&new) } };
        Ok(Verdict::change(changes.clone(), format!("{} would be put in Path", folder.name), changes))
    }

    fn apply(&self, changes: Map, on: &mut Apply) -> Result<String> {
        let folder = Folder::new(on.host, &self.name)?;
        folder.add(on.host, self.index)?;
        on.changes = changes;
        Ok(format!("{} was put in Path", folder.name))
    }
}

arguments! {
    /// Removes a folder from the machine's `Path`.
    struct Absent {
        /// The folder.
        name: String,
    }
}

impl State for Absent {
    type Action = ();

    fn check(&self, on: &Inspect) -> Result<Verdict<()>> {
        let name = &self.name;
        Ok(match Folder::new(on.host, name)?.position(&stored(on.host)?) {
            Some(_) => Verdict::change((), format!("{name} would leave Path"), map! { "removed" => name }),
            None => Verdict::in_place(format!("{name} is not in Path")),
        })
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        Folder::new(on.host, &self.name)?.remove(on.host)?;
        on.changed("removed", &self.name);
        Ok(format!("{} was removed from Path", self.name))
    }
}
