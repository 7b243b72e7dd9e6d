//! `win_path.*`: folders in Windows' own `Path`.

mod functions;

use crate::arguments::arguments;
use crate::contract::{Apply, Family, Inspect, Platform, State, StateEntry, Verdict, old_and_new, undoable};
use crate::error::Result;
use crate::value::{Map, map};
use functions::{Folder, stored};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Windows,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] =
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

/// The folder's index before and after.
#[derive(Clone, Copy)]
struct Move(Option<i64>, Option<i64>);

impl Move {
    fn changes(self) -> Map {
        map! { "index" => old_and_new(self.0, self.1) }
    }
}

impl State for Exists {
    type Change = Move;

    fn check(&self, on: &Inspect) -> Result<Verdict<Move>> {
        let (folder, old) = (Folder::new(on.host, &self.name)?, stored(on.host)?);
        let new = folder.placed(old.clone(), self.index);
        if new == old {
            return Ok(Verdict::in_place(format!("{} is already in Path", folder.name)));
        }
        let place = |folders: &[String]| {
            let origin = if self.index.is_some_and(i64::is_negative) { folders.len() } else { 0 };
            folder.position(folders).map(|position| position as i64 - origin as i64)
        };
        let moved = Move(place(&old), place(&new));
        Ok(Verdict::change(moved, format!("{} would be put in Path", folder.name), moved.changes()))
    }

    fn apply(&self, moved: Move, on: &mut Apply) -> Result<String> {
        let folder = Folder::new(on.host, &self.name)?;
        folder.add(on.host, self.index)?;
        on.changes = moved.changes();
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
    type Change = ();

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
