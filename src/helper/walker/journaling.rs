//! What the journal is told about a state that acts.

use std::collections::BTreeMap;

use super::pending_reactions::key;
use super::{Outcome, Walker};
use crate::contract::{Effect, Risk};
use crate::error::Result;
use crate::protocol::{Status, Step, Supplies};
use crate::states::{self, risk};
use crate::system::Writer;
use crate::system::journal::{Act, Record, Replay, Watcher};
use crate::value::{Map, Value};

/// Why a step acts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occasion {
    OwnTurn,
    /// Its own turn, in which something that it watches has changed.
    Prompted,
    Reaction,
}

/// How a rollback deals with what a step does.
pub(super) enum Undoing {
    Journal,
    Packages,
    Replay(Replay),
    Never,
}

impl Undoing {
    pub fn remark(&self) -> Option<&'static str> {
        match self {
            Self::Journal | Self::Replay(_) => None,
            Self::Packages => Some("cannot be undone without packages=True"),
            Self::Never => Some("cannot be undone"),
        }
    }
}

impl Walker<'_> {
    pub(super) fn undoing(&self, index: usize, effect: Effect, occasion: Occasion) -> Undoing {
        let is_reaction = match effect {
            Effect::Recorded => return Undoing::Journal,
            Effect::Packages => return Undoing::Packages,
            Effect::Command => occasion != Occasion::OwnTurn,
            Effect::Lasting => occasion == Occasion::Reaction,
            Effect::Reboot => false,
        };
        // The journal holds no secret of the tree's, and a rollback has none of its files.
        let replay = || {
            let step = Some(&self.walk.steps[index]).filter(|step| step.supplies == Supplies::default())?;
            let stored: Map = serde_json::from_str(&serde_json::to_string(&step.arguments).ok()?).ok()?;
            (stored == step.arguments && !self.walk.masked_ids.contains_key(&index))
                .then(|| Undoing::Replay(Replay { name: step.name.clone(), arguments: stored }))
        };
        is_reaction.then(replay).flatten().unwrap_or(Undoing::Never)
    }

    /// What must be on the host before a step may change it.
    pub(super) fn prepare_to_act(&self, index: usize) -> Result<()> {
        self.host.end_quiet();
        self.progress.about_to_act();
        self.host.require_writable_journal()?;
        if risk(&self.walk.steps[index]) >= Risk::Connection {
            self.progress.arm_undo()?;
        }
        self.reactions.incur(self.reactions.watching(index))
    }

    /// Does a step's `work`, with its debts and its journal written first.
    pub(super) fn journaled(
        &self,
        index: usize,
        (foreseen, undoing): (&Map, Undoing),
        work: impl FnOnce(&Writer) -> Outcome,
    ) -> Outcome {
        let step = &self.walk.steps[index];
        let act = self.act(index, foreseen, undoing);
        // The firewall's own states say which tables they change, and a file changes none.
        let may_change_rules = risk(step) == Risk::Firewall
            && (!act.undoable
                || act.replay.is_some()
                || states::holds(step, |it| it.family.controls_services));
        let has_packages = act.packages;
        let acted = self.prepare_to_act(index).and_then(|()| {
            let host = self.host.acting(act)?;
            let outcome = match may_change_rules {
                true => {
                    host.recording_settings(|| Ok(states::firewall_tables(&host)), |host| Ok(work(host)))?
                }
                false => work(&host),
            };
            if has_packages {
                host.record(|state| Record::Packages { state, versions: versions(&outcome.changes) });
            }
            let is_idle = outcome.status == Status::Succeeded && outcome.changes.is_empty();
            if is_idle {
                host.record(|state| Record::Idle { state });
            }
            Ok(Outcome { has_acted: !is_idle, ..outcome })
        });
        let mut outcome = match acted {
            Ok(outcome) => outcome,
            Err(cause) => return Outcome::new(Status::Failed, cause.to_string()),
        };
        let failure = self.host.journal_failure();
        outcome.warnings.extend(failure.map(|cause| format!("This is not in the journal: {cause}")));
        outcome
    }

    fn act(&self, index: usize, foreseen: &Map, undoing: Undoing) -> Act {
        let step = &self.walk.steps[index];
        let watching = self.reactions.watching(index).map(|watch| &self.walk.steps[watch.watcher]);
        let services = watching.filter(|step| states::holds(step, |it| it.restarts_service));
        let watcher = |step: &Step| Watcher {
            service: step.name.clone(),
            reload: step.arguments.flag("reload"),
            key: key(step),
        };
        Act {
            id: self.walk.masked_ids.get(&index).unwrap_or(&step.id).clone(),
            function: step.full_function(),
            changes: foreseen.keys().map(Value::to_string).collect(),
            undoable: !matches!(undoing, Undoing::Never),
            watchers: services.map(watcher).collect(),
            key: key(step),
            debts: self.reactions.watching(index).map(|watch| self.reactions.debt(watch)).collect(),
            packages: matches!(undoing, Undoing::Packages),
            may_cut: risk(step) >= Risk::Connection,
            replay: if let Undoing::Replay(replay) = undoing { Some(replay) } else { None },
        }
    }
}

fn versions(changes: &Map) -> BTreeMap<String, (String, String)> {
    let pair = |change: &Value| {
        Some((change.get("old")?.as_str()?.to_owned(), change.get("new")?.as_str()?.to_owned()))
    };
    changes.iter().filter_map(|(name, change)| Some((name.to_string(), pair(change)?))).collect()
}
