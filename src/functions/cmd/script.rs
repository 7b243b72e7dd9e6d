//! Scripts from the tree, the host or the web, and code given as text.

use std::io::Read;

use camino::Utf8Path;

use super::{command_arguments, split_words};
use crate::arguments::{Arguments, FromValue, Signature};
use crate::error::{OrFail, Result, error};
use crate::functions::{Entry, Function, Run};
use crate::protocol::{Returned, Source};
use crate::system::network::Request;
use crate::system::process::{Command, Script};
use crate::system::{Reader, Writer};
use crate::value::Value;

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
    Ok(Command::script(Script {
        content: fetch(source, templated, host, run)?,
        extension,
        interpreter: None,
    })
    .args(words))
}

/// A small file from the tree, the web or the host.
pub(crate) fn fetch(source: &str, templated: bool, host: &Reader, run: &dyn Run) -> Result<Vec<u8>> {
    if source.starts_with("salt://") {
        return from_tree(source, run);
    }
    if templated {
        return Err(
            error!("only a file in the tree can be a template").hint("move it there, and use salt://")
        );
    }
    if source.starts_with("http://") || source.starts_with("https://") {
        return host.http(&Request::get(source))?.successful_body();
    }
    let path = Utf8Path::new(source.strip_prefix("file://").unwrap_or(source));
    let content = if path.is_absolute() { host.read(path)? } else { None };
    content
        .ok_or_else(|| error!("the host has no file {path}").hint("give a salt:// URL or an absolute path"))
}

fn from_tree(url: &str, run: &dyn Run) -> Result<Vec<u8>> {
    let Some(Source::File(file)) = run.supplies().sources.get(url) else {
        return Err(error!("the tree has no file {url}").hint("check the script's path"));
    };
    let mut content = Vec::new();
    run.open(&run.resolve(&file.content)?)?
        .read_to_end(&mut content)
        .or_fail(|| format!("cannot fetch {url}"))?;
    Ok(content)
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
        Ok(Returned { value: report.to_map().into(), succeeded: report.succeeded() || self.ignore_retcode })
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
        Ok(Returned { value: report.to_map().into(), succeeded: report.succeeded() || self.ignore_retcode })
    }
}
