//! What applying the old tree would do once the things are back: chores, restarts and commands.
//!
//! Each is owed on the host before the thing that calls for it is put back, in case the rollback is cut off.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::Undoing;
use crate::error::{Result, error};
use crate::protocol::{Status, Step};
use crate::system::journal::{Act, Chore, Past, Record, Watcher};
use crate::system::owed::{OwedReaction, Standing, digest};
use crate::system::{Reader, Writer};
use crate::value::map;

#[derive(Clone)]
enum Reaction<'a> {
    Restart(Watcher),
    Replay(&'a Act),
}

pub(super) struct Reactions<'a> {
    acts: HashMap<usize, &'a Act>,
    /// By their states' keys, in the order that they ran, each with the line of its state if it got to run.
    all: IndexMap<String, (Reaction<'a>, Option<usize>)>,
    due: HashSet<String>,
    /// By name, as the first state that needed it noted it, with the lines of all such states.
    chores: IndexMap<[&'a str; 2], (&'a Chore, Vec<usize>)>,
    due_chores: HashSet<[&'a str; 2]>,
}

/// A journal of version 1 has no keys.
fn with_key(watcher: &Watcher) -> Watcher {
    let key = Some(watcher.key.clone()).filter(|key| !key.is_empty());
    Watcher {
        key: key.unwrap_or_else(|| digest(&["service", &watcher.service, &watcher.service])),
        ..watcher.clone()
    }
}

impl<'a> Reactions<'a> {
    pub fn of(past: &'a Past, host: &Reader) -> Result<Self> {
        let watchers = past.acts().flat_map(|(_, act)| &act.watchers).map(with_key);
        let mut watchers: IndexMap<_, _> = watchers.map(|watcher| (watcher.key.clone(), watcher)).collect();
        let mut all = IndexMap::new();
        for (line, act) in past.acts() {
            let restart = watchers.shift_remove(&act.key).map(Reaction::Restart);
            let reaction = restart.or(act.replay.as_ref().map(|_| Reaction::Replay(act)));
            all.extend(reaction.map(|reaction| (act.key.clone(), (reaction, Some(line)))));
        }
        all.extend(watchers.into_iter().map(|(key, watcher)| (key, (Reaction::Restart(watcher), None))));
        let (mut chores, mut due_chores) = (IndexMap::<_, (_, Vec<_>)>::new(), HashSet::new());
        for (_, record) in &past.records {
            let Record::Chore { state, chore } = record else { continue };
            chores.entry(chore.name(host)).or_insert((chore, Vec::new())).1.push(*state);
            let has_switched =
                matches!(chore, Chore::SwitchInterface { name, up } if host.is_up(name)? != *up);
            due_chores.extend((has_switched || host.owes(chore)?).then(|| chore.name(host)));
        }
        let undone = host.owed()?.reactions.into_iter().filter(|(_, standing)| *standing == Standing::Undone);
        let due = undone.map(|(debt, _)| debt.watcher).collect();
        Ok(Self { acts: past.acts().collect(), all, due, chores, due_chores })
    }

    fn chores_of(&self, states: &[usize]) -> impl Iterator<Item = &'a Chore> {
        let needed = self.chores.values().filter(|(_, lines)| lines.iter().any(|line| states.contains(line)));
        needed.map(|(chore, _)| *chore)
    }
}

/// If what is owed cannot be noted, the rollback goes on all the same: it may be the only way back in.
impl Undoing<'_> {
    /// Makes the reactions to these states due, and gives them as a part of the rollback's own record.
    pub(super) fn call_for(&mut self, states: &[usize]) -> Act {
        let reactions = &mut self.reactions;
        let acts = || states.iter().filter_map(|line| reactions.acts.get(line));
        let watchers = HashSet::<_>::from_iter(acts().flat_map(|act| &act.watchers).map(with_key));
        let mut debts = HashSet::<_>::from_iter(acts().flat_map(|act| &act.debts).cloned());
        for Watcher { key, .. } in &watchers {
            if debts.iter().all(|debt| debt.watcher != *key) {
                debts.insert(OwedReaction { source: key.clone(), watcher: key.clone(), sls: String::new() });
            }
        }
        debts.retain(|debt| reactions.all.contains_key(&debt.watcher));
        let may_cut = acts().any(|act| act.may_cut);
        let chores = Vec::from_iter(reactions.chores_of(states).map(|chore| chore.name(self.host)));
        reactions.due_chores.extend(chores);
        reactions.due.extend(debts.iter().map(|debt| debt.watcher.clone()));
        if !self.dry_run && !debts.is_empty() {
            let _ = self
                .host
                .update_owed(|owed| owed.set(debts.iter().map(|debt| (debt.clone(), Standing::Undone))));
        }
        Act { watchers: Vec::from_iter(watchers), debts: Vec::from_iter(debts), may_cut, ..Act::default() }
    }

    pub(super) fn owe_chores(&self, host: &Writer, states: &[usize]) {
        self.reactions.chores_of(states).for_each(|chore| drop(host.owe(chore)));
    }

    /// Only the new files tell ifdown which addresses and routes to remove.
    pub(super) fn take_interfaces_down(&mut self, surveyed: &Reactions) {
        for (name, (chore, _)) in self.reactions.chores.clone() {
            let Chore::SwitchInterface { name: interface, .. } = chore else { continue };
            if surveyed.due_chores.contains(&name) {
                self.reactions.due_chores.insert(name);
                let now = Chore::SwitchInterface {
                    name: interface.clone(),
                    up: self.host.is_up(interface) == Ok(true),
                };
                let act = Act {
                    id: interface.clone(),
                    function: "rollback.ifdown".into(),
                    undoable: true,
                    may_cut: true,
                    ..Act::default()
                };
                if let Ok(host) = self.host.acting(act) {
                    let _ = host.owe(&now);
                    let _ = host.covered().switch_interface(interface, false);
                }
            }
        }
    }

    pub(super) fn do_chores(&mut self) {
        for (name, (chore, _)) in self.reactions.chores.clone() {
            if self.reactions.due_chores.contains(&name) {
                let done = if self.dry_run { Ok(()) } else { self.host.do_chore(chore) };
                self.report("react", name.join(" ").trim_end(), done.map(|()| map! { "ran" => true }));
            }
        }
    }

    /// `placed` has the services that the rollback starts or keeps stopped, each with whether that went well.
    pub(super) fn react(&mut self, placed: &HashMap<&str, bool>) {
        for (key, (reaction, line)) in self.reactions.all.clone() {
            if !self.reactions.due.contains(&key) {
                continue;
            }
            let is_made = match reaction {
                Reaction::Restart(watcher) => {
                    placed.get(watcher.service.as_str()).copied().unwrap_or_else(|| {
                        let restart = self.restart(&watcher);
                        let is_needless = matches!(restart, Ok(super::Undo::Nothing));
                        self.carry_out(("restart", &watcher.service), line.as_slice(), restart) || is_needless
                    })
                }
                Reaction::Replay(act) => {
                    self.call_for(line.as_slice());
                    let done = if self.dry_run { Ok(map! { "ran" => true }) } else { self.replay(act) };
                    self.report("react", &act.id, done)
                }
            };
            if is_made && !self.dry_run {
                let _ = self.host.update_owed(|owed| owed.settle(&key));
            }
        }
    }

    fn replay(&self, act: &Act) -> Result<crate::value::Map> {
        let (module, function) = act.function.split_once('.').unwrap_or_default();
        let (name, arguments) =
            act.replay.clone().map(|replay| (replay.name, replay.arguments)).unwrap_or_default();
        let step = Step {
            id: act.id.clone(),
            module: module.into(),
            function: function.into(),
            name,
            arguments,
            ..Step::default()
        };
        let result = self.helper.replay(step)?;
        if result.status != Status::Failed {
            return Ok(result.changes);
        }
        let said = result.changes.text("stderr").unwrap_or_default();
        Err(error!("{}", format!("{}\n{said}", result.comment).trim_end()))
    }
}
