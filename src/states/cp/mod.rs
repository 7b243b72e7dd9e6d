//! `cp.*` that write on the host. Those that only read the tree are the controller's.

use camino::{Utf8Path, Utf8PathBuf};
use sha2::{Digest, Sha256};

use super::file::path::through_link;
use super::file::source::Payload;
use crate::arguments::{Checksums, Engine, Folder, Source, Sources};
use crate::contract::{Family, Platform, Reply, Run, functions};
use crate::error::{Result, error};
use crate::protocol::{Content, Pushed, SourceEntry, TreeSource};
use crate::system::files::{Mode, Permissions};
use crate::system::places::Places;
use crate::system::{Reader, Writer};
use crate::value::Value;

pub(super) static FAMILY: Family =
    Family { functions: &[FUNCTIONS], platform: Platform::Both, ..Family::DEFAULT };

functions! {
    /// Copies a file to the host, and returns where it went.
    "cp.get_file" GetFile {
        /// A `salt://` or web address, or a path on the host.
        path: Source<String>,
        /// The absolute path to write, or a directory to write it in.
        dest: Utf8PathBuf,
        /// The environment.
        _saltenv: Option<String>,
        /// Make the directories above it.
        makedirs: bool = false,
        /// The digest that a download must have.
        source_hash: Checksums<Option<String>>,
        /// Accepted; what travels is compressed anyway.
        _gzip: Option<Value>,
    } lacks(template) => get_file(given, host, run);

    /// Renders a template of the tree, writes it on the host, and returns where it went.
    "cp.get_template" GetTemplate {
        /// A `salt://` address.
        path: Source<String>,
        /// The absolute path to write, or a directory to write it in.
        dest: Utf8PathBuf,
        /// The engine.
        _template: Engine = "jinja",
        /// The environment.
        _saltenv: Option<String>,
        /// Make the directories above it.
        makedirs: bool = false,
        /// Variables for the template.
        .. _variables,
    } => get_template(given, host, run);

    /// Copies a directory of the tree into a directory of the host, and lists the files written.
    "cp.get_dir" GetDir {
        /// A `salt://` address.
        path: Folder<String>,
        /// The absolute path to make the directory in.
        dest: Utf8PathBuf,
        /// The environment.
        _saltenv: Option<String>,
        /// Accepted; what travels is compressed anyway.
        _gzip: Option<Value>,
    } lacks(template) => get_dir(given, host, run);

    /// Copies a file to the host's cache, and returns where it is, or False if there is no such file.
    "cp.cache_file" CacheFile {
        /// A `salt://` or web address, or a path on the host, which stays where it is.
        path: Source<String>,
        /// The environment.
        saltenv: Option<String>,
        /// The digest that a download must have.
        source_hash: Checksums<Option<String>>,
        /// Has no effect: a download is repeated.
        _use_etag: bool = false,
    } => cache_file(given, host, run);

    /// As `cp.cache_file`, for several.
    "cp.cache_files" CacheFiles {
        /// A list of their addresses.
        paths: Sources<Vec<String>>,
        /// The environment.
        saltenv: Option<String>,
    } => cache_files(given, host, run);

    /// Copies a directory of the tree to the host's cache, and lists the files written.
    "cp.cache_dir" CacheDir {
        /// A `salt://` address.
        path: Folder<String>,
        /// The environment.
        saltenv: Option<String>,
    } lacks(include_pat, exclude_pat) => cache_dir(given, host, run);

    /// Copies a file of the host to its cache, and returns where it is.
    "cp.cache_local_file" CacheLocal {
        /// Its absolute path.
        path: String,
    } => cache_local_file(given, host);

    /// Copies a file of the host to `minions/ID/files` in the controller's cache. A state needs the setting `file_recv`.
    "cp.push" Push {
        /// Its absolute path.
        path: String,
        /// No effect: the content of a link's target is copied.
        _keep_symlinks: bool = false,
        /// The path to give it below that folder; by default its own.
        upload_path: Option<String>,
        /// Remove it from the host afterwards.
        remove_source: bool = false,
    } => push(given, host, run);

    /// As `cp.push`, for a directory.
    "cp.push_dir" PushDir {
        /// Its absolute path.
        path: String,
        /// Copy only the files whose names match this wildcard.
        glob: Option<String>,
        /// The path to give it below that folder; by default its own.
        upload_path: Option<String>,
    } => push_dir(given, run);

    /// The files of the tree that are in the host's cache.
    "cp.list_minion" ListCached {
        /// The environment.
        saltenv: Option<String>,
    } => list_minion(given, host);

    /// Where a file is in the host's cache, or '' if it is not there.
    "cp.is_cached" IsCached {
        /// A `salt://` or web address.
        path: String,
        /// The environment.
        saltenv: Option<String>,
    } => is_cached(given, host);
}

fn push(given: Push, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    if host.is_directory(&*given.path) {
        return Err(error!("{} is a directory", given.path).hint("use cp.push_dir"));
    }
    push_dir(PushDir { path: given.path.clone(), glob: None, upload_path: given.upload_path }, run)?;
    if given.remove_source {
        host.remove(&*given.path)?;
    }
    Ok(true)
}

fn push_dir(PushDir { path, glob, upload_path }: PushDir, run: &dyn Run) -> Result<impl Reply> {
    run.push(Pushed { below: upload_path.unwrap_or_else(|| path.clone()), path, names: glob }).map(|()| true)
}

fn get_file(given: GetFile, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    copy(&given.path, given.source_hash.as_deref(), given.dest, given.makedirs, None, host, run)
}

fn get_template(given: GetTemplate, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    match run.supplies().sources.get(&given.path.given) {
        Some(TreeSource::File(file)) if matches!(file.content, Content::Plain(_)) => {
            Err(error!("{} was not rendered", given.path).hint("give `template: jinja`"))
        }
        // It may hold pillar, so it is private, as in Salt.
        Some(_) => copy(&given.path, None, given.dest, given.makedirs, Some(Mode(0o600)), host, run),
        None => Err(missing(&given.path)),
    }
}

fn get_dir(given: GetDir, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    copy_directory(&given.path, &absolute(given.dest)?.join(last_part(&given.path)), host, run)
}

fn cache_file(given: CacheFile, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    cache(&given.path, given.saltenv.as_deref(), given.source_hash.as_deref(), host, run)
}

fn cache_files(given: CacheFiles, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let cached = given.paths.iter().map(|path| cache(path, given.saltenv.as_deref(), None, host, run));
    cached.collect::<Result<Vec<_>>>()
}

fn cache_dir(given: CacheDir, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let place = place_in_cache(&given.path, given.saltenv.as_deref())?;
    host.make_dirs(Places::cache()?, Permissions::mode(0o700))?;
    copy_directory(&given.path, &place, host, run)
}

fn is_cached(given: IsCached, host: &Reader) -> Result<impl Reply> {
    let place = place_in_cache(&given.path, given.saltenv.as_deref())?;
    Ok(if host.is_file(&place) { place } else { Utf8PathBuf::new() })
}

fn cache(
    url: &str,
    saltenv: Option<&str>,
    hash: Option<&str>,
    host: &Writer,
    run: &dyn Run,
) -> Result<Value> {
    match url.split_once("://").unwrap_or(("file", url)) {
        ("file", path) => Ok(if host.is_file(Utf8Path::new(path)) { path.into() } else { false.into() }),
        ("salt", _) if !run.supplies().sources.contains_key(url) => Ok(false.into()),
        _ => {
            host.make_dirs(Places::cache()?, Permissions::mode(0o700))?;
            Ok(copy(url, hash, place_in_cache(url, saltenv)?, true, None, host, run)?.into())
        }
    }
}

/// A download is filed by the digest of its address, which may hold a password.
pub(crate) fn place_in_cache(url: &str, saltenv: Option<&str>) -> Result<Utf8PathBuf> {
    let inside = match url.strip_prefix("salt://") {
        Some(rest) => {
            let (path, environment) =
                rest.split_once("?saltenv=").unwrap_or((rest, saltenv.unwrap_or("base")));
            format!("files/{environment}/{path}")
        }
        None => format!("downloads/{}/{}", hex::encode(Sha256::digest(url)), last_part(url)),
    };
    if inside.split('/').any(|part| part == "..") {
        return Err(error!("the address has '..' in it").hint("write the path from the top of the tree"));
    }
    Ok(Places::cache()?.join(inside.trim_end_matches('/')))
}

fn cache_local_file(given: CacheLocal, host: &Writer) -> Result<impl Reply> {
    let file = host.real_path(super::file::path::absolute(host, &given.path)?)?;
    let copy = Places::cache()?
        .join("localfiles")
        .join(file.as_str().replace(':', "_").trim_start_matches(['/', '\\']));
    host.make_dirs(copy.with_file_name(""), Permissions::mode(0o700))?;
    host.back_up(&file.into(), &copy).and(Ok(copy))
}

fn list_minion(given: ListCached, host: &Reader) -> Result<impl Reply> {
    let top = place_in_cache("salt://", given.saltenv.as_deref())?;
    let inside = if host.is_directory(&top) { host.walk(&top, |_| true)? } else { Vec::new() };
    Ok(inside.iter().filter(|(_, entry)| entry.is_file()).map(|(at, _)| at.to_string()).collect::<Value>())
}

fn copy_directory(url: &str, top: &Utf8Path, host: &Writer, run: &dyn Run) -> Result<Vec<Utf8PathBuf>> {
    let Some(TreeSource::Directory(entries)) = run.supplies().sources.get(url) else {
        return Err(missing(url));
    };
    let mut written = Vec::new();
    host.make_dirs(top, Permissions::KEEP)?;
    for (inside, entry) in entries {
        let path = top.join(inside);
        if let SourceEntry::File(file) = entry {
            host.make_dirs(path.parent().unwrap_or(top), Permissions::KEEP)?;
            host.replace_file(&path, run.open(&run.resolve(&file.content)?)?, Permissions::KEEP)?;
            written.push(path);
        } else {
            host.make_dirs(&path, Permissions::KEEP)?;
        }
    }
    Ok(written)
}

fn missing(url: &str) -> crate::error::Error {
    error!("the tree has no {url}").hint("check the path and the environment")
}

fn absolute(dest: Utf8PathBuf) -> Result<Utf8PathBuf> {
    if dest.is_absolute() {
        Ok(dest)
    } else {
        Err(error!("`dest` is not an absolute path").hint("give the whole path"))
    }
}

fn last_part(url: &str) -> &str {
    let path = url.split('?').next().unwrap_or(url);
    Utf8Path::new(path.trim_start_matches("salt://")).file_name().unwrap_or_default()
}

fn copy(
    source: &str,
    hash: Option<&str>,
    dest: Utf8PathBuf,
    makedirs: bool,
    mode: Option<Mode>,
    host: &Writer,
    run: &dyn Run,
) -> Result<Utf8PathBuf> {
    let mut dest = absolute(dest)?;
    if dest.as_str().ends_with(std::path::is_separator) || host.is_directory(&dest) {
        dest.push(last_part(source));
    }
    let mut payload = Payload::at(host, run, source, hash)?;
    payload.fetch(host, run)?;
    if let Some(parent) = dest.parent().filter(|_| makedirs) {
        host.make_dirs(parent, Permissions::KEEP)?;
    }
    host.replace_file(
        through_link(host, &dest)?,
        payload.open(host, run)?,
        Permissions { mode, ..Permissions::KEEP },
    )?;
    Ok(dest)
}
