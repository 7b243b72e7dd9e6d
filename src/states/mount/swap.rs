//! `mount.swap`

use camino::Utf8PathBuf;

use super::functions::describe_swap;
use super::{Persist, require_source};
use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict, old_and_new};
use crate::error::Result;
use crate::system::storage::fstab::{Fstab, Line};

arguments! {
    /// Ensures that the kernel swaps to a device or file, which mkswap must have prepared.
    pub(super) struct Swap {
        /// The device or file, or a tag such as `LABEL=swap`.
        name: String,
        /// Give it a line in fstab, unless it has one.
        persist: bool = true,
        /// The fstab file.
        config: Utf8PathBuf = "/etc/fstab",
    }
}

impl State for Swap {
    type Change = Option<Persist>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        let (name, line) = (&self.name, Line::new(&self.name, "none", "swap"));
        line.validate()?;
        let mut edit = None;
        if self.persist {
            let (fstab, devices) = (Fstab::load(on.host, &self.config)?, on.host.devices_named(name)?);
            // An installer lists it by its UUID, and a second line would fail the boot's swap unit.
            let is_it = |old: Line| {
                old.kind == "swap"
                    && on
                        .host
                        .devices_named(&old.device)
                        .is_ok_and(|own| own.iter().any(|it| devices.contains(it)))
            };
            if !fstab.lines().any(is_it) {
                edit = Persist::set(fstab, &line, &[], false, "update")?;
            }
        }
        let mut changes = Persist::describe(edit.as_ref());
        let comment = if on.host.swap_on(name)?.is_none() {
            changes.set("active", old_and_new(false, true));
            format!("Swap {name} would be activated{}", require_source(on.host, &line)?)
        } else if edit.is_some() {
            format!("Swap {name} would be added to {}", self.config)
        } else {
            return Ok(Verdict::in_place(format!("Swap {name} is already active")));
        };
        Ok(Verdict::change(edit, comment, changes))
    }

    fn apply(&self, edit: Self::Change, on: &mut Apply) -> Result<String> {
        if on.host.swap_on(&self.name)?.is_none() {
            on.changes = describe_swap(&on.host.start_swap(&self.name, None)?);
        }
        Persist::save(edit, on).map(|()| format!("Swap {} is active", self.name))
    }
}
