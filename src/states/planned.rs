//! States that are a [`Plan`]. Each is planned again after it is applied, so a server cannot ignore a change unseen.

use super::{Apply, Effect, Entry, Inspect, State, Verdict, entry};
use crate::arguments::{Arguments, Call, Signature};
use crate::error::{Error, Result, error};
use crate::functions::plan::{Attempt, Obstacle, Plan, Planner};
use crate::system::machine::is_windows;
use crate::system::{Creation, Reader};
use crate::value::{Map, Value, map};

pub(super) const fn planned<P: Planner>(name: &'static str) -> Entry {
    entry::<Planned<P>>(name)
}

/// A state of accounts. On Windows it is a plan, and is not in the journal.
pub(super) const fn planned_on_windows<P: Planner + State>(name: &'static str) -> Entry {
    let bind = |arguments| {
        if is_windows() { (planned::<P>("").bind)(arguments) } else { (entry::<P>("").bind)(arguments) }
    };
    Entry { bind, ..entry::<P>(name) }.with(if is_windows() { Effect::Lasting } else { Effect::Recorded })
}

/// A pending change if earlier states of a dry run may remove the obstacle, and otherwise its error.
pub(super) fn awaiting<A>(obstacle: Obstacle, host: &Reader, action: A) -> Result<Verdict<A>> {
    let Obstacle { error, awaits } = obstacle;
    if !awaits.is_some_and(|creation| host.may_appear(&creation)) {
        return Err(error);
    }
    let comment = format!("Cannot be checked before earlier changes are made: {}", error.message());
    let changes = map! { "unknown" => error.message() };
    Ok(Verdict::change(action, comment, changes))
}

impl<A: Default> Verdict<A> {
    /// [`awaiting`], for a `lack` that a package or a command may make up for.
    pub(super) fn awaiting(host: &Reader, lack: Error) -> Result<Self> {
        awaiting(Obstacle::lacking(Creation::Unknown, lack), host, A::default())
    }
}

struct Planned<P>(P);

impl<P: Planner> Arguments for Planned<P> {
    const SIGNATURE: &'static Signature = P::SIGNATURE;

    fn take_from(call: &mut Call) -> Result<Self> {
        P::take_from(call).map(Self)
    }
}

impl<P: Planner> State for Planned<P> {
    type Action = Plan;

    fn check(&self, on: &Inspect) -> Result<Verdict<Plan>> {
        judge(self.0.plan(on.host, on.run), on.host)
    }

    fn apply(&self, plan: Plan, on: &mut Apply) -> Result<String> {
        follow(plan, on, &|on| self.0.plan(on.host, on.run))
    }
}

pub(super) fn judge(plan: Attempt<Plan>, host: &Reader) -> Result<Verdict<Plan>> {
    match plan {
        Err(obstacle) => awaiting(obstacle, host, Plan::new("")),
        Ok(plan) if plan.is_empty() => Ok(Verdict::in_place(format!("{} needs no change", plan.subject))),
        Ok(plan) => {
            let comment = format!("{} would be {}", plan.subject, plan.deeds());
            let (changes, creates, is_lasting) = (plan.changes(), plan.creates.clone(), plan.is_lasting);
            Ok(Verdict::change(plan, comment, changes).creating(creates).lasting(is_lasting))
        }
    }
}

pub(super) fn follow(plan: Plan, on: &mut Apply, replan: &dyn Fn(&Apply) -> Attempt<Plan>) -> Result<String> {
    let (comment, repeats) = (format!("{} was {}", plan.subject, plan.deeds()), plan.repeats);
    plan.carry_out(on.host, &mut on.changes)?;
    if repeats {
        return Ok(comment);
    }
    let left = replan(on).map_err(|it| it.error.during(format_args!("{comment}, but then")))?;
    if left.is_empty() {
        return Ok(comment);
    }
    let changes: Map = left.changes();
    Err(error!("{comment}, but it still differs: {}", Value::from(changes).repr())
        .hint("write the arguments as the server reports them"))
}
