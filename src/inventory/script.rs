//! A program that prints Ansible's inventory JSON, or a roster.

use camino::Utf8Path;

use super::ansible::Inventory;
use super::{Roster, flat};
use crate::error::{OrFail, Place, Result, error};
use crate::system::Reader;
use crate::system::process::Command;
use crate::value::{Value, json};
use crate::yaml;

pub(super) fn read(program: &Utf8Path) -> Result<Roster> {
    let listed = ask(program, &["--list"])?;
    let is_group = |(name, group): (&Value, &Value)| {
        name.as_str() == Some("_meta")
            || group.as_list().is_some()
            || ["hosts", "children", "vars"].iter().any(|key| group.get(key).is_some())
    };
    if !listed.as_map().is_some_and(|listed| listed.iter().any(is_group)) {
        return flat::from_data(&listed, |_| Place::new(program.as_str(), 0));
    }
    let mut inventory = Inventory::default();
    inventory.add_printed(program, listed)?;
    inventory.into_roster(program.parent())
}

/// What the program prints, as JSON or else as YAML.
pub(super) fn ask(program: &Utf8Path, arguments: &[&str]) -> Result<Value> {
    let path = camino::absolute_utf8(program).or_fail(|| format!("cannot find {program}"))?;
    let printed = printed_by(&Command::new(path).args(arguments).keep_locale(true)).map_err(|error| {
        error.hint(format!("check that `{program} {}` runs by hand", arguments.join(" ")))
    })?;
    if printed.trim().is_empty() {
        return Err(error!("{program} printed nothing").hint("make it print JSON when it is given --list"));
    }
    let name = format!("the output of {program}");
    match printed.trim_start_matches('\u{feff}').trim_start().starts_with('{') {
        true => json::loads(&printed).map_err(|error| error.during(name)),
        false => Ok(yaml::load(&printed, &name)?.value),
    }
}

/// The standard output of a program on the controller, which a failure never quotes: it may hold secrets.
pub(super) fn printed_by(command: &Command) -> Result<String> {
    let mut output = Reader::default().query(command)?;
    let printed = std::mem::take(&mut output.stdout);
    output.checked().map(|_| printed)
}
