//! The `file.*` functions that only read.

use camino::Utf8PathBuf;

use crate::contract::{Reply, functions};
use crate::error::{OrFail, Result, error};
use crate::pattern::{Flags, Regex, wildcard};
use crate::states::file::access::{group_name, user_name};
use crate::states::file::checksum::Checksum;
use crate::states::file::not_found;
use crate::states::file::path::{absolute, expand};
use crate::states::file::text::{TextFile, diff};
use crate::system::Reader;
use crate::system::files::{Algorithm, Entry, Kind};
use crate::system::machine::{is_windows, require_unix};
use crate::system::process::Command;
use crate::value::{Map, Value, map};

functions! {
    /// Whether a path leads to a file.
    "file.file_exists" FileExists {
        /// The path.
        path: String,
    } => file_exists(given, host);

    /// Whether a path leads to a directory.
    "file.directory_exists" DirectoryExists {
        /// The path.
        path: String,
    } => directory_exists(given, host);

    /// Whether a wildcard matches any path.
    "file.path_exists_glob" PathExistsGlob {
        /// The wildcard.
        path: String,
    } => path_exists_glob(given, host);

    /// Whether a path is a symbolic link.
    "file.is_link" IsLink {
        /// The path.
        path: String,
    } => is_link(given, host);

    /// Whether a file has more than one name.
    "file.is_hardlink" IsHardlink {
        /// The path.
        path: String,
    } => is_hardlink(given, host);

    /// What a symbolic link points to.
    "file.readlink" Readlink {
        /// The link.
        path: String,
        /// Resolve every link, and give an absolute path.
        canonicalize: bool = false,
    } => readlink(given, host);

    /// The names in a directory, after `.` and `..`.
    "file.readdir" Readdir {
        /// The directory.
        path: String,
    } => readdir(given, host);

    /// A file's content.
    "file.read" Read {
        /// The file.
        path: String,
        /// Give bytes, not text.
        binary: bool = false,
    } => read(given, host);

    /// Whether a file holds some text.
    "file.contains" Contains {
        /// The file, which may be missing.
        path: String,
        /// The text, without the space around it.
        text: String,
    } => contains(given, host);

    /// Whether a regular expression matches in any line of a file.
    "file.contains_regex" ContainsRegex {
        /// The file, which may be missing.
        path: String,
        /// The regular expression.
        regex: String,
        /// Characters to strip from the start of each line first.
        lchar: String = "",
    } => contains_regex(given, host);

    /// Whether a regular expression matches anywhere in a file.
    "file.search" Search {
        /// The file.
        path: String,
        /// The regular expression.
        pattern: String,
        /// As for `file.replace`.
        flags: Value = 8,
        /// Has no effect: the file is always read whole.
        _bufsize: Option<Value>,
        /// Answer False if there is no such file.
        ignore_if_missing: bool = false,
        /// Add `MULTILINE` to the flags.
        multiline: bool = false,
    } => search(given, host);

    /// Runs the host's grep, and returns `pid`, `retcode`, `stdout` and `stderr`.
    "file.grep" Grep {
        /// The file, or a wildcard.
        path: String,
        /// The pattern.
        pattern: String,
        /// Options for grep, one to an argument.
        * options,
    } => grep(given, host);

    /// A unified diff of two text files on the host.
    "file.get_diff" GetDiff {
        /// The old file.
        file1: String,
        /// The new file.
        file2: String,
    } => get_diff(given, host);

    /// A file's digest, in hexadecimal.
    "file.get_hash" | "file.get_sum" GetHash {
        /// The file.
        path: String,
        /// `md5`, `sha1`, `sha224`, `sha256`, `sha384` or `sha512`.
        form: Algorithm = Algorithm::SHA256,
    } => get_hash(given, host);

    /// Whether a file has a digest.
    "file.check_hash" CheckHash {
        /// The file.
        path: String,
        /// `sha256=DIGEST`, `sha256:DIGEST` or a bare digest.
        file_hash: String,
    } => check_hash(given, host);

    /// A path's type, owner, mode, size and times.
    "file.stats" Stats {
        /// The path.
        path: String,
        /// Add its digest of this kind, as `sum`.
        hash_type: Option<Algorithm>,
        /// Describe a link's target.
        follow_symlinks: bool = true,
    } => file_stats(given, host);

    /// A path's `st_mode`, `st_size` and the like, without following a link; nothing if it is missing.
    "file.lstat" Lstat {
        /// The absolute path.
        path: String,
    } => lstat(given, host);

    /// How many bytes a file has, or all the files below a directory.
    "file.diskusage" Diskusage {
        /// The path.
        path: String,
    } => diskusage(given, host);

    /// Whether a wildcard matches the whole of a file.
    "file.contains_glob" ContainsGlob {
        /// The file, which may be missing.
        path: String,
        /// The wildcard.
        glob_expr: String,
    } => contains_glob(given, host);

    /// The name of a path's owner.
    "file.get_user" GetUser {
        /// The path.
        path: String,
        /// Describe a link's target.
        follow_symlinks: bool = true,
    } => get_user(given, host);

    /// The name of a path's group.
    "file.get_group" GetGroup {
        /// The path.
        path: String,
        /// Describe a link's target.
        follow_symlinks: bool = true,
    } => get_group(given, host);

    /// The number of a path's owner.
    "file.get_uid" GetUid {
        /// The path.
        path: String,
        /// Describe a link's target.
        follow_symlinks: bool = true,
    } => get_uid(given, host);

    /// The number of a path's group.
    "file.get_gid" GetGid {
        /// The path.
        path: String,
        /// Describe a link's target.
        follow_symlinks: bool = true,
    } => get_gid(given, host);

    /// A path's permissions, as four octal digits.
    "file.get_mode" GetMode {
        /// The path.
        path: String,
        /// Describe a link's target.
        follow_symlinks: bool = true,
    } => get_mode(given, host);

    /// A user's number, or '' if there is no such user.
    "file.user_to_uid" UserToUid {
        /// The name.
        user: Value,
    } => user_to_uid(given, host);

    /// A group's number, or '' if there is no such group.
    "file.group_to_gid" GroupToGid {
        /// The name.
        group: Value,
    } => group_to_gid(given, host);

    /// A user's name, or the number if it has none.
    "file.uid_to_user" UidToUser {
        /// The number.
        uid: u32,
    } => uid_to_user(given, host);

    /// A group's name, or the number if it has none.
    "file.gid_to_group" GidToGroup {
        /// The number.
        gid: u32,
    } => gid_to_group(given, host);
}

fn file_exists(given: FileExists, host: &Reader) -> Result<impl Reply> {
    Ok(host.is_file(expand(host, &given.path)?))
}

fn directory_exists(given: DirectoryExists, host: &Reader) -> Result<impl Reply> {
    Ok(host.is_directory(expand(host, &given.path)?))
}

fn path_exists_glob(given: PathExistsGlob, host: &Reader) -> Result<impl Reply> {
    Ok(!matching_paths(host, &given.path)?.is_empty())
}

fn is_link(given: IsLink, host: &Reader) -> Result<impl Reply> {
    Ok(host.entry(expand(host, &given.path)?)?.is_some_and(|entry| entry.link_target().is_some()))
}

fn is_hardlink(given: IsHardlink, host: &Reader) -> Result<impl Reply> {
    Ok(host.entry(expand(host, &given.path)?)?.is_some_and(|entry| entry.is_file() && entry.names > 1))
}

fn readlink(given: Readlink, host: &Reader) -> Result<impl Reply> {
    let path = absolute(host, &given.path)?;
    match existing(host, &given.path, false)?.kind {
        Kind::Link(_) if given.canonicalize => host.real_path(path),
        Kind::Link(target) => Ok(target),
        _ => Err(error!("{path} is not a symbolic link").hint("ask file.is_link first")),
    }
}

fn readdir(given: Readdir, host: &Reader) -> Result<impl Reply> {
    let names = host.list(absolute(host, &given.path)?)?;
    Ok([".".into(), "..".into()]
        .into_iter()
        .chain(names.iter().map(|name| name.display().to_string()))
        .collect::<Value>())
}

fn read(given: Read, host: &Reader) -> Result<impl Reply> {
    let path = expand(host, &given.path)?;
    let bytes = host.read(&path)?.ok_or_else(|| not_found(&path))?;
    if given.binary {
        Ok(Value::Bytes(bytes))
    } else {
        String::from_utf8(bytes).map(Value::Str).or_fail(|| format!("{path} is not text; try binary=True"))
    }
}

fn contains(given: Contains, host: &Reader) -> Result<impl Reply> {
    Ok(host.read_text(expand(host, &given.path)?)?.is_some_and(|text| text.contains(given.text.trim())))
}

fn contains_regex(given: ContainsRegex, host: &Reader) -> Result<impl Reply> {
    let regex = Regex::new(&given.regex, Flags::NONE)?;
    let text = host.read_text(expand(host, &given.path)?)?.unwrap_or_default();
    let mut lines =
        text.split_inclusive('\n').map(|line| line.trim_start_matches(|c| given.lchar.contains(c)));
    lines.try_fold(false, |found, line| Ok(found || regex.is_found(line)?))
}

fn search(given: Search, host: &Reader) -> Result<impl Reply> {
    let flags = Flags::parse(&given.flags)? | Flags::ASCII | Flags::MULTILINE.when(given.multiline);
    let path = expand(host, &given.path)?;
    match host.read_text(&path)? {
        Some(text) => Regex::new(&given.pattern, flags)?.is_found(&text),
        None if given.ignore_if_missing => Ok(false),
        None => Err(not_found(&path)),
    }
}

fn grep(given: Grep, host: &Reader) -> Result<impl Reply> {
    let paths = Some(matching_paths(host, &given.path)?).filter(|paths| !paths.is_empty());
    let grep = Command::new("grep").args(given.options.iter().map(ToString::to_string));
    let grep = grep.args(["-e", &given.pattern, "--"]).args(paths.unwrap_or_else(|| vec![given.path.into()]));
    host.query(&grep).map(|output| crate::states::file::report(&output))
}

fn get_diff(given: GetDiff, host: &Reader) -> Result<impl Reply> {
    let [old, new] = [&given.file1, &given.file2].map(|path| TextFile::require(host, &absolute(host, path)?));
    let (old, new) = (old?, new?);
    let header = format!("--- {}\n+++ {}\n", old.path, new.path);
    Ok(diff(&old.text, &new.text).replacen("--- \n+++ \n", &header, 1))
}

fn get_hash(given: GetHash, host: &Reader) -> Result<impl Reply> {
    host.digest(expand(host, &given.path)?, given.form)
}

fn check_hash(given: CheckHash, host: &Reader) -> Result<impl Reply> {
    Checksum::parse(&given.file_hash)?.matches(host, expand(host, &given.path)?)
}

fn file_stats(given: Stats, host: &Reader) -> Result<impl Reply> {
    stats(host, &given)
}

fn lstat(given: Lstat, host: &Reader) -> Result<impl Reply> {
    Ok(host.entry(absolute(host, &given.path)?)?.map_or_else(Map::new, |entry| {
        map! {
            "st_atime" => entry.accessed as f64,
            "st_ctime" => entry.status_changed as f64,
            "st_gid" => entry.gid,
            "st_mode" => kind_of(&entry).1 << 12 | entry.mode.0,
            "st_mtime" => entry.modified as f64,
            "st_nlink" => entry.names,
            "st_size" => entry.size,
            "st_uid" => entry.uid,
        }
    }))
}

fn diskusage(given: Diskusage, host: &Reader) -> Result<impl Reply> {
    let (path, mut seen) = (expand(host, &given.path)?, std::collections::HashSet::new());
    if !host.is_directory(&path) {
        return Ok(host.followed(&path)?.map_or(0, |entry| entry.size));
    }
    let files = host
        .walk(&path, |_| true)?
        .into_iter()
        .filter(|(_, entry)| entry.is_file() && seen.insert(entry.identity));
    Ok(files.map(|(_, entry)| entry.size).sum::<u64>())
}

fn contains_glob(given: ContainsGlob, host: &Reader) -> Result<impl Reply> {
    let text = host.read_text(expand(host, &given.path)?)?;
    Ok(text.is_some_and(|text| wildcard(&given.glob_expr, &text)))
}

fn get_user(given: GetUser, host: &Reader) -> Result<impl Reply> {
    owner(host, &given.path, given.follow_symlinks)
}

fn get_group(given: GetGroup, host: &Reader) -> Result<impl Reply> {
    on_unix(host, "file.get_group", &given.path, given.follow_symlinks)
        .and_then(|entry| group_name(host, entry.gid))
}

fn get_uid(given: GetUid, host: &Reader) -> Result<impl Reply> {
    Ok(on_unix(host, "file.get_uid", &given.path, given.follow_symlinks)?.uid)
}

fn get_gid(given: GetGid, host: &Reader) -> Result<impl Reply> {
    Ok(on_unix(host, "file.get_gid", &given.path, given.follow_symlinks)?.gid)
}

fn get_mode(given: GetMode, host: &Reader) -> Result<impl Reply> {
    Ok(on_unix(host, "file.get_mode", &given.path, given.follow_symlinks)?.mode)
}

fn user_to_uid(given: UserToUid, host: &Reader) -> Result<impl Reply> {
    Ok(match given.user {
        Value::Str(name) => host.user(&name)?.map_or("".into(), |user| user.uid.into()),
        number => number,
    })
}

fn group_to_gid(given: GroupToGid, host: &Reader) -> Result<impl Reply> {
    Ok(match given.group {
        Value::Str(name) => host.group(&name)?.map_or("".into(), |group| group.gid.into()),
        number => number,
    })
}

fn uid_to_user(given: UidToUser, host: &Reader) -> Result<impl Reply> {
    user_name(host, given.uid)
}

fn gid_to_group(given: GidToGroup, host: &Reader) -> Result<impl Reply> {
    group_name(host, given.gid)
}

/// A broken link is described itself, even with `follow`.
pub(super) fn existing(host: &Reader, path: &str, follow: bool) -> Result<Entry> {
    let path = expand(host, path)?;
    let followed = if follow { host.followed(&path)? } else { None };
    followed.map_or_else(|| host.entry(&path)?.ok_or_else(|| not_found(&path)), Ok)
}

fn on_unix(host: &Reader, function: &str, path: &str, follow: bool) -> Result<Entry> {
    require_unix(function).and_then(|()| existing(host, path, follow))
}

fn owner(host: &Reader, path: &str, follow: bool) -> Result<Value> {
    let entry = existing(host, path, follow)?;
    if !is_windows() {
        return user_name(host, entry.uid);
    }
    let path = expand(host, path)?;
    let path = if follow { host.real_path(path)? } else { path };
    Ok(host.descriptor(path)?.owner.map(|owner| host.sid_name(&owner)).into())
}

pub(crate) fn matching_paths(host: &Reader, pattern: &str) -> Result<Vec<Utf8PathBuf>> {
    let options = glob::MatchOptions {
        require_literal_leading_dot: true,
        case_sensitive: !is_windows(),
        ..glob::MatchOptions::new()
    };
    let paths = glob::glob_with(expand(host, pattern)?.as_str(), options)
        .or_fail(|| format!("bad wildcard '{pattern}'"))?;
    Ok(paths.flatten().filter_map(|path| path.try_into().ok()).collect())
}

/// Salt's word for it, and its number in `st_mode`.
fn kind_of(entry: &Entry) -> (&'static str, u32) {
    match entry.kind {
        Kind::File => ("file", 0o10),
        Kind::Directory => ("dir", 0o4),
        Kind::Link(_) => ("link", 0o12),
        Kind::Pipe => ("pipe", 0o1),
        Kind::Socket => ("socket", 0o14),
        Kind::BlockDevice => ("block", 0o6),
        Kind::CharacterDevice => ("char", 0o2),
    }
}

fn stats(host: &Reader, given: &Stats) -> Result<Map> {
    let (path, entry) = (expand(host, &given.path)?, existing(host, &given.path, given.follow_symlinks)?);
    let user = owner(host, &given.path, given.follow_symlinks)?;
    let mut stats = map! {
        "inode" => entry.identity.1,
        "uid" => entry.uid,
        "gid" => entry.gid,
        "group" => if is_windows() { user.clone() } else { group_name(host, entry.gid)? },
        "user" => user,
        "atime" => entry.accessed as f64,
        "mtime" => entry.modified as f64,
        "ctime" => entry.status_changed as f64,
        "size" => entry.size,
        "mode" => entry.mode,
    };
    if let Some(algorithm) = given.hash_type {
        stats.set("sum", host.digest(&path, algorithm)?);
    }
    stats.set("type", kind_of(&entry).0);
    stats.set("target", if given.follow_symlinks { host.real_path(path)? } else { path });
    Ok(stats)
}
