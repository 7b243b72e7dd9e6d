//! `cmd.*`: commands and scripts. What they do cannot be known, so each is a change unless it is `stateful`.

mod functions;
pub(crate) mod options;
mod powershell;
pub(crate) mod script;
mod stateful;
mod words;

use stateful::Stateful;

use crate::arguments::{Arguments, Engine, Source, arguments};
use crate::contract::{
    Apply, CanWait, Effect, Family, Inspect, Platform, State, StateEntry, Verdict, Waiting, state,
};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::process::{Command, OUTPUT_LIMIT, Output};
use crate::value::{Map, Value, map};
use options::{CommandOptions, Report};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS, powershell::FUNCTIONS, script::FUNCTIONS],
    platform: Platform::Both,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    state::<RunCommand>("cmd.run").with(Effect::Command),
    state::<Waiting<RunCommand>>("cmd.wait").with(Effect::Command),
    state::<Waiting<RunCommand>>("cmd.watch").with(Effect::Command),
    state::<RunScript>("cmd.script").with(Effect::Command),
    state::<Waiting<RunScript>>("cmd.wait_script").with(Effect::Command),
];

arguments! {
    /// Runs a command through a shell.
    struct RunCommand {
        /// The command.
        name: String,
        options: ..CommandOptions,
        /// The command reports its own changes, as JSON or as a last line such as `changed=yes comment=done`.
        stateful: Stateful = Stateful::default(),
        /// Count a timeout as success.
        ignore_timeout: bool = false,
    }
    lacks: template, root
}

impl Launch for RunCommand {
    fn subject(&self) -> (&str, &Stateful) {
        (&self.name, &self.stateful)
    }

    fn options(&self) -> &CommandOptions {
        &self.options
    }

    fn command(&self, name: &str, _: &Inspect) -> Result<Command> {
        self.options.configure(words::parse(
            &name.into(),
            self.options.python_shell != Some(false),
            &self.options.shell,
        )?)
    }

    fn judge(&self, output: Output) -> Report {
        let mut report = self.options.report(output);
        if report.timed_out && self.ignore_timeout {
            report.retcode = Some(0);
        }
        report
    }
}

arguments! {
    /// Fetches a script, runs it and removes it.
    struct RunScript {
        /// The script, unless `source` is given; then the words after the first are the default `args`.
        name: Source<String>,
        /// A `salt://` or web URL, or a path on the host.
        source: Source<Option<String>>,
        /// The script's arguments, as a list or as text to split.
        args: Option<Value>,
        /// Render the script with this engine first.
        template: Engine,
        /// Variables for the template.
        _context: Option<Map>,
        /// Variables for the template, where `context` has none.
        _defaults: Option<Map>,
        options: ..CommandOptions,
        /// The script reports its own changes, as JSON or as a last line such as `changed=yes comment=done`.
        stateful: Stateful = Stateful::default(),
    }
    lacks: root
}

impl Launch for RunScript {
    fn subject(&self) -> (&str, &Stateful) {
        (&self.name, &self.stateful)
    }

    fn options(&self) -> &CommandOptions {
        &self.options
    }

    fn command(&self, name: &str, on: &Inspect) -> Result<Command> {
        let in_name = self.source.as_ref().and(name.split_once(' ')).map(|(_, rest)| Value::from(rest));
        let args = self.args.as_ref().filter(|args| args.is_truthy()).or(in_name.as_ref());
        let source = self.source.as_deref().unwrap_or(name);
        self.options.configure(script::script_command(source, args, self.template.is_on(), on.host, on.run)?)
    }

    fn judge(&self, output: Output) -> Report {
        self.options.report(output)
    }
}

/// What differs between a command and a script.
trait Launch: Arguments + Send + Sync + 'static {
    fn subject(&self) -> (&str, &Stateful);

    fn options(&self) -> &CommandOptions;

    /// What runs for `name`, which is the state's own or its `test_name`.
    fn command(&self, name: &str, on: &Inspect) -> Result<Command>;

    fn judge(&self, output: Output) -> Report;
}

impl<L: Launch> State for L {
    type Change = ();
    const REACTS: bool = true;

    fn check(&self, _: &Inspect) -> Result<Verdict<()>> {
        let changes = map! { "cmd" => self.subject().0 };
        Ok(Verdict::change((), "The command would run", changes).creating([Creation::Unknown]))
    }

    fn rehearse(&self, on: &Inspect) -> Result<Verdict<()>> {
        let stateful = self.subject().1;
        let Some(test_name) = &stateful.test_name else { return self.check(on) };
        let mut changes = Map::new();
        let comment =
            conclude(&self.judge(on.host.query(&self.command(test_name, on)?)?), stateful, &mut changes)?;
        if changes.is_empty() {
            return Ok(Verdict::in_place(comment));
        }
        Ok(Verdict::change((), comment, changes).creating([Creation::Unknown]))
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        let (name, stateful) = self.subject();
        let output = self.options().execute(self.command(name, &on.inspect())?, on.host, on.run)?;
        if output.truncated {
            on.warnings.push(format!("Only the first {} MiB of the output were kept", OUTPUT_LIMIT >> 20));
        }
        conclude(&self.judge(output), stateful, &mut on.changes)
    }
}

impl<L: Launch> CanWait for L {
    const WAITING_DOC: &'static str =
        " Runs a command or script only when a state that it watches has changed.\n";
}

/// Fills in what changed, and gives the comment.
fn conclude(report: &Report, stateful: &Stateful, changes: &mut Map) -> Result<String> {
    *changes = report.to_map();
    let mut own_comment = None;
    if stateful.enabled {
        match stateful::read(report) {
            Ok(told) => (*changes, own_comment) = (told.changes, told.comment),
            // The exit status says more than the report that a failing command never printed.
            Err(_) if !report.succeeded() => {}
            Err(cause) => return Err(cause),
        }
    }
    let ending = match report.retcode {
        None => "The command was started in the background".to_owned(),
        Some(_) if report.timed_out => "The command timed out and was killed".to_owned(),
        Some(0) => "The command ran".to_owned(),
        Some(signal @ ..0) => format!("The command was ended by signal {}", signal.unsigned_abs()),
        Some(status) => format!("The command exited with status {status}"),
    };
    match own_comment {
        comment if report.succeeded() => Ok(comment.unwrap_or(ending)),
        Some(comment) => Err(error!("{ending}: {comment}")),
        None => Err(error!("{ending}")),
    }
}
