//! `vault`: secrets from Vault's key-value engine.

use super::{Compiler, Sourced, from_source};
use crate::arguments::{Arguments, Call, arguments};
use crate::error::{Result, error};
use crate::pillar::sourced::Merging;
use crate::value::{Map, Value};

const MAX_PATHS: usize = 1000;

arguments! {
    /// Pillar from the secrets at a path.
    struct Secrets {
        /// Such as `secret/hosts/{minion}` or `secret/roles/{pillar[roles]}`, with or without `path=` in front.
        path: String,
        /// The key to put them under.
        nesting_key: Option<String>,
        /// For a path that stands for several.
        merge_strategy: Option<String>,
        /// For a path that stands for several.
        merge_lists: Option<bool>,
    }
}

pub(super) fn read(compiler: &mut Compiler, mut call: Call, pillar: &Map) -> Result<Sourced> {
    // The older name of `path`.
    call.positional.extend(call.named.take("conf"));
    let secrets = Secrets::bind(call)?;
    let pattern =
        secrets.path.split_whitespace().find_map(|word| word.strip_prefix("path=")).unwrap_or(&secrets.path);
    let merging = Merging {
        strategy: secrets.merge_strategy.as_deref().map_or(Ok(compiler.merging.strategy), str::parse)?,
        merge_lists: secrets.merge_lists.unwrap_or(compiler.merging.merge_lists),
    };
    let mut all = Sourced::default();
    for path in paths(pattern, compiler.host.id(), pillar)? {
        match compiler.tree.config.vault()?.read(&path)? {
            Some(secret) => all.merge(from_source(format_args!("vault {path}"), secret.into())?, merging),
            // Not every host or role has secrets.
            None if path != pattern => {}
            None => {
                return Err(
                    error!("Vault has no secret at {path}").hint("correct the path, or write the secret")
                );
            }
        }
    }
    all.under(secrets.nesting_key.as_deref().as_slice())
}

/// A list in the pillar gives a path for each item, and a missing key gives none.
fn paths(pattern: &str, id: &str, pillar: &Map) -> Result<Vec<String>> {
    let mut pieces = pattern.split('{');
    let mut paths = vec![pieces.next().unwrap_or_default().to_owned()];
    for piece in pieces {
        let unknown =
            || error!("cannot fill in the path {pattern}").hint("use {minion} or {pillar[key][key]}");
        let (field, after) = piece.split_once('}').ok_or_else(unknown)?;
        let values = match field.strip_prefix("pillar[").and_then(|keys| keys.strip_suffix(']')) {
            Some(keys) => match pillar.traverse(keys, "][").unwrap_or(&Value::None) {
                Value::Map(entries) => entries.keys().map(Value::to_string).collect(),
                other => other.one_or_many().iter().map(Value::to_string).collect(),
            },
            None if field == "minion" => vec![id.to_owned()],
            None => return Err(unknown()),
        };
        if paths.len() * values.len() > MAX_PATHS {
            return Err(error!("{pattern} stands for more than {MAX_PATHS} paths").hint("use shorter lists"));
        }
        paths = paths
            .iter()
            .flat_map(|path| values.iter().map(move |value| format!("{path}{value}{after}")))
            .collect();
    }
    Ok(paths)
}
