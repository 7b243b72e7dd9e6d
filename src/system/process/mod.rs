//! Running programs. A child never gets this process's standard input or output, which carry the protocol.

#[cfg(unix)]
mod dialogue;
mod environment;
mod lines;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod os;
mod output;
mod script;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use camino::Utf8PathBuf;

pub(crate) use environment::Overrides;
pub(crate) use lines::Listener;
#[cfg(feature = "controller")]
pub(crate) use lines::{LONGEST_LINE, Lines};
#[cfg(windows)]
pub(crate) use os::relay::serve as serve_relay;
pub(crate) use output::{OUTPUT_LIMIT, Output};
pub(crate) use script::Script;

use super::text::Encoding;
use super::{Reader, Writer};
use crate::error::Result;

/// Whether `shell`, a name or a path, is one of the two PowerShells.
pub(crate) fn is_powershell(shell: &str) -> bool {
    ["powershell", "pwsh"].contains(&program_name(shell).as_str())
}

/// As Windows compares it: with no folder, no `.exe` and no capitals.
fn program_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase().trim_end_matches(".exe").to_owned()
}

#[derive(Clone, Debug)]
#[cfg_attr(windows, derive(serde::Serialize, serde::Deserialize))]
enum Program {
    Argv(String, Vec<String>),
    Line(String),
}

/// A program to run, and how. Its environment and input never appear in any argv.
#[derive(Clone, Debug)]
#[cfg_attr(windows, derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Command {
    program: Program,
    /// Arguments that come last, and that Windows does not quote.
    raw_arguments: Vec<String>,
    script: Option<Script>,
    from_tree: bool,
    shell: Option<String>,
    cwd: Option<Utf8PathBuf>,
    env: Vec<(String, String)>,
    clean_env: bool,
    keep_locale: bool,
    prepend_path: Option<String>,
    user: Option<String>,
    #[cfg_attr(unix, expect(dead_code, reason = "root needs none"))]
    password: Option<String>,
    group: Option<String>,
    umask: Option<u32>,
    stdin: Option<Vec<u8>>,
    timeout: Option<Duration>,
    #[cfg_attr(windows, expect(dead_code, reason = "only apt's downloads are called off"), serde(skip))]
    is_called_off: Option<Arc<AtomicBool>>,
    #[cfg_attr(windows, serde(skip))]
    listener: Option<Listener>,
    merge_stderr: bool,
    background: bool,
    output_encoding: Option<Encoding>,
    code_page: Option<u32>,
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
            raw_arguments: Vec::new(),
            script: None,
            from_tree: false,
            shell: None,
            cwd: None,
            env: Vec::new(),
            clean_env: false,
            keep_locale: false,
            prepend_path: None,
            user: None,
            password: None,
            group: None,
            umask: None,
            stdin: None,
            timeout: None,
            is_called_off: None,
            listener: None,
            merge_stderr: false,
            background: false,
            output_encoding: None,
            code_page: None,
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

    /// Text for the end of a Windows command line, exactly as it is. On Unix it is one more argument.
    pub fn raw_arg(mut self, text: impl Into<String>) -> Self {
        self.raw_arguments.push(text.into());
        self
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

    /// That user's, which Windows asks for.
    pub fn password(self, password: impl Into<String>) -> Self {
        Self { password: Some(password.into()), ..self }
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

    /// On Unix, ends it as a timeout would once the flag is set.
    pub fn until(self, flag: &Arc<AtomicBool>) -> Self {
        Self { is_called_off: Some(Arc::clone(flag)), ..self }
    }

    /// Also hands over its output while it runs.
    pub fn heard_by(self, listener: Listener) -> Self {
        Self { listener: Some(listener), ..self }
    }

    /// Sends standard error to `stdout`, in the order it was written.
    pub fn merge_stderr(self, merge_stderr: bool) -> Self {
        Self { merge_stderr, ..self }
    }

    /// Starts it and does not wait. Its output is discarded.
    pub fn background(self, background: bool) -> Self {
        Self { background, ..self }
    }

    /// Without this, output is UTF-8 or, on Windows if it cannot be, in the console's code page.
    pub fn output_encoding(self, encoding: Encoding) -> Self {
        Self { output_encoding: Some(encoding), ..self }
    }

    /// The code page that a Windows shell works in, in place of UTF-8.
    pub fn code_page(self, number: u32) -> Self {
        Self { code_page: Some(number), ..self }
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

impl Reader {
    /// Runs a command that changes nothing. A non-zero status is not an error; see [`Output::checked`].
    pub fn query(&self, command: &Command) -> Result<Output> {
        os::run(self, command)?.whole()
    }

    /// As [`Self::query`], for a success that only a state's change can outdate.
    pub fn query_once(&self, command: &Command) -> Result<Arc<Output>> {
        self.remembered(format!("output {command:?}"), || self.query(command)?.checked())
    }

    #[cfg(windows)]
    pub fn converse(&self, _: &Command, _: &str, _: fn(&str) -> String) -> Option<String> {
        None
    }
}

impl Writer {
    /// Runs a command that may change anything, and so forgets every cached fact.
    pub fn execute(&self, command: &Command) -> Result<Output> {
        self.end_quiet();
        self.record_program(command.label());
        let output = os::run(self, command);
        self.forget();
        output
    }
}

#[cfg(all(test, unix))]
mod tests;
