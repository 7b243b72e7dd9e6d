//! Scripts from the tree, the host or the web, and code given as text.

use camino::Utf8Path;

use super::{command_arguments, split_words};
use crate::arguments::{Arguments, FromValue, Signature};
use crate::error::{Result, error};
use crate::functions::file::source::Payload;
use crate::functions::{Entry, Function, Run};
use crate::protocol::Returned;
use crate::system::process::{Command, Script};
use crate::system::{Reader, Writer};
use crate::value::Value;

const LARGEST_SCRIPT: u64 = 64 << 20;

pub(super) const RETCODE: Entry = Entry {
    name: "cmd.script_retcode",
    signature: &Signature { doc: " Runs a script and returns its exit status.\n", ..*RunScript::SIGNATURE },
    call: |call, host, run| Ok(only("retcode", RunScript::bind(call)?.call(host, run)?)),
    pure: None,
};

pub(super) const EXEC_CODE: Entry = Entry {
    name: "cmd.exec_code",
    signature: &Signature { doc: " Runs code and returns its standard output.\n", ..*ExecCodeAll::SIGNATURE },
    call: |call, host, run| Ok(only("stdout", ExecCodeAll::bind(call)?.call(host, run)?)),
    pure: None,
};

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

command_arguments! {
    /// Runs a script and returns `pid`, `retcode`, `stdout` and `stderr`.
    pub(super) struct RunScript {
        /// A `salt://` or web URL, or a path on the host.
        source: String,
        /// The script's arguments, as a list or as text to split.
        args: Option<Value>,
    } and {
        /// Render the script with this engine first.
        template: Option<String>,
        /// Variables for the template.
        .. _others,
    }
    lacks: root
}

impl Function for RunScript {
    fn call(self, host: &Writer, run: &dyn Run) -> Result<Returned> {
        let command = script_command(&self.source, self.args.as_ref(), self.template.is_some(), host, run)?;
        let report = self.report(host.execute(&self.configure(command)?)?.whole()?);
        Ok(report.returning(report.to_map()))
    }
}

command_arguments! {
    /// Runs code and returns `pid`, `retcode`, `stdout` and `stderr`.
    pub(super) struct ExecCodeAll {
        /// The interpreter, such as `python3`.
        lang: String,
        /// The code.
        code: String,
    } and {
        /// Arguments for the code.
        args: Vec<String>,
    }
    lacks: template, root
}

impl Function for ExecCodeAll {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        let script = Script {
            content: self.code.clone().into(),
            extension: None,
            interpreter: Some(self.lang.clone()),
        };
        let report =
            self.report(host.execute(&self.configure(Command::script(script).args(&self.args))?)?.whole()?);
        Ok(report.returning(report.to_map()))
    }
}
