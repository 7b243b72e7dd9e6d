//! `state.rollback`: undoes a run from its journal, last change first.

mod paths;
mod registry;
mod services;
mod trail;

use std::collections::{BTreeMap, HashSet};

use camino::Utf8Path;
use indexmap::IndexMap;

use crate::arguments::Call;
use crate::error::{Result, error};
use crate::functions::Run;
use crate::protocol::{Rollback, StateResult, Status, Undone};
use crate::system::journal::{Act, Content, Image, Past, Subject};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};
use services::Phase;
use trail::{Item, Thing};

/// The run with this id, or else the last one that was not itself a rollback.
pub(super) fn find(host: &Reader, wanted: Option<&str>) -> Result<Option<Past>> {
    for (run, read) in host.past_runs()?.into_iter().rev() {
        if wanted.is_none_or(|wanted| wanted == run)
            && let Some(past) = read()?.filter(|past| wanted.is_some() || past.header.rollback_of.is_none())
        {
            return Ok(Some(past));
        }
    }
    Ok(None)
}

type Action = Box<dyn FnOnce(&Writer) -> Result<()>>;

enum Undo {
    Nothing,
    Change(Map, Action),
}

impl Undo {
    fn change(changes: Map, action: impl FnOnce(&Writer) -> Result<()> + 'static) -> Self {
        Self::Change(changes, Box::new(action))
    }
}

struct Undoing<'a> {
    host: &'a Writer,
    folder: &'a Utf8Path,
    dry_run: bool,
    force: bool,
    cleared: paths::Cleared,
    /// Of the files that the run removed and that were too large to keep.
    lost_sizes: HashSet<u64>,
    results: Vec<Undone>,
}

/// A refusal is a failure, so that a part of a rollback never passes for the whole.
pub(super) fn undo(past: &Past, asked: &Rollback, host: &Writer, run: &dyn Run) -> Vec<Undone> {
    let items = trail::items(past);
    let things =
        || items.iter().filter_map(|item| if let Item::Thing(thing) = item { Some(thing) } else { None });
    let removed = things().filter(|thing| thing.left == Some(Image::Missing));
    let lost_sizes = removed.filter_map(|thing| match thing.was.content() {
        Some(Content::Large { size, .. }) => Some(*size),
        _ => None,
    });
    let mut undoing = Undoing {
        host,
        folder: &past.folder,
        dry_run: asked.dry_run,
        force: asked.force,
        cleared: paths::Cleared::default(),
        lost_sizes: lost_sizes.collect(),
        results: Vec::new(),
    };
    let mut watchers = IndexMap::new();
    for item in &items {
        match item {
            Item::Thing(thing) => {
                let (kind, name, undo) = match &thing.subject {
                    Subject::Path(spot) => ("file", spot.location().to_string(), undoing.path(spot, thing)),
                    Subject::Move(from, to) => {
                        ("move", from.location().to_string(), undoing.move_back(from, to, thing))
                    }
                    Subject::Service(name) => {
                        ("stop", name.clone(), undoing.service(name, &thing.was, Phase::Down))
                    }
                    Subject::RegistryKey(key) => {
                        ("reg", key.to_string(), undoing.in_registry(key, None, thing))
                    }
                    Subject::RegistryValue(key, name) => {
                        ("reg", format!("{key}: {name}"), undoing.in_registry(key, Some(name), thing))
                    }
                };
                if undoing.carry_out(kind, &name, undo) && kind != "stop" {
                    watchers.extend(thing.watchers.iter().map(|watcher| (&watcher.service, watcher)));
                }
            }
            Item::Packages(versions) => undoing.packages(versions, asked.packages, run),
            Item::Lost(what, why) => undoing.list_as_kept(what, why),
        }
    }
    for thing in things() {
        let Subject::Service(name) = &thing.subject else { continue };
        let is_running = matches!(host.image_of_service(name), Ok(Image::Service { running: true, .. }));
        if !is_running || !matches!(thing.was, Image::Service { running: true, .. }) {
            watchers.shift_remove(name);
        }
        undoing.carry_out("start", name, undoing.service(name, &thing.was, Phase::Up));
    }
    for (name, watcher) in watchers {
        undoing.carry_out("restart", name, undoing.restart(watcher));
    }
    undoing.results
}

impl Undoing<'_> {
    /// Whether a thing that is like `now` is to be put back. It is an error if it may not be.
    fn is_due(&self, thing: &Thing, now: &Image) -> Result<bool> {
        match &thing.left {
            left if *now == thing.was || left.as_ref() == Some(&thing.was) => Ok(false),
            left if self.force || left.as_ref() == Some(now) => Ok(true),
            Some(_) => Err(error!("it has changed since that run, so it was left alone")
                .hint("force=True overwrites it")),
            None => Err(error!("the run was killed while changing it").hint("force=True restores it")),
        }
    }

    /// Says whether something changed, or would.
    fn carry_out(&mut self, kind: &str, name: &str, undo: Result<Undo>) -> bool {
        let done = match undo {
            Ok(Undo::Nothing) => return false,
            Ok(Undo::Change(changes, _)) if self.dry_run => Ok(changes),
            Ok(Undo::Change(changes, action)) => {
                let work = || action(self.host).map(|()| changes);
                self.host.acting(act(kind, name), work, |_| BTreeMap::new())
            }
            Err(cause) => Err(cause),
        };
        self.report(kind, name, done)
    }

    fn report(&mut self, kind: &str, name: &str, done: Result<Map>) -> bool {
        let result = match done {
            Ok(changes) => {
                let (status, comment) = match self.dry_run {
                    true => (Status::Pending, "It would be put back"),
                    false => (Status::Succeeded, "It was put back"),
                };
                StateResult { status, changes, ..StateResult::failure(0, name, comment.into()) }
            }
            Err(cause) => StateResult::failure(0, name, format!("Not undone: {cause}")),
        };
        let changed = result.status != Status::Failed;
        self.results.push(Undone { kind: kind.to_owned(), result });
        changed
    }

    /// What no rollback can undo is listed with a warning, since most runs hold a command of some kind.
    fn list_as_kept(&mut self, name: &str, why: &str) {
        let result = StateResult {
            status: Status::Succeeded,
            warnings: vec![format!("'{name}' cannot be undone")],
            ..StateResult::failure(0, name, format!("Cannot be undone: {why}"))
        };
        self.results.push(Undone { kind: "kept".into(), result });
    }

    fn packages(&mut self, versions: &BTreeMap<String, (String, String)>, is_wanted: bool, run: &dyn Run) {
        let name = Vec::from_iter(versions.keys().cloned()).join(", ");
        if !is_wanted {
            return self.list_as_kept(&name, "packages are undone only with packages=True");
        }
        match self.restore_packages(versions, &name, run) {
            Ok(changes) if changes.is_empty() => {}
            done => drop(self.report("pkg", &name, done)),
        }
    }

    fn restore_packages(
        &self,
        versions: &BTreeMap<String, (String, String)>,
        label: &str,
        run: &dyn Run,
    ) -> Result<Map> {
        let call = |function, call| match run.call(self.host, function, call)? {
            returned if returned.succeeded => Ok(returned.value),
            returned => Err(error!("{function} failed: {}", returned.value)),
        };
        let installed = call("pkg.list_pkgs", Call::default())?;
        let (mut undone, mut to_remove, mut to_install) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (name, (old, new)) in versions {
            let now = installed.get(name).map(Value::to_string).unwrap_or_default();
            match () {
                () if now == *old => continue,
                () if now != *new && !self.force => {
                    return Err(error!("{name} has changed since that run").hint("force=True goes on"));
                }
                () if old.is_empty() => to_remove.push(Value::from(name)),
                () => to_install.push(map! { name => old }.into()),
            }
            undone.insert(name.clone(), (now, old.clone()));
        }
        let changes: Map =
            undone.iter().map(|(name, (old, new))| (name, map! { "old" => old, "new" => new })).collect();
        if self.dry_run || changes.is_empty() {
            return Ok(changes);
        }
        let work = || {
            for (function, pkgs) in [("pkg.install", to_install), ("pkg.remove", to_remove)] {
                if !pkgs.is_empty() {
                    call(function, Call::named(map! { "pkgs" => pkgs }))?;
                }
            }
            Ok(changes)
        };
        self.host.acting(act("pkg", label), work, |_| undone)
    }
}

fn act(kind: &str, name: &str) -> Act {
    Act { id: name.to_owned(), function: format!("rollback.{kind}"), undoable: true, ..Act::default() }
}
