//! `state.rollback`: undoes a run from its journal, last change first.

mod packages;
mod paths;
mod reactions;
mod registry;
mod services;
mod settings;
mod undo_list;

use std::collections::{HashMap, HashSet};

use crate::contract::ActingRun;
use crate::error::{Result, error};
use crate::protocol::{PastRuns, Rollback, StateResult, Status, Step, Undone};
use crate::system::journal::{Act, Content, Image, Past, Subject};
use crate::system::{Reader, Writer};
use crate::value::Map;
use reactions::Reactions;
use services::Phase;
use undo_list::{Item, Thing};

/// What a rollback needs of the request that it serves.
pub(super) trait Helper {
    fn run(&self) -> &dyn ActingRun;

    /// Has a state react, as it does to `listen`.
    fn replay(&self, step: Step) -> Result<StateResult>;

    /// Comes before a change that may cut the connection.
    fn arm_undo(&self) -> Result<()>;
}

pub(super) fn past_runs(host: &Reader) -> Result<PastRuns> {
    let (journals, unrecorded) = (host.journals()?, host.unrecorded_runs());
    let mut last = None;
    for stored in journals.iter().rev() {
        let is_run = |past: &Past| past.header.rollback_of.is_none() && past.acts().next().is_some();
        if Past::read(host, &stored.folder)?.is_some_and(|past| is_run(&past)) {
            last = Some(stored.run.clone());
            break;
        }
    }
    Ok(PastRuns {
        last: last.max(unrecorded.last().cloned()),
        has_forgotten: journals.first().is_some_and(|oldest| oldest.number > 1),
        journals: journals.into_iter().map(|stored| stored.run).collect(),
        unrecorded,
    })
}

/// Its handle writes to the rollback's own journal.
type Action<'a> = Box<dyn FnOnce(&Writer) -> Result<()> + 'a>;

enum Undo<'a> {
    Nothing,
    Change(Map, Action<'a>),
}

struct Undoing<'a> {
    host: &'a Writer,
    helper: &'a dyn Helper,
    past: &'a Past,
    asked: &'a Rollback,
    dry_run: bool,
    reactions: Reactions<'a>,
    cleared: paths::Cleared,
    /// Of the files that the run removed and that were too large to keep.
    lost_sizes: HashSet<u64>,
    /// The settings that the survey found may be put back.
    approved: HashSet<Subject>,
    results: Vec<Undone>,
}

/// Looks first whether all of it can be undone, and otherwise changes nothing unless `partial` is asked for.
pub(super) fn undo(past: &Past, asked: &Rollback, host: &Writer, helper: &dyn Helper) -> Result<Vec<Undone>> {
    let items = undo_list::items(past);
    let mut survey = Undoing::new(past, asked, (host, helper), &items)?;
    survey.all(&items);
    let is_refusal = |undone: &Undone| undone.result.status == Status::Failed;
    if !asked.partial && survey.results.iter().any(is_refusal) {
        let refusal = "Nothing was undone, because not all of the run can be (partial=True undoes the rest)";
        survey.results.retain(is_refusal);
        survey.results.push(Undone::of_run(&past.header.run, Status::Failed, refusal));
        return Ok(survey.results);
    }
    let mut results = survey.results;
    if !asked.dry_run {
        if past.acts().any(|(_, act)| act.may_cut) {
            helper.arm_undo()?;
        }
        let mut real = Undoing::new(past, asked, (host, helper), &items)?;
        (real.dry_run, real.approved) = (false, survey.approved);
        real.take_interfaces_down(&survey.reactions);
        real.all(&items);
        results = real.results;
    }
    if results.iter().all(|undone| undone.result.changes.is_empty() && !is_refusal(undone)) {
        let is_undoable = |item: &Item| match item {
            Item::Thing(thing) => thing.left.as_ref() != Some(&thing.was),
            Item::Packages(..) => asked.packages,
            Item::Lost(..) => false,
        };
        results.push(match items.iter().any(is_undoable) {
            true => {
                Undone::of_run(&past.header.run, Status::Succeeded, "Nothing of this run is left to undo")
            }
            false => Undone::of_run(&past.header.run, Status::Failed, "It made no change that can be undone"),
        });
    }
    Ok(results)
}

fn things(items: &[Item]) -> impl Iterator<Item = &Thing> {
    items.iter().filter_map(|item| if let Item::Thing(thing) = item { Some(thing) } else { None })
}

impl<'a> Undoing<'a> {
    /// A dry run.
    fn new(
        past: &'a Past,
        asked: &'a Rollback,
        (host, helper): (&'a Writer, &'a dyn Helper),
        items: &[Item],
    ) -> Result<Self> {
        let removed = things(items).filter(|thing| thing.left == Some(Image::Missing));
        let lost_sizes = removed.filter_map(|thing| match thing.was.content() {
            Some(Content::Large { size, .. }) => Some(*size),
            _ => None,
        });
        Ok(Self {
            host,
            helper,
            past,
            asked,
            dry_run: true,
            reactions: Reactions::of(past, host)?,
            cleared: paths::Cleared::default(),
            lost_sizes: lost_sizes.collect(),
            approved: HashSet::new(),
            results: Vec::new(),
        })
    }

    fn all(&mut self, items: &[Item]) {
        for item in items {
            match item {
                Item::Thing(thing) => self.thing(thing),
                Item::Packages(state, versions) => {
                    let name = Vec::from_iter(versions.keys().cloned()).join(", ");
                    match self.asked.packages {
                        true => drop(self.carry_out(("pkg", &name), &[*state], self.packages(versions))),
                        false => self.cannot_undo(&name, "packages are undone only with packages=True"),
                    }
                }
                Item::Lost(what, why) => self.cannot_undo(what, why),
            }
        }
        self.do_chores();
        let mut started = HashMap::new();
        for thing in things(items) {
            let Subject::Service(name) = &thing.subject else { continue };
            let undo = self.service(name, &thing.was, Phase::Up);
            let starts = matches!(&undo, Ok(Undo::Change(changes, _)) if changes.contains_key("running"));
            let is_done = self.carry_out(("start", name), &thing.states, undo);
            if starts || !matches!(thing.was, Image::Service { running: true, .. }) {
                started.insert(name.as_str(), is_done || !starts);
            }
        }
        self.react(&started);
    }

    fn thing(&mut self, thing: &Thing) {
        let (kind, name, undo) = match &thing.subject {
            Subject::Path(spot) => ("file", spot.location().to_string(), self.path(spot, thing)),
            Subject::Move(from, to) => ("move", from.location().to_string(), self.move_back(from, to, thing)),
            Subject::Service(name) => ("stop", name.clone(), self.service(name, &thing.was, Phase::Down)),
            Subject::RegistryKey(key) => ("reg", key.to_string(), self.in_registry(key, None, thing)),
            Subject::RegistryValue(key, name) => {
                ("reg", format!("{key}: {name}"), self.in_registry(key, Some(name), thing))
            }
            Subject::Setting(setting) => {
                ("setting", setting.describe(self.host), self.setting(setting, thing))
            }
        };
        self.carry_out((kind, &name), &thing.states, undo);
    }

    fn change(&self, changes: Map, action: impl FnOnce(&Writer) -> Result<()> + 'a) -> Undo<'a> {
        Undo::Change(changes, Box::new(action))
    }

    /// Whether a thing that is like `now` is to be put back. It is an error if it may not be.
    fn is_due(&self, thing: &Thing, now: &Image) -> Result<bool> {
        match &thing.left {
            left if *now == thing.was || left.as_ref() == Some(&thing.was) => Ok(false),
            left if self.asked.force || left.as_ref() == Some(now) => Ok(true),
            Some(_) => Err(error!("it has changed since that run, so it was left alone")
                .hint("force=True overwrites it")),
            None => Err(error!("the run was killed while changing it").hint("force=True restores it")),
        }
    }

    /// Undoes what these states did to one thing. Says whether something changed, or would.
    fn carry_out(&mut self, (kind, name): (&str, &str), states: &[usize], undo: Result<Undo>) -> bool {
        let done = match undo {
            Ok(Undo::Nothing) => return false,
            Ok(Undo::Change(changes, action)) => {
                let (function, packages) = (format!("rollback.{kind}"), kind == "pkg");
                let act =
                    Act { id: name.to_owned(), function, undoable: true, packages, ..self.call_for(states) };
                let work = |host: Writer| {
                    self.owe_chores(&host, states);
                    action(&host)
                };
                if self.dry_run { Ok(()) } else { self.host.acting(act).and_then(work) }.map(|()| changes)
            }
            Err(cause) => Err(cause),
        };
        self.report(kind, name, done)
    }

    fn report(&mut self, kind: &str, name: &str, done: Result<Map>) -> bool {
        let deed = if matches!(kind, "restart" | "react") { "run again" } else { "put back" };
        let result = match done {
            Ok(changes) => {
                let (status, verb) =
                    if self.dry_run { (Status::Pending, "would be") } else { (Status::Succeeded, "was") };
                let comment = format!("It {verb} {deed}");
                StateResult {
                    status,
                    changes,
                    has_acted: !self.dry_run,
                    ..StateResult::failure(0, name, comment)
                }
            }
            Err(cause) => StateResult::failure(0, name, format!("Not {deed}: {cause}")),
        };
        let changed = result.status != Status::Failed;
        self.results.push(Undone { kind: kind.to_owned(), result });
        changed
    }

    fn cannot_undo(&mut self, name: &str, why: &str) {
        let mut result = StateResult::failure(0, name, format!("'{name}' cannot be undone: {why}"));
        if self.asked.partial {
            (result.status, result.warnings) =
                (Status::Succeeded, vec![format!("'{name}' cannot be undone")]);
        }
        self.results.push(Undone { kind: "kept".into(), result });
    }
}
