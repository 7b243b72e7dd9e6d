//! The pages of states, functions and runners.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::{cell, in_code};
use crate::arguments::{Parameter, Signature};
use crate::contract::Platform;
use crate::{orchestration, render, rollout};

pub(super) fn states() -> String {
    let opening = format!(
        "# States\n\n`brine call sys.state_doc NAME` prints the same. The [list of states](../state-list.md) says what each \
         was tested against.\nBesides its own arguments, every state takes [requisites](../states.md) and {}.",
        in_code(crate::contract::GLOBAL_ARGUMENTS)
    );
    let entries = crate::states::all().map(|state| {
        let reacts = if state.reacts { "Reacts to `watch` and `listen`." } else { "" };
        (state.name.to_owned(), describe(state.signature, &[platform(state.platform()), reacts]))
    });
    page(&opening, entries.collect())
}

pub(super) fn functions() -> String {
    let opening = "# Functions\n\nFor the command line, `salt[...]` in templates, and `module.run`. Arguments may be given by \
                   position, in the order shown.\n`brine call sys.doc NAME` prints the same.";
    let built_in = render::functions::signatures().map(|(name, signature)| {
        let on_host = crate::states::find_function(name)
            .filter(|entry| entry.needs_host() && render::functions::find(name).is_none());
        (name.to_owned(), describe(signature, &[on_host.map_or("", |entry| platform(entry.platform()))]))
    });
    let jobs = rollout::state_functions().map(|(name, signature)| (name, describe(signature, &[])));
    page(opening, built_in.chain(jobs).collect())
}

pub(super) fn runners() -> String {
    let entries =
        orchestration::runners().map(|(name, signature)| (name.to_owned(), describe(signature, &[])));
    page("# Runners\n\nFor `brine run`, `salt.runner` and reactions.", entries.collect())
}

fn platform(platform: Platform) -> &'static str {
    match platform {
        Platform::Unix => "",
        Platform::Windows => "Only on Windows.",
        Platform::Both => "Also on Windows.",
    }
}

/// A section for each module. Names with the same description share it.
fn page(opening: &str, entries: BTreeMap<String, String>) -> String {
    let mut modules: BTreeMap<&str, IndexMap<&str, Vec<&str>>> = BTreeMap::new();
    for (name, text) in &entries {
        modules.entry(name.split('.').next().unwrap()).or_default().entry(text).or_default().push(name);
    }
    let links = Vec::from_iter(modules.keys().map(|module| format!("[{module}](#{module})"))).join(" ·\n");
    let mut page = format!("{opening}\n\n{links}\n");
    for (module, entries) in modules {
        page += &format!("\n## {module}\n");
        page.extend(entries.iter().map(|(text, names)| format!("\n### {}\n\n{text}", names.join(", "))));
    }
    page
}

fn describe(signature: &Signature, notes: &[&str]) -> String {
    let lines = signature.doc.lines().chain(notes.iter().copied().filter(|note| !note.is_empty()));
    let mut text: String = lines.flat_map(|line| [line.trim(), "\n"]).collect();
    let is_explained = |parameter: &Parameter| !parameter.doc.is_empty();
    if signature.parameters().into_iter().any(is_explained) {
        text += "\n| Argument | Default | Meaning |\n|---|---|---|\n";
        text.extend(
            signature.parameters().into_iter().map(|it| {
                format!("| `{}` | {} | {} |\n", name(it), cell(&in_code(default(it))), cell(it.doc))
            }),
        );
    } else if !signature.parameters().is_empty() {
        let spelled = |it| name(it) + &default(it).map(|value| format!("={value}")).unwrap_or_default();
        text += &format!("\nArguments: {}.\n", in_code(signature.parameters().into_iter().map(spelled)));
    }
    if !signature.lacks().is_empty() {
        text += &format!("\nNot supported: {}.\n", in_code(signature.lacks()));
    }
    text
}

fn name(parameter: &Parameter) -> String {
    parameter.name().replace("*_", "*")
}

fn default(parameter: &Parameter) -> Option<String> {
    parameter.default_value().map(|value| value.repr().to_string())
}
