//! The members of a zip archive, and making one.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};

use camino::Utf8Path;
use chrono::{DateTime, Datelike, Local, TimeZone, Timelike};
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::{Content, Member, Visitor, damaged};
use crate::error::{Error, OrFail, Result, error};
use crate::system::Writer;
use crate::system::files::{Entry, Location, Permissions};

const LONGEST_LINK: u64 = 4096;

fn open(file: &File) -> Result<ZipArchive<BufReader<&File>>> {
    ZipArchive::new(BufReader::new(file)).map_err(damaged)
}

pub(super) fn is_zip(file: &File) -> bool {
    open(file).is_ok()
}

pub(super) fn is_encrypted(file: &File) -> Result<bool> {
    let archive = open(file)?;
    Ok((0..archive.len()).any(|index| archive.by_index_data(index).is_ok_and(|entry| entry.encrypted())))
}

fn unreadable(cause: ZipError) -> Error {
    match cause {
        ZipError::InvalidPassword => error!("the archive's password is wrong").hint("check `password`"),
        ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => {
            error!("the archive is encrypted").hint("give its `password`")
        }
        cause => error!("cannot read the archive: {cause}")
            .hint("brine reads members that are stored or deflated, and not those encrypted with AES"),
    }
}

pub(super) fn visit(file: &File, password: Option<&str>, visitor: Visitor) -> Result<()> {
    let mut archive = open(file)?;
    for index in 0..archive.len() {
        let entry = match password {
            Some(password) => archive.by_index_decrypt(index, password.as_bytes()),
            None => archive.by_index(index),
        };
        let mut entry = entry.map_err(unreadable)?;
        // Many programs write UTF-8 without saying so.
        let name = match str::from_utf8(entry.name_raw()) {
            Ok(name) => name.to_owned(),
            Err(_) => entry.name().map_err(damaged)?.into_owned(),
        };
        // An archive made on Windows has no modes, and may have backslashes.
        let mode = Some(entry.external_attributes() >> 16).filter(|mode| *mode != 0);
        let name = if mode.is_none() { name.replace('\\', "/") } else { name };
        let modified = entry.last_modified().and_then(|time| {
            let [month, day, hour, minute, second] =
                [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(u32::from);
            let time = Local.with_ymd_and_hms(time.year().into(), month, day, hour, minute, second);
            time.earliest()?.timestamp().try_into().ok()
        });
        let content = if name.ends_with('/') {
            Content::Directory
        } else if entry.is_symlink() {
            let mut target = String::new();
            (&mut entry).take(LONGEST_LINK).read_to_string(&mut target).map_err(damaged)?;
            Content::Link(target)
        } else {
            Content::File
        };
        let mode = mode.map(|mode| mode & 0o777);
        visitor(Member { name, content, mode, owner: None, modified }, &mut entry)?;
        io::copy(&mut entry, &mut io::sink()).map_err(damaged)?;
    }
    Ok(())
}

impl Writer {
    /// Packs each of `members` under its name. A link is stored as a link.
    pub fn make_zip(&self, at: &Utf8Path, members: &[(String, Location, Entry)]) -> Result<()> {
        let failed = || format!("cannot pack {at}");
        let mut archive = ZipWriter::new(self.bulk_file("")?);
        for (name, location, entry) in members {
            let time = DateTime::from_timestamp(entry.modified, 0).unwrap_or_default().with_timezone(&Local);
            let [month, day, hour, minute, second] =
                [time.month(), time.day(), time.hour(), time.minute(), time.second()].map(|part| part as u8);
            let time =
                zip::DateTime::from_date_and_time(time.year() as u16, month, day, hour, minute, second);
            let options = SimpleFileOptions::default()
                .last_modified_time(time.unwrap_or_default())
                .unix_permissions(entry.mode.0)
                .large_file(entry.size > 1 << 31);
            if let Some(target) = entry.link_target() {
                archive.add_symlink(name, target, options).or_fail(failed)?;
            } else if entry.is_directory() {
                archive.add_directory(name, options).or_fail(failed)?;
            } else if entry.is_file() {
                archive.start_file(name, options).or_fail(failed)?;
                io::copy(&mut self.open(location)?, &mut archive).or_fail(failed)?;
            } else {
                return Err(error!("cannot pack {location}: it is {}", entry.noun()).hint("leave it out"));
            }
        }
        let mut packed = archive.finish().or_fail(failed)?;
        packed.rewind().or_fail(failed)?;
        self.replace_file(at, packed, Permissions::KEEP)
    }
}
