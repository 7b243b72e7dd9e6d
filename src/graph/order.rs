//! The order that states run in, exactly as Salt 3008 finds it.
//!
//! Of the states whose requisites have all run, the next is the one with the least `order`. A state
//! borrows the `order` of those that wait directly for it, if that is less.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use indexmap::IndexMap;
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::NodeIndex;

use super::chunk::Chunk;
use super::links::Links;
use super::requisites::keyword;
use crate::error::{Error, Result, error};
use crate::protocol::RequisiteKind::{self, *};
use crate::value::Value;

/// How far beyond every numbered state `order: last` is.
const LAST: i64 = 1_000_000;

/// How many links of a cycle are spelled out.
const LONGEST_CHAIN: usize = 50;

/// Sorts the nodes, and writes each chunk's final `order` into it.
pub(super) fn sort(chunks: &mut [Chunk], links: &Links) -> Result<Vec<NodeIndex>> {
    let graph = &links.graph;
    let mut ranker = Ranker { unnumbered: unnumbered(chunks), chunks, links };
    let mut awaited: Vec<_> =
        graph.node_indices().map(|node| graph.edges_directed(node, Incoming).count()).collect();
    let free = graph.node_indices().filter(|node| awaited[node.index()] == 0);
    let mut ready: BinaryHeap<_> = free.map(|node| Reverse(ranker.rank(node))).collect();
    let mut sorted = Vec::with_capacity(graph.node_count());
    while let Some(Reverse(Rank { node, .. })) = ready.pop() {
        sorted.push(node);
        for (next, _) in links.neighbours(node, Outgoing) {
            awaited[next.index()] -= 1;
            if awaited[next.index()] == 0 {
                ready.push(Reverse(ranker.rank(next)));
            }
        }
    }
    match graph.node_indices().find(|node| awaited[node.index()] > 0) {
        Some(stuck) => Err(cycle(ranker.chunks, links, stuck, &awaited)),
        None => Ok(sorted),
    }
}

/// The `order` of a state that has none: a little past the numbered ones.
fn unnumbered(chunks: &[Chunk]) -> i64 {
    let numbers = chunks.iter().filter_map(|chunk| chunk.low.get("order")?.as_int());
    numbers.fold(1, |limit, order| if order >= limit { order.saturating_add(100) } else { limit })
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    borrowed: Number,
    own: Number,
    label: String,
    key: String,
    node: NodeIndex,
}

#[derive(Clone, Copy)]
struct Number(f64);

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

struct Ranker<'a> {
    chunks: &'a mut [Chunk],
    links: &'a Links,
    unnumbered: i64,
}

impl Ranker<'_> {
    fn rank(&mut self, node: NodeIndex) -> Rank {
        let index = self.links.graph[node];
        let own = self.settle(index);
        let (mut borrowed, mut heaviest) = (own, 0);
        // A waiting state counts only if no heavier kind of requisite was linked before it.
        for (next, kind) in self.links.neighbours(node, Outgoing) {
            if weight(kind) >= heaviest {
                heaviest = weight(kind);
                let waiting = &self.chunks[self.links.graph[next]];
                if waiting.low.contains_key("order") {
                    borrowed = borrowed.min(number(&self.declared(waiting)));
                }
            }
        }
        let chunk = &self.chunks[index];
        let label = format!("{}{}{}", chunk.module, chunk.name, chunk.function);
        Rank { borrowed: Number(borrowed), own: Number(own), label, key: chunk.key(), node }
    }

    /// A chunk's `order` with words turned into numbers.
    fn declared(&self, chunk: &Chunk) -> Value {
        match chunk.low.get("order") {
            Some(order @ (Value::Int(_) | Value::Float(_) | Value::Bool(_))) => order.clone(),
            Some(Value::Str(word)) if word == "first" => Value::Int(0),
            Some(Value::Str(word)) if word == "last" => Value::Int(self.last()),
            _ => Value::Int(self.unnumbered),
        }
    }

    fn last(&self) -> i64 {
        self.unnumbered.saturating_add(LAST)
    }

    /// Fixes a chunk's `order`: each of `names` a fraction later, and negative ones back from `last`.
    fn settle(&mut self, index: usize) -> f64 {
        let mut order = self.declared(&self.chunks[index]);
        let position = std::mem::take(&mut self.chunks[index].name_order);
        if position > 0 {
            order = Value::Float(number(&order) + position as f64 / 10000.0);
        }
        order = match order {
            Value::Int(whole) if whole < 0 => Value::Int(whole + self.last()),
            Value::Float(fraction) if fraction < 0.0 => Value::Float(fraction + self.last() as f64),
            other => other,
        };
        let settled = number(&order);
        self.chunks[index].low.set("order", order);
        settled
    }
}

fn number(order: &Value) -> f64 {
    match order {
        Value::Float(fraction) => *fraction,
        Value::Int(whole) => *whole as f64,
        other => f64::from(u8::from(other.is_truthy())),
    }
}

fn weight(kind: RequisiteKind) -> u8 {
    match kind {
        OnFail | Listen | ListenIn => 0,
        OnFailAny => 1,
        OnFailAll => 2,
        Require | PreRequired => 3,
        RequireAny => 4,
        OnChanges => 5,
        OnChangesAny => 6,
        Watch => 7,
        WatchAny => 8,
        Prereq => 9,
    }
}

/// Every node that never became ready waits for another such node, so following them must come round.
fn cycle(chunks: &[Chunk], links: &Links, stuck: NodeIndex, awaited: &[usize]) -> Error {
    let mut path = IndexMap::new();
    let mut node = stuck;
    while !path.contains_key(&node) {
        let waits_for =
            links.neighbours(node, Incoming).into_iter().find(|(before, _)| awaited[before.index()] > 0);
        let Some((before, kind)) = waits_for else { break };
        path.insert(node, kind);
        node = before;
    }
    let ring = path.split_off(path.get_index_of(&node).unwrap_or_default());
    let chunk = |node: NodeIndex| &chunks[links.graph[node]];
    let mut chain = String::new();
    for (&link, &kind) in ring.iter().take(LONGEST_CHAIN) {
        let place = chunk(link).place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
        chain += &format!("'{}: {}'{place} -{}-> ", chunk(link).module, chunk(link).id, keyword(kind));
    }
    if ring.len() > LONGEST_CHAIN {
        chain += &format!("{} more -> ", ring.len() - LONGEST_CHAIN);
    }
    let error = error!("requisites form a cycle: {chain}'{}: {}'", chunk(node).module, chunk(node).id);
    error.hint("remove one of these requisites").at(chunk(node).place.clone())
}
