//! `rsync.*`

use std::path::Path;

use camino::Utf8PathBuf;
use tempfile::TempDir;

use crate::arguments::{Arguments, Call, Folder, NonEmpty, arguments};
use crate::contract::{Reply, Run, functions};
use crate::error::{OrFail, Result, error};
use crate::protocol::{Returned, SourceEntry, SourceFile, TreeSource};
use crate::states::file::report;
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::map;

pub(crate) const PROGRAM: &str = "rsync";

functions! {
    /// Runs `rsync -avz`, and gives its `retcode`, `stdout` and `stderr`.
    "rsync.rsync" Copy {
        /// What to copy: as rsync takes it, or a `salt://` file or directory.
        src: Folder<String>,
        /// Where to.
        dst: String,
        /// The environment of a `salt://` source.
        _saltenv: Option<String>,
        /// The other arguments of `rsync.synchronized`.
        .. more,
    } => rsync(given, host, run);

    /// The version of rsync.
    "rsync.version" Version {} => version(host);

    /// The text of the daemon's configuration.
    "rsync.config" Config {
        /// The file.
        conf_path: Utf8PathBuf = "/etc/rsyncd.conf",
    } => config(given, host);
}

fn rsync(given: Copy, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let mut named = given.more;
    named.extend(map! { "name" => given.dst, "source" => given.src.given });
    let transfer = Transfer::bind(Call::named(named))?;
    let origin = transfer.origin(host, run)?;
    if !transfer.dryrun && !host.mounts_below(&(&transfer.name).into())?.is_empty() {
        transfer.refuse_mounts(&transfer.rehearsal(&origin, host)?, host)?;
    }
    let output = host.execute(&transfer.command(&origin, &["--verbose"]))?;
    Ok(Returned { value: report(&output).into(), succeeded: output.succeeded() })
}

fn version(host: &Reader) -> Result<impl Reply> {
    let printed = host.query(&Command::new(PROGRAM).arg("--version"))?.checked()?.stdout;
    Ok(printed.split_whitespace().nth(2).map(String::from))
}

fn config(given: Config, host: &Reader) -> Result<impl Reply> {
    let path = given.conf_path;
    host.read_text(&path)?.ok_or_else(|| error!("{path} does not exist").hint("give `conf_path`"))
}

arguments! {
    /// Makes a directory a copy of another, with `rsync --archive`.
    pub(crate) struct Transfer {
        /// The destination.
        name: String,
        /// As rsync takes it, so that a final `/` means the contents; or a `salt://` file or directory.
        source: Folder<String>,
        /// Remove what the source lacks.
        delete: bool = false,
        /// Let a file replace a directory, and do without a destination that exists.
        force: bool = false,
        /// Leave files that are newer in the destination.
        update: bool = false,
        /// A file with the password for an rsync daemon.
        passwordfile: NonEmpty<String>,
        /// Patterns to leave out.
        exclude: NonEmpty<Vec<String>>,
        /// A file of such patterns.
        excludefrom: NonEmpty<String>,
        /// Create the destination if it is missing.
        prepare: bool = false,
        /// Only say what would be copied.
        dryrun: bool = false,
        /// The remote shell.
        rsh: NonEmpty<String>,
        /// More options for rsync.
        additional_opts: Vec<String>,
    }
}

/// The source as rsync is given it.
pub(crate) struct Origin {
    path: String,
    /// Holds the copy of a source from the tree.
    stage: Option<TempDir>,
}

fn stage_file(file: &SourceFile, at: &Path, run: &dyn Run) -> Result<()> {
    let mut content = run.open(&run.resolve(&file.content)?)?;
    let copied = std::fs::File::create(at).and_then(|mut copy| std::io::copy(&mut content, &mut copy));
    copied.map(drop).or_fail(|| format!("cannot write {}", at.display()))
}

impl Transfer {
    pub fn origin(&self, host: &Reader, run: &dyn Run) -> Result<Origin> {
        let Some(in_tree) = self.source.strip_prefix("salt://") else {
            return Ok(Origin { path: self.source.given.clone(), stage: None });
        };
        let missing = || error!("the tree has no {}", self.source).hint("check the path and the environment");
        let source = run.supplies().sources.get(&self.source.given).ok_or_else(missing)?;
        let in_tree = in_tree.split('?').next().unwrap_or_default();
        let stage = host.scratch_directory_in(&crate::system::files::roomiest_folder())?;
        let top = stage.path().join(Path::new(in_tree).file_name().unwrap_or("tree".as_ref()));
        let make_dirs =
            |path: &Path| std::fs::create_dir_all(path).or_fail(|| format!("cannot make {}", path.display()));
        match source {
            TreeSource::File(file) => stage_file(file, &top, run)?,
            TreeSource::Directory(entries) => {
                make_dirs(&top)?;
                for (path, entry) in entries.iter().map(|(path, entry)| (top.join(path), entry)) {
                    match entry {
                        SourceEntry::File(file) => {
                            make_dirs(path.parent().unwrap_or(&top))?;
                            stage_file(file, &path, run)?;
                        }
                        SourceEntry::Directory => make_dirs(&path)?,
                        SourceEntry::Link(_) => {
                            return Err(error!("`keep_symlinks` is not for rsync").hint("remove it"));
                        }
                    }
                }
            }
        }
        let ending = if in_tree.ends_with('/') { "/" } else { "" };
        Ok(Origin { path: format!("{}{ending}", top.display()), stage: Some(stage) })
    }

    /// `last` wins over the tree's own options.
    pub fn command(&self, origin: &Origin, last: &[&str]) -> Command {
        // A copy from the tree has no times, owners or modes that mean anything.
        let by_content = ["--checksum", "--no-times", "--no-owner", "--no-group", "--no-perms"];
        let switches = [
            ("--delete", self.delete),
            ("--force", self.force),
            ("--update", self.update),
            ("--dry-run", self.dryrun),
        ];
        let settings =
            [("rsh", &self.rsh), ("password-file", &self.passwordfile), ("exclude-from", &self.excludefrom)];
        Command::new(PROGRAM)
            .args(["--archive", "--compress", "--8-bit-output"])
            .args(by_content.into_iter().filter(|_| origin.stage.is_some()))
            .args(switches.into_iter().filter_map(|(switch, is_on)| is_on.then_some(switch)))
            .args(
                settings
                    .into_iter()
                    .filter_map(|(name, value)| Some(format!("--{name}={}", value.0.as_ref()?))),
            )
            .args(self.exclude.0.iter().flatten().map(|pattern| format!("--exclude={pattern}")))
            .args(&self.additional_opts)
            .args(last)
            .args(["--", &origin.path, &self.name])
    }
}
