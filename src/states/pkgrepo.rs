//! `pkgrepo.*`

use super::{Apply, Entry, Inspect, State, Verdict, entry};
use crate::error::Result;
use crate::functions::pkgrepo::{Definition, Plan, Removal};
use crate::system::Creation;
use crate::system::packages::new_index;

pub(super) static STATES: &[Entry] =
    &[entry::<Removal>("pkgrepo.absent"), entry::<Definition>("pkgrepo.managed")];

fn verdict(plan: Plan, state: &str) -> Verdict<Plan> {
    let changes = plan.foreseen();
    if changes.is_empty() {
        return Verdict::in_place(format!("The repository is already {state}"));
    }
    let mut creations: Vec<_> = plan.edits.written().cloned().map(Creation::File).collect();
    creations.push(new_index());
    Verdict::change(plan, format!("The repository would be {state}"), changes).creating(creations)
}

impl State for Definition {
    type Action = Plan;

    fn check(&self, on: &Inspect) -> Result<Verdict<Plan>> {
        Ok(verdict(self.plan(on.host, on.run, Some(true))?, "configured"))
    }

    fn apply(&self, plan: Plan, on: &mut Apply) -> Result<String> {
        plan.apply(on.host, on.run, &mut on.changes).map(|()| "The repository was configured".into())
    }
}

impl State for Removal {
    type Action = Plan;

    fn check(&self, on: &Inspect) -> Result<Verdict<Plan>> {
        Ok(verdict(self.plan(on.host, on.run)?, "removed"))
    }

    fn apply(&self, plan: Plan, on: &mut Apply) -> Result<String> {
        plan.apply(on.host, on.run, &mut on.changes).map(|()| "The repository was removed".into())
    }
}
