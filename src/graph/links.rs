//! Requisites as the edges of a graph.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use super::chunk::Chunk;
use super::requisites::{Directory, ORDERING, Target, keyword};
use super::{Faults, Settings};
use crate::error::{Error, error};
use crate::protocol::RequisiteKind::{self, Listen, ListenIn, PreRequired, Prereq};
use crate::value::Value;

/// Two SLS files of a thousand states each, one requiring the other from every state, make a million.
const MOST_EDGES: usize = 2_000_000;

/// Node `n` is chunk `n`. After those come the dry runs of the chunks that a `prereq` names.
#[derive(Clone, Debug, Default)]
pub(super) struct Links {
    /// Each node holds its chunk; each edge leads from what runs first to what waits for it.
    pub graph: DiGraph<usize, RequisiteKind>,
    /// For each chunk, its `listen` and `listen_in` targets, which do not affect the order.
    pub listening: Vec<Vec<(RequisiteKind, usize)>>,
    /// Steps that stand for `listen` targets that do not exist. They fail the run but not the compile.
    pub unheard: IndexMap<(String, String), Error>,
    /// For each chunk, what was ignored.
    pub warnings: Vec<Vec<String>>,
    dry_runs: HashMap<usize, NodeIndex>,
    present: HashSet<(NodeIndex, NodeIndex, RequisiteKind)>,
}

impl Links {
    pub fn new(chunks: &[Chunk], settings: &Settings, faults: &mut Faults) -> Self {
        let mut links = Self::default();
        for index in 0..chunks.len() {
            links.graph.add_node(index);
            links.listening.push(Vec::new());
            links.warnings.push(Vec::new());
        }
        let mut directory = Directory::new(chunks);
        for (holder, chunk) in chunks.iter().enumerate() {
            for &kind in ORDERING.iter().chain(&[Listen, ListenIn]) {
                let key = keyword(kind);
                let entries = chunk.low.get(key).filter(|_| !settings.disables(key));
                let blame = |error: Error| {
                    error.during(format_args!("in '{}'", chunk.id)).at(chunk.place_of(key).cloned())
                };
                let mut named = HashSet::new();
                for entry in entries.map_or(&[][..], Value::one_or_many) {
                    let target = match Target::parse(key, entry) {
                        Ok(Some(target)) if named.insert(target) => target,
                        Ok(_) => continue,
                        Err(error) => {
                            faults.add(|| blame(error));
                            continue;
                        }
                    };
                    match (directory.find(target), kind) {
                        (Some(found), _) => {
                            found.into_iter().for_each(|other| links.add(holder, kind, other))
                        }
                        (None, Listen | ListenIn) if target.scope == "id" => {
                            let warning =
                                error!("`{key}` names {target}, which does not exist, so it is ignored");
                            links.warnings[holder].push(blame(warning).to_string());
                        }
                        (None, Listen | ListenIn) => {
                            let unheard =
                                links.unheard.entry((target.scope.to_owned(), target.name.to_owned()));
                            unheard.or_insert_with(|| blame(directory.not_found(key, target)));
                        }
                        (None, _) => faults.add(|| blame(directory.not_found(key, target))),
                    }
                    if links.graph.edge_count() > MOST_EDGES {
                        let error = error!("the states have more than {MOST_EDGES} requisites between them");
                        faults.add(|| blame(error.hint("let them meet at one test.nop")));
                        return links;
                    }
                }
            }
        }
        links.present = HashSet::new();
        links
    }

    fn add(&mut self, holder: usize, kind: RequisiteKind, target: usize) {
        let (holder_node, target_node) = (NodeIndex::new(holder), NodeIndex::new(target));
        match kind {
            Listen | ListenIn => self.listening[holder].push((kind, target)),
            Prereq => {
                let dry_run = self.dry_run_of(target);
                self.connect(dry_run, holder_node, Prereq);
                self.connect(holder_node, target_node, PreRequired);
                if let Some(&own) = self.dry_runs.get(&holder) {
                    self.connect(dry_run, own, Prereq);
                }
            }
            _ => {
                if let Some(&own) = self.dry_runs.get(&holder) {
                    self.connect(target_node, own, kind);
                }
                self.connect(target_node, holder_node, kind);
            }
        }
    }

    /// The node for a chunk's dry run, which waits for the same states as the chunk.
    fn dry_run_of(&mut self, chunk: usize) -> NodeIndex {
        if let Some(&node) = self.dry_runs.get(&chunk) {
            return node;
        }
        let node = self.graph.add_node(chunk);
        self.dry_runs.insert(chunk, node);
        for (before, kind) in self.neighbours(NodeIndex::new(chunk), Direction::Incoming) {
            if kind != Prereq {
                self.connect(before, node, kind);
            }
        }
        node
    }

    fn connect(&mut self, first: NodeIndex, second: NodeIndex, kind: RequisiteKind) {
        if self.present.insert((first, second, kind)) {
            self.graph.add_edge(first, second, kind);
        }
    }

    pub fn is_dry_run(&self, node: NodeIndex) -> bool {
        self.graph[node] != node.index()
    }

    /// In the order they were linked, with the edges to one neighbour together. Salt's order depends on that.
    pub fn neighbours(&self, node: NodeIndex, direction: Direction) -> Vec<(NodeIndex, RequisiteKind)> {
        let newest_first: Vec<_> = self.graph.edges_directed(node, direction).collect();
        let mut grouped = IndexMap::<_, Vec<_>>::new();
        for edge in newest_first.into_iter().rev() {
            let other = if direction == Direction::Outgoing { edge.target() } else { edge.source() };
            grouped.entry(other).or_default().push((other, *edge.weight()));
        }
        grouped.into_values().flatten().collect()
    }

    /// The chunks that a chunk's requisites name.
    pub fn requisites(&self, chunk: usize) -> impl Iterator<Item = (RequisiteKind, usize)> {
        let ordering = self.neighbours(NodeIndex::new(chunk), Direction::Incoming).into_iter();
        ordering.map(|(node, kind)| (kind, self.graph[node])).chain(self.listening[chunk].iter().copied())
    }
}
