//! Puts files, directories and links back.

use std::collections::HashSet;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};

use super::undo_list::Thing;
use super::{Undo, Undoing};
use crate::error::{Result, error};
use crate::system::Writer;
use crate::system::files::{Algorithm, Location, Mode, Permissions};
use crate::system::journal::{Content, Depth, Image, LARGEST_FILE, Spot};
use crate::value::map;

/// What a dry run would have done by now: the paths it has emptied, and its moves with their new names first.
#[derive(Default)]
pub(super) struct Cleared(HashSet<PathBuf>, Vec<(PathBuf, PathBuf)>);

impl Cleared {
    /// Where that which would be at `at` still is.
    fn origin_of(&self, at: &Location) -> Location {
        self.1.iter().rev().fold(at.clone(), |at, (new, old)| match at.path().strip_prefix(new) {
            Ok(below) => Location::from(old.as_path()).child(below),
            Err(_) => at,
        })
    }
}

impl<'a> Undoing<'a> {
    pub(super) fn path(&mut self, spot: &Spot, thing: &Thing) -> Result<Undo<'a>> {
        let at = spot.location();
        let now = self.host.image_of_path(&self.cleared.origin_of(&at), thing.was.depth())?;
        let is_cleared = self.dry_run && self.cleared.0.contains(&at.path());
        let now = if is_cleared { Image::Missing } else { now };
        if thing.was.depth() == Depth::Permissions && now == Image::Missing {
            return Err(error!("it is gone, so its owner and mode cannot be put back"));
        }
        if !self.is_due(thing, &now)? {
            return Ok(Undo::Nothing);
        }
        let copy = match thing.was.content() {
            Some(wanted) if now.content() == Some(wanted) => None,
            Some(Content::File(digest)) => Some(self.copy_of(digest)?),
            Some(Content::Large { .. }) => {
                return Err(error!("it was over {} MiB, so the journal has no copy", LARGEST_FILE >> 20));
            }
            Some(Content::Special) => return Err(error!("it was a device, a pipe or a socket")),
            _ => None,
        };
        let is_replaced = thing.was.depth() == Depth::Content && now.content() != thing.was.content();
        if is_replaced {
            self.may_go(&at, &now)?;
        }
        if thing.was == Image::Missing {
            self.cleared.0.insert(at.path());
        } else {
            self.cleared.0.remove(&at.path());
        }
        let changes = map! { "old" => describe(&now), "new" => describe(&thing.was) };
        let was = thing.was.clone();
        Ok(self.change(changes, move |host| restore(host, &at, &now, &was, copy.as_deref())))
    }

    pub(super) fn move_back(&mut self, from: &Spot, to: &Spot, thing: &Thing) -> Result<Undo<'a>> {
        let (from, to) = (from.location(), to.location());
        let at_origin = self.host.image_of_path(&self.cleared.origin_of(&from), Depth::Content)?;
        let is_free = at_origin == Image::Missing || (self.dry_run && self.cleared.0.contains(&from.path()));
        if !is_free && at_origin.content() == thing.was.content() {
            return Ok(Undo::Nothing);
        }
        if !is_free {
            return Err(
                error!("{from} is taken, so {to} was not moved back").hint("move one of them by hand")
            );
        }
        if self.host.entry(self.cleared.origin_of(&to))?.is_none() {
            return Err(error!("{to} is gone, so it cannot be moved back"));
        }
        self.cleared.0.insert(to.path());
        if self.dry_run {
            self.cleared.0.remove(&from.path());
            self.cleared.1.push((from.path(), to.path()));
        }
        let changes = map! { "old" => to.to_string(), "new" => from.to_string() };
        Ok(self.change(changes, move |host| host.rename(to, from)))
    }

    pub(super) fn copy_of(&self, digest: &str) -> Result<Utf8PathBuf> {
        let copy = self.past.folder.join(digest);
        match self.host.digest(&copy, Algorithm::SHA256) {
            Ok(found) if found == digest => Ok(copy),
            _ => Err(error!("the journal has no copy of it, as the run replaced more than it has room for")),
        }
    }

    /// Not even `force` removes what the run did not put there.
    fn may_go(&self, at: &Location, now: &Image) -> Result<()> {
        match now.content() {
            Some(Content::Directory) => {
                let mut names = self.host.list(self.cleared.origin_of(at))?.into_iter();
                match names.find(|name| !(self.dry_run && self.cleared.0.contains(&at.path().join(name)))) {
                    Some(name) => {
                        Err(error!("the directory has gained {}, so it was left alone", name.display())
                            .hint("empty it by hand"))
                    }
                    None => Ok(()),
                }
            }
            Some(Content::Large { size, .. }) if self.lost_sizes.contains(size) => {
                Err(error!("it may be the only copy of a file that the run removed")
                    .hint("remove it by hand"))
            }
            _ => Ok(()),
        }
    }
}

fn restore(host: &Writer, at: &Location, now: &Image, was: &Image, copy: Option<&Utf8Path>) -> Result<()> {
    let is_directory = now.content() == Some(&Content::Directory);
    let clear = || if is_directory { host.remove_empty_dir(at) } else { host.remove(at) };
    let &Image::Entry { ref content, uid, gid, mode } = was else { return clear() };
    let permissions = Permissions { uid: Some(uid), gid: Some(gid), mode: Some(Mode(mode)) };
    if content.is_none() || content.as_ref() == now.content() {
        return host.set_permissions(at, permissions);
    }
    // A file or a link takes the place of another in one step.
    if is_directory || *content == Some(Content::Directory) {
        clear()?;
    }
    match (content, copy) {
        (Some(Content::Link(target)), _) => {
            host.replace_with_link(at, target)?;
            host.set_permissions(at, permissions)
        }
        // An edit has reached its other names too.
        (_, Some(copy)) if host.entry(at)?.is_some_and(|entry| entry.is_file() && entry.names > 1) => {
            host.edit_file(at, &host.read(copy)?.unwrap_or_default())?;
            host.set_permissions(at, permissions)
        }
        (_, Some(copy)) => host.replace_file(at, host.open(copy)?, permissions),
        _ => host.make_dir(at, permissions),
    }
}

/// Never the content itself, which may be a secret that no mask knows.
fn describe(image: &Image) -> String {
    let Image::Entry { content, uid, gid, mode } = image else { return "absent".into() };
    let what = match content {
        Some(Content::File(digest)) => format!("file {}, ", digest.get(..12).unwrap_or(digest)),
        Some(Content::Large { size, .. }) => format!("file of {size} bytes, "),
        Some(Content::Directory) => "directory, ".into(),
        Some(Content::Link(target)) => format!("link to {target}, "),
        Some(Content::Special) => "special file, ".into(),
        None => String::new(),
    };
    format!("{what}owner {uid}:{gid}, mode {}", Mode(*mode))
}
