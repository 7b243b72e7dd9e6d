//! How what is on the disk compares with an archive.

use std::collections::HashSet;

use camino::Utf8Path;

use super::formats::{Archive, Content, Listing, Selection, Shape, Target};
use crate::error::{OrFail, Result};
use crate::states::file::access::Access;
use crate::system::Reader;
use crate::system::files::{Algorithm, Entry, Location};

#[derive(Default)]
pub(super) struct Survey {
    pub has_missing: bool,
    /// Each path where something of another kind is, with what the archive has there.
    pub in_the_way: Vec<(Location, Entry, Shape)>,
}

impl Survey {
    pub fn of(host: &Reader, top: &Target, listing: &Listing) -> Result<Self> {
        let (mut survey, mut directories) = (Self::default(), HashSet::new());
        directories.extend(host.is_directory(&top.top).then_some(""));
        for (path, shape) in &listing.paths {
            let at = top.at(path);
            let has_parent = directories.contains(path.rsplit_once('/').map_or("", |(parent, _)| parent));
            match if has_parent { host.entry(&at)? } else { None } {
                None => survey.has_missing = true,
                Some(entry) if entry.is_directory() && shape.is_directory() => drop(directories.insert(path)),
                Some(entry) if entry.is_file() && *shape == Shape::File => {}
                Some(entry) if entry.link_target().is_some() && *shape == Shape::Link => {}
                Some(entry) if *shape == Shape::Node && entry.is_node() => {}
                Some(entry) => survey.in_the_way.push((at, entry, *shape)),
            }
        }
        Ok(survey)
    }
}

/// Whether any file or link, all of which exist, is not as the archive has it.
pub(super) fn content_differs(
    host: &Reader,
    top: &Target,
    archive: &Archive,
    selection: &Selection,
) -> Result<bool> {
    // Of two members with one name, the later counts.
    let mut differing = HashSet::new();
    archive.visit_selected(selection, &mut |member, content| {
        let at = top.at(&member.name);
        let is_same = match &member.content {
            Content::File => {
                let stored = Algorithm::SHA256.digest(content).or_fail(|| "cannot read the archive")?;
                host.digest(at, Algorithm::SHA256) == Ok(stored)
            }
            Content::Link(target) => {
                host.entry(at)?.is_some_and(|now| now.link_target() == Some(Utf8Path::new(target)))
            }
            _ => true,
        };
        let _ = if is_same { differing.remove(&member.name) } else { differing.insert(member.name) };
        Ok(())
    })?;
    Ok(!differing.is_empty())
}

/// What has another owner, among `roots` and all that they hold. No link is followed.
pub(super) fn misowned(host: &Reader, roots: &[Location], owner: &Access) -> Result<Vec<Location>> {
    let mut all = Vec::new();
    for root in roots {
        let Some(entry) = host.entry(root)? else { continue };
        let inside = if entry.is_directory() { host.walk(root, |_| true)? } else { Vec::new() };
        let found = [(root.clone(), entry)].into_iter().chain(inside);
        all.extend(found.filter(|(_, entry)| !owner.differences(entry).is_empty()).map(|(at, _)| at));
    }
    Ok(all)
}
