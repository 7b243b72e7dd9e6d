//! `mount.mounted`

use camino::{Utf8Path, Utf8PathBuf};

use super::functions::make_point;
use super::{Persist, require_point, require_source};
use crate::arguments::{FromValue, NonEmpty, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::pattern::{Flags, Regex};
use crate::system::Reader;
use crate::system::storage::fstab::{Fstab, Line};
use crate::system::storage::mounts::Mount;
use crate::system::storage::options::{Options, key};
use crate::value::Map;

arguments! {
    /// Ensures that a file system is mounted, with these options. With `watch`, remounts it.
    pub(super) struct Mounted {
        /// The mount point.
        name: String,
        /// A path, a tag such as `UUID=…`, or a remote share.
        device: String,
        /// The file system's type.
        fstype: String,
        /// Make the mount point if it is missing.
        mkmnt: bool = false,
        /// A list, or options with commas between them.
        opts: Options = "defaults",
        /// The fifth field of its line.
        dump: u32 = 0_u32,
        /// The sixth field: the order of checks at boot.
        pass_num: u32 = 0_u32,
        /// The fstab file.
        config: Utf8PathBuf = "/etc/fstab",
        /// Give it a line in fstab.
        persist: bool = true,
        /// Mount it now.
        mount: bool = true,
        /// The user to mount it as.
        user: NonEmpty<String>,
        /// The fields that tell which line is meant; by default the mount point, or else a block device.
        match_on: Vec<String>,
        /// Patterns for other names of the device, which are no reason to unmount it.
        device_name_regex: Vec<String>,
        /// Options that the kernel does not show.
        extra_mount_invisible_options: Options = "",
        /// Names of options whose values the kernel does not show.
        extra_mount_invisible_keys: Options = "",
        /// The same, for each type of file system.
        extra_mount_ignore_fs_keys: Map = Map::new(),
        /// For an option, how the kernel shows it.
        extra_mount_translate_options: Map = Map::new(),
        /// As `extra_mount_invisible_options`.
        hidden_opts: Options = "",
        /// No effect: a bind mount's line has only the options given.
        _bind_mount_copy_active_opts: bool = true,
        /// Unmount another device that is mounted there, as Salt always does.
        force: bool = false,
    }
}

enum Step {
    Mount,
    /// With the options that undo earlier ones, and the reason.
    Remount(Vec<String>, String),
    /// Unmount first, for this reason.
    Replace(String),
}

pub(super) struct Mounting {
    makes_point: bool,
    step: Option<Step>,
    edit: Option<Persist>,
}

impl Mounted {
    fn line(&self) -> Line {
        let line = Line::new(&self.device, &self.name, &self.fstype);
        Line { options: self.opts.clone(), dump: self.dump, pass: self.pass_num, ..line }
    }

    /// The options that are not in force. One that the kernel cannot vouch for counts unless it is among `trusted`.
    fn lacking(&self, host: &Reader, mount: &Mount, trusted: &Options) -> Result<Options> {
        let ignored = self.extra_mount_ignore_fs_keys.get(self.fstype.as_str()).cloned().unwrap_or_default();
        let ignored = Options::from_value(ignored)?;
        let hidden = [
            &self.hidden_opts,
            &self.extra_mount_invisible_options,
            &self.extra_mount_invisible_keys,
            &ignored,
        ];
        let is_lacking = |option: &&String| {
            let shown = self.extra_mount_translate_options.text(option).unwrap_or(option);
            !hidden.iter().any(|hidden| hidden.has(option) || hidden.has(key(option)))
                && !mount.honours(host, shown).unwrap_or_else(|| trusted.has(option))
        };
        Ok(Options(self.opts.0.iter().filter(is_lacking).cloned().collect()))
    }

    fn is_wanted_device(&self, host: &Reader, mount: &Mount) -> Result<bool> {
        for pattern in &self.device_name_regex {
            if Regex::new(pattern, Flags::default())?.match_start(&mount.source)?.is_some() {
                return Ok(true);
            }
        }
        mount.is_of(host, &self.line())
    }

    /// `earlier` is the options that fstab had for it.
    fn step(&self, host: &Reader, mount: &Mount, earlier: &Options, reacts: bool) -> Result<Option<Step>> {
        if !self.is_wanted_device(host, mount)? {
            if !self.force {
                return Err(error!("{} is mounted at {}, not {}", mount.source, self.name, self.device)
                    .hint("if that is the same device, put its name in `device_name_regex`; `force: True` unmounts it"));
            }
            return Ok(Some(Step::Replace(format!(
                "{} was mounted there, not {}",
                mount.source, self.device
            ))));
        }
        let undoing = self.opts.undoing(earlier, mount);
        let differing = [self.lacking(host, mount, earlier)?.without_secrets().0, undoing.clone()].concat();
        let reason = match differing.join(",") {
            options if !options.is_empty() => format!("options ({options}) changed"),
            _ if reacts => "a watched state changed".into(),
            _ => return Ok(None),
        };
        Ok(Some(if mount.cannot_remount() { Step::Replace(reason) } else { Step::Remount(undoing, reason) }))
    }

    fn plan(&self, host: &Reader, reacts: bool) -> Result<Verdict<Mounting>> {
        let (line, fstab) = (self.line(), Fstab::load(host, &self.config)?);
        line.validate()?;
        let point = &line.point;
        let earlier = fstab.lines().filter(|old| self.persist && old.is_at(point)).last();
        let edit =
            if self.persist { Persist::set(fstab, &line, &self.match_on, false, "update")? } else { None };
        let step = match host.mount_at(point)? {
            _ if !self.mount => None,
            Some(mount) => {
                self.step(host, &mount, &earlier.map(|old| old.options).unwrap_or_default(), reacts)?
            }
            None => Some(Step::Mount),
        };
        let makes_point = self.mkmnt && host.entry(point)?.is_none();

        let mut changes = Persist::describe(edit.as_ref());
        if makes_point {
            changes.set("mkmnt", point);
        }
        if let Some(Step::Remount(_, reason) | Step::Replace(reason)) = &step {
            changes.set("umount", reason);
        }
        let comment = match &step {
            // Its device is looked for first, so that nothing is unmounted for one that is missing.
            Some(Step::Mount | Step::Replace(_)) => {
                if !self.mkmnt {
                    require_point(host, point, "set `mkmnt: True`")?;
                }
                changes.set("mount", &self.device);
                format!("{point} would be mounted{}", require_source(host, &line)?)
            }
            Some(Step::Remount(..)) => format!("{point} would be remounted"),
            None if edit.is_some() => format!("{point} would be written to {}", self.config),
            None if makes_point => format!("{point} would be made"),
            None => return Ok(Verdict::in_place(format!("{point} is as wanted"))),
        };
        let made = Utf8Path::new(point).ancestors().filter(|_| makes_point);
        let made = Vec::from_iter(made.map(|path| Creation::Directory(path.into())));
        Ok(Verdict::change(Mounting { makes_point, step, edit }, comment, changes).creating(made))
    }

    fn take(&self, step: Step, on: &mut Apply) -> Result<()> {
        let (line, user) = (self.line(), self.user.0.as_deref());
        if let Step::Replace(reason) = &step {
            on.host.unmount(&line.point, false, user)?;
            on.changed("umount", format!("Unmounted because {reason}"));
        }
        if let Step::Remount(undoing, reason) = step {
            on.host.mount(&line, &[vec!["remount".into()], undoing].concat(), user)?;
            on.changed("umount", format!("Remounted because {reason}"));
        } else {
            on.host.mount(&line, &[], user)?;
            on.changed("mount", true);
        }
        // With `nofail`, mount succeeds whatever happens.
        let Some(mount) = on.host.mount_at(&line.point)? else {
            on.changes.take("mount");
            return Err(error!("mount succeeded, but nothing is mounted at {}", line.point).hint("see dmesg"));
        };
        let lacking = self.lacking(on.host, &mount, &self.opts)?;
        if !lacking.0.is_empty() {
            return Err(error!("{} is mounted, but without {}", line.point, lacking.text())
                .hint("its file system takes that only on a fresh mount, or not at all: unmount it, or use `hidden_opts`"));
        }
        if !self.is_wanted_device(on.host, &mount)? {
            on.warnings.push(format!(
                "the kernel calls this device {} (put that in `device_name_regex`, or the next run takes it for another)",
                mount.source
            ));
        }
        Ok(())
    }
}

impl State for Mounted {
    type Change = Mounting;

    const REACTS: bool = true;

    fn check(&self, on: &Inspect) -> Result<Verdict<Mounting>> {
        self.plan(on.host, false)
    }

    fn react(&self, on: &Inspect) -> Result<Verdict<Mounting>> {
        self.plan(on.host, true)
    }

    // A line that cannot be mounted would stop the next boot, so fstab comes last.
    fn apply(&self, plan: Mounting, on: &mut Apply) -> Result<String> {
        let point = self.line().point;
        if plan.makes_point {
            make_point(on.host, &point, self.user.0.as_deref())?;
            on.changed("mkmnt", &point);
        }
        if let Some(step) = plan.step {
            self.take(step, on)?;
            on.changes.take("mkmnt");
        }
        Persist::save(plan.edit, on).map(|()| format!("{point} is now as wanted"))
    }
}
