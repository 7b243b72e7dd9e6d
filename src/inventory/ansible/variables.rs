//! `group_vars` and `host_vars`.

use camino::Utf8Path;

use crate::arguments::FromValue;
use crate::error::{Place, Result};
use crate::inventory::source::contents;
use crate::tree::read_text;
use crate::value::{Map, Value};
use crate::yaml::{self, Lines};

const ENDINGS: [&str; 4] = ["", ".yml", ".yaml", ".json"];

/// The folder that holds them, if there is one.
pub(super) struct VariableFiles<'a>(pub Option<&'a Utf8Path>);

impl VariableFiles<'_> {
    /// From the first file or folder in `kind` that is named after the group or host.
    pub fn of(&self, kind: &str, name: &str) -> Result<Map> {
        // A script's names must not lead to other files.
        let Some(folder) = self.0.filter(|_| !name.contains(['/', '\\']) && !["", ".", ".."].contains(&name))
        else {
            return Ok(Map::new());
        };
        let paths = ENDINGS.map(|ending| folder.join(kind).join(format!("{name}{ending}")));
        paths.iter().find(|path| path.exists()).map_or(Ok(Map::new()), |path| read(path))
    }
}

fn read(path: &Utf8Path) -> Result<Map> {
    if path.is_dir() {
        let mut variables = Map::new();
        for inner in contents(path)? {
            if inner.extension().is_none_or(|ending| ["yml", "yaml", "json"].contains(&ending)) {
                variables.extend(read(&inner)?);
            }
        }
        return Ok(variables);
    }
    let text = read_text(path)?;
    if is_encrypted(&text) {
        log::warn!("{path} is encrypted with Ansible Vault, and is left out");
        return Ok(Map::new());
    }
    Map::from_value(parse(&text, path)?.0).map_err(|error| error.at(Place::new(path.as_str(), 1)))
}

/// YAML, without Ansible's own tags. An encrypted value is kept as its text.
pub(super) fn parse(text: &str, path: &Utf8Path) -> Result<(Value, Lines)> {
    let untagged = [": !vault ", "- !vault ", ": !unsafe ", "- !unsafe "]
        .iter()
        .fold(text.to_owned(), |text, tagged| text.replace(tagged, &tagged[..2]));
    yaml::load(&untagged, path.as_str()).map(|document| (document.value, document.lines))
}

pub(super) fn is_encrypted(text: &str) -> bool {
    text.trim_start().starts_with("$ANSIBLE_VAULT;")
}
