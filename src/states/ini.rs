//! `ini.*`: options and sections of an INI file.

use super::{Apply, Entry, Inspect, State, Verdict, undoable};
use crate::arguments::{FromValue, arguments};
use crate::error::{Result, error};
use crate::functions::ini::load;
use crate::system::settings::ConfigFile;
use crate::system::settings::ini::Ini;
use crate::system::{Creation, Reader};
use crate::value::{Map, Value, map};

pub(super) static STATES: &[Entry] = &[
    undoable::<OptionsAbsent>("ini.options_absent"),
    undoable::<OptionsPresent>("ini.options_present"),
    undoable::<SectionsAbsent>("ini.sections_absent"),
    undoable::<SectionsPresent>("ini.sections_present"),
];

/// `changes` is what editing `ini` has changed.
fn verdict(
    host: &Reader,
    mut file: ConfigFile,
    ini: &Ini,
    changes: Map,
) -> Result<Verdict<(ConfigFile, Map)>> {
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
    Ok(Verdict::change((file, changes.clone()), format!("{path} would be edited{proviso}"), changes)
        .creating(creation))
}

macro_rules! ini_state {
    (#[doc = $doc:literal] $name:ident, #[doc = $sections:literal] $($more:tt)*) => {
        arguments! {
            #[doc = $doc]
            struct $name {
                /// The file.
                name: String,
                #[doc = $sections]
                sections: Value = Value::None,
                /// What stands between an option and its value.
                separator: String = "=",
                /// The file's encoding; by default UTF-8, or UTF-16 with a byte order mark.
                encoding: Option<String>,
                $($more)*
            }
        }

        impl State for $name {
            type Action = (ConfigFile, Map);

            fn check(&self, on: &Inspect) -> Result<Verdict<Self::Action>> {
                let (file, mut ini) = load(on.host, &self.name, &self.separator, self.encoding.as_deref())?;
                let changes = self.edit(&mut ini).map_err(|cause| cause.during("`sections`"))?;
                verdict(on.host, file, &ini, changes)
            }

            fn apply(&self, (file, changes): Self::Action, on: &mut Apply) -> Result<String> {
                file.save(on.host)?;
                on.changes = changes;
                Ok(format!("{} was edited", file.path))
            }
        }
    };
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

ini_state! {
    /// Sets options in an INI file, and makes the file if it is missing. Comments and order stay.
    OptionsPresent,
    /// For each section, its options. Any other value is an option before the first section.
    /// Remove every option and section that is not given.
    strict: bool = false,
    /// Write no spaces around the separator.
    no_spaces: bool = false,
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

ini_state! {
    /// Removes options from an INI file.
    OptionsAbsent,
    /// For each section, a list of options. A name with no list is an option before the first section.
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

ini_state! {
    /// Adds empty sections to an INI file, and makes the file if it is missing.
    SectionsPresent,
    /// Their names.
}

impl SectionsPresent {
    fn edit(&self, ini: &mut Ini) -> Result<Map> {
        ini.update(&names(&self.sections)?.into_iter().map(|name| (name, Map::new())).collect())
    }
}

ini_state! {
    /// Removes sections, with all that they hold, from an INI file.
    SectionsAbsent,
    /// Their names.
}

impl SectionsAbsent {
    fn edit(&self, ini: &mut Ini) -> Result<Map> {
        let names = names(&self.sections)?.into_iter();
        Ok(names.filter_map(|name| ini.remove_section(&name).map(|old| (name, old))).collect())
    }
}
