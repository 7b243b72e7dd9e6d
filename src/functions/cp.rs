//! `cp.*` that write on the host. Those that only read the tree are the controller's.

use camino::{Utf8Path, Utf8PathBuf};

use super::file::source::Request;
use super::{Run, functions};
use crate::error::{Result, error};
use crate::protocol::{Content, Source, SourceEntry};
use crate::system::Writer;
use crate::system::files::{Mode, Permissions};
use crate::value::Value;

functions! {
    /// Copies a file to the host, and returns where it went.
    "cp.get_file" GetFile {
        /// A `salt://` or web address, or a path on the host.
        path: String,
        /// The absolute path to write, or a directory to write it in.
        dest: Utf8PathBuf,
        /// The environment.
        _saltenv: Option<String>,
        /// Make the directories above it.
        makedirs: bool = false,
        /// The digest that a download must have.
        source_hash: Option<String>,
        /// Accepted; what travels is compressed anyway.
        _gzip: Option<Value>,
    } lacks(template) => |given, host, run| {
        copy(&given.path, given.source_hash.as_deref(), given.dest, given.makedirs, None, host, run)
    };

    /// Renders a template of the tree, writes it on the host, and returns where it went.
    "cp.get_template" GetTemplate {
        /// A `salt://` address.
        path: String,
        /// The absolute path to write, or a directory to write it in.
        dest: Utf8PathBuf,
        /// The engine.
        _template: String = "jinja",
        /// The environment.
        _saltenv: Option<String>,
        /// Make the directories above it.
        makedirs: bool = false,
        /// Variables for the template.
        .. _variables,
    } => |given, host, run| match run.supplies().sources.get(&given.path) {
        Some(Source::File(file)) if matches!(file.content, Content::Plain(_)) => {
            Err(error!("{} was not rendered", given.path).hint("give `template: jinja`"))
        }
        // It may hold pillar, so it is private, as in Salt.
        Some(_) => copy(&given.path, None, given.dest, given.makedirs, Some(Mode(0o600)), host, run),
        None => Err(missing(&given.path)),
    };

    /// Copies a directory of the tree into a directory of the host, and lists the files written.
    "cp.get_dir" GetDir {
        /// A `salt://` address.
        path: String,
        /// The absolute path to make the directory in.
        dest: Utf8PathBuf,
        /// The environment.
        _saltenv: Option<String>,
        /// Accepted; what travels is compressed anyway.
        _gzip: Option<Value>,
    } lacks(template) => |given, host, run| {
        let Some(Source::Directory(entries)) = run.supplies().sources.get(&given.path) else {
            return Err(missing(&given.path));
        };
        let top = absolute(given.dest)?.join(last_part(&given.path));
        let mut written = Vec::new();
        host.make_dirs(&top, Permissions::KEEP)?;
        for (inside, entry) in entries {
            let path = top.join(inside);
            if let SourceEntry::File(file) = entry {
                host.make_dirs(path.parent().unwrap_or(&top), Permissions::KEEP)?;
                host.replace_file(&path, run.open(&run.resolve(&file.content)?)?, Permissions::KEEP)?;
                written.push(path);
            } else {
                host.make_dirs(&path, Permissions::KEEP)?;
            }
        }
        Ok(written)
    };
}

fn missing(url: &str) -> crate::error::Error {
    error!("the tree has no {url}").hint("check the path and the environment")
}

fn absolute(dest: Utf8PathBuf) -> Result<Utf8PathBuf> {
    if dest.is_absolute() {
        Ok(dest)
    } else {
        Err(error!("`dest` is not an absolute path").hint("start it with /"))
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
    if dest.as_str().ends_with('/') || host.is_directory(&dest) {
        dest.push(last_part(source));
    }
    let request =
        Request { sources: &[source.into()], hash, skip_verify: hash.is_none(), ..Request::default() };
    let mut payload = request.require(host, run)?.payload;
    if let Some(parent) = dest.parent().filter(|_| makedirs) {
        host.make_dirs(parent, Permissions::KEEP)?;
    }
    host.replace_file(&dest, payload.open(host, run)?, Permissions { mode, ..Permissions::KEEP })?;
    Ok(dest)
}
