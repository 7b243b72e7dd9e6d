//! Which members of an archive are wanted and where each goes, checked before anything is written.

use std::collections::BTreeMap;
use std::io::Read;

use serde::{Deserialize, Serialize};

use super::{Archive, Content, Member, Transform};
use crate::error::{Error, Result, error};
use crate::pattern::wildcard;

const MOST_PATHS: usize = 1_000_000;
const LONGEST_NAME: usize = 4096;
const MOST_NAME_BYTES: usize = 128 << 20;

#[derive(Default)]
pub(crate) struct Selection {
    /// How many leading parts each name loses.
    pub strip: usize,
    /// Leave only the last part of each name.
    pub flatten: bool,
    /// Wildcards for the only members to take; one that matches a directory takes what it holds.
    pub only: Vec<String>,
    /// The same for members to leave out, matched from any part of the name on.
    pub exclude: Vec<String>,
    /// Match `only` from any part of the name on, too.
    pub is_unanchored: bool,
    pub ignores_case: bool,
    pub transforms: Vec<Transform>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Shape {
    File,
    Link,
    /// A pipe or a device.
    Node,
    Directory,
    /// A directory that is not a member, and holds some.
    Parent,
}

impl Shape {
    pub fn is_directory(self) -> bool {
        matches!(self, Self::Directory | Self::Parent)
    }
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Listing {
    /// Relative, with `/` between the parts. A directory comes before what it holds.
    pub paths: BTreeMap<String, Shape>,
    /// Whether every name starts with `./`, which makes the target itself the top directory.
    pub is_dotted: bool,
}

fn refusal(name: &str, problem: &str) -> Error {
    error!("the archive's member {name:?} {problem}").hint("nothing was extracted; check where it comes from")
}

/// A path, and then each directory above it.
fn and_parents(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| path.rsplit_once('/').map(|(parent, _)| parent))
}

impl Selection {
    /// Where a stored name goes; `None` if nothing is left of it. As with tar, a leading slash is dropped.
    fn path(&self, name: &str) -> Result<Option<String>> {
        let separators: &[char] = if cfg!(windows) { &['/', '\\'] } else { &['/'] };
        let name =
            &self.transforms.iter().try_fold(name.to_owned(), |name, transform| transform.apply(&name))?;
        let parts: Vec<_> = name.split(separators).filter(|part| !part.is_empty()).collect();
        // Windows drops the dots and spaces at the end of a name, and reads a colon as a drive or a stream.
        let is_odd = |part: &&str| part.contains(':') || (*part != "." && part.ends_with(['.', ' ']));
        if parts.contains(&"..") || (cfg!(windows) && parts.iter().any(is_odd)) {
            return Err(refusal(name, "would lead out of the target"));
        }
        if name.len() > LONGEST_NAME || name.contains('\0') {
            return Err(refusal(
                &name.chars().take(80).collect::<String>(),
                "has a name that no file can have",
            ));
        }
        let skipped = if self.flatten { parts.len().saturating_sub(1) } else { self.strip };
        let kept: Vec<_> = parts.into_iter().skip(skipped).filter(|part| *part != ".").collect();
        Ok((!kept.is_empty()).then(|| kept.join("/")))
    }

    fn takes(&self, name: &str) -> bool {
        let plain = |text: &'_ str| match text.trim_start_matches("./").trim_end_matches('/') {
            text if self.ignores_case => text.to_lowercase(),
            text => text.to_owned(),
        };
        let any = |patterns: &[String], name: &str| {
            patterns.iter().any(|pattern| and_parents(name).any(|path| wildcard(&plain(pattern), path)))
        };
        let name = plain(name);
        let tails = || std::iter::successors(Some(&*name), |rest| Some(rest.split_once('/')?.1));
        let mut starts = tails().take(if self.is_unanchored { usize::MAX } else { 1 });
        (self.only.is_empty() || starts.any(|tail| any(&self.only, tail)))
            && !tails().any(|tail| any(&self.exclude, tail))
    }

    /// The member with its names made safe, if it is wanted.
    fn place(&self, member: Member) -> Result<Option<Member>> {
        let is_dropped = self.flatten && matches!(member.content, Content::Directory);
        let Some(name) = self.path(&member.name)?.filter(|_| !is_dropped && self.takes(&member.name)) else {
            return Ok(None);
        };
        let content = match member.content {
            Content::HardLink(target) => Content::HardLink(self.path(&target)?.unwrap_or_default()),
            Content::Link(target) => {
                let mut transforms = self.transforms.iter().filter(|transform| transform.follows_links);
                Content::Link(transforms.try_fold(target, |target, transform| transform.apply(&target))?)
            }
            other => other,
        };
        Ok(Some(Member { name, content, ..member }))
    }
}

impl Listing {
    /// Returns how many bytes of names it added.
    fn add(&mut self, member: &Member) -> Result<usize> {
        let shape = match &member.content {
            Content::Directory => Shape::Directory,
            Content::Link(_) => Shape::Link,
            Content::HardLink(target) => {
                (self.paths.get(target).copied().filter(|shape| !shape.is_directory())).ok_or_else(|| {
                    refusal(&member.name, "is a hard link to something that is not one of its files")
                })?
            }
            Content::Node(..) => Shape::Node,
            Content::File => Shape::File,
        };
        let earlier = self.paths.insert(member.name.clone(), shape);
        if earlier.is_some_and(|earlier| earlier.is_directory() != shape.is_directory()) {
            return Err(refusal(&member.name, "is both a directory and something else"));
        }
        let mut bytes = member.name.len();
        for parent in and_parents(&member.name).skip(1) {
            match self.paths.get(parent) {
                Some(shape) if shape.is_directory() => break,
                Some(_) => return Err(refusal(&member.name, "would be written through a link or a file")),
                None => drop(self.paths.insert(parent.to_owned(), Shape::Parent)),
            }
            bytes += parent.len();
        }
        Ok(bytes)
    }

    /// What is not inside anything else.
    pub fn top_level(&self) -> impl Iterator<Item = (&str, Shape)> {
        self.paths.iter().filter(|(path, _)| !path.contains('/')).map(|(path, shape)| (path.as_str(), *shape))
    }
}

impl Archive {
    /// As [`Self::visit`], for the wanted members under the names that they get.
    pub fn visit_selected(
        &self,
        selection: &Selection,
        visitor: &mut dyn FnMut(Member, &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        self.visit(&mut |member, content| {
            selection.place(member)?.map_or(Ok(()), |member| visitor(member, content))
        })
    }

    /// Reads all of it, so that an archive that is damaged or unsafe is refused whole.
    pub fn list(&self, selection: &Selection) -> Result<Listing> {
        let (mut listing, mut bytes) = (Listing { is_dotted: selection.strip == 0, ..Listing::default() }, 0);
        self.visit(&mut |member, _| {
            listing.is_dotted &= member.name == "." || member.name.starts_with("./");
            if let Some(member) = selection.place(member)? {
                bytes += listing.add(&member)?;
            }
            if listing.paths.len() > MOST_PATHS || bytes > MOST_NAME_BYTES {
                return Err(
                    error!("the archive has over a million paths, or 128 MiB of names").hint("split it")
                );
            }
            Ok(())
        })?;
        Ok(listing)
    }
}
