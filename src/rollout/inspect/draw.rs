//! `brine graph`: a host's states and requisites, grouped by SLS.

use indexmap::IndexMap;

use super::Foresight;
use crate::error::{Result, error};
use crate::graph::{self, Chunk, Edge};
use crate::protocol::RequisiteKind;
use crate::rollout::job::Drawing;
use crate::value::Value;

const LABEL_COLUMNS: usize = 60;

/// Each SLS with its states and their positions.
type Groups<'a> = IndexMap<&'a str, Vec<(usize, [String; 2])>>;

pub(super) fn describe(foresight: &Foresight, drawing: Drawing) -> Result<(Value, String)> {
    let graph = foresight.compiled.graph.as_ref().filter(|_| foresight.errors.is_empty());
    let graph = graph.ok_or_else(|| error!("the states do not compile"))?;
    let mut groups = Groups::new();
    for (index, chunk) in graph.states().enumerate() {
        // Masked here, since a secret that has been cut short or escaped would be missed later.
        let lines = label(chunk).map(|line| shortened(&crate::secrets::mask(&line)));
        groups.entry(chunk.sls.as_deref().unwrap_or_default()).or_default().push((index, lines));
    }
    let text = match drawing {
        Drawing::Dot => dot(&groups, &graph.edges()),
        Drawing::Mermaid => mermaid(&groups, &graph.edges()),
    };
    Ok((text.as_str().into(), text))
}

fn label(chunk: &Chunk) -> [String; 2] {
    let name = if chunk.name == chunk.id { String::new() } else { format!(" {}", chunk.name) };
    [chunk.id.clone(), format!("{}.{}{name}", chunk.module, chunk.function)]
}

fn shortened(text: &str) -> String {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    console::truncate_str(&words, LABEL_COLUMNS, "…").into_owned()
}

/// Arrows point the way the run goes. Plain `require` needs no label.
fn arrow(edge: &Edge) -> (usize, usize, Option<&'static str>) {
    let label = (edge.kind != RequisiteKind::Require).then(|| graph::keyword(edge.kind));
    match edge.kind {
        RequisiteKind::Prereq => (edge.holder, edge.target, label),
        _ => (edge.target, edge.holder, label),
    }
}

fn dot(groups: &Groups, edges: &[Edge]) -> String {
    let escaped = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
    let mut text =
        "digraph states {\n  rankdir=LR\n  fontname=sans\n  node [shape=box style=rounded fontname=sans \
                    fontsize=10]\n  edge [fontname=sans fontsize=9]\n"
            .to_owned();
    for (number, (sls, states)) in groups.iter().enumerate() {
        text += &format!("  subgraph cluster_{number} {{\n    label=\"{}\"\n    color=gray\n", escaped(sls));
        for (index, [id, function]) in states {
            text += &format!("    s{index} [label=\"{}\\n{}\"]\n", escaped(id), escaped(function));
        }
        text += "  }\n";
    }
    for (from, to, label) in edges.iter().map(arrow) {
        let style = label.map(|label| format!(" [label={label} style=dashed]")).unwrap_or_default();
        text += &format!("  s{from} -> s{to}{style}\n");
    }
    text + "}\n"
}

fn mermaid(groups: &Groups, edges: &[Edge]) -> String {
    let escaped = |text: &str| {
        let spelled = |c: char| if "#\"<>&`%".contains(c) { format!("#{};", u32::from(c)) } else { c.into() };
        text.chars().map(spelled).collect::<String>()
    };
    let mut text = "flowchart LR\n".to_owned();
    for (number, (sls, states)) in groups.iter().enumerate() {
        text += &format!("  subgraph g{number} [\"{} \"]\n", escaped(sls));
        for (index, [id, function]) in states {
            text += &format!("    s{index}(\"{}<br>{}\")\n", escaped(id), escaped(function));
        }
        text += "  end\n";
    }
    for (from, to, label) in edges.iter().map(arrow) {
        let line = label.map_or_else(|| "-->".to_owned(), |label| format!("-. {label} .->"));
        text += &format!("  s{from} {line} s{to}\n");
    }
    text
}
