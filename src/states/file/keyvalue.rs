//! `file.keyvalue`.

use indexmap::IndexMap;

use super::change::FileChange;
use super::edit::{Edit, IfMissing};
use super::text::{line_ending, prepended, terminated};
use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::{Result, error};
use crate::system::files::Permissions;
use crate::value::{Map, Value, map};

arguments! {
    /// Sets keys in a file of `key=value` lines.
    pub(super) struct Keyvalue {
        /// The file.
        name: String,
        /// One key.
        key: Option<String>,
        /// Its value.
        value: Option<Value>,
        /// Or a dictionary of several.
        key_values: Option<Map>,
        /// What stands between key and value, spaces included.
        separator: String = "=",
        /// Add a missing key at the end.
        append_if_not_found: bool = false,
        /// Add a missing key at the start.
        prepend_if_not_found: bool = false,
        /// How many lines of a key to set before the rest are removed; -1 sets all.
        count: i64 = 1,
        /// Characters, such as `'# '`, to strip from a line to find a key that is commented out.
        uncomment: Option<String>,
        /// Match keys whatever their case.
        key_ignore_case: bool = false,
        /// Leave a value that differs only in case.
        value_ignore_case: bool = false,
        /// Remove every line that starts with none of the keys.
        prune: bool = false,
        /// Make the file if it is missing.
        create_if_missing: bool = false,
        /// Succeed if there is no such file.
        ignore_if_missing: bool = false,
        /// Report a diff.
        show_changes: bool = true,
    }
    lacks: search_only
}

struct Setting {
    key: String,
    value: String,
    /// How many lines have been given it.
    lines: i64,
}

impl State for Keyvalue {
    type Change = FileChange;

    fn check(&self, on: &Inspect) -> Result<Verdict<FileChange>> {
        let wanted = match (self.key.as_ref().zip(self.value.as_ref()), &self.key_values) {
            (Some((key, value)), None) => map! { key => value },
            (None, Some(pairs)) if !pairs.is_empty() => pairs.clone(),
            _ => {
                return Err(
                    error!("no settings, or both kinds").hint("give `key` and `value`, or `key_values`")
                );
            }
        };
        let if_missing = match (self.create_if_missing, self.ignore_if_missing) {
            (true, _) => IfMissing::Create { makedirs: false, permissions: Permissions::KEEP },
            (false, true) => IfMissing::Skip,
            (false, false) => IfMissing::Fail,
        };
        let edit = Edit { name: &self.name, if_missing, show_changes: self.show_changes, ..Edit::default() };
        let mut plan = edit.plan(on, |old| Ok(self.edit(old, &wanted)))?;
        plan.foresee_as_real();
        plan.verdict(on.host)
    }

    fn apply(&self, change: FileChange, on: &mut Apply) -> Result<String> {
        change.apply(on)
    }
}

impl Keyvalue {
    /// The spaces around a separator may be any, or none.
    fn split<'a>(&self, line: &'a str) -> Option<(&'a str, &'a str)> {
        match self.separator.trim() {
            "" if self.separator.is_empty() => None,
            "" => line.split_once([' ', '\t']),
            mark => line.split_once(mark),
        }
    }

    fn edit(&self, old: &str, wanted: &Map) -> String {
        if let Some(body) = old.strip_prefix('\u{feff}') {
            return format!("\u{feff}{}", self.edit(body.trim_start_matches('\u{feff}'), wanted));
        }
        let fold =
            |key: &str| if self.key_ignore_case { key.trim().to_lowercase() } else { key.trim().to_owned() };
        let settings = wanted.iter().map(|(key, value)| Setting {
            key: key.to_string(),
            value: value.to_string(),
            lines: 0,
        });
        let mut settings: IndexMap<_, _> = settings.map(|setting| (fold(&setting.key), setting)).collect();
        let ending = line_ending(old);
        let written = |key: &str, value: &str| [key, &self.separator, value, ending].concat();
        let mut new = String::new();
        for line in old.split_inclusive('\n') {
            let indented = line.trim_start();
            let bare = self
                .uncomment
                .as_ref()
                .map_or(indented, |marks| indented.trim_start_matches(|character| marks.contains(character)));
            let Some(((key, value), setting)) =
                self.split(bare).and_then(|pair| Some((pair, settings.get_mut(&fold(pair.0))?)))
            else {
                if !self.prune || settings.keys().any(|key| fold(bare).starts_with(key)) {
                    new += line;
                }
                continue;
            };
            let (now, then) = (value.trim(), setting.value.trim());
            let is_equal =
                now == then || (self.value_ignore_case && now.to_lowercase() == then.to_lowercase());
            if bare != indented && setting.lines >= self.count {
                new += line;
            } else if setting.lines != self.count {
                let indentation = line.strip_suffix(indented).unwrap_or_default();
                new += &match bare.strip_suffix(value.trim_start()) {
                    _ if is_equal && bare == indented => line.to_owned(),
                    Some(start) if !now.is_empty() => {
                        [indentation, start, setting.value.trim_start(), ending].concat()
                    }
                    _ => indentation.to_owned() + &written(key.trim_end(), &setting.value),
                };
                setting.lines += 1;
            }
        }
        let missing = settings.values().filter(|setting| setting.lines == 0 && self.count != 0);
        let missing: Vec<_> = missing.map(|setting| written(&setting.key, &setting.value)).collect();
        if !missing.is_empty() && (self.append_if_not_found || (self.create_if_missing && old.is_empty())) {
            terminated(&new) + &missing.concat()
        } else if self.prepend_if_not_found {
            prepended(&missing.into_iter().rev().collect::<String>(), &new)
        } else {
            new
        }
    }
}
