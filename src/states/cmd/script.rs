//! Scripts from the tree, the host or the web, and code given as text.

use camino::Utf8Path;

use super::options::CommandOptions;
use super::words::split_words;
use crate::arguments::{Engine, FromValue, Source, arguments};
use crate::contract::{Run, functions};
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::states::file::source::Payload;
use crate::system::process::{Command, Script};
use crate::system::{Reader, Writer};
use crate::value::Value;

const LARGEST_SCRIPT: u64 = 64 << 20;

functions! {
    "cmd.script" RunScript => script(given, host, run).running("source");

    /// Runs a script and returns its exit status.
    "cmd.script_retcode" RunScript => script_retcode(given, host, run).running("source");

    "cmd.exec_code_all" ExecCodeAll => exec_code_all(given, host, run).running("code");

    /// Runs code and returns its standard output.
    "cmd.exec_code" ExecCodeAll => exec_code(given, host, run).running("code");
}

fn script_retcode(given: RunScript, host: &Writer, run: &dyn Run) -> Result<Returned> {
    Ok(only("retcode", script(given, host, run)?))
}

fn exec_code(given: ExecCodeAll, host: &Writer, run: &dyn Run) -> Result<Returned> {
    Ok(only("stdout", exec_code_all(given, host, run)?))
}

fn only(key: &str, returned: Returned) -> Returned {
    Returned { value: returned.value.get(key).into(), ..returned }
}

/// The command that runs the script at `source`. Its arguments are a list, or text to split.
pub(crate) fn script_command(
    source: &str,
    args: Option<&Value>,
    templated: bool,
    host: &Reader,
    run: &dyn Run,
) -> Result<Command> {
    let words = match args {
        Some(Value::Str(text)) => split_words(text)?,
        other => Vec::from_value(other.cloned().unwrap_or_default())?,
    };
    let extension = Utf8Path::new(source.split('?').next().unwrap_or(source)).extension().map(str::to_owned);
    let content =
        fetch(source, None, templated, host, run)?.bytes(host, run, LARGEST_SCRIPT)?.ok_or_else(|| {
            error!("the script is over {} MiB", LARGEST_SCRIPT >> 20)
                .hint("use file.managed and then cmd.run")
        })?;
    Ok(Command::script(Script { content, extension, interpreter: None }).args(words))
}

/// A file from the tree, the host or the web. Without a `hash`, a download is not checked.
pub(crate) fn fetch(
    source: &str,
    hash: Option<&str>,
    templated: bool,
    host: &Reader,
    run: &dyn Run,
) -> Result<Payload> {
    if templated && !source.starts_with("salt://") {
        return Err(
            error!("only a file in the tree can be a template").hint("move it there, and use salt://")
        );
    }
    Payload::at(host, run, source, hash)
}

arguments! {
    /// Runs a script and returns `pid`, `retcode`, `stdout` and `stderr`.
    pub(super) struct RunScript {
        /// A `salt://` or web URL, or a path on the host.
        source: Source<String>,
        /// The script's arguments, as a list or as text to split.
        args: Option<Value>,
        options: ..CommandOptions,
        /// Render the script with this engine first.
        template: Engine,
        /// Variables for the template.
        .. _others,
    }
    lacks: root
}

fn script(given: RunScript, host: &Writer, run: &dyn Run) -> Result<Returned> {
    let command = script_command(&given.source, given.args.as_ref(), given.template.is_on(), host, run)?;
    let report = given.options.call(command, host, run)?;
    Ok(report.returning(report.to_map()))
}

arguments! {
    /// Runs code and returns `pid`, `retcode`, `stdout` and `stderr`.
    pub(super) struct ExecCodeAll {
        /// The interpreter, such as `python3`.
        lang: String,
        /// The code.
        code: String,
        options: ..CommandOptions,
        /// Arguments for the code.
        args: Vec<String>,
    }
    lacks: template, root
}

fn exec_code_all(given: ExecCodeAll, host: &Writer, run: &dyn Run) -> Result<Returned> {
    let script =
        Script { content: given.code.clone().into(), extension: None, interpreter: Some(given.lang.clone()) };
    let report = given.options.call(Command::script(script).args(&given.args), host, run)?;
    Ok(report.returning(report.to_map()))
}
