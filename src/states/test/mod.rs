//! States that only pretend, for trying out requisites, and a check of the pillar.

mod functions;

use crate::arguments::{Arguments, Call, FromValue, Signature, arguments};
use crate::contract::{Apply, Family, Inspect, Platform, State, StateEntry, Verdict, undoable};
use crate::error::{Error, Result, error};
use crate::protocol::Status;
use crate::value::{Map, Value, map};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Both,
    runs_commands: false,
    is_harmless: true,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    undoable::<Pretending<Nop>>("test.nop"),
    undoable::<Pretending<Nop>>("stateconf.set"),
    undoable::<Pretending<Nop>>("stateconf.context"),
    undoable::<Pretending<SucceedWithoutChanges>>("test.succeed_without_changes"),
    undoable::<Pretending<SucceedWithChanges>>("test.succeed_with_changes"),
    undoable::<Pretending<FailWithoutChanges>>("test.fail_without_changes"),
    undoable::<Pretending<FailWithChanges>>("test.fail_with_changes"),
    undoable::<Pretending<Configurable>>("test.configurable_test_state"),
    undoable::<Pretending<ShowNotification>>("test.show_notification"),
    undoable::<Pretending<CheckPillar>>("test.check_pillar"),
];

/// What a test state reports.
#[derive(Default)]
struct Pretence {
    fails: bool,
    changes: Map,
    comment: String,
    warnings: Vec<String>,
}

impl Pretence {
    fn new(succeeds: bool, changes: bool, comment: &str) -> Self {
        let change = map! { "testing" => map! { "old" => "as it was", "new" => "changed in pretence" } };
        let changes = if changes { change } else { Map::new() };
        Self { fails: !succeeds, changes, comment: comment.into(), warnings: Vec::new() }
    }
}

trait Pretend: Arguments + Send + Sync + 'static {
    /// What a dry run reports.
    fn foreseen(&self) -> Status {
        Status::Succeeded
    }

    fn pretend(&self, on: &Inspect) -> Result<Pretence>;
}

/// Gives every test state the same reaction: a change that lists what it watched.
struct Pretending<P> {
    arguments: P,
    watched: Vec<String>,
}

impl<P: Pretend> Arguments for Pretending<P> {
    const SIGNATURE: &'static Signature = P::SIGNATURE;

    fn take_from(call: &mut Call) -> Result<Self> {
        Ok(Self { arguments: P::take_from(call)?, watched: Vec::new() })
    }
}

impl<P: Pretend> State for Pretending<P> {
    type Change = Pretence;
    const REACTS: bool = true;

    fn check(&self, on: &Inspect) -> Result<Verdict<Pretence>> {
        self.arguments.pretend(on).map(announce)
    }

    fn notify(&mut self, changed: &[String]) {
        self.watched = changed.to_vec();
    }

    fn react(&self, _: &Inspect) -> Result<Verdict<Pretence>> {
        let changes = map! { "Requisites with changes" => self.watched.clone() };
        Ok(announce(Pretence { changes, comment: "A watched state changed".into(), ..Pretence::default() }))
    }

    fn foreseen_status(&self) -> Status {
        if self.watched.is_empty() { self.arguments.foreseen() } else { Status::Succeeded }
    }

    fn apply(&self, pretence: Pretence, on: &mut Apply) -> Result<String> {
        on.changes = pretence.changes;
        on.warnings = pretence.warnings;
        if pretence.fails { Err(Error::new(pretence.comment)) } else { Ok(pretence.comment) }
    }
}

fn announce(pretence: Pretence) -> Verdict<Pretence> {
    let (comment, changes) = (pretence.comment.clone(), pretence.changes.clone());
    Verdict::change(pretence, comment, changes)
}

arguments! {
    /// Does nothing. Useful as a point for requisites to meet at.
    struct Nop {
        /// Ignored.
        .. _anything,
    }
}

impl Pretend for Nop {
    fn pretend(&self, _: &Inspect) -> Result<Pretence> {
        Ok(Pretence::new(true, false, "Nothing to do"))
    }
}

arguments! {
    /// Succeeds.
    struct SucceedWithoutChanges {
        /// What to report.
        comment: Value = "Succeeded",
    }
}

impl Pretend for SucceedWithoutChanges {
    fn pretend(&self, _: &Inspect) -> Result<Pretence> {
        Ok(Pretence::new(true, false, &lines(&self.comment)))
    }
}

arguments! {
    /// Succeeds with a change.
    struct SucceedWithChanges {
        /// What to report.
        comment: Value = "Succeeded",
    }
}

impl Pretend for SucceedWithChanges {
    fn foreseen(&self) -> Status {
        Status::Pending
    }

    fn pretend(&self, _: &Inspect) -> Result<Pretence> {
        Ok(Pretence::new(true, true, &lines(&self.comment)))
    }
}

arguments! {
    /// Fails.
    struct FailWithoutChanges {
        /// What to report.
        comment: Value = "Failed as asked",
    }
}

impl Pretend for FailWithoutChanges {
    fn foreseen(&self) -> Status {
        Status::Failed
    }

    fn pretend(&self, _: &Inspect) -> Result<Pretence> {
        Ok(Pretence::new(false, false, &lines(&self.comment)))
    }
}

arguments! {
    /// Fails with a change.
    struct FailWithChanges {
        /// What to report.
        comment: Value = "Failed as asked",
    }
}

impl Pretend for FailWithChanges {
    fn foreseen(&self) -> Status {
        Status::Pending
    }

    fn pretend(&self, _: &Inspect) -> Result<Pretence> {
        Ok(Pretence::new(false, true, &lines(&self.comment)))
    }
}

/// A comment may be a list of lines.
fn lines(comment: &Value) -> String {
    comment.one_or_many().iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

/// True, False, or `Random` for either.
struct Toss(bool);

impl From<bool> for Toss {
    fn from(side: bool) -> Self {
        Self(side)
    }
}

impl FromValue for Toss {
    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Bool(side) => Ok(Self(side)),
            Value::Str(text) if text.eq_ignore_ascii_case("random") => Ok(Self(fastrand::bool())),
            other => Err(error!("{} is no outcome", other.repr()).hint("use True, False or Random")),
        }
    }
}

arguments! {
    /// Reports whatever it is told to.
    struct Configurable {
        /// Whether to report a change: True, False or Random.
        changes: Toss = true,
        /// Whether to succeed: True, False or Random.
        result: Toss = true,
        /// What to report.
        comment: Value = "",
        /// Warnings to report.
        warnings: Vec<String>,
        /// Let `result: False` fail a dry run too.
        allow_test_mode_failure: bool = false,
    }
}

impl Pretend for Configurable {
    fn foreseen(&self) -> Status {
        match (self.allow_test_mode_failure && !self.result.0, self.changes.0) {
            (true, _) => Status::Failed,
            (false, true) => Status::Pending,
            (false, false) => Status::Succeeded,
        }
    }

    fn pretend(&self, _: &Inspect) -> Result<Pretence> {
        let pretence = Pretence::new(self.result.0, self.changes.0, &lines(&self.comment));
        Ok(Pretence { warnings: self.warnings.clone(), ..pretence })
    }
}

arguments! {
    /// Shows a message among the results.
    struct ShowNotification {
        /// The message.
        text: Value,
    }
}

impl Pretend for ShowNotification {
    fn pretend(&self, _: &Inspect) -> Result<Pretence> {
        if !self.text.is_truthy() {
            return Err(error!("`text` is empty").hint("give the message to show"));
        }
        Ok(Pretence::new(true, false, &lines(&self.text)))
    }
}

arguments! {
    /// Fails unless the pillar has these keys, with values of these kinds.
    struct CheckPillar {
        /// Keys with any value but None.
        present: Vec<String>,
        /// Keys that hold True or False.
        boolean: Vec<String>,
        /// Keys that hold a whole number.
        integer: Vec<String>,
        /// Keys that hold a string.
        string: Vec<String>,
        /// Keys that hold a list.
        listing: Vec<String>,
        /// Keys that hold a dictionary.
        dictionary: Vec<String>,
        /// List the keys that pass as well.
        verbose: bool = false,
    }
}

impl Pretend for CheckPillar {
    fn pretend(&self, on: &Inspect) -> Result<Pretence> {
        type Fits = fn(&Value) -> bool;
        let demands: [(&[String], &str, Fits); 6] = [
            (&self.present, "present", |_| true),
            (&self.boolean, "a boolean", |value| matches!(value, Value::Bool(_))),
            (&self.integer, "a whole number", |value| matches!(value, Value::Int(_) | Value::Bool(_))),
            (&self.string, "a string", |value| matches!(value, Value::Str(_))),
            (&self.listing, "a list", |value| matches!(value, Value::List(_))),
            (&self.dictionary, "a dictionary", |value| matches!(value, Value::Map(_))),
        ];
        let (mut faults, mut passes) = (Vec::new(), Vec::new());
        for (keys, wanted, fits) in demands {
            for key in keys {
                let call = Call::positional([Value::from(key), Value::None]);
                match on.run.ask_controller("pillar.get", call)?.value {
                    Value::None => faults.push(format!("Pillar key '{key}' is missing")),
                    value if fits(&value) => passes.push(format!("Pillar key '{key}' is {wanted}")),
                    value => faults.push(format!("Pillar key '{key}' is {}, not {wanted}", value.kind())),
                }
            }
        }
        if faults.is_empty() && passes.is_empty() {
            return Err(error!("there is nothing to check").hint("list pillar keys under `present`"));
        }
        if !self.verbose {
            passes.clear();
        }
        let sound = faults.is_empty();
        let comment = [faults, passes].concat().join("\n");
        if sound { Ok(Pretence::new(true, false, &comment)) } else { Err(Error::new(comment)) }
    }
}
