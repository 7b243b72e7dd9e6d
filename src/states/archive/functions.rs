//! `archive.*`. Zip is brine's own work; tar and gzip with their free options are the host's programs.

use camino::Utf8PathBuf;

use super::formats::{Archive, Manner, Selection, Shape, Target};
use crate::arguments::{Checksums, FromValue, NonEmpty, Source};
use crate::contract::{Reply, Run, functions};
use crate::error::{Result, error};
use crate::states::file::functions::inspect::matching_paths;
use crate::states::file::path::absolute;
use crate::states::file::source::{OnDisk, Payload};
use crate::system::files::{Location, Permissions};
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::{Value, map};

functions! {
    /// The paths in an archive.
    "archive.list" List {
        /// A `salt://` or web address, or a path on the host.
        name: Source<String>,
        /// Has no effect: the content tells the format.
        _archive_format: Option<String>,
        /// Has no effect: the content tells the compression.
        _options: Option<String>,
        /// How many leading parts each name loses.
        strip_components: Option<u32>,
        /// Has no effect: nothing is cached.
        _clean: bool = false,
        /// Sort them into `dirs`, `files` and `links`, and each of those at the `top_level_`.
        verbose: bool = false,
        /// The environment.
        _saltenv: Option<String>,
        /// The digest that a download must have.
        source_hash: Checksums<Option<String>>,
        /// Has no effect: nothing is cached.
        _use_etag: bool = false,
    } => archive_list(given, host, run);

    /// Whether a zip archive needs a password.
    "archive.is_encrypted" IsEncrypted {
        /// A `salt://` or web address, or a path on the host.
        name: Source<String>,
        /// Has no effect: nothing is cached.
        _clean: bool = false,
        /// The environment.
        _saltenv: Option<String>,
        /// The digest that a download must have.
        source_hash: Checksums<Option<String>>,
    } => is_encrypted(given, host, run);

    /// Unpacks a zip archive, and lists what it held.
    "archive.unzip" | "archive.cmd_unzip" Unzip {
        /// The archive.
        zip_file: String,
        /// The directory to unpack into, which is made if it is missing.
        dest: String,
        /// Wildcards for members to leave out, as a list or with commas between them.
        excludes: Items,
        /// List only this many paths; `True` is 100.
        trim_output: Trim,
        /// The archive's password.
        password: NonEmpty<String>,
        /// Keep the modes that the archive has.
        extract_perms: bool = true,
    } lacks(options, template, runas) => archive_unzip(given, host, run);

    /// Packs a zip archive, and lists what it holds.
    "archive.zip" | "archive.cmd_zip" Zip {
        /// The archive's absolute path.
        zip_file: String,
        /// Paths or wildcards, as a list or with commas between them.
        sources: Items,
        /// The directory that they are relative to.
        cwd: NonEmpty<Utf8PathBuf>,
        /// Has no effect: the large format is used where it is needed.
        _zip64: bool = false,
    } lacks(template, runas) => archive_zip(given, host);

    /// Runs the host's tar, and returns the lines that it prints.
    "archive.tar" Tar {
        /// Its options, of which the last is `f`, such as `czf`.
        options: String,
        /// The archive.
        tarfile: String,
        /// Paths or wildcards, as a list or with commas between them.
        sources: Items,
        /// The directory to unpack into.
        dest: NonEmpty<String>,
        /// The directory to run it in.
        cwd: NonEmpty<Utf8PathBuf>,
        /// The user to run it as.
        runas: NonEmpty<String>,
    } lacks(template) => tar(given, host);

    /// Runs the host's gzip on a file.
    "archive.gzip" Gzip {
        /// The file.
        sourcefile: String,
        /// The user to run it as.
        runas: NonEmpty<String>,
        /// Its options.
        options: String = "",
    } lacks(template) => gzip(given, host);

    /// Runs the host's gunzip on a file.
    "archive.gunzip" Gunzip {
        /// The file.
        gzipfile: String,
        /// The user to run it as.
        runas: NonEmpty<String>,
        /// Its options.
        options: String = "",
    } lacks(template) => gunzip(given, host);
}

fn archive_list(given: List, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    list(&given, host, run)
}

fn is_encrypted(given: IsEncrypted, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    let file = fetched(host, run, &given.name, given.source_hash.as_deref())?;
    Archive::open(host, &file.path, None)?.is_encrypted()
}

fn archive_unzip(given: Unzip, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    unzip(given, host, run)
}

fn archive_zip(given: Zip, host: &Writer) -> Result<impl Reply> {
    zip(&given, host)
}

fn tar(given: Tar, host: &Writer) -> Result<impl Reply> {
    let sources = expanded(host, &given.sources, given.cwd.0.as_ref())?;
    let tar = Command::new("tar").args(given.options.split_whitespace()).arg(&given.tarfile);
    let tar = tar.args(given.dest.0.iter().flat_map(|dest| ["-C", dest])).arg("--").args(sources);
    printed(host, tar.maybe(given.cwd.0, Command::cwd).maybe(given.runas.0, Command::user))
}

fn gzip(given: Gzip, host: &Writer) -> Result<impl Reply> {
    let gzip = Command::new("gzip").args(given.options.split_whitespace()).args(["--", &given.sourcefile]);
    printed(host, gzip.maybe(given.runas.0, Command::user))
}

fn gunzip(given: Gunzip, host: &Writer) -> Result<impl Reply> {
    let gunzip = Command::new("gunzip").args(given.options.split_whitespace()).args(["--", &given.gzipfile]);
    printed(host, gunzip.maybe(given.runas.0, Command::user))
}

/// A list, or one text with commas in it.
struct Items(Vec<String>);

impl FromValue for Items {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Str(text) => Ok(Self(text.split(',').map(|item| item.trim().to_owned()).collect())),
            other => Vec::from_value(other).map(Self),
        }
    }

    fn when_missing() -> Option<Self> {
        Some(Self(Vec::new()))
    }
}

/// How many paths are reported.
#[derive(Clone, Copy)]
pub(crate) struct Trim(pub usize);

impl FromValue for Trim {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Bool(true) => Ok(Self(100)),
            value if value.is_truthy() => u32::from_value(value).map(|count| Self(count as usize)),
            _ => Ok(Self(usize::MAX)),
        }
    }

    fn when_missing() -> Option<Self> {
        Some(Self(usize::MAX))
    }
}

fn printed(host: &Writer, command: Command) -> Result<Value> {
    Ok(host.execute(&command.merge_stderr(true))?.checked()?.stdout.lines().collect())
}

fn fetched(host: &Reader, run: &dyn Run, location: &str, hash: Option<&str>) -> Result<OnDisk> {
    Payload::at(host, run, location, hash)?.on_disk(host, run, "")
}

/// A source that matches nothing stays as it is, and each keeps its place relative to `cwd`.
fn expanded(host: &Reader, sources: &Items, cwd: Option<&Utf8PathBuf>) -> Result<Vec<Utf8PathBuf>> {
    let mut all = Vec::new();
    for source in sources.0.iter().map(Utf8PathBuf::from) {
        let base = cwd.filter(|_| source.is_relative()).map_or("", |cwd| cwd.as_str());
        let found =
            matching_paths(host, Utf8PathBuf::from(glob::Pattern::escape(base)).join(&source).as_str())?;
        let relative = |path: &Utf8PathBuf| {
            let inside = path.strip_prefix(base).unwrap_or(path);
            if inside == "" { ".".into() } else { inside.to_owned() }
        };
        if found.is_empty() { all.push(source) } else { all.extend(found.iter().map(relative)) }
    }
    Ok(all)
}

fn list(given: &List, host: &Reader, run: &dyn Run) -> Result<Value> {
    let file = fetched(host, run, &given.name, given.source_hash.as_deref())?;
    let selection = Selection { strip: given.strip_components.unwrap_or(0) as usize, ..Selection::default() };
    let archive = Archive::open(host, &file.path, None)?;
    let listing = archive.list(&selection)?;
    let names = |wanted: fn(Shape) -> bool, only_top: bool| {
        // Salt lists the directories that are only implied in a zip archive, and at the top of any.
        let is_listed = |path: &str, shape| match only_top {
            true => !path.contains('/'),
            false => archive.is_zip || shape != Shape::Parent,
        };
        let paths = listing.paths.iter().filter(|(path, shape)| wanted(**shape) && is_listed(path, **shape));
        let mut names: Vec<_> = paths
            .map(|(path, shape)| format!("{path}{}", if shape.is_directory() { "/" } else { "" }))
            .collect();
        names.sort();
        names
    };
    if !given.verbose {
        return Ok(names(|_| true, false).into());
    }
    let mut sorted = map! {};
    for (prefix, only_top) in [("", false), ("top_level_", true)] {
        sorted.set(format!("{prefix}dirs"), names(Shape::is_directory, only_top));
        sorted.set(
            format!("{prefix}files"),
            names(|shape| matches!(shape, Shape::File | Shape::Node), only_top),
        );
        sorted.set(format!("{prefix}links"), names(|shape| shape == Shape::Link, only_top));
    }
    Ok(sorted.into())
}

fn unzip(given: Unzip, host: &Writer, run: &dyn Run) -> Result<Vec<String>> {
    let (file, dest) = (fetched(host, run, &given.zip_file, None)?, absolute(host, &given.dest)?);
    let archive = Archive::open(host, &file.path, given.password.0.as_deref())?;
    let selection = Selection { exclude: given.excludes.0, ..Selection::default() };
    let listing = archive.list(&selection)?;
    let dest = crate::states::file::path::through_link(host, &dest)?;
    host.make_dirs(&dest, Permissions::KEEP)?;
    let manner = Manner { mode_mask: given.extract_perms.then_some(0o777), ..Manner::default() };
    let mut paths = Vec::new();
    let target = Target::new(&dest).following(host, &listing, &|_, _| true)?;
    host.extract((&archive, &selection), &target, &manner, &mut |path| paths.push(path.to_owned()))?;
    paths.truncate(given.trim_output.0);
    Ok(paths)
}

fn zip(given: &Zip, host: &Writer) -> Result<Vec<String>> {
    let (archive, cwd) = (absolute(host, &given.zip_file)?, given.cwd.0.as_ref());
    let mut members = Vec::new();
    for source in expanded(host, &given.sources, cwd)? {
        let path = absolute(host, cwd.map_or(source.clone(), |cwd| cwd.join(&source)).as_str())?;
        let entry = host.entry(&path)?.ok_or_else(|| crate::states::file::not_found(&path))?;
        let inside = if entry.is_directory() { host.walk(&path, |_| true)? } else { Vec::new() };
        for (at, entry) in [(Location::from(&path), entry)].into_iter().chain(inside) {
            let whole = source.as_std_path().join(at.below());
            let parts = whole.components().filter(|part| matches!(part, std::path::Component::Normal(_)));
            let name = parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/");
            if !name.is_empty() && at.path() != archive {
                members.push((name, at, entry));
            }
        }
    }
    if members.is_empty() {
        return Err(error!("there is nothing to pack").hint("give `sources`"));
    }
    host.make_zip(&archive, &members)?;
    Ok(members.into_iter().map(|(name, ..)| name).collect())
}
