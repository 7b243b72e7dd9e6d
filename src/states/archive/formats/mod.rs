//! Reading tar and zip archives as streams, and unpacking them.

mod compression;
mod extract;
mod listing;
mod tar;
mod target;
mod transform;
mod zip;

use std::fs::File;
use std::io::{Read, Seek};

use camino::Utf8Path;
pub(crate) use extract::Manner;
pub(crate) use listing::{Listing, Selection, Shape};
pub(crate) use target::Target;
pub(crate) use transform::Transform;

use crate::error::{OrFail, Result};
use crate::system::Reader;
use crate::system::files::Kind;

/// One thing in an archive.
pub(crate) struct Member {
    /// As it is stored, until a [`Selection`] makes it a plain relative path.
    pub name: String,
    pub content: Content,
    pub mode: Option<u32>,
    /// Each by name and by number.
    pub owner: Option<[(String, u32); 2]>,
    /// Seconds since 1970.
    pub modified: Option<u64>,
}

pub(crate) enum Content {
    File,
    Directory,
    Link(String),
    /// Another name for an earlier member.
    HardLink(String),
    /// A pipe, or a device with its major and minor number.
    Node(Kind, (u32, u32)),
}

type Visitor<'a> = &'a mut dyn FnMut(Member, &mut dyn Read) -> Result<()>;

/// An open archive. Its format and compression are told by its content.
pub(crate) struct Archive {
    file: File,
    pub is_zip: bool,
    password: Option<String>,
}

impl Archive {
    pub fn open(host: &Reader, path: &Utf8Path, password: Option<&str>) -> Result<Self> {
        let (mut file, mut start) = (host.open(path)?, Vec::new());
        (&mut file).take(512).read_to_end(&mut start).or_fail(|| format!("cannot read {path}"))?;
        let is_tar = start.get(257..262) == Some(b"ustar") || compression::is_compressed(&start);
        // A zip is read from its end, and may follow a program that unpacks it.
        let is_zip = !is_tar && (start.starts_with(b"PK") || zip::is_zip(&file));
        Ok(Self { file, is_zip, password: password.map(String::from) })
    }

    /// Shows `visitor` each member with its content, in the archive's order.
    pub fn visit(&self, visitor: Visitor) -> Result<()> {
        (&self.file).rewind().or_fail(|| "cannot read the archive")?;
        if self.is_zip {
            zip::visit(&self.file, self.password.as_deref(), visitor)
        } else {
            tar::visit(&self.file, visitor)
        }
    }

    pub fn is_encrypted(&self) -> Result<bool> {
        if self.is_zip { zip::is_encrypted(&self.file) } else { Ok(false) }
    }
}

fn damaged(cause: impl std::fmt::Display) -> crate::error::Error {
    // The libraries quote the bytes that they stumble on.
    let cause: String = cause.to_string().chars().filter(|letter| !letter.is_control()).take(120).collect();
    crate::error::error!("the source is not a whole tar or zip archive: {cause}")
        .hint("brine reads zip, and tar that is plain or compressed by gzip, bzip2, xz or zstd")
}
