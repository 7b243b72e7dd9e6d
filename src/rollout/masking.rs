//! Hides secrets in states' results, by what is known of each state.

use std::collections::{BTreeMap, HashSet};

use crate::contract::{Family, StateEntry, Writes};
use crate::protocol::{Blob, StateResult, Step};
use crate::report::StateReport;
use crate::secrets::{self, Inputs, Scope};
use crate::states;
use crate::value::{Map, Value};

/// Of a result's changes as they were before masking, for a saved plan to compare.
pub(super) fn fingerprint(changes: &Map) -> String {
    fn sorted(value: &Value) -> Value {
        match value {
            Value::Map(entries) => {
                let entries: BTreeMap<_, _> =
                    entries.iter().map(|(key, value)| (key.repr(), sorted(value))).collect();
                entries.into_iter().collect::<Map>().into()
            }
            Value::List(items) => items.iter().map(sorted).collect(),
            scalar => scalar.clone(),
        }
    }
    hex::encode(&Blob::of(sorted(&changes.clone().into()).repr().as_bytes()).sha256[..8])
}

/// Learns the secrets that a step's own arguments name, and gives it the short ones that it holds.
pub(super) fn learn_from(step: &mut Step) {
    let may_tell = |(name, value): &(&Value, &Value)| match value {
        Value::Map(_) | Value::List(_) => !is_context(name),
        _ => {
            name.as_str().is_some_and(secrets::is_secret_key)
                || value.as_str().is_some_and(|text| text.len() > 64)
        }
    };
    let mut named: Map = step.arguments.iter().filter(may_tell).collect();
    // `environ.setenv`, `file.keyvalue`, `reg.present` and their like name a setting and then its value.
    for (key, value) in [("name", "value"), ("key", "value"), ("vname", "vdata")] {
        named.extend(
            step.arguments
                .text(key)
                .zip(step.arguments.get(value))
                .map(|(key, value)| (key.into(), value.clone())),
        );
    }
    secrets::learn_from(&named);
    if !secrets::has_any() {
        return;
    }
    let mut own = Inputs::default();
    named
        .iter()
        .filter(|(key, _)| key.as_str().is_some_and(secrets::is_secret_key))
        .for_each(|(_, value)| own.add(value));
    for (path, value) in &step.supplies.pillar {
        own.add(&crate::value::map! { path.rsplit(':').next().unwrap_or_default() => value }.into());
    }
    let shorts = own.secrets().filter(|secret| secrets::is_short_secret(secret));
    step.secrets.extend(shorts.map(String::from));
}

/// The steps that hold a secret, each with its id without one.
pub(super) fn masked_ids(steps: &[Step]) -> BTreeMap<usize, String> {
    let telling =
        steps.iter().enumerate().filter(|(_, step)| holds_secret(step) || secrets::occur_in(&step.id));
    let masked = |step: &Step| {
        let mut id = step.id.clone();
        scope_of(step).text(&mut id);
        id
    };
    telling.map(|(index, step)| (index, masked(step))).collect()
}

/// `templated` has the steps whose templates hold a secret.
pub(super) fn mask(steps: &[Step], templated: &HashSet<usize>, results: &mut [StateResult]) {
    for result in results {
        let step = &steps[result.step];
        let mut scope = scope_of(step);
        if !result.changes.is_empty() {
            // A tree's own Python may stand in for one of brine's states, and give the same changes.
            let entry = states::find(&step.full_function());
            let (writes, family) =
                entry.map_or((Writes::NoContent, &Family::DEFAULT), |it| (it.writes, it.family));
            entry.inspect(|entry| follow_host(step, entry, &result.changes));
            scope.holds_secret = templated.contains(&result.step) || holds_secret(step);
            scope.is_private = result.is_private || family.is_private || asks_for_privacy(step, writes);
            scope.gives_content = writes == Writes::WholeFile && has_own_content(step);
            scope.has_settings = !family.keys_changes_by_name;
            scope.map(&mut result.changes);
        }
        if !result.new_files.is_empty() {
            let is_private = asks_for_privacy(step, Writes::WholeFile);
            states::find(&step.full_function()).inspect(|entry| {
                result
                    .new_files
                    .values()
                    .filter_map(Value::as_map)
                    .for_each(|new| follow_host(step, entry, new))
            });
            let holds_secret = templated.contains(&result.step) || holds_secret(step);
            Scope { is_new_file: true, gives_content: true, is_private, holds_secret, ..scope_of(step) }
                .map(&mut result.new_files);
        }
        scope.map(&mut result.file_changes);
        [&mut result.name, &mut result.comment]
            .into_iter()
            .chain(&mut result.warnings)
            .for_each(|text| scope.text(text));
    }
}

fn holds_secret(step: &Step) -> bool {
    let written = step.arguments.iter().filter(|(name, _)| !is_context(name)).map(|(_, value)| value);
    !step.secrets.is_empty()
        || (secrets::has_any() && written.chain(step.supplies.pillar.values()).any(secrets::occur_in_value))
}

/// The host spells a secret anew when it serialises it, decodes it, or reads backslashes in it.
fn follow_host(step: &Step, entry: &StateEntry, changes: &Map) {
    if entry.writes == Writes::NoContent || !holds_secret(step) {
        return;
    }
    let mut inputs = Inputs::default();
    step.arguments.values().chain(step.supplies.pillar.values()).for_each(|value| inputs.add(value));
    step.secrets.iter().for_each(|short| inputs.add_text(short, true));
    if inputs.secrets().any(|secret| (entry.respells)(secret, &step.arguments)) {
        let lines =
            changes.text("diff").unwrap_or_default().lines().skip_while(|line| !line.starts_with("@@ "));
        inputs
            .gave(&Vec::from_iter(lines.filter_map(|line| line.strip_prefix(['+', ' '])).map(String::from)));
    }
}

fn asks_for_privacy(step: &Step, writes: Writes) -> bool {
    let mode = step.arguments.given("file_mode").or(step.arguments.given("mode"));
    let closes = mode.is_some_and(|mode| mode.to_string().ends_with(['0', '1', '2', '3']));
    closes && writes != Writes::NoContent || step.arguments.flag("win_perms_reset")
}

/// Whether none of the content comes from the host or the web.
fn has_own_content(step: &Step) -> bool {
    let sources = step.arguments.get("source").map_or(&[][..], Value::one_or_many);
    let is_of_tree =
        sources.iter().all(|source| source.as_str().is_none_or(|url| url.starts_with("salt://")));
    is_of_tree && !step.arguments.flag("merge_if_exists")
}

/// Whether an argument holds variables for a template.
pub(super) fn is_context(name: &Value) -> bool {
    matches!(name.as_str(), Some("context" | "defaults"))
}

pub(super) fn report_of(step: &Step, result: &StateResult) -> StateReport {
    let (id, function) = match result.listener {
        true => (format!("listener_{}", step.id), "mod_watch".to_owned()),
        false => (step.id.clone(), step.function.clone()),
    };
    let (sls, module, name) = (step.sls.clone(), step.module.clone(), step.name.clone());
    let mut report =
        StateReport { id, sls, module, function, name, result: result.clone(), after: Vec::new() };
    let scope = scope_of(step);
    [&mut report.id, &mut report.name]
        .into_iter()
        .filter(|_| !step.secrets.is_empty())
        .for_each(|text| scope.text(text));
    report
}

/// What is secret within one step.
pub(super) fn scope_of(step: &Step) -> Scope {
    Scope { shorts: step.secrets.clone(), ..Scope::default() }
}
