//! Whether a path is there at all: `file.absent`, `touch`, `exists` and `missing`.

use std::time::Duration;

use super::change::{FileChange, Operation};
use super::functions::change::moment;
use super::path;
use super::write::Write;
use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::files::Permissions;
use crate::value::{Map, map};

arguments! {
    /// Removes a file, a link, or a directory with all that it holds.
    pub(super) struct Absent {
        /// The absolute path; wildcards are not expanded.
        name: String,
    }
}

impl State for Absent {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let name = path::absolute(on.host, &self.name)?;
        if name.file_name().is_none() {
            return Err(error!("brine will not remove {name}").hint("look for an empty variable in the path"));
        }
        if on.host.entry(&name)?.is_none() && !on.host.is_pending(&Creation::File(name.clone())) {
            return FileChange::idle(format!("{name} is already absent")).verdict(on.host);
        }
        let mut plan = FileChange::new(&name);
        plan.verb = "removed";
        plan.add(Operation::Remove((&name).into()), map! { "removed" => name });
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

arguments! {
    /// Makes an empty file, or sets the times of one that exists.
    pub(super) struct Touch {
        /// The absolute path.
        name: String,
        /// The access time, in seconds since 1970; by default now.
        atime: Option<Duration>,
        /// The modification time, likewise.
        mtime: Option<Duration>,
        /// Make missing parent directories.
        makedirs: bool = false,
    }
}

impl State for Touch {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let name = path::absolute(on.host, &self.name)?;
        let real = path::through_link(on.host, &name)?;
        let mut plan = FileChange::new(&name);
        let mut changes = Map::new();
        let is = |wanted: Option<Duration>, now: i64| {
            wanted.is_some_and(|time| Ok(time.as_secs()) == now.try_into())
        };
        match on.host.entry(&real)? {
            Some(entry) if is(self.atime, entry.accessed) && is(self.mtime, entry.modified) => {
                return plan.verdict(on.host);
            }
            Some(_) => changes.set("touched", &name),
            None => {
                plan.ensure_parent(on.host, &real, self.makedirs.then_some(Permissions::KEEP))?;
                plan.add(Write::create(&real, String::new(), Permissions::KEEP), map! { "new" => &name });
                plan.creates(Creation::File, &name);
            }
        }
        plan.verb = "touched";
        let (accessed, modified) = (moment(self.atime)?, moment(self.mtime)?);
        plan.add(Operation::SetTimes { at: real.into(), accessed, modified }, changes);
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

arguments! {
    /// Fails unless a path exists.
    pub(super) struct Exists {
        /// The path.
        name: String,
    }
}

impl State for Exists {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let name = path::expand(on.host, &self.name)?;
        match on.host.followed(&name)? {
            Some(_) => FileChange::idle(format!("{name} exists")).verdict(on.host),
            None => FileChange::awaiting(on.host, &name)?.verdict(on.host),
        }
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

arguments! {
    /// Fails if a path exists.
    pub(super) struct Missing {
        /// The path.
        name: String,
    }
}

impl State for Missing {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let name = path::expand(on.host, &self.name)?;
        match on.host.followed(&name)? {
            Some(entry) => Err(error!("there is {} at {name}", entry.noun())),
            None => FileChange::idle(format!("{name} does not exist")).verdict(on.host),
        }
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}
