//! Copying and moving. A folder gets its name only when it is whole, and loses it before it is emptied.

use std::io::ErrorKind;

use camino::Utf8Path;

use super::drafts::draft_name;
use super::{Entry, Kind, Location, Permissions, os};
use crate::error::{Result, error};
use crate::system::process::Command;
use crate::system::{Reader, Writer};

type Wanted<'a> = dyn Fn(&Entry) -> Permissions + 'a;

const MOVING: &str = "move";

impl Reader {
    /// Whether a move between file systems was begun, and has not removed its source.
    pub fn is_half_moved(&self, from: &Utf8Path, to: &Utf8Path) -> Result<bool> {
        Ok(self.entry(from)?.is_some() && self.is_unfinished(&[MOVING, from.as_str(), to.as_str()])?)
    }
}

impl Writer {
    /// Copies a file, a link or a whole directory, into one that exists too. Each copy takes `wanted(original)`.
    pub fn copy(&self, from: &Location, to: &Location, wanted: &Wanted) -> Result<()> {
        let top = self.entry(from)?.ok_or_else(|| error!("cannot copy {from}: nothing is there"))?;
        if !top.is_directory() || self.entry(to)?.is_some() {
            return self.copy_each((from, top), to, wanted);
        }
        self.by_way_of_draft(to, |host, draft| {
            host.copy_each((from, top), draft, wanted)?;
            host.changed("make the directory", to.clone(), os::rename(draft, to))?;
            // Its files were labelled for the draft's name.
            if host.is_file("/sys/fs/selinux/enforce") && host.which("restorecon").is_some() {
                host.execute(&Command::new("restorecon").args(["-R", "--", &to.to_string()]))?.checked()?;
            }
            Ok(())
        })
    }

    fn copy_each(&self, (from, top): (&Location, Entry), to: &Location, wanted: &Wanted) -> Result<()> {
        let inside = if top.is_directory() { self.walk(from, |_| true)? } else { Vec::new() };
        let mut directories = Vec::new();
        for (original, entry) in [(from.clone(), top)].into_iter().chain(inside) {
            let relative = original.below().strip_prefix(from.below()).unwrap_or(original.below());
            let copy = if original == *from { to.clone() } else { to.child(relative) };
            match &entry.kind {
                Kind::File => self.replace_file(&copy, self.open(&original)?, wanted(&entry))?,
                Kind::Link(target) => {
                    self.replace_with_link(&copy, target)?;
                    self.set_permissions(&copy, wanted(&entry))?;
                }
                Kind::Directory => {
                    if self.entry(&copy)?.is_some_and(|there| there.is_directory()) {
                        continue;
                    }
                    // Windows would keep it private for good.
                    let private = if cfg!(windows) { Permissions::KEEP } else { Permissions::mode(0o700) };
                    self.make_dir(&copy, private)?;
                    directories.push((copy, wanted(&entry)));
                }
                _ => return Err(error!("cannot copy {original}: it is {}", entry.noun())),
            }
        }
        // Last, since a directory's own mode may forbid filling it.
        directories.into_iter().rev().try_for_each(|(copy, wanted)| self.set_permissions(copy, wanted))
    }

    /// Lends `work` a free name beside `at`, and removes what it leaves there. The journal sees only `at`.
    fn by_way_of_draft(
        &self,
        at: &Location,
        work: impl FnOnce(&Self, &Location) -> Result<()>,
    ) -> Result<()> {
        let draft = at.beside(&draft_name());
        self.list_drafts_beside(at);
        self.recording_tree(at, |host| work(host, &draft).and(host.remove(&draft)))
    }

    /// Moves anything, between file systems too.
    pub fn rename(&self, from: impl Into<Location>, to: impl Into<Location>) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        match self.recording_move(&from, &to, || os::rename(&from, &to))? {
            Err(cause) if cause.kind() == ErrorKind::CrossesDevices => {
                let work = [MOVING, &from.to_string(), &to.to_string()];
                self.begin_work(&work)?;
                self.move_by_copying(&from, &to).and_then(|()| self.finish_work(&work))
            }
            done => self.changed(&format!("move {from} to"), to, done),
        }
    }

    pub(super) fn move_by_copying(&self, from: &Location, to: &Location) -> Result<()> {
        if self.entry(from)?.is_none_or(|entry| !entry.is_directory()) {
            return self.copy(from, to, &Permissions::of).and_then(|()| self.remove(from));
        }
        if self.real_path(to.path())?.starts_with(self.real_path(from.path())?) {
            return Err(error!("cannot move {from} to {to}, which is inside it").hint("check both paths"));
        }
        self.refuse_mounts([from])?;
        self.copy(from, to, &Permissions::of)?;
        self.by_way_of_draft(from, |host, draft| match os::rename(from, draft) {
            // overlayfs cannot rename a directory of a lower layer.
            Err(cause) if cause.kind() == ErrorKind::CrossesDevices => host.remove(from),
            done => host.changed("remove", from.clone(), done),
        })
    }
}
