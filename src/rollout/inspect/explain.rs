//! `brine explain`: why a host has the pillar and the states that it has.

use super::Foresight;
use crate::error::{Result, error};
use crate::graph::{self, Graph};
use crate::rollout::compile::hints;
use crate::rollout::job::Topic;
use crate::secrets::{self, MASK, Scope};
use crate::tree::Matcher;
use crate::tree::top::{Entry, Top};
use crate::value::{Map, Value, map};

/// The explanation as data and as text.
pub(super) fn describe(foresight: &Foresight, topic: &Topic) -> Result<(Value, String)> {
    match topic {
        Topic::Host => Ok(host(foresight)),
        Topic::Pillar(key) => pillar_key(foresight, key),
        Topic::State(id) => state(foresight, id),
    }
}

fn section(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines: String =
        lines.into_iter().map(|line| format!("  {}\n", line.replace('\n', "\n    "))).collect();
    format!("{title}:\n{}", if lines.is_empty() { "  none\n" } else { &lines })
}

fn host(foresight: &Foresight) -> (Value, String) {
    let (pillar, gathered) = (&foresight.compiled.pillar.pillar, &foresight.compiled.gathered);
    let (pillar_top, state_top) =
        (verdicts(foresight, &pillar.tops), verdicts(foresight, gathered.top.as_slice()));
    let pillar_files: Vec<_> = pillar.files.iter().map(|file| file.location.to_string()).collect();
    let state_files = gathered.loaded.iter().map(|loaded| {
        let wanted_at = loaded.wanted_at.as_ref().map(ToString::to_string);
        map! { "sls" => &loaded.sls, "file" => &loaded.file.location, "wanted_at" => wanted_at }
    });
    let top_data = |verdicts: &[Verdict]| {
        let entry_data = |Verdict { entry, has_matched, reason }: &Verdict| {
            map! {
                "env" => &entry.env,
                "target" => &entry.target,
                "place" => entry.place.to_string(),
                "matched" => *has_matched,
                "because" => reason,
                "sls" => entry.sls.iter().map(|sls| &sls.name).collect::<Value>(),
            }
        };
        verdicts.iter().map(entry_data).collect::<Value>()
    };
    let data = map! {
        "pillar_top" => top_data(&pillar_top),
        "pillar_files" => pillar_files.clone(),
        "state_top" => top_data(&state_top),
        "state_files" => state_files.collect::<Value>(),
        "passes" => foresight.passes.clone(),
    };

    let top_line = |Verdict { entry, has_matched, reason }: &Verdict| {
        let names: Vec<_> = entry.sls.iter().map(|sls| sls.name.as_str()).collect();
        let verdict = if *has_matched { "matches " } else { "no match" };
        format!("{verdict}  '{}' -> {}  ({}; {})", entry.target, names.join(", "), entry.place, reason)
    };
    let loaded_lines = gathered.loaded.iter().map(|loaded| match &loaded.wanted_at {
        Some(place) => format!("{}  (from {place})", loaded.file.location),
        None => loaded.file.location.to_string(),
    });
    let text = [
        section("Pillar top", pillar_top.iter().map(top_line)),
        section("Pillar files", pillar_files),
        section("State top", state_top.iter().map(top_line)),
        section("State files", loaded_lines),
        section("Passes", foresight.passes.iter().cloned()),
    ];
    (data.into(), text.join("\n"))
}

struct Verdict<'a> {
    entry: &'a Entry,
    has_matched: bool,
    reason: String,
}

fn verdicts<'a>(foresight: &Foresight, tops: &'a [Top]) -> Vec<Verdict<'a>> {
    let of_top = |top: &'a Top| {
        top.with_matchers().enumerate().map(|(index, (entry, matcher))| Verdict {
            entry,
            has_matched: top.has_matched(index),
            reason: reason(foresight, matcher),
        })
    };
    tops.iter().flat_map(of_top).collect()
}

/// The facts that a top entry was matched against.
fn reason(foresight: &Foresight, matcher: &Matcher) -> String {
    let context = &foresight.context;
    let fact = |name: &str| match context.host.grain(context.stored.as_ref(), name) {
        Ok(Some(value)) => format!("the grain {name} is {}", value.repr()),
        _ => format!("the grain {name} is not set"),
    };
    let by_pillar = matcher.reads_pillar().then(|| "by pillar".to_owned());
    let facts: Vec<_> = matcher.grain_names().into_iter().map(fact).chain(by_pillar).collect();
    if facts.is_empty() { format!("the id is '{}'", context.host.id) } else { facts.join(", ") }
}

fn pillar_key(foresight: &Foresight, key: &str) -> Result<(Value, String)> {
    let pillar = &foresight.compiled.pillar.pillar;
    let value = pillar.data.traverse(key, ":");
    let value = value.ok_or_else(|| hints::missing_pillar_key(foresight.context.run.tree, pillar, key))?;
    let mut origins = pillar.origins(key);
    let last = origins.pop();
    origins.reverse();

    // What was overridden is a secret too if the key is one, and no mask has learnt it yet.
    let hidden = |value: &Value| {
        let mut nested = key.rsplit(':').fold(value.clone(), |inner, part| map! { part => inner }.into());
        secrets::learn_from(nested.as_map().unwrap_or(&Map::new()));
        Scope::of_function().value(&mut nested);
        nested.traverse(key, ":").cloned().unwrap_or(MASK.into())
    };
    origins.iter_mut().for_each(|origin| origin.value = hidden(&origin.value));
    let value = &hidden(value);
    let earlier =
        origins.iter().map(|origin| map! { "place" => origin.place.to_string(), "value" => &origin.value });
    let set_at = last.map(|origin| origin.place.to_string());
    let data = map! { "key" => key, "value" => value, "set_at" => set_at.clone(), "overrode" => earlier.collect::<Value>() };

    let mut text = format!("{key} = {}\n", value.repr());
    text.extend(set_at.map(|place| format!("  set at {place}\n")));
    for origin in &origins {
        let verb = if value.as_map().is_some() && origin.value.as_map().is_some() {
            "merged over"
        } else {
            "overrode"
        };
        text += &format!("  {verb} {} from {}\n", origin.value.repr(), origin.place);
    }
    Ok((data.into(), text))
}

fn state(foresight: &Foresight, id: &str) -> Result<(Value, String)> {
    let compiled = &foresight.compiled;
    let chunks: Vec<_> = compiled.graph.iter().flat_map(Graph::states).collect();
    let edges = compiled.graph.as_ref().map(Graph::edges).unwrap_or_default();
    let label =
        |index: usize| format!("{}.{} {}", chunks[index].module, chunks[index].function, chunks[index].id);
    let (mut data, mut texts) = (Vec::new(), Vec::new());
    for (index, chunk) in chunks.iter().enumerate().filter(|(_, chunk)| chunk.id == id) {
        let held = edges.iter().filter(|edge| edge.holder == index).map(|edge| (edge.kind, edge.target));
        let named_by = edges.iter().filter(|edge| edge.target == index).map(|edge| (edge.kind, edge.holder));
        let [held, named_by] = [held.collect::<Vec<_>>(), named_by.collect()];
        let edge_data = |edges: &[_]| {
            let one = |&(kind, other)| map! { "requisite" => graph::keyword(kind), "state" => label(other) };
            edges.iter().map(one).collect::<Value>()
        };
        let edge_line = |&(kind, other): &_| format!("{}: {}", graph::keyword(kind), label(other));
        let declared_at = chunk.place.as_ref().map(ToString::to_string);
        let extended_at: Vec<_> = chunk.extended_at.iter().map(ToString::to_string).collect();
        let is_written = |name: &Value| !name.to_string().starts_with("__");
        let arguments: Map =
            compiled.steps[index].arguments.iter().filter(|(name, _)| is_written(name)).collect();
        data.push(map! {
            "id" => id,
            "function" => format!("{}.{}", chunk.module, chunk.function),
            "sls" => chunk.sls.clone(),
            "position" => index + 1,
            "declared_at" => declared_at.clone(),
            "extended_at" => extended_at.clone(),
            "arguments" => arguments.clone(),
            "waits_for" => edge_data(&held),
            "needed_by" => edge_data(&named_by),
        });

        let mut text = format!("{}  (state {} of {})\n", label(index), index + 1, chunks.len());
        text.extend(declared_at.map(|place| format!("  declared at {place}\n")));
        text.extend(extended_at.iter().map(|place| format!("  extended at {place}\n")));
        text +=
            &section("Arguments", arguments.iter().map(|(name, value)| format!("{name}: {}", value.repr())));
        text += &section("Waits for", held.iter().map(edge_line));
        text += &section("Needed by", named_by.iter().map(edge_line));
        texts.push(text);
    }
    if data.is_empty() {
        return Err(error!("this host has no state with the ID '{id}'")
            .suggest(id, chunks.iter().map(|chunk| &chunk.id))
            .hint("`brine explain HOST` lists the files that it gets"));
    }
    Ok((data.into(), texts.join("\n")))
}
