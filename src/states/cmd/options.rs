//! The arguments that every way of running a command shares, and what a finished command reports.

use std::time::Duration;

use crate::arguments::{FromValue, Umask, arguments};
use crate::contract::Run;
use crate::error::{Result, error};
use crate::protocol::Returned;
use crate::system::Writer;
use crate::system::machine::is_windows;
use crate::system::process::{Command, Output};
use crate::system::text::Encoding;
use crate::value::{Map, Value, map};

arguments! {
    /// What every way of running a command takes.
    pub(crate) struct CommandOptions {
        /// The directory to run in; by default the user's home.
        cwd: Option<String>,
        /// Text for standard input, in which `\n` stands for a line break.
        stdin: Option<String>,
        /// The user to run as, with that user's groups and login environment.
        runas: Option<String>,
        /// The primary group to run with.
        group: Option<String>,
        /// The shell to use; by default the host's `$SHELL`. On Windows: `cmd`, `powershell` or `pwsh`.
        shell: Option<String>,
        /// Whether a shell reads the command, or it is only split into words.
        python_shell: Option<bool>,
        /// Environment variables, as a dictionary or a list of dictionaries.
        env: Variables = Variables::default(),
        /// Pass on no variables but those in `env`.
        clean_env: bool = false,
        /// Directories to put in front of `PATH`.
        prepend_path: Option<String>,
        /// The umask, in octal.
        umask: Option<Umask>,
        /// Seconds after which the command and its children are killed.
        timeout: Option<Duration>,
        /// Start the command and do not wait for it.
        bg: bool = false,
        /// Exit statuses that count as 0.
        success_retcodes: Choices = Choices::default(),
        /// Texts that mean success if standard output contains one.
        success_stdout: Choices = Choices::default(),
        /// Texts that mean success if standard error contains one.
        success_stderr: Choices = Choices::default(),
        /// Leave the output out of the result.
        hide_output: bool = false,
        /// Trim white space from the end of the output.
        rstrip: bool = true,
        /// Set the locale variables to `C`, unless `env` sets them.
        reset_system_locale: bool = true,
        /// Leave `\n` in `stdin` as it is written.
        stdin_raw_newlines: bool = false,
        /// Mix standard error into standard output.
        redirect_stderr: Option<bool>,
        /// The encoding of the output, such as `cp866` or `utf-16`.
        output_encoding: Option<String>,
        /// On Windows, the code page that the shell works in; by default 65001, which is UTF-8.
        windows_codepage: Option<u32>,
        /// For a function: a non-zero status does not make the call fail.
        ignore_retcode: bool = false,
        /// With `quiet`, `--stream` leaves the output out. brine never logs it.
        output_loglevel: Option<String>,
        /// No effect: `--stream` shows output as it comes.
        _use_vt: bool = false,
        /// On Windows, the password of the user in `runas`. SYSTEM, LocalService and NetworkService need none.
        password: Option<String>,
        /// The same.
        runas_password: Option<String>,
    }
}

impl CommandOptions {
    pub fn configure(&self, command: Command) -> Result<Command> {
        let encoding = given(&self.output_encoding).map(Encoding::named);
        let unescape =
            |text: &str| if self.stdin_raw_newlines { text.to_owned() } else { text.replace("\\n", "\n") };
        given(&self.cwd).map(check_directory).transpose()?;
        Ok(command
            .written_in_tree()
            .maybe(given(&self.cwd), Command::cwd)
            .maybe(self.stdin.as_deref().map(unescape), Command::stdin)
            .maybe(given(&self.runas), Command::user)
            .maybe(self.password.as_deref().or(self.runas_password.as_deref()), Command::password)
            .maybe(given(&self.group), Command::group)
            .maybe(given(&self.shell), Command::with_shell)
            .maybe(given(&self.prepend_path), Command::prepend_path)
            .maybe(self.umask.as_ref().map(|umask| umask.0), Command::umask)
            .maybe(self.timeout.filter(|limit| !limit.is_zero()), Command::timeout)
            .maybe(encoding.transpose()?, Command::output_encoding)
            .maybe(self.windows_codepage, Command::code_page)
            .envs(self.env.0.clone())
            .clean_env(self.clean_env)
            .keep_locale(!self.reset_system_locale)
            .merge_stderr(self.redirect_stderr == Some(true))
            .background(self.bg))
    }

    /// Runs a command that has been configured, where the operator can watch it.
    pub fn execute(&self, command: Command, host: &Writer, run: &dyn Run) -> Result<Output> {
        let is_quiet = self.output_loglevel.as_ref().is_some_and(|level| level.eq_ignore_ascii_case("quiet"));
        let Some(listener) = run.listener().filter(|_| !self.hide_output && !is_quiet) else {
            return host.execute(&command);
        };
        let mut output = host.execute(&command.heard_by(listener.clone()))?;
        for (text, is_stderr) in [(&output.stdout, false), (&output.stderr, true)] {
            if !output.was_heard && !text.is_empty() {
                listener.0(text.clone(), is_stderr);
            }
        }
        output.was_heard = true;
        Ok(output)
    }

    /// For a function, whose value is no use unless it is whole or the operator has seen the rest.
    pub fn call(&self, command: Command, host: &Writer, run: &dyn Run) -> Result<Report> {
        let output = self.execute(self.configure(command)?, host, run)?;
        let report = self.report(if output.was_heard { output } else { output.whole()? });
        report.retcode.filter(|_| report.fails_call()).inspect(|code| run.note_exit(*code));
        Ok(report)
    }

    pub fn report(&self, output: Output) -> Report {
        let reading = Reading {
            successes: [&self.success_retcodes, &self.success_stdout, &self.success_stderr],
            timeout: self.timeout,
            background: self.bg,
            trim: self.rstrip,
            hide: self.hide_output,
            ignore_retcode: self.ignore_retcode,
        };
        reading.report(output)
    }
}

/// Formulas pass an empty string or `False` through for a setting that nobody made.
pub(crate) fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().filter(|text| !["", "False"].contains(text))
}

pub(crate) fn check_directory(cwd: &str) -> Result<()> {
    if camino::Utf8Path::new(cwd).is_absolute() {
        return Ok(());
    }
    let start = if is_windows() { r"a drive, as in C:\" } else { "/" };
    Err(error!("`cwd` is not an absolute path").hint(format!("start it with {start}")))
}

#[derive(Default)]
pub(crate) struct Variables(pub Vec<(String, String)>);

impl FromValue for Variables {
    fn from_value(value: Value) -> Result<Self> {
        let mut variables = Vec::new();
        for item in value.one_or_many().iter().filter(|item| item.is_truthy()) {
            let entries = item.as_map().ok_or_else(|| {
                error!("expected variables, found {}", item.kind()).hint("write each as `- NAME: value`")
            })?;
            let text = |value: &Value| if value.is_none() { String::new() } else { value.to_string() };
            variables.extend(entries.iter().map(|(name, value)| (name.to_string(), text(value))));
        }
        Ok(Self(variables))
    }
}

/// A list, or a string with commas between the items.
#[derive(Default)]
pub(crate) struct Choices(pub Vec<String>);

impl FromValue for Choices {
    fn from_value(value: Value) -> Result<Self> {
        let mut choices = match value {
            Value::Str(text) => text.split(',').map(|choice| choice.trim().to_owned()).collect(),
            other => Vec::<String>::from_value(other)?,
        };
        choices.retain(|choice| !choice.is_empty());
        Ok(Self(choices))
    }
}

/// How to judge and show a command's output.
pub(crate) struct Reading<'a> {
    /// Statuses, texts in standard output and texts in standard error.
    pub successes: [&'a Choices; 3],
    pub timeout: Option<Duration>,
    pub background: bool,
    pub trim: bool,
    pub hide: bool,
    pub ignore_retcode: bool,
}

/// What `cmd.run_all` returns.
pub(crate) struct Report {
    pub pid: u32,
    /// Missing while the command runs in the background.
    pub retcode: Option<i64>,
    pub stdout: String,
    pub stderr: String,
    pub timed_out: bool,
    hidden: bool,
    ignore_retcode: bool,
}

impl Reading<'_> {
    pub fn report(&self, output: Output) -> Report {
        let Output { code, mut stdout, mut stderr, pid, timed_out, .. } = output;
        if self.trim {
            stdout.truncate(stdout.trim_end().len());
            stderr.truncate(stderr.trim_end().len());
        }
        let [statuses, in_stdout, in_stderr] = self.successes;
        let excused = statuses.0.contains(&status(code).to_string())
            || in_stdout.0.iter().any(|text| stdout.contains(text))
            || in_stderr.0.iter().any(|text| stderr.contains(text));
        let code = match self.timeout {
            Some(limit) if timed_out => {
                let separator = if stdout.is_empty() { "" } else { "\n" };
                stdout += &format!("{separator}Timed out after {} seconds", limit.as_secs_f64());
                1
            }
            _ if excused => 0,
            _ => status(code),
        };
        Report {
            pid,
            retcode: (!self.background).then_some(code),
            stdout,
            stderr,
            timed_out,
            hidden: self.hide,
            ignore_retcode: self.ignore_retcode,
        }
    }
}

/// Windows counts its statuses without a sign.
fn status(code: i32) -> i64 {
    if is_windows() { code.cast_unsigned().into() } else { code.into() }
}

impl Report {
    pub fn succeeded(&self) -> bool {
        self.retcode.is_none_or(|code| code == 0)
    }

    /// Whether a function fails by it. As in Salt, a state pays no heed to `ignore_retcode`.
    pub fn fails_call(&self) -> bool {
        !self.succeeded() && !self.ignore_retcode
    }

    /// The outcome of a function that gives `value`.
    pub fn returning(&self, value: impl Into<Value>) -> Returned {
        Returned { value: value.into(), succeeded: !self.fails_call() }
    }

    /// `text`, unless `hide_output` is set.
    pub fn shown<'a>(&self, text: &'a str) -> &'a str {
        if self.hidden { "" } else { text }
    }

    pub fn to_map(&self) -> Map {
        map! {
            "pid" => self.pid,
            "retcode" => self.retcode,
            "stdout" => self.shown(&self.stdout),
            "stderr" => self.shown(&self.stderr),
        }
    }
}
