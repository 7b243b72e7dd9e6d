//! Running programs. A child never gets this process's standard input or output, which carry the protocol.

mod capture;
mod environment;
mod login;
mod script;
mod spawn;

use std::time::Duration;

use camino::Utf8PathBuf;

pub(crate) use environment::Overrides;
pub(crate) use script::Script;

use super::{Reader, Writer};
use crate::error::{Error, Result, error};

/// How much of each output stream is kept.
pub(crate) const OUTPUT_LIMIT: usize = 8 << 20;

#[derive(Clone, Debug)]
enum Program {
    Argv(String, Vec<String>),
    Line(String),
}

/// A program to run, and how. Its environment and input never appear in any argv.
#[derive(Clone, Debug)]
pub(crate) struct Command {
    program: Program,
    script: Option<Script>,
    from_tree: bool,
    shell: Option<String>,
    cwd: Option<Utf8PathBuf>,
    env: Vec<(String, String)>,
    clean_env: bool,
    keep_locale: bool,
    prepend_path: Option<String>,
    user: Option<String>,
    group: Option<String>,
    umask: Option<u32>,
    stdin: Option<Vec<u8>>,
    timeout: Option<Duration>,
    merge_stderr: bool,
    background: bool,
}

impl Command {
    /// A program whose output brine reads, so it runs with `LC_ALL=C`.
    pub fn new(program: impl AsRef<str>) -> Self {
        Self::of(Program::Argv(program.as_ref().to_owned(), Vec::new()))
    }

    /// A line that the tree's author wrote, for `$SHELL -c`. Implies [`Self::written_in_tree`].
    pub fn shell(line: impl Into<String>) -> Self {
        Self::of(Program::Line(line.into())).written_in_tree()
    }

    /// A script that is written to a private file, run and removed.
    pub fn script(script: Script) -> Self {
        Self { script: Some(script), ..Self::new("the script") }
    }

    fn of(program: Program) -> Self {
        Self {
            program,
            script: None,
            from_tree: false,
            shell: None,
            cwd: None,
            env: Vec::new(),
            clean_env: false,
            keep_locale: false,
            prepend_path: None,
            user: None,
            group: None,
            umask: None,
            stdin: None,
            timeout: None,
            merge_stderr: false,
            background: false,
        }
    }

    /// Has no effect on a shell line.
    pub fn arg(mut self, argument: impl AsRef<str>) -> Self {
        if let Program::Argv(_, arguments) = &mut self.program {
            arguments.push(argument.as_ref().to_owned());
        }
        self
    }

    pub fn args<S: AsRef<str>>(self, arguments: impl IntoIterator<Item = S>) -> Self {
        arguments.into_iter().fold(self, Self::arg)
    }

    /// Gives it what Salt gives a tree's commands: the home directory, and each `LC_*` but `LC_ALL` set to `C`.
    pub fn written_in_tree(self) -> Self {
        Self { from_tree: true, ..self }
    }

    /// The shell for a line and for a user's login, in place of `$SHELL`.
    pub fn with_shell(self, shell: impl Into<String>) -> Self {
        Self { shell: Some(shell.into()), ..self }
    }

    pub fn cwd(self, directory: impl Into<Utf8PathBuf>) -> Self {
        Self { cwd: Some(directory.into()), ..self }
    }

    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn envs<K: Into<String>, V: Into<String>>(self, pairs: impl IntoIterator<Item = (K, V)>) -> Self {
        pairs.into_iter().fold(self, |command, (name, value)| command.env(name, value))
    }

    /// Passes on none of this run's environment.
    pub fn clean_env(self, clean_env: bool) -> Self {
        Self { clean_env, ..self }
    }

    pub fn keep_locale(self, keep_locale: bool) -> Self {
        Self { keep_locale, ..self }
    }

    pub fn prepend_path(self, directories: impl Into<String>) -> Self {
        Self { prepend_path: Some(directories.into()), ..self }
    }

    /// Runs it with this user's groups, login environment and home directory.
    pub fn user(self, name: impl Into<String>) -> Self {
        Self { user: Some(name.into()), ..self }
    }

    pub fn group(self, name: impl Into<String>) -> Self {
        Self { group: Some(name.into()), ..self }
    }

    pub fn umask(self, bits: u32) -> Self {
        Self { umask: Some(bits), ..self }
    }

    /// Without this, standard input is empty.
    pub fn stdin(self, input: impl Into<Vec<u8>>) -> Self {
        Self { stdin: Some(input.into()), ..self }
    }

    /// Kills its whole process group after this long.
    pub fn timeout(self, limit: Duration) -> Self {
        Self { timeout: Some(limit), ..self }
    }

    /// Sends standard error to `stdout`, in the order it was written.
    pub fn merge_stderr(self, merge_stderr: bool) -> Self {
        Self { merge_stderr, ..self }
    }

    /// Starts it and does not wait. Its output is discarded.
    pub fn background(self, background: bool) -> Self {
        Self { background, ..self }
    }

    /// Takes a builder step if its setting was given: `.maybe(runas, Command::user)`.
    pub fn maybe<T>(self, setting: Option<T>, step: impl FnOnce(Self, T) -> Self) -> Self {
        match setting {
            Some(setting) => step(self, setting),
            None => self,
        }
    }

    /// What to call it in a message. Arguments are left out, since they may be secret.
    fn label(&self) -> &str {
        match &self.program {
            Program::Argv(program, _) => program,
            Program::Line(_) => "the command",
        }
    }
}

/// How a program ended. Its output is not trimmed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Output {
    /// The exit status, or minus the signal that ended it. 0 for a background command.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub pid: u32,
    pub timed_out: bool,
    /// Whether a stream was cut at [`OUTPUT_LIMIT`].
    pub truncated: bool,
    label: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == 0
    }

    /// Itself if the status is 0, or else [`Self::failure`].
    pub fn checked(self) -> Result<Self> {
        if self.succeeded() { Ok(self) } else { Err(self.failure()) }
    }

    /// An error that names the program and quotes the end of what it said.
    pub fn failure(&self) -> Error {
        const QUOTED_LINES: usize = 20;
        let ending = match self.code {
            _ if self.timed_out => "timed out".to_owned(),
            signal @ ..0 => format!("was ended by signal {}", signal.unsigned_abs()),
            status => format!("exited with status {status}"),
        };
        let said = if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr };
        let mut lines: Vec<_> = said.trim().lines().rev().take(QUOTED_LINES).collect();
        lines.reverse();
        let separator = if lines.is_empty() { "" } else { ": " };
        error!("{} {ending}{separator}{}", self.label, lines.join("\n"))
    }

    /// Itself unless output was dropped, which would mislead whoever parses it.
    pub fn whole(self) -> Result<Self> {
        if self.truncated {
            return Err(error!("{} wrote more than {} MiB", self.label, OUTPUT_LIMIT >> 20)
                .hint("make it print less, or send its output to a file"));
        }
        Ok(self)
    }
}

impl Reader {
    /// Runs a command that changes nothing. A non-zero status is not an error; see [`Output::checked`].
    pub fn query(&self, command: &Command) -> Result<Output> {
        spawn::run(self, command)?.whole()
    }
}

impl Writer {
    /// Runs a command that may change anything, and so forgets every cached fact.
    pub fn execute(&self, command: &Command) -> Result<Output> {
        let output = spawn::run(self, command);
        self.forget();
        output
    }
}

#[cfg(test)]
mod tests;
