//! The Saltfile: defaults for flags, by their internal names.

use camino::{Utf8Path, Utf8PathBuf};

use crate::error::{Place, Result, error};
use crate::value::{Map, Value};
use crate::{tree, yaml};

/// Spellings that real files use for what Salt calls otherwise.
const SYNONYMS: &[(&str, &str)] =
    &[("max_procs", "ssh_max_procs"), ("wipe_ssh", "ssh_wipe"), ("out", "output")];

/// The sections of `programs`, and then a `brine` section, from the first Saltfile that there is.
pub(super) fn load(named: Option<&Utf8Path>, programs: &[&str]) -> Result<Map> {
    let usual = [Utf8PathBuf::from("Saltfile"), tree::expand_home("~/.salt/Saltfile".into())];
    let Some(path) = named.map(Utf8Path::to_owned).or_else(|| usual.into_iter().find(|path| path.is_file()))
    else {
        return Ok(Map::new());
    };
    let document = yaml::load(&tree::read_text(&path)?, path.as_str())?;
    let misshapen = |what: &str, line| {
        error!("{what} is not a dictionary")
            .at(Place::new(path.as_str(), line))
            .hint(format!("write `{}:` with settings indented below it", programs.last().unwrap_or(&"brine")))
    };
    if !matches!(document.value, Value::Map(_) | Value::None) {
        return Err(misshapen("the Saltfile", 0));
    }
    let mut settings = Map::new();
    for section in programs.iter().copied().chain(["brine"]) {
        match document.value.get(section) {
            None | Some(Value::None) => {}
            Some(Value::Map(entries)) => settings.extend(entries.clone()),
            Some(_) => {
                let line = document.lines.key(&section.into()).map_or(0, yaml::Lines::line);
                return Err(misshapen(&format!("`{section}`"), line));
            }
        }
    }
    for (spelled, meant) in SYNONYMS {
        if let Some(value) = settings.take(spelled) {
            settings.entry((*meant).into()).or_insert(value);
        }
    }
    Ok(settings)
}
