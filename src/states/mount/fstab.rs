//! Lines of fstab, whatever is mounted.

use camino::Utf8PathBuf;

use super::{Persist, require_point, require_source};
use crate::arguments::{NonEmpty, arguments};
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::storage::fstab::{Fstab, Line};
use crate::system::storage::options::Options;

/// The device as fstab is to name it.
fn device(host: &Reader, name: &str, by: &NonEmpty<String>) -> Result<String> {
    let Some(by) = &by.0 else { return Ok(name.into()) };
    let awaited =
        || host.may_appear(&Creation::File(name.into())).then(|| format!("{}=unknown", by.to_uppercase()));
    let missing = || error!("{name} has no {by}").hint("`disk.blkid` shows what it has");
    host.device_by(name, by)?.or_else(awaited).ok_or_else(missing)
}

arguments! {
    /// Ensures that fstab has a line.
    pub(super) struct Present {
        /// The device.
        name: String,
        /// The mount point.
        fs_file: String,
        /// The file system's type.
        fs_vfstype: String,
        /// Its options.
        fs_mntops: Options = "defaults",
        /// The fifth field.
        fs_freq: u32 = 0_u32,
        /// The sixth field: the order of checks at boot.
        fs_passno: u32 = 0_u32,
        /// Name the device by its `uuid`, `label`, `partuuid`, `partlabel` or `device`.
        mount_by: NonEmpty<String>,
        /// The fstab file.
        config: Utf8PathBuf = "/etc/fstab",
        /// Mount it when the line is new.
        mount: bool = true,
        /// The fields that tell which line is meant, as for `mount.mounted`.
        match_on: Vec<String>,
        /// Leave a line that is already there as it is.
        not_change: bool = false,
    }
}

impl State for Present {
    /// The edit, and the line if it is to be mounted.
    type Change = (Persist, Option<Line>);

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        let line = Line::new(&device(on.host, &self.name, &self.mount_by)?, &self.fs_file, &self.fs_vfstype);
        let line = Line { options: self.fs_mntops.clone(), dump: self.fs_freq, pass: self.fs_passno, ..line };
        let (config, point) = (&self.config, line.point.clone());
        let fstab = Fstab::load(on.host, config)?;
        let Some(edit) = Persist::set(fstab, &line, &self.match_on, self.not_change, "change")? else {
            return Ok(Verdict::in_place(format!("{point} is already in {config}")));
        };
        let mounts =
            self.mount && edit.old.is_none() && line.kind != "swap" && on.host.mount_at(&point)?.is_none();
        let mut comment = format!("{point} would be written to {config}");
        if mounts {
            require_point(on.host, &point, "make it with file.directory, or set `mount: False`")?;
            comment = format!("{comment} and mounted{}", require_source(on.host, &line)?);
        }
        let changes = Persist::describe(Some(&edit));
        Ok(Verdict::change((edit, mounts.then_some(line)), comment, changes))
    }

    // A line that cannot be mounted would stop the next boot, so it is tried first.
    fn apply(&self, (edit, line): Self::Change, on: &mut Apply) -> Result<String> {
        if let Some(line) = &line {
            on.host.mount(line, &[], None)?;
        }
        Persist::save(Some(edit), on)?;
        Ok(format!("{} was written to {}{}", self.fs_file, self.config, line.map_or("", |_| " and mounted")))
    }
}

arguments! {
    /// Ensures that fstab has no line for a device at a mount point.
    pub(super) struct Absent {
        /// The device.
        name: String,
        /// The mount point.
        fs_file: String,
        /// The line names the device by its `uuid`, `label`, `partuuid`, `partlabel` or `device`.
        mount_by: NonEmpty<String>,
        /// The fstab file.
        config: Utf8PathBuf = "/etc/fstab",
    }
}

impl State for Absent {
    type Change = Persist;

    fn check(&self, on: &Inspect) -> Result<Verdict<Persist>> {
        let (point, config) = (&self.fs_file, &self.config);
        let fstab = Fstab::load(on.host, config)?;
        // The device may be gone, and then cannot be asked for its tags.
        if !fstab.lines().any(|line| line.is_at(point)) {
            return Ok(Verdict::in_place(format!("{point} is not in {config}")));
        }
        let device = device(on.host, &self.name, &self.mount_by)?;
        let Some(edit) = Persist::remove(fstab, point, Some(&device), "removed") else {
            return Ok(Verdict::in_place(format!(
                "{point} is in {config}, but not with the device {device}"
            )));
        };
        let changes = Persist::describe(Some(&edit));
        Ok(Verdict::change(edit, format!("{point} would be removed from {config}"), changes))
    }

    fn apply(&self, edit: Persist, on: &mut Apply) -> Result<String> {
        Persist::save(Some(edit), on).map(|()| format!("{} was removed from {}", self.fs_file, self.config))
    }
}
