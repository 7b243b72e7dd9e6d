//! `cmd.*`: commands and scripts that a tree or an operator wrote.

mod options;
mod powershell;
mod script;

pub(crate) use options::*;
pub(crate) use script::{fetch, script_command};

use super::{Entry, Function, Run, entry};
#[cfg(feature = "controller")]
use crate::arguments::Call;
use crate::arguments::{Arguments, FromValue, Signature, arguments};
use crate::error::{Error, Result, error};
use crate::protocol::Returned;
use crate::system::Writer;
use crate::system::machine::is_windows;
use crate::system::process::{Command, is_powershell};
use crate::value::{Value, map};

/// A function that takes the arguments of [`Invocation`] and gives its own part of the outcome.
macro_rules! variant {
    ($name:literal, $doc:literal, $finish:expr) => {
        Entry {
            name: $name,
            signature: &Signature { doc: concat!(" ", $doc, "\n"), ..*Invocation::SIGNATURE },
            call: |call, host, _| $finish(Invocation::bind(call)?, host),
            pure: None,
        }
    };
}

pub(super) static FUNCTIONS: &[Entry] = &[
    variant!("cmd.run", "Runs a command and returns its output, both streams mixed.", Invocation::output),
    variant!("cmd.shell", "As `cmd.run`, through a shell unless told otherwise.", Invocation::through_shell),
    variant!("cmd.run_stdout", "Runs a command and returns its standard output.", Invocation::stdout),
    variant!("cmd.run_stderr", "Runs a command and returns its standard error.", Invocation::stderr),
    variant!(
        "cmd.run_all",
        "Runs a command and returns `pid`, `retcode`, `stdout` and `stderr`.",
        Invocation::all
    ),
    variant!("cmd.retcode", "Runs a command and returns its exit status.", Invocation::retcode),
    variant!("cmd.run_bg", "Starts a command and returns its `pid`.", Invocation::start),
    entry::<script::RunScript>("cmd.script"),
    script::RETCODE,
    entry::<script::ExecCodeAll>("cmd.exec_code_all"),
    script::EXEC_CODE,
    entry::<powershell::PowerShell>("cmd.powershell"),
    powershell::ALL,
    entry::<Which>("cmd.which"),
    entry::<WhichBin>("cmd.which_bin"),
    entry::<HasExec>("cmd.has_exec"),
];

/// Salt gives a shell to the command of a job (the command line; any call from a salt-ssh template),
/// and not to one that a module, a slot or a guard runs.
#[cfg(feature = "controller")]
pub(crate) fn mark_as_job(function: &str, call: &mut Call) {
    let parameters = super::find(function).map_or(&[][..], |entry| entry.signature.parameters);
    let position = parameters.iter().position(|parameter| parameter.name() == "python_shell");
    let is_open = position.is_some_and(|position| call.positional.len() <= position);
    if function.starts_with("cmd.") && is_open && call.named.given("python_shell").is_none() {
        call.named.set("python_shell", true);
    }
}

/// A command from its text, or from a list that is already split into words.
pub(crate) fn parse(command: &Value, through_shell: bool, shell: &Option<String>) -> Result<Command> {
    // As in Salt, PowerShell reads the command whenever it is named on Windows.
    let to_powershell = is_windows() && given(shell).is_some_and(is_powershell);
    let words = match command {
        _ if to_powershell => {
            return Ok(Command::shell(Vec::<String>::from_value(command.clone())?.join(" ")));
        }
        Value::List(_) => Vec::from_value(command.clone())?,
        _ if through_shell => return Ok(Command::shell(String::from_value(command.clone())?)),
        Value::Str(line) if is_windows() && !line.trim().is_empty() => return Ok(windows_line(line.trim())),
        _ => split_words(&String::from_value(command.clone())?)?,
    };
    let (program, arguments) =
        words.split_first().ok_or_else(|| error!("the command is empty").hint("name a program"))?;
    Ok(Command::new(program).args(arguments))
}

/// A Windows program splits its own arguments, so only its name is taken off the line.
fn windows_line(line: &str) -> Command {
    let split = match line.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"'),
        None => line.split_once(char::is_whitespace),
    };
    let (program, rest) = split.unwrap_or((line, ""));
    Command::new(program).raw_arg(rest.trim_start())
}

/// As Python's `shlex.split`, which unlike a shell knows no comments. On Windows a backslash is only itself.
pub(crate) fn split_words(text: &str) -> Result<Vec<String>> {
    if is_windows() {
        return split_at_spaces(text);
    }
    // No word that reaches a program can hold a NUL, so it can stand in for `#` meanwhile.
    let words = Some(text)
        .filter(|text| !text.contains('\0'))
        .and_then(|text| shlex::split(&text.replace('#', "\0")));
    Ok(words.ok_or_else(open_quote)?.iter().map(|word| word.replace('\0', "#")).collect())
}

fn split_at_spaces(text: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for letter in text.chars() {
        match (quote, letter) {
            (None, '"' | '\'') => (quote, _) = (Some(letter), word.get_or_insert_default()),
            (None, _) if letter.is_whitespace() => words.extend(word.take()),
            (Some(open), _) if open == letter => quote = None,
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    if quote.is_some() { Err(open_quote()) } else { Ok(words) }
}

fn open_quote() -> Error {
    error!("the text cannot be split into words").hint("close its quotes")
}

command_arguments! {
    /// Runs a command.
    struct Invocation {
        /// The command, as text or as a list of words.
        cmd: Value,
    } and {
        /// Make a non-zero status an error.
        raise_err: bool = false,
        /// Ignored, as in Salt.
        .. _others,
    }
    lacks: template, root
}

impl Invocation {
    fn command(&self) -> Result<Command> {
        self.configure(parse(&self.cmd, self.python_shell == Some(true), &self.shell)?)
    }

    fn finish(&self, host: &Writer, part: fn(&Report) -> Value) -> Result<Returned> {
        let report = self.report(host.execute(&self.command()?)?.whole()?);
        if self.raise_err && report.fails_call() {
            return Err(error!("the command failed: {}", report.shown(&report.stdout)));
        }
        Ok(report.returning(part(&report)))
    }

    fn output(self, host: &Writer) -> Result<Returned> {
        Self { redirect_stderr: self.redirect_stderr.or(Some(true)), ..self }.stdout(host)
    }

    fn through_shell(self, host: &Writer) -> Result<Returned> {
        Self { python_shell: self.python_shell.or(Some(true)), ..self }.output(host)
    }

    fn stdout(self, host: &Writer) -> Result<Returned> {
        self.finish(host, |report| report.shown(&report.stdout).into())
    }

    fn stderr(self, host: &Writer) -> Result<Returned> {
        self.finish(host, |report| report.shown(&report.stderr).into())
    }

    fn all(self, host: &Writer) -> Result<Returned> {
        self.finish(host, |report| report.to_map().into())
    }

    /// Guards come through here, so a flood of output is no error.
    fn retcode(self, host: &Writer) -> Result<Returned> {
        let report = self.report(host.execute(&self.command()?.merge_stderr(true))?);
        Ok(report.returning(report.retcode))
    }

    fn start(self, host: &Writer) -> Result<Returned> {
        Self { bg: true, ..self }.finish(host, |report| map! { "pid" => report.pid }.into())
    }
}

arguments! {
    /// The path of a program, or `None`.
    struct Which {
        /// The program's name.
        cmd: String,
    }
}

impl Function for Which {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        Ok(host.which(&self.cmd).into())
    }
}

arguments! {
    /// The path of the first of several programs that is installed, or `None`.
    struct WhichBin {
        /// The programs' names.
        cmds: Vec<String>,
    }
}

impl Function for WhichBin {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        Ok(self.cmds.iter().find_map(|name| host.which(name)).into())
    }
}

arguments! {
    /// Whether a program is installed.
    struct HasExec {
        /// The program's name.
        cmd: String,
    }
}

impl Function for HasExec {
    fn call(self, host: &Writer, _: &dyn Run) -> Result<Returned> {
        Ok(host.which(&self.cmd).is_some().into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_starts_no_comment() {
        assert_eq!(split_words(r#"grep -v #x "a b" '#'"#).unwrap(), ["grep", "-v", "#x", "a b", "#"]);
        assert!(split_words("echo 'open").is_err());
    }

    #[test]
    fn a_job_gets_a_shell_unless_it_declines() {
        let marked = |function, named| {
            let mut call = Call { positional: vec!["true".into()], named };
            mark_as_job(function, &mut call);
            call.named
        };
        assert_eq!(marked("cmd.run_all", map! {}), map! { "python_shell" => true });
        assert_eq!(marked("cmd.run", map! { "python_shell" => false }), map! { "python_shell" => false });
        assert_eq!(marked("cmd.which", map! {}), map! {});
    }
}
