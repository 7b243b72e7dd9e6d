//! `ini.*`: options and sections of an INI file.

pub(crate) mod document;
mod functions;

use crate::arguments::{FromValue, arguments};
use crate::contract::{Apply, Family, Inspect, Platform, State, StateEntry, Verdict, Writes, undoable};
use crate::creation::Creation;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::settings::ConfigFile;
use crate::value::{Map, Value, map};
use document::Ini;
use functions::load;

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Both,
    ..Family::DEFAULT
};

static STATES: &[StateEntry] = &[
    undoable::<OptionsAbsent>("ini.options_absent").writing(Writes::Lines),
    undoable::<OptionsPresent>("ini.options_present").writing(Writes::Lines),
    undoable::<SectionsAbsent>("ini.sections_absent").writing(Writes::Lines),
    undoable::<SectionsPresent>("ini.sections_present").writing(Writes::Lines),
];

/// `changes` is what editing `ini` has changed.
fn verdict(host: &Reader, mut file: ConfigFile, ini: &Ini, changes: Map) -> Result<Verdict<Edited>> {
    let path = file.path.clone();
    let awaited = !file.exists && host.may_appear(&Creation::File(path.clone()));
    if changes.is_empty() && !awaited {
        return Ok(Verdict::in_place(format!("{path} is as wanted")));
    }
    let folder = path.parent().unwrap_or(&path);
    if !awaited && !host.is_directory(folder) && !host.may_appear(&Creation::Directory(folder.into())) {
        return Err(
            error!("there is no directory {folder}").hint("make it with file.directory, and `require` that")
        );
    }
    ini.write(&mut file);
    file.bytes()?;
    let proviso = if awaited { "; what an earlier state puts in it cannot be known yet" } else { "" };
    let creation = file.creation();
    Ok(Verdict::change(
        Edited { file, changes: changes.clone() },
        format!("{path} would be edited{proviso}"),
        changes,
    )
    .creating(creation))
}

arguments! {
    /// How the file is written.
    struct Format {
        /// What stands between an option and its value.
        separator: String = "=",
        /// The file's encoding; by default UTF-8, or UTF-16 with a byte order mark.
        encoding: Option<String>,
    }
}

impl Format {
    fn check(
        &self,
        host: &Reader,
        name: &str,
        edit: impl FnOnce(&mut Ini) -> Result<Map>,
    ) -> Result<Verdict<Edited>> {
        let (file, mut ini) = load(host, name, &self.separator, self.encoding.as_deref())?;
        let changes = edit(&mut ini).map_err(|cause| cause.during("`sections`"))?;
        verdict(host, file, &ini, changes)
    }
}

struct Edited {
    file: ConfigFile,
    changes: Map,
}

impl Edited {
    fn save(self, on: &mut Apply) -> Result<String> {
        self.file.save(on.host)?;
        on.changes = self.changes;
        Ok(format!("{} was edited", self.file.path))
    }
}

/// A list of names, or the keys of a dictionary.
fn names(given: &Value) -> Result<Vec<String>> {
    match given {
        Value::Map(entries) => Ok(entries.keys().map(Value::to_string).collect()),
        other => Vec::from_value(other.clone()),
    }
}

fn removal(before: impl Into<Value>) -> Map {
    map! { "before" => before, "after" => () }
}

arguments! {
    /// Sets options in an INI file, and makes the file if it is missing. Comments and order stay.
    struct OptionsPresent {
        /// The file.
        name: String,
        /// For each section, its options. Any other value is an option before the first section.
        sections: Value = Value::None,
        format: ..Format,
        /// Remove every option and section that is not given.
        strict: bool = false,
        /// Write no spaces around the separator.
        no_spaces: bool = false,
    }
}

impl State for OptionsPresent {
    type Change = Edited;

    fn check(&self, on: &Inspect) -> Result<Verdict<Edited>> {
        self.format.check(on.host, &self.name, |ini| self.edit(ini))
    }

    fn apply(&self, edited: Edited, on: &mut Apply) -> Result<String> {
        edited.save(on)
    }
}

impl OptionsPresent {
    fn edit(&self, ini: &mut Ini) -> Result<Map> {
        let wanted = Map::from_value(self.sections.clone())?;
        let wanted: Map = wanted.into_iter().map(|(name, body)| (name.to_string(), body)).collect();
        ini.no_spaces = self.no_spaces;
        let mut changes = ini.update(&wanted)?;
        // As in Salt, an empty `sections` manages nothing, even when strict.
        if !self.strict || wanted.is_empty() {
            return Ok(changes);
        }
        for key in names(&ini.section("").into())? {
            if wanted.get(key.as_str()).is_none_or(|value| value.as_map().is_some()) {
                changes.set(&key, removal(ini.remove("", &key)));
            }
        }
        for section in ini.section_names() {
            let Some(body @ Value::Map(_)) = wanted.get(section.as_str()) else {
                changes.extend(ini.remove_section(&section).map(|old| (section.into(), removal(old).into())));
                continue;
            };
            let kept = names(body)?;
            for key in names(&ini.section(&section).into())?.iter().filter(|key| !kept.contains(key)) {
                if let Value::Map(inner) =
                    changes.entry((&section).into()).or_insert_with(|| Map::new().into())
                {
                    inner.set(key, removal(ini.remove(&section, key)));
                }
            }
        }
        Ok(changes)
    }
}

arguments! {
    /// Removes options from an INI file.
    struct OptionsAbsent {
        /// The file.
        name: String,
        /// For each section, a list of options. A name with no list is an option before the first section.
        sections: Value = Value::None,
        format: ..Format,
    }
}

impl State for OptionsAbsent {
    type Change = Edited;

    fn check(&self, on: &Inspect) -> Result<Verdict<Edited>> {
        self.format.check(on.host, &self.name, |ini| self.edit(ini))
    }

    fn apply(&self, edited: Edited, on: &mut Apply) -> Result<String> {
        edited.save(on)
    }
}

impl OptionsAbsent {
    fn edit(&self, ini: &mut Ini) -> Result<Map> {
        let mut changes = Map::new();
        for (section, keys) in Map::from_value(self.sections.clone())? {
            let section = section.to_string();
            if ini.section(&section).is_none() && keys.as_list().is_none() {
                changes.extend(ini.remove("", &section).map(|old| (section.into(), old.into())));
                continue;
            }
            let removed =
                names(&keys)?.into_iter().filter_map(|key| ini.remove(&section, &key).map(|old| (key, old)));
            let removed: Map = removed.collect();
            if !removed.is_empty() {
                changes.set(section, removed);
            }
        }
        Ok(changes)
    }
}

arguments! {
    /// Adds empty sections to an INI file, and makes the file if it is missing.
    struct SectionsPresent {
        /// The file.
        name: String,
        /// Their names.
        sections: Value = Value::None,
        format: ..Format,
    }
}

impl State for SectionsPresent {
    type Change = Edited;

    fn check(&self, on: &Inspect) -> Result<Verdict<Edited>> {
        self.format.check(on.host, &self.name, |ini| self.edit(ini))
    }

    fn apply(&self, edited: Edited, on: &mut Apply) -> Result<String> {
        edited.save(on)
    }
}

impl SectionsPresent {
    fn edit(&self, ini: &mut Ini) -> Result<Map> {
        ini.update(&names(&self.sections)?.into_iter().map(|name| (name, Map::new())).collect())
    }
}

arguments! {
    /// Removes sections, with all that they hold, from an INI file.
    struct SectionsAbsent {
        /// The file.
        name: String,
        /// Their names.
        sections: Value = Value::None,
        format: ..Format,
    }
}

impl State for SectionsAbsent {
    type Change = Edited;

    fn check(&self, on: &Inspect) -> Result<Verdict<Edited>> {
        self.format.check(on.host, &self.name, |ini| self.edit(ini))
    }

    fn apply(&self, edited: Edited, on: &mut Apply) -> Result<String> {
        edited.save(on)
    }
}

impl SectionsAbsent {
    fn edit(&self, ini: &mut Ini) -> Result<Map> {
        let names = names(&self.sections)?.into_iter();
        Ok(names.filter_map(|name| ini.remove_section(&name).map(|old| (name, old))).collect())
    }
}
