//! `jinja.*`: what a template would import, for looking at a formula's map.

use super::{Entry, entry};
use crate::arguments::{Arguments, Call, arguments};
use crate::error::{Result, error};
use crate::render::Renderer;
use crate::value::{Value, map};

pub(super) const FUNCTIONS: &[Entry] = &[
    entry::<Import>("jinja.import_json", |call, renderer| import(call, renderer, "import_json")).closed(),
    entry::<Import>("jinja.import_yaml", |call, renderer| import(call, renderer, "import_yaml")).closed(),
    entry::<LoadMap>("jinja.load_map", load_map).closed(),
];

arguments! {
    /// The data in a file of the tree, after Jinja.
    struct Import {
        /// Its path in the tree.
        path: String,
    }
}

arguments! {
    /// A variable that a template of the tree sets.
    struct LoadMap {
        /// The template's path in the tree.
        path: String,
        /// The variable.
        value: String,
    }
}

fn import(call: Call, renderer: &Renderer, tag: &str) -> Result<Value> {
    evaluate(renderer, &format!("{tag} path as found"), Import::bind(call)?.path)
}

fn load_map(call: Call, renderer: &Renderer) -> Result<Value> {
    let LoadMap { path, value } = LoadMap::bind(call)?;
    if !value.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
        return Err(error!("'{value}' is not a variable").hint("give one name"));
    }
    evaluate(renderer, &format!("from path import {value} as found with context"), path)
}

fn evaluate(renderer: &Renderer, statement: &str, path: String) -> Result<Value> {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned();
    let (text, variables) =
        (format!("{{% {statement} %}}{{{{ found | tojson }}}}"), map! { "path" => path, "tpldir" => folder });
    Ok(renderer.nested(|| renderer.text_as_data(&text, "<jinja>", Some("jinja|json"), variables))?.value)
}
