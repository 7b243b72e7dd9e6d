//! Edits of a text file, for the functions and the states of the same names.

pub(crate) mod block;
pub(crate) mod comment;
pub(crate) mod line;
pub(crate) mod replace;

use self::block::Blockreplace;
use self::comment::Commenting;
use self::line::{Line, Matches, Neighbours};
use self::replace::Replace;
use crate::arguments::{Arguments, Call};
use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::states::file::text::{BackupSuffix, TextFile, diff};
use crate::states::file::{not_found, path};
use crate::system::Writer;
use crate::system::process::Command;
use crate::value::{Map, Value};

functions! {
    /// Replaces what a regular expression matches in a file, and returns the diff.
    "file.replace" ReplaceNow {
        /// The file.
        path: String,
        /// `pattern`, `repl` and the rest, as the state takes them.
        * arguments,
        /// Those by name, and `dry_run` to change nothing.
        .. options,
    } => replace(given, host);

    /// Inserts, replaces or deletes one line of a file, and returns the diff.
    "file.line" LineNow {
        /// The file.
        path: String,
        /// `content`, `match`, `mode` and the rest, as the state takes them.
        * arguments,
        /// Those by name.
        .. options,
    } => line(given, host);

    /// Replaces the lines between two markers, and returns the diff.
    "file.blockreplace" BlockreplaceNow {
        /// The file.
        path: String,
        /// Text in the line before the block.
        marker_start: Option<String>,
        /// Text in the line after the block.
        marker_end: Option<String>,
        /// The block.
        content: Option<String>,
        /// The state's other arguments, and `dry_run` to change nothing.
        .. options,
    } lacks(source, sources) => blockreplace(given, host);

    /// Comments out the lines that start with a match, and returns the diff, or False if there are none.
    "file.comment" | "file.comment_line" CommentNow {
        /// The file.
        path: String,
        /// A regular expression for the line, without the comment mark.
        regex: String,
        /// The comment mark.
        char: String = "#",
        /// Keep the old file under its name plus this; `False` keeps none.
        backup: BackupSuffix = ".bak",
        /// `False` takes the mark off instead.
        cmnt: bool = true,
    } => file_comment(given, host);

    /// Takes the comment mark off the lines that match after it, and returns the diff, or False if there are none.
    "file.uncomment" UncommentNow {
        /// The file.
        path: String,
        /// A regular expression for the line, without the comment mark.
        regex: String,
        /// The comment mark.
        char: String = "#",
        /// Keep the old file under its name plus this; `False` keeps none.
        backup: BackupSuffix = ".bak",
    } => uncomment(given, host);

    /// Runs the host's patch, and returns `pid`, `retcode`, `stdout` and `stderr`.
    "file.patch" PatchNow {
        /// The file or directory.
        originalfile: String,
        /// The patch, on the host.
        patchfile: String,
        /// Options for patch.
        options: Vec<String>,
        /// Change nothing.
        dry_run: bool = false,
    } => patch(given, host);
}

fn replace(given: ReplaceNow, host: &Writer) -> Result<impl Reply> {
    let (edit, dry_run) = as_state::<Replace>(given.path, given.arguments, given.options)?;
    let path = path::expand(host, &edit.name)?;
    let Some(file) = TextFile::load_as(host, &path, edit.encoding.as_deref())? else {
        return if edit.ignore_if_missing { Ok(false.into()) } else { Err(not_found(&path)) };
    };
    finish(host, &file, &edit.edit(&file.text)?, (!dry_run).then_some(&edit.backup), edit.show_changes)
}

fn line(given: LineNow, host: &Writer) -> Result<impl Reply> {
    let (edit, dry_run) = as_state::<Line>(given.path, given.arguments, given.options)?;
    let path = path::expand(host, &edit.name)?;
    let Some(file) = TextFile::load(host, &path)? else {
        return if edit.quiet { Ok(false.into()) } else { Err(not_found(&path)) };
    };
    finish(
        host,
        &file,
        &edit.edit(&file.text, Matches::First, &Neighbours::default())?,
        (!dry_run).then_some(&edit.backup_suffix()),
        edit.show_changes,
    )
}

fn blockreplace(given: BlockreplaceNow, host: &Writer) -> Result<impl Reply> {
    let first = [given.marker_start, given.marker_end, given.content].map(Value::from);
    let (edit, dry_run) = as_state::<Blockreplace>(given.path, first.into(), given.options)?;
    let file = TextFile::require(host, &path::expand(host, &edit.name)?)?;
    finish(
        host,
        &file,
        &edit.edit(&file.text, &edit.content)?,
        (!dry_run).then_some(&edit.backup),
        edit.show_changes,
    )
}

fn file_comment(given: CommentNow, host: &Writer) -> Result<impl Reply> {
    comment(host, &given.path, Commenting::new(&given.regex, &given.char, given.cmnt)?, &given.backup)
}

fn uncomment(given: UncommentNow, host: &Writer) -> Result<impl Reply> {
    comment(host, &given.path, Commenting::new(&given.regex, &given.char, false)?, &given.backup)
}

fn patch(given: PatchNow, host: &Writer) -> Result<impl Reply> {
    let (target, patch) =
        (path::absolute(host, &given.originalfile)?, path::absolute(host, &given.patchfile)?);
    let options =
        shlex::split(&given.options.join(" ")).ok_or_else(|| error!("`options` has an open quote"))?;
    let command = Command::new("patch").args(["--forward", "--batch", "--reject-file=-"]).args(options);
    let command = command.args(given.dry_run.then_some("--dry-run")).args(["--input", patch.as_str()]);
    let output =
        host.execute(&command.args(host.is_directory(&target).then_some("--directory")).arg(target))?;
    Ok(crate::protocol::Returned {
        value: crate::states::file::report(&output).into(),
        succeeded: output.succeeded(),
    })
}

/// Reads a function's arguments as those of the state, and `dry_run`.
fn as_state<S: Arguments>(path: String, mut positional: Vec<Value>, mut named: Map) -> Result<(S, bool)> {
    let dry_run = named.take("dry_run").is_some_and(|flag| flag.is_truthy());
    positional.insert(0, path.into());
    Ok((S::bind(Call { positional, named })?, dry_run))
}

/// Without `backup`, nothing is saved.
fn finish(
    host: &Writer,
    file: &TextFile,
    new: &str,
    backup: Option<&BackupSuffix>,
    show_changes: bool,
) -> Result<Value> {
    if let Some(backup) = backup.filter(|_| new != file.text) {
        file.save(host, new, backup)?;
    }
    Ok(if show_changes { diff(&file.text, new).into() } else { (new != file.text).into() })
}

fn comment(host: &Writer, path: &str, commenting: Commenting, backup: &BackupSuffix) -> Result<Value> {
    let file = TextFile::require(host, &path::expand(host, path)?)?;
    let new = commenting.edit(&file.text)?;
    finish(host, &file, &new, Some(backup), new != file.text)
}
