//! Inventories in Ansible's INI dialect.

use std::collections::HashSet;

use camino::Utf8Path;

use super::Inventory;
use crate::error::{Place, Result, error};
use crate::value::{Map, Value};
use crate::yaml;

impl Inventory {
    pub(super) fn add_ini(&mut self, path: &Utf8Path, text: &str) -> Result<()> {
        let mut defined: HashSet<String> = self.groups.keys().cloned().collect();
        defined.extend(["all", "ungrouped"].map(String::from));
        let mut mentioned = Vec::new();
        let (mut group, mut section) = ("ungrouped", "hosts");
        for (line, number) in text.lines().map(str::trim).zip(1..) {
            let place = Place::new(path.as_str(), number);
            let bad = |problem: &str, hint: &str| error!("{problem}").at(place.clone()).hint(hint);
            if line.is_empty() || line.starts_with(['#', ';']) {
                continue;
            }
            let bare = line.split('#').next().unwrap_or_default().trim_end();
            if let Some(title) = heading(bare) {
                (group, section) = title.split_once(':').unwrap_or((title, "hosts"));
                if !is_group_name(group) || !["hosts", "vars", "children"].contains(&section) {
                    return Err(bad(
                        "this is not a section",
                        "write [GROUP], [GROUP:vars] or [GROUP:children]",
                    ));
                }
                self.group(group);
                if section == "vars" {
                    mentioned.push((group, place));
                } else {
                    defined.insert(group.to_owned());
                }
            } else if section == "vars" {
                let (key, value) =
                    line.split_once('=').ok_or_else(|| bad("this is no variable", "write NAME=VALUE"))?;
                self.group(group).variables.set(key.trim(), literal(value.trim()));
            } else if section == "children" {
                if !is_group_name(bare) {
                    return Err(bad("this is not a group's name", "write one on each line"));
                }
                self.add_child(group, bare);
                mentioned.push((bare, place));
            } else {
                if line.contains('\u{a0}') {
                    return Err(bad("the line has a no-break space (U+00A0)", "replace it with a plain one"));
                }
                let words = shlex::split(line).ok_or_else(|| bad("a quote is not closed", "close it"))?;
                let Some((pattern, pairs)) = words.split_first() else { continue };
                let pairs =
                    pairs.iter().map(|pair| pair.split_once('=').map(|(key, value)| (key, literal(value))));
                let variables: Option<Map> = pairs.collect();
                let variables = variables
                    .ok_or_else(|| bad("a word after the host is no variable", "write NAME=VALUE"))?;
                self.add_pattern(pattern, group, &variables, &place)?;
            }
        }
        match mentioned.into_iter().find(|(name, _)| !defined.contains(*name)) {
            Some((name, place)) => Err(error!("there is no group '{name}'")
                .at(place)
                .suggest(name, &defined)
                .hint(format!("add a section [{name}]"))),
            None => Ok(()),
        }
    }
}

/// What stands in the brackets. A host's line may also start with one, but goes on after it.
fn heading(line: &str) -> Option<&str> {
    line.strip_prefix('[')?.strip_suffix(']').filter(|title| !title.contains(']'))
}

fn is_group_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(|letter: char| letter.is_whitespace() || ":[]".contains(letter))
}

/// Ansible reads a value as a Python literal if it is one, and otherwise as text.
fn literal(text: &str) -> Value {
    let number = text.trim_start_matches('-');
    let is_number = number.starts_with(|first: char| first.is_ascii_digit())
        && !matches!(number.as_bytes(), [b'0', b'0'..=b'9', ..]);
    let parsed = match text {
        "True" => Some(true.into()),
        "False" => Some(false.into()),
        "None" => Some(Value::None),
        _ if is_number => text.parse().map(Value::Int).or_else(|_| text.parse().map(Value::Float)).ok(),
        _ if text.starts_with(['"', '\'', '[', '{']) && !text.starts_with("{{") => {
            yaml::load(text, "").ok().map(|document| document.value)
        }
        _ => None,
    };
    parsed.unwrap_or_else(|| text.into())
}
