//! The dated copies that `backup: minion` keeps, and the `file.*` functions for them.

use camino::{Utf8Path, Utf8PathBuf};
use chrono::NaiveDateTime;

use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::states::file::path::{absolute, through_link};
use crate::system::files::{Location, Permissions};
use crate::system::machine::is_windows;
use crate::system::places::Places;
use crate::system::{Reader, Writer};
use crate::value::{Map, map};

/// Windows has no colons in names.
const STAMP: &str = if is_windows() { "%a_%b_%d_%H-%M-%S_%6f_%Y" } else { "%a_%b_%d_%H:%M:%S_%6f_%Y" };

functions! {
    /// The copies that `backup: minion` has kept of a file, numbered from the newest.
    "file.list_backups" | "file.list_backup" ListBackups {
        /// The file.
        path: String,
        /// List only this many.
        limit: Option<u32>,
    } => list_backups(given, host);

    /// Puts a copy back, and keeps what it replaces as a new one.
    "file.restore_backup" RestoreBackup {
        /// The file.
        path: String,
        /// The copy's number in `file.list_backups`.
        backup_id: u32,
    } => restore_backup(given, host);

    /// Removes a copy.
    "file.delete_backup" | "file.remove_backup" DeleteBackup {
        /// The file.
        path: String,
        /// The copy's number in `file.list_backups`.
        backup_id: u32,
    } => delete_backup(given, host);
}

fn list_backups(given: ListBackups, host: &Reader) -> Result<impl Reply> {
    let copies = backups_of(host, &given.path)?.into_iter().take(given.limit.unwrap_or(u32::MAX) as usize);
    let described = copies.enumerate().map(|(number, (time, copy))| {
        let (time, size) =
            (time.format("%a %b %d %Y %H:%M:%S%.6f").to_string(), host.entry(&copy)?.map(|entry| entry.size));
        Ok((number, map! { "Backup Time" => time, "Location" => copy, "Size" => size }))
    });
    described.collect::<Result<Map>>()
}

fn restore_backup(given: RestoreBackup, host: &Writer) -> Result<impl Reply> {
    let (copy, file) =
        (backup(host, &given.path, given.backup_id)?, through_link(host, &absolute(host, &given.path)?)?);
    if host.is_file(&file) {
        keep_backup(host, &(&file).into())?;
        host.replace_file(&file, host.open(&copy)?, Permissions::KEEP)?;
    } else {
        host.back_up(&(&copy).into(), &file)?;
    }
    Ok(map! { "result" => true, "comment" => format!("{file} was restored from {copy}") })
}

fn delete_backup(given: DeleteBackup, host: &Writer) -> Result<impl Reply> {
    let copy = backup(host, &given.path, given.backup_id)?;
    host.remove(&copy).map(|()| map! { "result" => true, "comment" => format!("{copy} was removed") })
}

/// Where the copies of a file go, up to their stamp.
fn backup_stem(host: &Reader, file: &Location) -> Result<Utf8PathBuf> {
    let real = host.real_path(file.path())?;
    let relative = if is_windows() { real.as_str().replace(':', "_") } else { real.into_string() };
    // Where a minion keeps them, so that its tools find ours.
    let top = if is_windows() {
        Places::cache()?.join("file_backup")
    } else {
        "/var/cache/salt/minion/file_backup".into()
    };
    Ok(top.join(format!("{}_", relative.trim_start_matches(['/', '\\']))))
}

pub(crate) fn keep_backup(host: &Writer, file: &Location) -> Result<()> {
    let copy = format!("{}{}", backup_stem(host, file)?, chrono::Local::now().format(STAMP));
    // The original's directory may be all that kept it private.
    host.make_dirs(Utf8Path::new(&copy).with_file_name(""), Permissions::mode(0o700))?;
    host.back_up(file, copy)
}

/// The newest first.
fn backups_of(host: &Reader, path: &str) -> Result<Vec<(NaiveDateTime, Utf8PathBuf)>> {
    let stem = backup_stem(host, &absolute(host, path)?.into())?;
    let (directory, start) = (stem.with_file_name(""), stem.file_name().unwrap_or_default());
    let names = if host.is_directory(&directory) { host.list(&directory)? } else { Vec::new() };
    let dated = names.iter().filter_map(|name| name.to_str()).filter_map(|name| {
        Some((NaiveDateTime::parse_from_str(name.strip_prefix(start)?, STAMP).ok()?, directory.join(name)))
    });
    let mut copies: Vec<_> = dated.collect();
    copies.sort_by(|one, other| other.cmp(one));
    Ok(copies)
}

fn backup(host: &Reader, path: &str, number: u32) -> Result<Utf8PathBuf> {
    let found = backups_of(host, path)?.into_iter().nth(number as usize).map(|(_, copy)| copy);
    found.ok_or_else(|| error!("{path} has no backup {number}").hint("see file.list_backups"))
}
