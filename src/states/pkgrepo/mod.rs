//! `pkgrepo.*`

mod apk;
mod apt;
mod definition;
mod functions;
mod keys;
mod sections;

use crate::contract::{Apply, Family, Inspect, State, StateEntry, Verdict, state};
use crate::creation::Creation;
use crate::error::Result;
use crate::system::packages::new_index;
use functions::{Definition, Removal, RepositoryChange};

pub(super) static FAMILY: Family =
    Family { states: STATES, functions: &[functions::FUNCTIONS], bears_on_packages: true, ..Family::DEFAULT };

static STATES: &[StateEntry] = &[state::<Removal>("pkgrepo.absent"), state::<Definition>("pkgrepo.managed")];

fn verdict(plan: RepositoryChange, state: &str) -> Verdict<RepositoryChange> {
    let changes = plan.foreseen();
    if changes.is_empty() {
        return Verdict::in_place(format!("The repository is already {state}"));
    }
    let mut creations: Vec<_> = plan.edits.written().cloned().map(Creation::File).collect();
    creations.push(new_index());
    Verdict::change(plan, format!("The repository would be {state}"), changes).creating(creations)
}

impl State for Definition {
    type Change = RepositoryChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<RepositoryChange>> {
        Ok(verdict(self.plan(on.host, on.run, Some(true))?, "configured"))
    }

    fn apply(&self, plan: RepositoryChange, on: &mut Apply) -> Result<String> {
        plan.apply(on.host, on.run, &mut on.changes).map(|()| "The repository was configured".into())
    }
}

impl State for Removal {
    type Change = RepositoryChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<RepositoryChange>> {
        Ok(verdict(self.plan(on.host, on.run)?, "removed"))
    }

    fn apply(&self, plan: RepositoryChange, on: &mut Apply) -> Result<String> {
        plan.apply(on.host, on.run, &mut on.changes).map(|()| "The repository was removed".into())
    }
}
