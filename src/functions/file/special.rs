//! The `file.*` functions for devices, for backups, and for what only Windows has.

use camino::{Utf8Path, Utf8PathBuf};
use chrono::NaiveDateTime;

use super::access::{Access, Account};
use super::path::{absolute, expand, through_link};
use super::security::{Asked, Security};
use crate::arguments::FromValue;
use crate::error::{Result, error};
use crate::functions::functions;
use crate::system::files::{Kind, Location, Mode, Permissions};
use crate::system::machine::{is_windows, require_unix, require_windows};
use crate::system::places::Places;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

/// Windows has no colons in names.
const STAMP: &str = if is_windows() { "%a_%b_%d_%H-%M-%S_%6f_%Y" } else { "%a_%b_%d_%H:%M:%S_%6f_%Y" };

/// `FILE_ATTRIBUTE_*`, by Salt's names.
const FLAGS: [(&str, u32); 12] = [
    ("archive", 0x20),
    ("reparsePoint", 0x400),
    ("compressed", 0x800),
    ("directory", 0x10),
    ("encrypted", 0x4000),
    ("hidden", 0x2),
    ("normal", 0x80),
    ("notIndexed", 0x2000),
    ("offline", 0x1000),
    ("readonly", 0x1),
    ("system", 0x4),
    ("temporary", 0x100),
];

functions! {
    /// Whether a path leads to a named pipe.
    "file.is_fifo" IsFifo {
        /// The path.
        name: String,
    } => |given, host, _| is_kind(host, &given.name, &Kind::Pipe);

    /// Whether a path leads to a block device.
    "file.is_blkdev" IsBlockDevice {
        /// The path.
        name: String,
    } => |given, host, _| is_kind(host, &given.name, &Kind::BlockDevice);

    /// Whether a path leads to a character device.
    "file.is_chrdev" IsCharacterDevice {
        /// The path.
        name: String,
    } => |given, host, _| is_kind(host, &given.name, &Kind::CharacterDevice);

    /// A device's major and minor number; zeros for anything else.
    "file.get_devmm" DeviceNumbers {
        /// The path.
        name: String,
    } => |given, host, _| host.device_numbers(host.real_path(expand(host, &given.name)?)?).map(|(major, minor)| vec![major, minor]);

    /// Makes a device or a named pipe.
    "file.mknod" Mknod {
        /// Its absolute path.
        name: String,
        /// `c` for a character device, `b` for a block device or `p` for a pipe.
        ntype: NodeKind,
        /// The device's major number.
        major: u32 = 0_u32,
        /// Its minor number.
        minor: u32 = 0_u32,
        /// The owner.
        user: Account,
        /// The group.
        group: Account,
        /// Octal permissions.
        mode: Mode = Mode(0o600),
    } => |given, host, _| {
        let wanted = Access::new(host, &given.user, &given.group, Some(given.mode))?.permissions;
        host.make_node(absolute(host, &given.name)?, &given.ntype.0, (given.major, given.minor), wanted)?;
        Ok(map! { "name" => &given.name, "changes" => map! { "new" => &given.name }, "comment" => "", "result" => true })
    };

    /// The copies that `backup: minion` has kept of a file, numbered from the newest.
    "file.list_backups" | "file.list_backup" ListBackups {
        /// The file.
        path: String,
        /// List only this many.
        limit: Option<u32>,
    } => |given, host, _| {
        let copies = backups_of(host, &given.path)?.into_iter().take(given.limit.unwrap_or(u32::MAX) as usize);
        let described = copies.enumerate().map(|(number, (time, copy))| {
            let (time, size) = (time.format("%a %b %d %Y %H:%M:%S%.6f").to_string(), host.entry(&copy)?.map(|entry| entry.size));
            Ok((number, map! { "Backup Time" => time, "Location" => copy, "Size" => size }))
        });
        described.collect::<Result<Map>>()
    };

    /// Puts a copy back, and keeps what it replaces as a new one.
    "file.restore_backup" RestoreBackup {
        /// The file.
        path: String,
        /// The copy's number in `file.list_backups`.
        backup_id: u32,
    } => |given, host, _| {
        let (copy, file) = (backup(host, &given.path, given.backup_id)?, through_link(host, &absolute(host, &given.path)?)?);
        if host.is_file(&file) {
            keep_backup(host, &(&file).into())?;
            host.replace_file(&file, host.open(&copy)?, Permissions::KEEP)?;
        } else {
            host.back_up(&(&copy).into(), &file)?;
        }
        Ok(map! { "result" => true, "comment" => format!("{file} was restored from {copy}") })
    };

    /// Removes a copy.
    "file.delete_backup" | "file.remove_backup" DeleteBackup {
        /// The file.
        path: String,
        /// The copy's number in `file.list_backups`.
        backup_id: u32,
    } => |given, host, _| {
        let copy = backup(host, &given.path, given.backup_id)?;
        host.remove(&copy).map(|()| map! { "result" => true, "comment" => format!("{copy} was removed") })
    };

    /// On Windows, whether a path is `hidden`, `readonly` and so on.
    "file.get_attributes" GetAttributes {
        /// The path.
        path: String,
    } => |given, host, _| {
        require_windows("file.get_attributes")?;
        let flags = host.file_flags(expand(host, &given.path)?)?;
        Ok(Map::from_iter(FLAGS.map(|(name, bit)| (name, flags & bit != 0))))
    };

    /// On Windows, sets or clears a path's attributes.
    "file.set_attributes" SetAttributes {
        /// The path.
        path: String,
        /// `archive`, `hidden`, `notIndexed`, `readonly`, `system` and `temporary`; `normal` clears them all.
        .. attributes,
    } => |given, host, _| set_attributes(host, &given).map(|()| true);

    /// On Windows, sets a path's access list.
    "file.set_perms" SetPerms {
        /// The path.
        path: String,
        /// As `win_perms` of file.managed.
        grant_perms: Option<Map>,
        /// As `win_deny_perms`.
        deny_perms: Option<Map>,
        /// Take entries from its directory too.
        inheritance: bool = true,
        /// Remove every other entry of its own.
        reset: bool = false,
    } => |given, host, _| {
        require_windows("file.set_perms")?;
        let (grants, denials) = (given.grant_perms.as_ref(), given.deny_perms.as_ref());
        let asked = Asked { owner: None, grants, denials, inheritance: Some(given.inheritance), reset: given.reset };
        Security::new(host, &asked)?.enforce(host, &absolute(host, &given.path)?.into())
    };
}

pub(crate) struct NodeKind(pub Kind);

impl FromValue for NodeKind {
    fn from_value(value: Value) -> Result<Self> {
        require_unix("file.mknod")?;
        match value.as_str() {
            Some("c") => Ok(Self(Kind::CharacterDevice)),
            Some("b") => Ok(Self(Kind::BlockDevice)),
            Some("p") => Ok(Self(Kind::Pipe)),
            _ => Err(error!("there is no kind of node '{value}'").hint("use c, b or p")),
        }
    }
}

fn is_kind(host: &Reader, path: &str, kind: &Kind) -> Result<bool> {
    Ok(host.followed(expand(host, path)?)?.is_some_and(|entry| entry.kind == *kind))
}

fn set_attributes(host: &Writer, given: &SetAttributes) -> Result<()> {
    const SETTABLE: [&str; 6] = ["archive", "hidden", "notIndexed", "readonly", "system", "temporary"];
    require_windows("file.set_attributes")?;
    let path = absolute(host, &given.path)?;
    let (mut wanted, mut asked) = (host.file_flags(&path)?, 0);
    for (name, value) in given.attributes.iter().filter(|(_, value)| !value.is_none()) {
        let (name, is_set) = (name.to_string(), bool::from_value(value.clone())?);
        let concerns = |flag: &str| SETTABLE.contains(&flag) && (flag == name || name == "normal");
        let bits = FLAGS.iter().filter(|(flag, _)| concerns(flag)).fold(0, |sum, (_, bit)| sum | bit);
        match (bits, name == "normal", is_set) {
            (0, ..) => {
                return Err(error!("unknown argument `{name}`").suggest(&name, SETTABLE).hint("remove it"));
            }
            (_, true, false) => continue,
            (_, false, true) => wanted |= bits,
            _ => wanted &= !bits,
        }
        asked |= bits;
    }
    host.set_file_flags(&path, wanted)?;
    if (host.file_flags(&path)? ^ wanted) & asked != 0 {
        return Err(
            error!("{path} did not keep its new attributes").hint("see what its file system supports")
        );
    }
    Ok(())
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
