//! What every state is: typed arguments, a `check` that only reads, and an `apply` of what it found.

use super::{ActingRun, Family, Platform, Run, Verdict};
use crate::arguments::{Arguments, Call, Signature};
use crate::error::Result;
use crate::protocol::Status;
use crate::system::machine::is_windows;
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};

pub(crate) trait State: Arguments + Send + Sync + 'static {
    /// What `check` finds to do, and `apply` does.
    type Change;

    /// Whether `react` means anything. If not, `watch` is only `require`.
    const REACTS: bool = false;

    /// Reads the machine. A dry run is this alone. There, an error of the kind `Lacks` becomes a pending change
    /// if an earlier state may make what is lacking.
    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Change>>;

    /// Takes the place of `check` when nothing will be applied. It may run a tree's own command that checks.
    fn rehearse(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        self.check(on)
    }

    /// Takes the place of `check` when something watched has changed and this state itself has not.
    fn react(&self, on: &Inspect) -> Result<Verdict<Self::Change>> {
        self.check(on)
    }

    /// Told, before `react`, which watched states have changed.
    fn notify(&mut self, _changed: &[String]) {}

    /// What a dry run reports for a change. Only the `test` states, which pretend, say otherwise.
    fn foreseen_status(&self) -> Status {
        Status::Pending
    }

    /// Makes the change and returns the comment. What really changed goes into `on.changes` as it
    /// happens, so that a failure half-way still reports it.
    fn apply(&self, change: Self::Change, on: &mut Apply) -> Result<String>;
}

pub(crate) struct Inspect<'a> {
    pub host: &'a Reader,
    pub run: &'a dyn Run,
}

pub(crate) struct Apply<'a> {
    pub host: &'a Writer,
    pub run: &'a dyn ActingRun,
    pub changes: Map,
    pub warnings: Vec<String>,
}

impl Apply<'_> {
    pub fn changed(&mut self, attribute: impl Into<Value>, change: impl Into<Value>) {
        self.changes.set(attribute, change);
    }

    /// For reading the machine again after a change.
    pub fn inspect(&self) -> Inspect<'_> {
        Inspect { host: self.host, run: self.run }
    }
}

/// A change bound to its state, ready to be applied.
pub(crate) type Deferred<'a> = Box<dyn FnOnce(&mut Apply) -> Result<String> + 'a>;

/// A state with its arguments, as the walker holds it.
pub(crate) trait Bound: Send + Sync {
    fn check(&self, on: &Inspect) -> Result<Verdict<Deferred<'_>>>;
    fn rehearse(&self, on: &Inspect) -> Result<Verdict<Deferred<'_>>>;
    fn react(&self, on: &Inspect) -> Result<Verdict<Deferred<'_>>>;
    fn notify(&mut self, changed: &[String]);
    fn foreseen_status(&self) -> Status;
}

struct Typed<S>(S);

impl<S: State> Typed<S> {
    fn defer(&self, verdict: Result<Verdict<S::Change>>, on: &Inspect) -> Result<Verdict<Deferred<'_>>> {
        match verdict {
            Ok(verdict) => {
                Ok(verdict.map(|change| Box::new(move |on: &mut Apply| self.0.apply(change, on)) as _))
            }
            Err(cause) => await_earlier_states(cause, on.host),
        }
    }
}

fn await_earlier_states<'a>(cause: crate::error::Error, host: &Reader) -> Result<Verdict<Deferred<'a>>> {
    Verdict::awaiting(host, cause.clone(), Box::new(move |_: &mut Apply| Err(cause)))
}

impl<S: State> Bound for Typed<S> {
    fn check(&self, on: &Inspect) -> Result<Verdict<Deferred<'_>>> {
        self.defer(self.0.check(on), on)
    }

    fn rehearse(&self, on: &Inspect) -> Result<Verdict<Deferred<'_>>> {
        self.defer(self.0.rehearse(on), on)
    }

    fn react(&self, on: &Inspect) -> Result<Verdict<Deferred<'_>>> {
        self.defer(self.0.react(on), on)
    }

    fn notify(&mut self, changed: &[String]) {
        self.0.notify(changed);
    }

    fn foreseen_status(&self) -> Status {
        self.0.foreseen_status()
    }
}

/// A bound state, and the arguments that it does not read.
pub(crate) type Binding = (Box<dyn Bound>, Map);

/// The grains file as a state with these arguments would leave it, given that file and every grain.
pub(crate) type Prediction = fn(arguments: Map, stored: &Map, all: &Map) -> Result<Map>;

/// A row of a family's table of states, with the facts that hold for that state alone.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "controller"), expect(dead_code, reason = "some facts are for the controller"))]
pub(crate) struct StateEntry {
    pub name: &'static str,
    pub signature: &'static Signature,
    /// The registry fills it in.
    pub family: &'static Family,
    pub bind: fn(Map) -> Result<Binding>,
    pub reacts: bool,
    pub effect: Effect,
    /// In place of the family's.
    pub platform: Option<Platform>,
    pub writes: Writes,
    /// Whether the host spells this secret anew, given the state's arguments, so that its text is no guide.
    pub respells: fn(secret: &str, arguments: &Map) -> bool,
    /// For a state that sets the grain in its name.
    pub predict: Option<Prediction>,
    /// Whether all that it does is lost with the helper, so that it runs again after a reboot.
    pub lives_in_memory: bool,
    /// Whether it collects text for templates, which may fail to render until it has run.
    pub accumulates: bool,
    /// Whether its arguments name execution functions, and are handed on to them.
    pub calls_functions: bool,
    /// Whether its family can do its work together with that of other steps.
    pub joins: bool,
    /// Whether it restarts the service in its name when something that it watches has changed.
    pub restarts_service: bool,
    /// Whether its argument `restart` has it reboot the host.
    pub may_reboot: bool,
    /// Its arguments that are named as options of commands, and are not meant for its guards.
    pub not_for_guards: &'static [&'static str],
    /// Its arguments with which it draws on another family, which the basic helper may lack.
    pub needs_full_helper: &'static [&'static str],
    /// Its arguments that, left out, come from a setting: the argument and the setting.
    pub defaults: &'static [(&'static str, &'static str)],
}

/// How much of a file's content a state's changes may show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Writes {
    NoContent,
    /// It edits what the host has.
    Lines,
    /// Its arguments or its source give all of the content.
    WholeFile,
}

/// What a state's changes mean to a rollback.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// They go beyond the journal. Only its reaction to `watch` is made again.
    Lasting,
    /// The journal has them all. A program that it runs unaccounted for still leaves a gap there.
    Recorded,
    /// `changes` has the old and the new version of each.
    Packages,
    /// It is run again if it ran because something had changed.
    Command,
    Reboot,
}

impl StateEntry {
    pub const fn with(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    pub const fn on(self, platform: Platform) -> Self {
        Self { platform: Some(platform), ..self }
    }

    pub const fn restarting(self) -> Self {
        Self { may_reboot: true, ..self }
    }

    pub const fn writing(self, writes: Writes) -> Self {
        Self { writes, ..self }
    }

    /// Has `S` do the work on Windows, with the same arguments. Its changes are not in the journal.
    pub const fn or_on_windows<S: State>(self) -> Self {
        if is_windows() { Self { bind: state::<S>("").bind, effect: Effect::Lasting, ..self } } else { self }
    }

    pub fn platform(&self) -> Platform {
        self.platform.unwrap_or(self.family.platform)
    }

    /// Refuses the state unless it is for this machine.
    pub fn check_platform(&self) -> Result<()> {
        self.platform().admit(self.name)
    }
}

/// A state whose changes are all in the journal.
pub(crate) const fn undoable<S: State>(name: &'static str) -> StateEntry {
    state::<S>(name).with(Effect::Recorded)
}

/// A state that cannot be undone, and is for Windows alone. The helpers for Linux leave its code out.
pub(crate) const fn windows_state<S: State>(name: &'static str) -> StateEntry {
    let mut entry = state::<S>(name).on(Platform::Windows);
    if cfg!(all(unix, not(feature = "controller"))) {
        entry.bind = |_| Err(crate::system::machine::meaningless("this state"));
    }
    entry
}

/// A state that cannot be undone.
pub(crate) const fn state<S: State>(name: &'static str) -> StateEntry {
    StateEntry {
        name,
        signature: S::SIGNATURE,
        family: &Family::DEFAULT,
        bind: |arguments| {
            let (state, unread) = S::bind_loosely(Call::named(arguments))?;
            Ok((Box::new(Typed(state)), unread))
        },
        reacts: S::REACTS,
        effect: Effect::Lasting,
        platform: None,
        writes: Writes::NoContent,
        respells: |_, _| false,
        predict: None,
        lives_in_memory: false,
        accumulates: false,
        calls_functions: false,
        joins: false,
        restarts_service: false,
        may_reboot: false,
        not_for_guards: &[],
        needs_full_helper: &[],
        defaults: &[],
    }
}

/// Arguments that any state may be given. A state sees only those that it declares.
pub(crate) const GLOBAL_ARGUMENTS: &[&str] = &[
    "aggregate",
    "beacon",
    "check_cmd",
    "cmd_opts_exclude",
    "creates",
    "failhard",
    "fire_event",
    "force_reload_modules",
    "no_log",
    "onlyif",
    "order",
    "parallel",
    "provider",
    "reload_grains",
    "reload_modules",
    "reload_pillar",
    "retry",
    "runas",
    "runas_password",
    "saltenv",
    "test",
    "umask",
    "unless",
];
