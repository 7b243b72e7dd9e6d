//! Unpacking. It follows no link but those that the target was found with, whoever makes one and whenever.

use std::collections::HashSet;
use std::io::Read;
use std::time::{Duration, SystemTime};

use super::{Archive, Content, Member, Selection, Target};
use crate::error::{Result, error};
use crate::system::Writer;
use crate::system::files::{Mode, Permissions};
use crate::system::text::readable;

pub(crate) struct Manner<'a> {
    /// Take the archive's owners, if this process may give files away.
    pub keep_owners: bool,
    /// Take them by number, even where the host has an account of the stored name.
    pub numeric_owners: bool,
    /// The permission bits of the archive that are kept; `None` gives the system's default.
    pub mode_mask: Option<u32>,
    pub keep_times: bool,
    /// Leave a file that exists as it is.
    pub keep_existing: bool,
    /// Leave one that is newer than the archive's.
    pub keep_newer: bool,
    /// The user and group that a path gets in place of the archive's.
    pub owner: &'a dyn Fn(&str) -> Permissions,
}

impl Default for Manner<'_> {
    fn default() -> Self {
        Self {
            keep_owners: true,
            numeric_owners: false,
            mode_mask: Some(0o7777),
            keep_times: true,
            keep_existing: false,
            keep_newer: false,
            owner: &|_| Permissions::KEEP,
        }
    }
}

struct Extraction<'a> {
    host: &'a Writer,
    top: &'a Target,
    manner: &'a Manner<'a>,
    /// Those known to exist.
    directories: HashSet<String>,
    made: HashSet<String>,
    /// Done last, since a directory's own mode may forbid filling it, and filling it changes its time.
    unfinished: Vec<(Member, Permissions)>,
}

impl Writer {
    /// Unpacks into the directory `top`, and tells `done` each path. A directory that exists is left as it is.
    pub fn extract(
        &self,
        (archive, selection): (&Archive, &Selection),
        top: &Target,
        manner: &Manner,
        done: &mut dyn FnMut(&str),
    ) -> Result<()> {
        let (directories, made, unfinished) = Default::default();
        let mut extraction = Extraction { host: self, top, manner, directories, made, unfinished };
        let unpacked = archive.visit_selected(selection, &mut |member, content| {
            let name = member.name.clone();
            extraction.unpack(member, content).map(|()| done(&readable(&name)))
        });
        // Also after a failure, or the next run would take them for directories that are meant to be closed.
        for (member, wanted) in extraction.unfinished.iter().rev() {
            self.set_permissions(top.at(&member.name), *wanted)?;
            extraction.set_time(member)?;
        }
        unpacked.and_then(|()| self.flush(&(&top.top).into()))
    }
}

impl Extraction<'_> {
    fn unpack(&mut self, member: Member, content: &mut dyn Read) -> Result<()> {
        let (at, wanted) = (self.top.at(&member.name), self.permissions(&member)?);
        for (end, _) in member.name.match_indices('/') {
            let parent = &member.name[..end];
            self.ensure_directory(parent, (self.manner.owner)(parent))?;
        }
        if matches!(member.content, Content::Directory) {
            let while_filled = wanted.mode.map(|mode| Mode(mode.0 & 0o755 | 0o700));
            self.ensure_directory(&member.name, Permissions { mode: while_filled, ..wanted })?;
            if self.made.contains(&member.name) {
                self.unfinished.push((member, wanted));
            }
            return Ok(());
        }
        let Manner { keep_existing, keep_newer, .. } = *self.manner;
        let old = if keep_existing || keep_newer { self.host.entry(&at)? } else { None };
        if old.is_some_and(|old| keep_existing || u64::try_from(old.modified).ok() >= member.modified) {
            return Ok(());
        }
        match &member.content {
            Content::HardLink(target) => return self.host.replace_with_hard_link(at, self.top.at(target)),
            Content::Link(target) => {
                if readable(target) != *target {
                    return Err(error!("the link {at} points to a name that is not UTF-8")
                        .hint("unpack it with cmd.run"));
                }
                self.host.replace_with_link(&at, target.as_str().into())?;
                self.host.set_permissions(&at, wanted)?;
            }
            Content::Node(kind, numbers) => {
                self.host.remove(&at)?;
                self.host.make_node(&at, kind, *numbers, wanted)?;
            }
            _ => self.host.replace_file_unflushed(&at, content, wanted)?,
        }
        self.set_time(&member)
    }

    fn ensure_directory(&mut self, path: &str, wanted: Permissions) -> Result<()> {
        if self.directories.contains(path) {
            return Ok(());
        }
        let at = self.top.at(path);
        match self.host.entry(&at)? {
            Some(entry) if entry.is_directory() => {}
            Some(entry) => {
                return Err(error!("{} is in the way of the directory {at}", entry.noun()).hint("remove it"));
            }
            None => {
                self.host.make_dir(at, wanted)?;
                self.made.insert(path.to_owned());
            }
        }
        self.directories.insert(path.to_owned());
        Ok(())
    }

    fn permissions(&self, member: &Member) -> Result<Permissions> {
        if cfg!(windows) {
            return Ok(Permissions::KEEP);
        }
        let mut stored = Permissions::KEEP;
        let may_give_away = self.manner.keep_owners && self.host.own_ids().0 == 0;
        if let Some([(user, uid), (group, gid)]) = member.owner.as_ref().filter(|_| may_give_away) {
            let by_name = |name: &str| !self.manner.numeric_owners && !name.is_empty();
            let user = if by_name(user) { self.host.user(user)? } else { None };
            let group = if by_name(group) { self.host.group(group)? } else { None };
            stored.uid = Some(user.map_or(*uid, |user| user.uid));
            stored.gid = Some(group.map_or(*gid, |group| group.gid));
        }
        let mut wanted = (self.manner.owner)(&member.name).or(stored);
        // As with `chown`, the right to run as one owner does not become a right to run as another.
        let keeps_owner = stored.uid.is_some() && wanted == stored;
        let allowed =
            if keeps_owner || matches!(member.content, Content::Directory) { 0o7777 } else { 0o1777 };
        wanted.mode = member.mode.zip(self.manner.mode_mask).map(|(mode, mask)| Mode(mode & mask & allowed));
        Ok(wanted)
    }

    fn set_time(&self, member: &Member) -> Result<()> {
        let stored = member.modified.filter(|_| self.manner.keep_times).map(Duration::from_secs);
        match stored.and_then(|since_1970| SystemTime::UNIX_EPOCH.checked_add(since_1970)) {
            Some(time) => self.host.set_times(self.top.at(&member.name), SystemTime::now(), time),
            None => Ok(()),
        }
    }
}
