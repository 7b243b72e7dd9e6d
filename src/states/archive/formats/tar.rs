//! The members of a tar archive.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read};

use tar::EntryType;

use super::compression::decompressed;
use super::{Content, Member, Visitor, damaged};
use crate::error::{Result, error};
use crate::system::files::Kind;
use crate::system::text::decode_losslessly;

/// The library holds a member's long name and extended headers in memory, however large they claim to be.
const LARGEST_HEADERS: u64 = 4 << 20;

struct Rationed<'a> {
    input: Box<dyn Read + 'a>,
    allowance: &'a Cell<u64>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        let left = self.allowance.get().checked_sub(length as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("a member's headers are over 4 MiB"))?);
        Ok(length)
    }
}

pub(super) fn visit(file: &File, visitor: Visitor) -> Result<()> {
    let allowance = Cell::new(LARGEST_HEADERS);
    let input = decompressed(file).map_err(damaged)?;
    let mut archive = tar::Archive::new(Rationed { input, allowance: &allowance });
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        allowance.set(u64::MAX);
        let (header, stored) = (entry.header(), decode_losslessly(&entry.path_bytes()));
        let target = || decode_losslessly(&entry.link_name_bytes().unwrap_or_default());
        let number = |number: io::Result<Option<u32>>| number.ok().flatten().unwrap_or_default();
        let node =
            |kind| Some(Content::Node(kind, (number(header.device_major()), number(header.device_minor()))));
        let content = match header.entry_type() {
            EntryType::Directory => Some(Content::Directory),
            EntryType::Symlink => Some(Content::Link(target())),
            EntryType::Link => Some(Content::HardLink(target())),
            EntryType::Char => node(Kind::CharacterDevice),
            EntryType::Block => node(Kind::BlockDevice),
            EntryType::Fifo => node(Kind::Pipe),
            // The second is a label.
            kind if kind.is_pax_global_extensions() || kind.as_byte() == b'V' => None,
            // The oldest format marks a directory only so.
            _ if stored.ends_with('/') => Some(Content::Directory),
            _ => Some(Content::File),
        };
        let account = |name: Option<&[u8]>, number: io::Result<u64>| {
            let number = number.ok().and_then(|number| number.try_into().ok()).unwrap_or_default();
            (String::from_utf8_lossy(name.unwrap_or_default()).into_owned(), number)
        };
        let owner =
            [account(header.username_bytes(), header.uid()), account(header.groupname_bytes(), header.gid())];
        let (mode, modified) = (header.mode().ok().map(|mode| mode & 0o7777), header.mtime().ok());
        if let Some(content) = content {
            // The library does not know this form, and would hand over the map of holes as content.
            if stored.contains("/GNUSparseFile.") {
                return Err(
                    error!("{stored} is a sparse file in the pax format").hint("pack it without --sparse")
                );
            }
            visitor(Member { name: stored, content, mode, owner: Some(owner), modified }, &mut entry)?;
        }
        io::copy(&mut entry, &mut io::sink()).map_err(damaged)?;
        allowance.set(LARGEST_HEADERS);
    }
    // A compression's checksum comes last.
    io::copy(&mut archive.into_inner().input, &mut io::sink()).map(drop).map_err(damaged)
}
