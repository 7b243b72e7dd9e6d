//! What every state is: typed arguments, a `check` that only reads, and an `apply` of what it found.

use crate::arguments::{Arguments, Call, Signature};
use crate::error::Result;
use crate::functions::Run;
use crate::protocol::Status;
use crate::system::files::Location;
use crate::system::{Creation, Reader, Writer};
use crate::value::{Map, Value};

pub(crate) trait State: Arguments + Send + Sync + 'static {
    /// What `check` hands to `apply`.
    type Action;

    /// Whether `react` means anything. If not, `watch` is only `require`.
    const REACTS: bool = false;

    /// Reads the machine. A dry run is this alone.
    fn check(&self, on: &Inspect) -> Result<Verdict<Self::Action>>;

    /// Takes the place of `check` when nothing will be applied. Only for a tree's own dry-run command.
    fn rehearse(&self, on: &Inspect) -> Result<Verdict<Self::Action>> {
        self.check(on)
    }

    /// Takes the place of `check` when something watched has changed and this state itself has not.
    fn react(&self, on: &Inspect) -> Result<Verdict<Self::Action>> {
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
    fn apply(&self, action: Self::Action, on: &mut Apply) -> Result<String>;
}

pub(crate) struct Inspect<'a> {
    pub host: &'a Reader,
    pub run: &'a dyn Run,
}

pub(crate) struct Apply<'a> {
    pub host: &'a Writer,
    pub run: &'a dyn Run,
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

pub(crate) enum Verdict<A> {
    /// Nothing to do, and why.
    InPlace(String),
    Change(Change<A>),
}

/// A change that has not been made yet.
pub(crate) struct Change<A> {
    pub action: A,
    /// What a dry run says.
    pub comment: String,
    /// Which attributes differ, with old and new.
    pub changes: Map,
    pub notes: Notes,
}

/// What else the walker needs to know of a change.
#[derive(Default)]
pub(crate) struct Notes {
    pub creates: Vec<Creation>,
    /// What it destroys or reads, with all below. A saved plan holds only while they stay as they are.
    pub stakes: Vec<Location>,
    /// Whether this change goes beyond the journal, although the state's usually do not.
    pub is_lasting: bool,
    /// Whether the state must still react to what it watches.
    pub is_no_reaction: bool,
}

impl<A> Verdict<A> {
    pub fn in_place(why: impl Into<String>) -> Self {
        Self::InPlace(why.into())
    }

    pub fn change(action: A, comment: impl Into<String>, changes: Map) -> Self {
        Self::Change(Change { action, comment: comment.into(), changes, notes: Notes::default() })
    }

    /// Lists what the change would make, for the later states of a dry run.
    pub fn creating(self, creations: impl IntoIterator<Item = Creation>) -> Self {
        self.noting(|notes| notes.creates.extend(creations))
    }

    pub fn staking(self, paths: impl IntoIterator<Item = Location>) -> Self {
        self.noting(|notes| notes.stakes.extend(paths))
    }

    pub fn lasting(self, is_lasting: bool) -> Self {
        self.noting(|notes| notes.is_lasting |= is_lasting)
    }

    pub fn noting(mut self, note: impl FnOnce(&mut Notes)) -> Self {
        if let Self::Change(change) = &mut self {
            note(&mut change.notes);
        }
        self
    }

    pub fn map<B>(self, convert: impl FnOnce(A) -> B) -> Verdict<B> {
        match self {
            Self::InPlace(why) => Verdict::InPlace(why),
            Self::Change(Change { action, comment, changes, notes }) => {
                Verdict::Change(Change { action: convert(action), comment, changes, notes })
            }
        }
    }
}

/// An action bound to its state, ready to be applied.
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
    fn defer(&self, verdict: Verdict<S::Action>) -> Verdict<Deferred<'_>> {
        verdict.map(|action| Box::new(move |on: &mut Apply| self.0.apply(action, on)) as Deferred<'_>)
    }
}

impl<S: State> Bound for Typed<S> {
    fn check(&self, on: &Inspect) -> Result<Verdict<Deferred<'_>>> {
        Ok(self.defer(self.0.check(on)?))
    }

    fn rehearse(&self, on: &Inspect) -> Result<Verdict<Deferred<'_>>> {
        Ok(self.defer(self.0.rehearse(on)?))
    }

    fn react(&self, on: &Inspect) -> Result<Verdict<Deferred<'_>>> {
        Ok(self.defer(self.0.react(on)?))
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

/// A row of the table of states.
pub(crate) struct Entry {
    pub name: &'static str,
    pub signature: &'static Signature,
    pub reacts: bool,
    pub effect: Effect,
    pub bind: fn(Map) -> Result<Binding>,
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

impl Entry {
    pub const fn with(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }
}

/// A state whose changes are all in the journal.
pub(crate) const fn undoable<S: State>(name: &'static str) -> Entry {
    entry::<S>(name).with(Effect::Recorded)
}

pub(crate) const fn entry<S: State>(name: &'static str) -> Entry {
    Entry {
        name,
        signature: S::SIGNATURE,
        reacts: S::REACTS,
        effect: Effect::Lasting,
        bind: |arguments| {
            let (state, unread) = S::bind_loosely(Call::named(arguments))?;
            Ok((Box::new(Typed(state)), unread))
        },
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
