//! The `file.*` functions that ask the file system about a path: its room, its flags and who may use it.

use std::io::{Read, Seek, SeekFrom};

use super::inspect::existing;
use crate::arguments::{Arguments, Call, arguments};
use crate::contract::{Platform, Reply, functions, true_or_false};
use crate::error::{OrFail, Result, error};
use crate::states::file::path::{absolute, expand};
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};

functions! {
    /// Whether the helper's user may use a path in a way.
    "file.access" Access {
        /// The absolute path.
        path: String,
        /// `f` for any way, `r` to read, `w` to write or `x` to run.
        mode: String,
    } => access(given, host).on(Platform::Unix);

    /// The sizes and counts of the file system that holds a path, as `f_blocks` and the like.
    "file.statvfs" Room {
        /// The absolute path.
        path: String,
    } => statvfs(given, host).on(Platform::Unix);

    /// Bytes from the middle of a file.
    "file.seek_read" SeekRead {
        /// The file.
        path: String,
        /// How many at most.
        size: u32,
        /// How many to pass over.
        offset: i64,
    } => seek_read(given, host);

    /// The letters that `lsattr` shows for a file, or for each file of a directory.
    "file.lsattr" ListFlags {
        /// The path.
        path: String,
    } => lsattr(given, host).on(Platform::Unix);

    /// Adds or removes letters with `chattr`.
    "file.chattr" ChangeFlags {
        /// The absolute paths.
        * files,
        /// `operator`, which is `add` or `remove`; `attributes`, the letters; and `flags` of chattr, such as `R`.
        .. options,
    } lacks(version) => chattr(given, host).on(Platform::Unix);
}

fn access(given: Access, host: &Reader) -> Result<impl Reply> {
    let flag = match given.mode.as_str() {
        "f" => "-e".to_owned(),
        way @ ("r" | "w" | "x") => format!("-{way}"),
        other => return Err(error!("there is no mode '{other}'").hint("use f, r, w or x")),
    };
    Ok(host.query(&Command::new("test").arg(flag).arg(absolute(host, &given.path)?))?.succeeded())
}

#[cfg(unix)]
fn statvfs(given: Room, host: &Reader) -> Result<Map> {
    let path = absolute(host, &given.path)?;
    let found = nix::sys::statvfs::statvfs(path.as_str()).or_fail(|| format!("cannot look at {path}"))?;
    // The types of these differ between systems.
    #[allow(clippy::unnecessary_cast)]
    let counts = [
        ("f_bavail", found.blocks_available() as u64),
        ("f_bfree", found.blocks_free() as u64),
        ("f_blocks", found.blocks() as u64),
        ("f_bsize", found.block_size() as u64),
        ("f_favail", found.files_available() as u64),
        ("f_ffree", found.files_free() as u64),
        ("f_files", found.files() as u64),
        ("f_flag", found.flags().bits() as u64),
        ("f_frsize", found.fragment_size() as u64),
        ("f_namemax", found.name_max() as u64),
    ];
    Ok(counts.into_iter().collect())
}

#[cfg(not(unix))]
fn statvfs(given: Room, _: &Reader) -> Result<Map> {
    Err(crate::system::machine::meaningless(&format!("file.statvfs of {}", given.path)))
}

fn seek_read(given: SeekRead, host: &Reader) -> Result<impl Reply> {
    let offset =
        u64::try_from(given.offset).map_err(|_| error!("`offset` is negative").hint("count from 0"))?;
    let (mut file, mut bytes) = (host.open(host.real_path(expand(host, &given.path)?)?)?, Vec::new());
    let read =
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.take(given.size.into()).read_to_end(&mut bytes));
    read.or_fail(|| format!("cannot read {}", given.path)).and(Ok(Value::Bytes(bytes)))
}

fn lsattr(given: ListFlags, host: &Reader) -> Result<impl Reply> {
    existing(host, &given.path, true)?;
    if host.which("lsattr").is_none() {
        return Ok(None);
    }
    let listed = host.query(&Command::new("lsattr").arg("--").arg(expand(host, &given.path)?))?.stdout;
    let rows = listed.lines().filter_map(|line| line.split_once(' '));
    let letters = |flags: &str| Value::from_iter(flags.matches(char::is_alphabetic));
    Ok(Some(rows.map(|(flags, file)| (file.trim_start(), letters(flags))).collect::<Map>()))
}

arguments! {
    /// What `file.chattr` takes by name.
    struct FlagChange {
        operator: String,
        attributes: String,
        flags: Option<String>,
    }
}

fn chattr(given: ChangeFlags, host: &Writer) -> Result<impl Reply> {
    let FlagChange { operator, attributes, flags } = FlagChange::bind(Call::named(given.options))?;
    let sign = match operator.as_str() {
        "add" => '+',
        "remove" => '-',
        other => return Err(error!("there is no operator '{other}'").hint("use add or remove")),
    };
    // chattr follows any link that it is given.
    let real = |file: &Value| host.real_path(absolute(host, &file.to_string())?);
    let files = given.files.iter().map(real).collect::<Result<Vec<_>>>()?;
    let command = Command::new("chattr").args(flags.map(|flags| format!("-{flags}")));
    let ran = host.execute(&command.arg(format!("{sign}{attributes}")).args(files))?;
    true_or_false(ran.checked().map(drop))
}
