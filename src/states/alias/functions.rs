//! `aliases.*`: mail aliases.

use super::table::{Aliases, same_target};
use crate::contract::{Reply, Run, functions};
use crate::error::Result;
use crate::system::{Reader, Writer};
use crate::value::Map;

functions! {
    /// The target of each alias.
    "aliases.list_aliases" List {} => list_aliases(host, run);

    /// The target of an alias, or an empty string.
    "aliases.get_target" GetTarget {
        /// The alias.
        alias: String,
    } => get_target(given, host, run);

    /// Whether an alias has exactly this target.
    "aliases.has_target" HasTarget {
        /// The alias.
        alias: String,
        /// One recipient, or a list.
        target: Vec<String>,
    } => has_target(given, host, run);

    /// Adds or changes an alias.
    "aliases.set_target" SetTarget {
        /// The alias.
        alias: String,
        /// One recipient, or a list.
        target: Vec<String>,
    } => set_target(given, host, run);

    /// Removes an alias.
    "aliases.rm_alias" Remove {
        /// The alias.
        alias: String,
    } => rm_alias(given, host, run);
}

fn list_aliases(host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    Ok(load(host, run)?.all().into_iter().map(|alias| (alias.name, alias.target)).collect::<Map>())
}

fn get_target(given: GetTarget, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    Ok(load(host, run)?.target(&given.alias).unwrap_or_default())
}

fn has_target(given: HasTarget, host: &Reader, run: &dyn Run) -> Result<impl Reply> {
    Ok(load(host, run)?.target(&given.alias).is_some_and(|old| same_target(&old, &given.target.join(", "))))
}

fn set_target(given: SetTarget, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let mut aliases = load(host, run)?;
    aliases.set(&given.alias, &given.target.join(", "))?;
    save(host, &aliases)
}

fn rm_alias(given: Remove, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let mut aliases = load(host, run)?;
    aliases.remove(&given.alias);
    save(host, &aliases)
}

pub(crate) fn load(host: &Reader, run: &dyn Run) -> Result<Aliases> {
    Aliases::load(host, run.text_setting("aliases.file")?)
}

fn save(host: &Writer, aliases: &Aliases) -> Result<bool> {
    if aliases.is_due(host)? {
        aliases.save(host, || ())?;
    }
    Ok(true)
}
