//! `blockdev.formatted` and `partition.*`: what a device holds.

mod partition;

use crate::arguments::arguments;
use crate::contract::steps::Steps;
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, old_and_new, state};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::process::Command;

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[partition::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[state::<Formatted>("blockdev.formatted")];

arguments! {
    /// Makes a file system on a device, unless it has one of this type.
    struct Formatted {
        /// The device.
        name: String,
        /// The type, for which the host has a `mkfs`.
        fs_type: String = "ext4",
        /// Destroy another file system, a partition table or whatever else the device holds.
        force: bool = false,
        /// The size of an inode, for ext and XFS.
        inode_size: Option<u32>,
        /// For ext, 0 fills the tables of inodes at once.
        lazy_itable_init: Option<u32>,
        /// For FAT, 12, 16 or 32.
        fat: Option<u32>,
    }
}

impl Formatted {
    fn command(&self, program: &str) -> Command {
        let (is_ext, is_xfs) = (self.fs_type.starts_with("ext"), self.fs_type == "xfs");
        let force = [(is_ext, "-F"), (is_xfs || self.fs_type == "btrfs", "-f")]
            .into_iter()
            .find(|(is_it, _)| *is_it && self.force);
        let options = [
            self.inode_size.map(|size| {
                if is_xfs { ["-i".into(), format!("size={size}")] } else { ["-I".into(), size.to_string()] }
            }),
            self.lazy_itable_init.map(|lazy| ["-E".into(), format!("lazy_itable_init={lazy}")]),
            self.fat.map(|bits| ["-F".into(), bits.to_string()]),
        ];
        Command::new(program)
            .args(force.map(|(_, flag)| flag))
            .args(options.into_iter().flatten().flatten())
            .arg(&self.name)
    }
}

impl State for Formatted {
    type Change = Steps;

    fn check(&self, on: &Inspect) -> Result<Verdict<Steps>> {
        let Self { name, fs_type, .. } = self;
        if !name.starts_with('/') || on.host.followed(name)?.is_none() {
            return Err(error!("there is no device {name}")
                .hint("check the path")
                .lacking(Creation::File(name.into())));
        }
        let (steps, old) = (Steps::new(name), on.host.content_of(name)?);
        if old.as_deref() == Some(if ["fat", "msdos"].contains(&fs_type.as_str()) { "vfat" } else { fs_type })
        {
            return steps.verdict();
        }
        if let Some(old) = old.as_ref().filter(|_| !self.force) {
            return Err(error!("{name} holds {old}").hint("set `force: True` to destroy that"));
        }
        let program = format!("mkfs.{fs_type}");
        if fs_type.contains('/') || on.host.which(&program).is_none() {
            return Err(error!("the host has no {program}")
                .hint("install it first")
                .lacking(Creation::Unknown));
        }
        steps
            .running(
                format!("formatted with {fs_type}"),
                old_and_new(old.unwrap_or_default(), fs_type),
                self.command(&program),
            )
            .verdict()
    }

    fn apply(&self, steps: Steps, on: &mut Apply) -> Result<String> {
        steps.apply(self, on)
    }
}
