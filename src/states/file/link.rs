//! `file.symlink` and `file.hardlink`.

use camino::{Utf8Path, Utf8PathBuf};

use super::access::{Access, Account};
use super::change::{FileChange, Operation, in_the_way};
use super::path;
use super::security::WindowsAccess;
use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::files::{Entry, Location, Mode, Permissions, folded};
use crate::system::machine::require_unix;
use crate::value::{Map, map};

arguments! {
    /// Makes a symbolic link, or points it elsewhere, in one step.
    pub(super) struct Symlink {
        /// The link's absolute path.
        name: String,
        /// What it points to, which need not exist.
        target: Utf8PathBuf,
        /// Replace a file or a whole directory that is in the way.
        force: bool = false,
        /// Replace a file that is in the way.
        atomic: bool = false,
        /// Move what is in the way to this path, or to this name beside it.
        backupname: Option<String>,
        /// Make missing parent directories.
        makedirs: bool = false,
        /// The link's owner; by default the user that brine runs as.
        user: Account,
        /// Another name for `user`.
        owner: Account,
        /// The link's group; by default the owner's.
        group: Account,
        /// Without `user` or `group`, keep those of the link that is there.
        inherit_user_and_group: bool = false,
        /// Octal permissions for the parents that `makedirs` makes.
        mode: Option<Mode>,
        windows: ..WindowsAccess,
        /// No effect: a link that leads nowhere always counts as there.
        _follow_symlinks: bool = true,
    }
    lacks: disallow_copy_and_unlink
}

impl State for Symlink {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let name = path::absolute(on.host, &self.name)?;
        if name.parent().is_some_and(|parent| parent.join(&self.target) == name) {
            return Err(error!("{name} would be a link to itself").hint("check `target`"));
        }
        let mut old = on.host.entry(&name)?;
        let old_link = old.as_ref().filter(|entry| entry.link_target().is_some());
        self.mode.map_or(Ok(()), |_| require_unix("`mode`"))?;
        let asked = self.windows.asked(false);
        let mut owner = Access::with_windows(on.host, (self.user.or(&self.owner), &self.group, None), asked)?;
        match old_link.filter(|_| self.inherit_user_and_group) {
            Some(link) => owner.permissions = owner.permissions.or(Permissions::of(link)),
            None => owner = owner.or_default_owner(on.host)?,
        }
        let owner = owner.with_mode(None);
        let mut plan = FileChange::new(&name);
        plan.ensure_parent(on.host, &name, self.makedirs.then_some(owner.with_mode(self.mode).permissions))?;
        if let Some(backup) = self.backupname.as_ref().filter(|_| old.is_some() && old_link.is_none()) {
            plan.move_aside(on.host, &name, backup, self.force)?;
            old = None;
        }
        let force = self.force || (self.atomic && !old.as_ref().is_some_and(Entry::is_directory));
        ensure(&mut plan, on.host, (&(&name).into(), old), &self.target, &owner, force)?;
        if on.host.is_directory(name.parent().unwrap_or(&name).join(&self.target)) {
            // Any path may then exist below the link.
            plan.creates(|_| Creation::Unknown, &name);
        }
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

/// Plans whatever makes `at`, where `old` is now, a link to `target`.
pub(super) fn ensure(
    plan: &mut FileChange,
    host: &Reader,
    (at, old): (&Location, Option<Entry>),
    target: &Utf8Path,
    owner: &Access,
    force: bool,
) -> Result<()> {
    let mut foreseen = "new";
    if let Some(entry) = old {
        match entry.link_target() {
            Some(current) if folded(current) == folded(target) => {
                if !owner.differences(&entry).is_empty() {
                    let changes = map! { "ownership" => owner.owner() };
                    plan.add(Operation::SetPermissions(at.clone(), owner.permissions), changes);
                }
                return plan.secure(host, at, &owner.security);
            }
            Some(_) => foreseen = "change",
            None if !force => return Err(in_the_way(at, &entry)),
            None if entry.is_directory() => plan.add(Operation::Remove(at.clone()), Map::new()),
            None => {}
        }
    }
    plan.verb = "linked";
    plan.foreseen.set(foreseen, at.to_string());
    plan.creates(Creation::File, at);
    plan.creates(Creation::Directory, at);
    let link = Operation::Link { at: at.clone(), target: target.to_owned() };
    plan.add_unforeseen(link, map! { "new" => at.to_string() });
    plan.add(Operation::SetPermissions(at.clone(), owner.permissions), Map::new());
    plan.secure_new(at, &owner.security);
    Ok(())
}

arguments! {
    /// Gives a file another name.
    pub(super) struct Hardlink {
        /// The new name's absolute path.
        name: String,
        /// The file's absolute path.
        target: String,
        /// Replace another file that is in the way.
        force: bool = false,
        /// Make missing parent directories.
        makedirs: bool = false,
        /// Their owner.
        user: Account,
        /// Their group.
        group: Account,
        /// Their octal permissions.
        dir_mode: Option<Mode>,
    }
}

impl State for Hardlink {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let name = path::absolute(on.host, &self.name)?;
        let target = path::through_link(on.host, &path::absolute(on.host, &self.target)?)?;
        let Some(file) = on.host.entry(&target)? else {
            return FileChange::awaiting(on.host, &target)?.verdict(on.host);
        };
        if file.is_directory() || on.host.is_directory(&name) {
            return Err(error!("a directory cannot be either end of a hard link").hint("use file.symlink"));
        }
        let mut plan = FileChange::new(&name);
        let mut changes = map! { "new" => &name };
        plan.foreseen = changes.clone();
        match on.host.entry(&name)? {
            Some(entry) if entry.identity == file.identity => return plan.verdict(on.host),
            Some(entry) if entry.names > 1 => plan.foreseen = map! { "change" => &name },
            Some(entry) if self.force => changes.set("forced", format!("Replaces {}", entry.noun())),
            Some(entry) => return Err(in_the_way(&name, &entry)),
            None => {}
        }
        let parents =
            Access::new(on.host, &self.user, &self.group, self.dir_mode)?.or_default_owner(on.host)?;
        plan.ensure_parent(on.host, &name, self.makedirs.then_some(parents.permissions))?;
        plan.verb = "linked";
        plan.creates(Creation::File, &name);
        plan.add_unforeseen(Operation::HardLink { at: name.into(), target }, changes);
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}
