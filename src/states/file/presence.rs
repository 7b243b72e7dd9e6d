//! Whether a path is there at all: `file.absent`, `touch`, `exists` and `missing`.

use std::time::Duration;

use super::plan::{FilePlanner, Operation, Plan};
use super::write::Write;
use crate::arguments::arguments;
use crate::error::{Result, error};
use crate::functions::file::change::moment;
use crate::functions::file::path;
use crate::states::Inspect;
use crate::system::Creation;
use crate::system::files::Permissions;
use crate::value::{Map, map};

arguments! {
    /// Removes a file, a link, or a directory with all that it holds.
    pub(super) struct Absent {
        /// The absolute path; wildcards are not expanded.
        name: String,
    }
}

impl FilePlanner for Absent {
    fn plan(&self, on: &Inspect) -> Result<Plan> {
        let name = path::absolute(on.host, &self.name)?;
        if name.file_name().is_none() {
            return Err(error!("brine will not remove {name}").hint("look for an empty variable in the path"));
        }
        if on.host.entry(&name)?.is_none() && !on.host.foresees(&Creation::File(name.clone())) {
            return Ok(Plan::idle(format!("{name} is already absent")));
        }
        let mut plan = Plan::new(&name);
        plan.verb = "removed";
        plan.add(Operation::Remove((&name).into()), map! { "removed" => name });
        Ok(plan)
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

impl FilePlanner for Touch {
    fn plan(&self, on: &Inspect) -> Result<Plan> {
        let name = path::absolute(on.host, &self.name)?;
        let real = path::through_link(on.host, &name)?;
        let mut plan = Plan::new(&name);
        let mut changes = Map::new();
        let is = |wanted: Option<Duration>, now: i64| {
            wanted.is_some_and(|time| Ok(time.as_secs()) == now.try_into())
        };
        match on.host.entry(&real)? {
            Some(entry) if is(self.atime, entry.accessed) && is(self.mtime, entry.modified) => {
                return Ok(plan);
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
        Ok(plan)
    }
}

arguments! {
    /// Fails unless a path exists.
    pub(super) struct Exists {
        /// The path.
        name: String,
    }
}

impl FilePlanner for Exists {
    fn plan(&self, on: &Inspect) -> Result<Plan> {
        let name = path::expand(on.host, &self.name)?;
        match on.host.followed(&name)? {
            Some(_) => Ok(Plan::idle(format!("{name} exists"))),
            None => Plan::awaiting(on.host, &name),
        }
    }
}

arguments! {
    /// Fails if a path exists.
    pub(super) struct Missing {
        /// The path.
        name: String,
    }
}

impl FilePlanner for Missing {
    fn plan(&self, on: &Inspect) -> Result<Plan> {
        let name = path::expand(on.host, &self.name)?;
        match on.host.followed(&name)? {
            Some(entry) => Err(error!("there is {} at {name}", entry.noun())),
            None => Ok(Plan::idle(format!("{name} does not exist"))),
        }
    }
}
