//! `cmd.*`: commands that a tree or an operator wrote.

use super::options::{CommandOptions, Report};
use super::words::parse;
use crate::arguments::arguments;
use crate::contract::{Reply, Run, functions};
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::{Value, map};

functions! {
    /// Runs a command and returns its output, both streams mixed.
    "cmd.run" Invocation => output(given, host, run).running("cmd");

    /// The login shells that /etc/shells allows.
    "cmd.shells" Shells {} => shells(host);

    /// As `cmd.run`, through a shell unless told otherwise.
    "cmd.shell" Invocation => through_shell(given, host, run).running("cmd");

    /// Runs a command and returns its standard output.
    "cmd.run_stdout" Invocation => stdout(given, host, run).running("cmd");

    /// Runs a command and returns its standard error.
    "cmd.run_stderr" Invocation => stderr(given, host, run).running("cmd");

    /// Runs a command and returns `pid`, `retcode`, `stdout` and `stderr`.
    "cmd.run_all" Invocation => all(given, host, run).running("cmd");

    /// Runs a command and returns its exit status.
    "cmd.retcode" Invocation => retcode(given, host, run).running("cmd");

    /// Starts a command and returns its `pid`.
    "cmd.run_bg" Invocation => start(given, host, run).running("cmd");

    /// The path of a program, or `None`.
    "cmd.which" Which {
        /// The program's name.
        cmd: String,
    } => which(given, host);

    /// The path of the first of several programs that is installed, or `None`.
    "cmd.which_bin" WhichBin {
        /// The programs' names.
        cmds: Vec<String>,
    } => which_bin(given, host);

    /// Whether a program is installed.
    "cmd.has_exec" HasExec {
        /// The program's name.
        cmd: String,
    } => has_exec(given, host);
}

fn which(given: Which, host: &Reader) -> Result<impl Reply> {
    Ok(host.which(&given.cmd))
}

fn which_bin(given: WhichBin, host: &Reader) -> Result<impl Reply> {
    Ok(given.cmds.iter().find_map(|name| host.which(name)))
}

fn has_exec(given: HasExec, host: &Reader) -> Result<impl Reply> {
    Ok(host.which(&given.cmd).is_some())
}

arguments! {
    /// Runs a command.
    struct Invocation {
        /// The command, as text or as a list of words.
        cmd: Value,
        options: ..CommandOptions,
        /// Make a non-zero status an error.
        raise_err: bool = false,
        /// Ignored, as in Salt.
        .. _others,
    }
    lacks: template, root
}

impl Invocation {
    fn command(&self) -> Result<Command> {
        parse(&self.cmd, self.options.python_shell == Some(true), &self.options.shell)
    }

    fn finish(&self, host: &Writer, run: &dyn Run, part: fn(&Report) -> Value) -> Result<Returned> {
        let report = self.options.call(self.command()?, host, run)?;
        if self.raise_err && report.fails_call() {
            return Err(error!("the command failed: {}", report.shown(&report.stdout)));
        }
        Ok(report.returning(part(&report)))
    }
}

fn output(mut given: Invocation, host: &Writer, run: &dyn Run) -> Result<Returned> {
    given.options.redirect_stderr.get_or_insert(true);
    stdout(given, host, run)
}

fn shells(host: &Reader) -> Result<impl Reply> {
    let text = host.read_text("/etc/shells")?.unwrap_or_default();
    Ok(text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect::<Value>())
}

fn through_shell(mut given: Invocation, host: &Writer, run: &dyn Run) -> Result<Returned> {
    given.options.python_shell.get_or_insert(true);
    output(given, host, run)
}

fn stdout(given: Invocation, host: &Writer, run: &dyn Run) -> Result<Returned> {
    given.finish(host, run, |report| report.shown(&report.stdout).into())
}

fn stderr(given: Invocation, host: &Writer, run: &dyn Run) -> Result<Returned> {
    given.finish(host, run, |report| report.shown(&report.stderr).into())
}

fn all(given: Invocation, host: &Writer, run: &dyn Run) -> Result<Returned> {
    given.finish(host, run, |report| report.to_map().into())
}

/// Guards come through here, so a flood of output is no error.
fn retcode(given: Invocation, host: &Writer, run: &dyn Run) -> Result<Returned> {
    let command = given.options.configure(given.command()?)?.merge_stderr(true);
    let report = given.options.report(given.options.execute(command, host, run)?);
    report.retcode.filter(|_| report.fails_call()).inspect(|code| run.note_exit(*code));
    Ok(report.returning(report.retcode))
}

fn start(mut given: Invocation, host: &Writer, run: &dyn Run) -> Result<Returned> {
    given.options.bg = true;
    given.finish(host, run, |report| map! { "pid" => report.pid }.into())
}
