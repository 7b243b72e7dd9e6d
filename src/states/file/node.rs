//! `file.mknod`.

use super::access::{Access, Account};
use super::change::{FileChange, Operation};
use super::functions::node::NodeKind;
use super::path;
use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::files::{Kind, Location, Mode};
use crate::value::map;

arguments! {
    /// Makes a device or a named pipe, and sets its owner and mode.
    pub(super) struct Mknod {
        /// Its absolute path.
        name: String,
        /// `c` for a character device, `b` for a block device or `p` for a pipe.
        ntype: NodeKind,
        /// The device's major number.
        major: u32 = 0_u32,
        /// Its minor number.
        minor: u32 = 0_u32,
        /// The owner, by name or number.
        user: Account,
        /// The group, by name or number.
        group: Account,
        /// Octal permissions.
        mode: Mode = Mode(0o600),
    }
}

impl State for Mknod {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let name = path::absolute(on.host, &self.name)?;
        let (at, kind, numbers) = (Location::from(&name), self.ntype.0.clone(), (self.major, self.minor));
        let access = Access::new(on.host, &self.user, &self.group, Some(self.mode))?;
        let mut plan = FileChange::new(&name);
        match on.host.entry(&at)? {
            Some(entry)
                if entry.kind == kind && (kind == Kind::Pipe || on.host.device_numbers(&at)? == numbers) =>
            {
                plan.ensure_access(on.host, &at, &entry, &access)?;
            }
            Some(entry) => {
                return Err(
                    error!("{name} is {} other than the one asked for", entry.noun()).hint("remove it first")
                );
            }
            None => {
                plan.ensure_parent(on.host, &name, None)?;
                plan.verb = "created";
                plan.creates(Creation::File, &name);
                plan.add(
                    Operation::MakeNode { at, kind, numbers, wanted: access.permissions },
                    map! { "new" => name },
                );
            }
        }
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}
