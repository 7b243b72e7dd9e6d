//! `aliases.*`: mail aliases.

use super::functions;
use crate::error::Result;
use crate::system::Writer;
use crate::system::settings::aliases::{Aliases, same_target};
use crate::value::Map;

functions! {
    /// The target of each alias.
    "aliases.list_aliases" List {} => |_, host, _| {
        Ok(Aliases::load(host)?.all().into_iter().map(|alias| (alias.name, alias.target)).collect::<Map>())
    };

    /// The target of an alias, or an empty string.
    "aliases.get_target" GetTarget {
        /// The alias.
        alias: String,
    } => |given, host, _| Ok(Aliases::load(host)?.target(&given.alias).unwrap_or_default());

    /// Whether an alias has exactly this target.
    "aliases.has_target" HasTarget {
        /// The alias.
        alias: String,
        /// One recipient, or a list.
        target: Vec<String>,
    } => |given, host, _| {
        Ok(Aliases::load(host)?.target(&given.alias).is_some_and(|old| same_target(&old, &given.target.join(", "))))
    };

    /// Adds or changes an alias.
    "aliases.set_target" SetTarget {
        /// The alias.
        alias: String,
        /// One recipient, or a list.
        target: Vec<String>,
    } => |given, host, _| {
        let mut aliases = Aliases::load(host)?;
        aliases.set(&given.alias, &given.target.join(", "))?;
        save(host, &aliases)
    };

    /// Removes an alias.
    "aliases.rm_alias" Remove {
        /// The alias.
        alias: String,
    } => |given, host, _| {
        let mut aliases = Aliases::load(host)?;
        aliases.remove(&given.alias);
        save(host, &aliases)
    };
}

fn save(host: &Writer, aliases: &Aliases) -> Result<bool> {
    if aliases.file.is_edited() {
        aliases.file.save_public(host)?;
        host.index_aliases()?;
    }
    Ok(true)
}
