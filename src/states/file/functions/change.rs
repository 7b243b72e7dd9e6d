//! The `file.*` functions that change the host.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use camino::{Utf8Path, Utf8PathBuf};

use super::inspect::existing;
use crate::contract::{Platform, Reply, functions};
use crate::error::{OrFail, Result, error};
use crate::states::file::access::{Access, Account};
use crate::states::file::path::{absolute, expand, through_link};
use crate::states::file::text::{BackupSuffix, TextFile, line_ending, prepended, terminated};
use crate::system::files::{Location, Mode, Permissions, folded};
use crate::system::machine::require_unix;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

functions! {
    /// Decodes Base64 into a file.
    "hashutil.base64_decodefile" DecodeFile {
        /// The Base64. Spaces and line ends are skipped.
        instr: String,
        /// The file.
        outfile: String,
    } => base64_decodefile(given, host).on(Platform::Unix);

    /// Makes lines the whole of a file.
    "file.write" Write {
        /// The file.
        path: String,
        /// The lines.
        * lines,
        /// `args` may hold them instead.
        .. named,
    } => write(given, host);

    /// Adds lines to the end of a file.
    "file.append" Append {
        /// The file.
        path: String,
        /// The lines.
        * lines,
        /// `args` may hold them instead.
        .. named,
    } => append(given, host);

    /// Adds lines to the start of a file.
    "file.prepend" Prepend {
        /// The file, which is made if it is missing.
        path: String,
        /// The lines.
        * lines,
        /// `args` may hold them instead.
        .. named,
    } => prepend(given, host);

    /// Makes an empty file, or sets the times of one that exists.
    "file.touch" Touch {
        /// The path.
        name: String,
        /// The access time, in seconds since 1970; by default now.
        atime: Option<Duration>,
        /// The modification time, likewise.
        mtime: Option<Duration>,
    } => touch(given, host);

    /// Makes a directory and its missing parents.
    "file.mkdir" | "file.makedirs_perms" Mkdir {
        /// The directory.
        dir_path: String,
        /// The owner of what is made.
        user: Account,
        /// Its group.
        group: Account,
        /// Its octal permissions.
        mode: Option<Mode>,
    } => mkdir(given, host);

    /// Makes the directories that a file would be in: all of the path up to its last slash.
    "file.makedirs" Makedirs {
        /// The file.
        path: String,
        /// The owner of what is made.
        user: Account,
        /// Its group.
        group: Account,
        /// Its octal permissions.
        mode: Option<Mode>,
    } => makedirs(given, host);

    /// Removes a file, a link or a whole directory, and says whether it was there.
    "file.remove" Remove {
        /// The absolute path.
        path: String,
        /// Has no effect: what is read-only on Windows is removed anyway.
        _force: bool = false,
    } => remove(given, host);

    /// Removes an empty directory.
    "file.rmdir" Rmdir {
        /// The absolute path.
        path: String,
        /// First remove the empty directories in it.
        recurse: bool = false,
        /// Return `deleted`, `errors` and `result`.
        verbose: bool = false,
        /// Remove only those that have not changed for this many days.
        older_than: Option<u32>,
    } => rmdir(given, host);

    /// Gives a file another name.
    "file.link" Link {
        /// The file's absolute path.
        src: String,
        /// The new name's.
        path: String,
    } => link(given, host);

    /// Sets the owner and group of a path, and not of what it links to.
    "file.lchown" Lchown {
        /// The path.
        path: String,
        /// The owner, by name or number.
        user: Account,
        /// The group, by name or number.
        group: Account,
    } => lchown(given, host);

    /// Copies a file with its owner and mode, or with `recurse` a directory.
    "file.copy" CopyPath {
        /// The absolute path of the original.
        src: String,
        /// That of the copy.
        dst: String,
        /// Allow directories.
        recurse: bool = false,
        /// Remove `dst` first; otherwise a directory is copied into what is there.
        remove_existing: bool = false,
    } => file_copy(given, host);

    /// Renames a path.
    "file.rename" Rename {
        /// The absolute path now.
        src: String,
        /// The new one.
        dst: String,
    } => rename(given, host);

    /// Moves a path, into `dst` if that is a directory.
    "file.move" Move {
        /// The absolute path now.
        src: String,
        /// The new one.
        dst: String,
    } lacks(disallow_copy_and_unlink) => file_move(given, host);

    /// Makes a symbolic link.
    "file.symlink" Symlink {
        /// What it points to.
        src: Utf8PathBuf,
        /// The link's absolute path.
        path: String,
        /// Replace a file or link that is there.
        force: bool = false,
        /// The same as `force`.
        atomic: bool = false,
    } => symlink(given, host);

    /// Sets a path's permissions, and returns them.
    "file.set_mode" SetMode {
        /// The path.
        path: String,
        /// Octal permissions.
        mode: Mode,
    } => set_mode(given, host);

    /// Sets a path's owner and group.
    "file.chown" Chown {
        /// The path.
        path: String,
        /// The owner, by name or number.
        user: Account,
        /// The group, by name or number.
        group: Account,
    } => chown(given, host);

    /// Sets a path's group.
    "file.chgrp" Chgrp {
        /// The path.
        path: String,
        /// The group, by name or number.
        group: Account,
    } => chgrp(given, host);
}

fn base64_decodefile(given: DecodeFile, host: &Writer) -> Result<impl Reply> {
    let bytes = BASE64_STANDARD.decode(given.instr.replace(char::is_whitespace, ""));
    let bytes = bytes.or_fail(|| "`instr` is not Base64")?;
    let path = through_link(host, &absolute(host, &given.outfile)?)?;
    host.replace_file(path, &bytes[..], Permissions::KEEP).and(Ok(true))
}

fn write(given: Write, host: &Writer) -> Result<impl Reply> {
    let (text, count) = text_of(&given.lines, given.named)?;
    host.replace_file(target(host, &given.path)?, text.as_bytes(), Permissions::KEEP)?;
    Ok(format!("{count} lines written to {}", given.path))
}

fn append(given: Append, host: &Writer) -> Result<impl Reply> {
    let (text, count) = text_of(&given.lines, given.named)?;
    let file = TextFile::require(host, &expand(host, &given.path)?)?;
    file.save(host, &(terminated(&file.text) + &text), &BackupSuffix::default())?;
    Ok(format!("{count} lines added to the end of {}", given.path))
}

fn prepend(given: Prepend, host: &Writer) -> Result<impl Reply> {
    let (text, count) = text_of(&given.lines, given.named)?;
    let path = target(host, &given.path)?;
    match TextFile::load(host, &path)? {
        Some(file) => file.save(host, &prepended(&text, &file.text), &BackupSuffix::default())?,
        None => host.replace_file(path, text.as_bytes(), Permissions::KEEP)?,
    }
    Ok(format!("{count} lines added to the start of {}", given.path))
}

fn touch(given: Touch, host: &Writer) -> Result<impl Reply> {
    let path = target(host, &given.name)?;
    if host.entry(&path)?.is_none() {
        host.replace_file(&path, std::io::empty(), Permissions::KEEP)?;
    }
    host.set_times(path, moment(given.atime)?, moment(given.mtime)?).map(|()| true)
}

fn mkdir(given: Mkdir, host: &Writer) -> Result<impl Reply> {
    let access = Access::new(host, &given.user, &given.group, given.mode)?;
    make_directories(host, &given.dir_path, &access).map(|()| true)
}

fn makedirs(given: Makedirs, host: &Writer) -> Result<impl Reply> {
    let access = Access::new(host, &given.user, &given.group, given.mode)?;
    make_directories(host, given.path.trim_end_matches(|c| !std::path::is_separator(c)), &access)
}

fn remove(given: Remove, host: &Writer) -> Result<impl Reply> {
    let path = absolute(host, &given.path)?;
    let was_there = host.entry(&path)?.is_some();
    host.remove(path).map(|()| was_there)
}

fn rmdir(given: Rmdir, host: &Writer) -> Result<impl Reply> {
    let (empty, occupied) =
        empty_directories(host, &absolute(host, &given.path)?, given.recurse, given.older_than)?;
    empty.iter().try_for_each(|at| host.remove_empty_dir(at))?;
    let result = occupied.is_empty() && (given.recurse || !empty.is_empty());
    let errors: Value = occupied.iter().map(|at| vec![at.to_string(), "not empty".into()]).collect();
    let deleted: Value = empty.iter().map(ToString::to_string).collect();
    Ok(if given.verbose {
        map! { "deleted" => deleted, "errors" => errors, "result" => result }.into()
    } else {
        Value::from(result)
    })
}

fn link(given: Link, host: &Writer) -> Result<impl Reply> {
    let path = absolute(host, &given.path)?;
    if let Some(entry) = host.entry(&path)? {
        return Err(error!("there is already {} at {path}", entry.noun()).hint("remove it first"));
    }
    host.replace_with_hard_link(path, absolute(host, &given.src)?).map(|()| true)
}

fn lchown(given: Lchown, host: &Writer) -> Result<impl Reply> {
    Access::new(host, &given.user, &given.group, None)?.enforce(host, expand(host, &given.path)?)
}

fn file_copy(given: CopyPath, host: &Writer) -> Result<impl Reply> {
    copy(host, &given).map(|()| true)
}

fn rename(given: Rename, host: &Writer) -> Result<impl Reply> {
    host.rename(absolute(host, &given.src)?, absolute(host, &given.dst)?).map(|()| true)
}

fn file_move(given: Move, host: &Writer) -> Result<impl Reply> {
    let (from, mut to) = (absolute(host, &given.src)?, absolute(host, &given.dst)?);
    if host.is_directory(&to) {
        to.extend(from.file_name());
    }
    host.rename(&from, &to).map(|()| map! { "result" => true, "comment" => format!("{from} is now {to}") })
}

fn symlink(given: Symlink, host: &Writer) -> Result<impl Reply> {
    let path = absolute(host, &given.path)?;
    match host.entry(&path)? {
        Some(entry) if entry.link_target() == Some(&given.src) => Ok(true),
        Some(entry) if !given.force && !given.atomic => {
            Err(error!("there is already {} at {path}", entry.noun()).hint("add force=True"))
        }
        _ => host.replace_with_link(path, &given.src).map(|()| true),
    }
}

fn set_mode(given: SetMode, host: &Writer) -> Result<impl Reply> {
    require_unix("file.set_mode")?;
    host.set_permissions(target(host, &given.path)?, Permissions::mode(given.mode.0)).map(|()| given.mode)
}

fn chown(given: Chown, host: &Writer) -> Result<impl Reply> {
    Access::new(host, &given.user, &given.group, None)?.enforce(host, target(host, &given.path)?)
}

fn chgrp(given: Chgrp, host: &Writer) -> Result<impl Reply> {
    host.set_permissions(
        target(host, &given.path)?,
        Access::new(host, &Account::default(), &given.group, None)?.permissions,
    )
}

/// A time given in seconds since 1970, or else now.
pub(crate) fn moment(since_1970: Option<Duration>) -> Result<SystemTime> {
    since_1970
        .map_or(Some(SystemTime::now()), |time| SystemTime::UNIX_EPOCH.checked_add(time))
        .ok_or_else(|| error!("the time is out of range").hint("give seconds since 1970"))
}

fn make_directories(host: &Writer, path: &str, access: &Access) -> Result<()> {
    let path = expand(host, path)?;
    if path == "" || host.is_directory(&path) {
        return Ok(());
    }
    host.make_dirs(&path, access.permissions)?;
    access.security.enforce(host, &path.into()).map(drop)
}

/// Of `top` and, with `recurse`, the directories in it, those that can be removed in this order, and those that
/// cannot for what they hold. One that has changed in the last `days` is in neither list.
pub(crate) fn empty_directories(
    host: &Reader,
    top: &Utf8Path,
    recurse: bool,
    days: Option<u32>,
) -> Result<(Vec<Location>, Vec<Location>)> {
    let entry = existing(host, top.as_str(), false)?;
    if !entry.is_directory() {
        return Err(error!("{top} is {}, not a directory", entry.noun()).hint("check the path"));
    }
    let newest = days.map_or(i64::MAX, |days| chrono::Utc::now().timestamp() - i64::from(days) * 86_400);
    let (mut empty, mut occupied, mut holders) = (Vec::new(), Vec::new(), std::collections::HashSet::new());
    for (at, entry) in host.walk(top, |_| recurse)?.into_iter().rev().chain([(top.into(), entry)]) {
        let is_due = entry.is_directory() && (recurse || at.is_named()) && entry.modified <= newest;
        if is_due && !holders.contains(at.below()) {
            empty.push(at);
            continue;
        }
        holders.extend(at.below().parent().map(ToOwned::to_owned));
        occupied.extend(is_due.then_some(at));
    }
    Ok((empty, occupied))
}

fn target(host: &Writer, path: &str) -> Result<Utf8PathBuf> {
    through_link(host, &expand(host, path)?)
}

/// The lines as text, and how many they are.
fn text_of(lines: &[Value], mut named: Map) -> Result<(String, usize)> {
    let listed = named.take("args");
    if let Some(name) = named.keys().next() {
        return Err(error!("unknown argument `{name}`").hint("give a line with `=` in it as args='...'"));
    }
    let lines = listed.as_ref().map_or(lines, Value::one_or_many);
    Ok((lines.iter().map(|line| line.to_string() + line_ending("")).collect(), lines.len()))
}

/// Refuses a copy or move that would destroy its own source, or never end.
pub(crate) fn require_apart(from: &Utf8Path, to: &Utf8Path) -> Result<()> {
    if folded(from).starts_with(folded(to)) || folded(to).starts_with(folded(from)) {
        return Err(
            error!("{from} and {to} are the same, or one is inside the other").hint("check both paths")
        );
    }
    Ok(())
}

fn copy(host: &Writer, given: &CopyPath) -> Result<()> {
    let (from, to) = (host.real_path(absolute(host, &given.src)?)?, target(host, &given.dst)?);
    let original = existing(host, from.as_str(), false)?;
    require_apart(&from, &host.real_path(&to)?)?;
    if (original.is_directory() && !given.recurse) || (original.is_file() && host.is_directory(&to)) {
        return Err(
            error!("cannot copy {from} to {to}").hint("name two files, or two directories with recurse=True")
        );
    }
    if given.remove_existing && original.is_directory() {
        host.remove(&to)?;
    }
    host.copy(&Location::from(from), &to.into(), &Permissions::of)
}
