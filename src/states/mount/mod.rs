//! `mount.*`

mod fstab;
mod functions;
mod mounted;
mod swap;

use camino::Utf8PathBuf;

use crate::arguments::{NonEmpty, arguments};
use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, old_and_new, state};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::storage::fstab::{Fstab, Line, Outcome};
use crate::value::{Map, map};
use functions::mounted_from;

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], ..Family::DEFAULT };

static STATES: &[StateEntry] = &[
    state::<fstab::Absent>("mount.fstab_absent"),
    state::<fstab::Present>("mount.fstab_present"),
    state::<mounted::Mounted>("mount.mounted"),
    state::<swap::Swap>("mount.swap"),
    state::<Unmounted>("mount.unmounted"),
];

/// An edit of fstab that is yet to be saved.
pub(super) struct Persist {
    fstab: Fstab,
    old: Option<Line>,
    new: Option<Line>,
    /// What Salt calls it in `changes`.
    word: &'static str,
}

impl Persist {
    /// `None` if fstab has the line. `changed` is the word for replacing one.
    fn set(
        mut fstab: Fstab,
        line: &Line,
        match_on: &[String],
        keep: bool,
        changed: &'static str,
    ) -> Result<Option<Self>> {
        let (old, word) = match fstab.set(line, match_on, keep)? {
            Outcome::Present => return Ok(None),
            Outcome::New => (None, "new"),
            Outcome::Changed(old) => (Some(old), changed),
        };
        fstab.file.bytes()?;
        Ok(Some(Self { fstab, old, new: Some(line.clone()), word }))
    }

    fn remove(mut fstab: Fstab, point: &str, device: Option<&str>, word: &'static str) -> Option<Self> {
        let old = fstab.remove(point, device)?;
        Some(Self { fstab, old: Some(old), new: None, word })
    }

    fn describe(edit: Option<&Self>) -> Map {
        let Some(Self { old, new, .. }) = edit else { return Map::new() };
        map! { "persist" => old_and_new(old.as_ref().map(Line::shown), new.as_ref().map(Line::shown)) }
    }

    fn save(edit: Option<Self>, on: &mut Apply) -> Result<()> {
        if let Some(edit) = edit {
            edit.fstab.file.save_public(on.host)?;
            on.changed("persist", edit.word);
        }
        Ok(())
    }
}

/// Fails unless the line's device is there, or may come. Returns what a dry run adds to its comment.
fn require_source(host: &Reader, line: &Line) -> Result<&'static str> {
    let path = Utf8PathBuf::from(&line.device);
    if host.has_source(line)? {
        Ok("")
    } else if host.may_appear(&Creation::File(path.clone())) || host.is_pending(&Creation::Directory(path)) {
        Ok(", if an earlier state brings its device")
    } else {
        Err(error!("there is no {}", line.device).hint("`disk.blkid` lists the devices"))
    }
}

fn require_point(host: &Reader, point: &str, hint: &str) -> Result<()> {
    let foreseen = [Creation::Directory(point.into()), Creation::File(point.into())];
    if host.followed(point)?.is_some() || foreseen.iter().any(|creation| host.may_appear(creation)) {
        return Ok(());
    }
    Err(error!("the mount point {point} does not exist").hint(hint))
}

arguments! {
    /// Ensures that nothing is mounted at a path.
    struct Unmounted {
        /// The mount point.
        name: String,
        /// Only if it is this device.
        device: NonEmpty<String>,
        /// The fstab file.
        config: Utf8PathBuf = "/etc/fstab",
        /// Remove its line from fstab too.
        persist: bool = false,
        /// The user to unmount it as.
        user: NonEmpty<String>,
    }
}

impl State for Unmounted {
    type Change = Option<Persist>;

    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        let (name, device) = (&self.name, self.device.0.as_deref());
        if !name.starts_with('/') {
            return Err(error!("the mount point '{name}' is not absolute").hint("start it with `/`"));
        }
        let fstab = self.persist.then(|| Fstab::load(on.host, &self.config)).transpose()?;
        let edit = fstab.and_then(|fstab| Persist::remove(fstab, name, device, "purged"));
        let mut changes = Persist::describe(edit.as_ref());
        let comment = match mounted_from(on.host, name, device)? {
            Some(mount) => {
                changes.set("umount", old_and_new(mount.source, ()));
                format!("{name} would be unmounted")
            }
            None if edit.is_some() => format!("{name} would be removed from {}", self.config),
            None => return Ok(Verdict::in_place(format!("{name} is already unmounted"))),
        };
        Ok(Verdict::change(edit, comment, changes).creating([Creation::Unmounting]))
    }

    fn apply(&self, edit: Self::Change, on: &mut Apply) -> Result<String> {
        let (name, mut last) = (&self.name, None);
        // Several file systems may lie on top of each other.
        while let Some(mount) = mounted_from(on.host, name, self.device.0.as_deref())? {
            if last.replace(mount.id.clone()) == Some(mount.id) {
                return Err(
                    error!("umount succeeded, but {name} is still mounted").hint("see `mount.active`")
                );
            }
            on.host.unmount(name, false, self.user.0.as_deref())?;
            on.changed("umount", true);
        }
        Persist::save(edit, on).map(|()| format!("{name} is no longer mounted"))
    }
}
