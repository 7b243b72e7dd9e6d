//! SLS data to a checked graph of states: include, extend, requisites and order.

mod chunk;
mod extend;
mod gather;
mod high;
mod links;
mod order;
mod requisites;
mod slips;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use petgraph::Direction;
use petgraph::graph::NodeIndex;

pub(crate) use chunk::Chunk;
pub(crate) use gather::{Gathered, Selection, gather};
pub(crate) use high::High;
pub(crate) use requisites::keyword;

use crate::error::{Error, Result, error};
use crate::protocol::{Requisite, RequisiteKind, Step};
use crate::tree::Config;
use crate::value::Value;
use links::Links;

/// One host's states in the order they run.
#[derive(Clone, Debug)]
pub(crate) struct Graph {
    chunks: Vec<Chunk>,
    links: Links,
    order: Vec<NodeIndex>,
    /// Chunks that [`Graph::only`] keeps for the sake of a `prereq`, and that must not be applied.
    only_checked: HashSet<usize>,
}

/// A requisite between two of [`Graph::states`], by their positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Edge {
    /// The state that has the requisite.
    pub holder: usize,
    pub kind: RequisiteKind,
    pub target: usize,
}

#[derive(Default)]
struct Settings {
    disabled_requisites: Vec<String>,
}

impl Settings {
    fn read(config: &Config) -> Result<Self> {
        for (setting, instead) in [
            ("global_state_conditions", "match in the top file or in Jinja"),
            ("state_max_parallel", "chain parallel states with `require`"),
        ] {
            if config.get(setting).is_some_and(Value::is_truthy) {
                let error = error!("brine does not support the setting `{setting}`");
                return Err(error.hint(format!("remove it, and {instead}")));
            }
        }
        Ok(Self { disabled_requisites: config.setting("disabled_requisites")? })
    }

    fn disables(&self, requisite: &str) -> bool {
        self.disabled_requisites.iter().any(|disabled| disabled == requisite)
    }
}

/// The errors of one compile. Wording one searches every name for a likely spelling, so only the
/// first few are worded.
#[derive(Default)]
struct Faults {
    worded: IndexSet<Error>,
    count: usize,
}

impl Faults {
    const MOST_WORDED: usize = 50;

    fn add(&mut self, word: impl FnOnce() -> Error) {
        if self.count < Self::MOST_WORDED {
            self.worded.insert(word());
        }
        self.count += 1;
    }

    fn check(&self) -> Result<(), Vec<Error>> {
        let more = self.count.checked_sub(Self::MOST_WORDED).filter(|more| *more > 0);
        let more = more.map(|more| error!("and {more} more errors").hint("mend those above first"));
        if self.count == 0 { Ok(()) } else { Err(self.worded.iter().cloned().chain(more).collect()) }
    }
}

impl Graph {
    /// With errors, the graph is whatever could be made of the rest: for looking ahead, and never to be applied.
    pub fn build(high: High, config: &Config) -> (Option<Self>, Vec<Error>) {
        Settings::read(config)
            .map_or_else(|error| (None, vec![error]), |settings| Self::compile(high, &settings))
    }

    /// The data with `extend`, `exclude` and the reversed requisites worked in, as salt-ssh's `show_sls` gives it.
    pub fn resolved(mut high: High, config: &Config) -> Result<High, Vec<Error>> {
        let (settings, mut faults) =
            (Settings::read(config).map_err(|error| vec![error])?, Faults::default());
        high.apply_extensions(&mut faults);
        high.faults().into_iter().for_each(|fault| faults.add(|| fault));
        faults.check()?;
        high.apply_reversed(&settings, &mut faults);
        high.apply_exclusions();
        high.exclusions.clear();
        faults.check().map(|()| high)
    }

    fn compile(mut high: High, settings: &Settings) -> (Option<Self>, Vec<Error>) {
        let mut faults = Faults::default();
        high.apply_extensions(&mut faults);
        let malformed = high.faults();
        let can_go_on = malformed.is_empty();
        malformed.into_iter().for_each(|fault| faults.add(|| fault));
        // Later faults may only follow from these.
        let early = faults.check();
        if !can_go_on {
            return (None, early.err().unwrap_or_default());
        }
        let linked = Self::link(high, settings, &mut faults);
        match (linked, early.and_then(|()| faults.check())) {
            (linked, Err(errors)) => (linked.ok(), errors),
            (Ok(graph), Ok(())) => (Some(graph), Vec::new()),
            (Err(cycle), Ok(())) => (None, vec![cycle]),
        }
    }

    fn link(mut high: High, settings: &Settings, faults: &mut Faults) -> Result<Self> {
        high.apply_reversed(settings, faults);
        high.apply_exclusions();
        let mut chunks = chunk::expand(high, faults);
        let mut links = Links::new(&chunks, settings, faults);
        for (index, chunk) in chunks.iter_mut().enumerate() {
            chunk.warnings.append(&mut links.warnings[index]);
            for (kind, _) in links.requisites(index) {
                match kind {
                    RequisiteKind::Prereq => chunk.low.set("__prerequiring__", true),
                    RequisiteKind::PreRequired => chunk.low.set("__prereq__", true),
                    _ => {}
                }
            }
        }
        let order = order::sort(&mut chunks, &links)?;
        Ok(Self { chunks, links, order, only_checked: HashSet::new() })
    }

    /// What `state.show_lowstate` prints. A target of `prereq` is there twice: for its dry run, and for real.
    pub fn lowstate(&self) -> Value {
        self.order.iter().map(|&node| self.chunks[self.links.graph[node]].low.clone()).collect()
    }

    /// The states in the order they run.
    pub fn states(&self) -> impl Iterator<Item = &Chunk> {
        self.running().map(|chunk| &self.chunks[chunk])
    }

    /// Every requisite once. `listen_in` is given as the `listen` that it means.
    pub fn edges(&self) -> Vec<Edge> {
        let requisites = self.requisites().into_iter().enumerate();
        let held = requisites.flat_map(|(holder, all)| all.into_iter().map(move |one| (holder, one)));
        held.filter_map(|(holder, Requisite { kind, step })| match kind {
            RequisiteKind::PreRequired => None,
            RequisiteKind::ListenIn => {
                Some(Edge { holder: step, kind: RequisiteKind::Listen, target: holder })
            }
            _ => Some(Edge { holder, kind, target: step }),
        })
        .collect()
    }

    /// What the helper walks: [`Graph::states`], and then a failure for each `listen` target that is missing.
    pub fn steps(&self) -> Vec<Step> {
        let states = self.running().zip(self.requisites()).map(|(chunk, requisites)| {
            let mut step = Step { requisites, ..self.chunks[chunk].step() };
            if self.only_checked.contains(&chunk) {
                step.arguments.set("test", true);
            }
            step
        });
        let unheard = self.links.unheard.iter().map(|((module, name), error)| Step {
            id: format!("listen_{name}"),
            module: "Listen_Error".into(),
            function: "Listen_Error".into(),
            name: format!("listen_{module}"),
            refusal: Some(error.clone()),
            ..Step::default()
        });
        states.chain(unheard).collect()
    }

    /// Keeps the states with this ID and what they need, for `state.sls_id`.
    pub fn only(mut self, id: &str) -> Result<Self> {
        let mut chosen: Vec<_> = self.running().filter(|&chunk| self.chunks[chunk].id == id).collect();
        if chosen.is_empty() {
            return Err(error!("no state has the ID '{id}'")
                .suggest(id, self.chunks.iter().map(|chunk| &chunk.id))
                .hint("state.show_sls lists the IDs"));
        }
        chosen.reverse();
        // Depth first, as Salt does it: each node goes on the stack again, above what it waits for.
        let mut stack: Vec<_> = chosen.into_iter().map(|chunk| (NodeIndex::new(chunk), false)).collect();
        let (mut visited, mut kept) = (HashSet::new(), Vec::new());
        while let Some((node, is_ready)) = stack.pop() {
            if is_ready {
                kept.push(node);
            } else if visited.insert(node) {
                stack.push((node, true));
                let awaited = self.links.neighbours(node, Direction::Incoming);
                stack.extend(awaited.into_iter().rev().map(|(before, _)| (before, false)));
            }
        }
        let dry_runs = kept.iter().map(|&node| self.links.graph[node]);
        self.only_checked = dry_runs.filter(|&chunk| !visited.contains(&NodeIndex::new(chunk))).collect();
        kept.extend(self.running().filter(|chunk| self.only_checked.contains(chunk)).map(NodeIndex::new));
        self.order = kept;
        self.links.unheard.clear();
        Ok(self)
    }

    fn running(&self) -> impl Iterator<Item = usize> {
        self.order.iter().filter(|&&node| !self.links.is_dry_run(node)).map(|node| node.index())
    }

    /// For each state that runs, its requisites by position.
    fn requisites(&self) -> Vec<Vec<Requisite>> {
        let positions: HashMap<_, _> = self.running().zip(0..).collect();
        let by_position = |(kind, chunk)| Some(Requisite { kind, step: *positions.get(&chunk)? });
        self.running().map(|chunk| self.links.requisites(chunk).filter_map(by_position).collect()).collect()
    }
}
