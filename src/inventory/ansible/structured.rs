//! Inventories in YAML, and in the JSON that inventory scripts print.

use camino::Utf8Path;

use super::{Inventory, variables};
use crate::arguments::FromValue;
use crate::error::{Error, Place, Result, error};
use crate::inventory::script;
use crate::value::{Map, Value, map};
use crate::yaml::Lines;

const SECTIONS: [&str; 3] = ["hosts", "children", "vars"];

/// A part of a YAML file.
#[derive(Clone, Copy)]
struct Part<'a> {
    file: &'a Utf8Path,
    value: &'a Value,
    lines: &'a Lines,
}

impl<'a> Part<'a> {
    fn place(self) -> Place {
        Place::new(self.file.as_str(), self.lines.line())
    }

    fn map(self) -> Result<Map> {
        Map::from_value(self.value.clone()).map_err(|error| error.at(self.place()))
    }

    /// A lone name stands for a dictionary of that one key.
    fn entries(self) -> Result<Vec<(String, Self)>> {
        match self.value {
            Value::None => Ok(Vec::new()),
            Value::Str(name) => Ok(vec![(name.clone(), Self { value: &Value::None, ..self })]),
            Value::Map(entries) => Ok((entries.iter())
                .map(|(key, value)| {
                    (
                        key.to_string(),
                        Self { value, lines: self.lines.key(key).unwrap_or(self.lines), ..self },
                    )
                })
                .collect()),
            other => Err(error!("expected a dictionary, found {}", other.kind())
                .at(self.place())
                .hint("write each name with a colon after it, and no dash before it")),
        }
    }
}

impl Inventory {
    pub(super) fn add_yaml(&mut self, file: &Utf8Path, text: &str) -> Result<()> {
        let (value, lines) = variables::parse(text, file)?;
        if value.get("plugin").is_some_and(|plugin| plugin.as_str().is_some()) {
            return Err(error!("{file} configures one of Ansible's inventory plugins")
                .hint("use --roster script, with a script that runs ansible-inventory"));
        }
        let groups = Part { file, value: &value, lines: &lines }.entries()?;
        groups.into_iter().try_for_each(|(name, group)| self.add_yaml_group(&name, group))
    }

    fn add_yaml_group(&mut self, name: &str, group: Part) -> Result<()> {
        self.group(name);
        for (section, part) in group.entries()? {
            match section.as_str() {
                "vars" => self.group(name).variables.extend(part.map()?),
                "hosts" => {
                    for (pattern, host) in part.entries()? {
                        self.add_pattern(&pattern, name, &host.map()?, &host.place())?;
                    }
                }
                "children" => {
                    for (child, inner) in part.entries()? {
                        self.add_child(name, &child);
                        self.add_yaml_group(&child, inner)?;
                    }
                }
                _ => {
                    return Err(error!("the group '{name}' has the key '{section}'")
                        .at(part.place())
                        .suggest(&section, SECTIONS)
                        .hint("a group holds only hosts, children and vars"));
                }
            }
        }
        Ok(())
    }

    /// Adds what `program --list` printed. If that lacks the hosts' variables, the program is asked for each.
    pub(in crate::inventory) fn add_printed(&mut self, program: &Utf8Path, mut listed: Value) -> Result<()> {
        let place = Place::new(program.as_str(), 0);
        unwrap_marked(&mut listed);
        let mut groups = Map::from_value(listed).map_err(|error| error.at(place.clone()))?;
        let meta = groups.take("_meta").unwrap_or_default();
        let mut hosts = indexmap::IndexSet::new();
        for (name, group) in groups {
            let name = name.to_string();
            let blame = |error: Error| error.during(format!("the group '{name}'")).at(place.clone());
            let group = match group {
                Value::List(_) => map! { "hosts" => group },
                group => Map::from_value(group).map_err(blame)?,
            };
            let names = |key: &str| Vec::<String>::from_value(group.get(key).into()).map_err(blame);
            self.group(&name).variables.extend(Map::from_value(group.get("vars").into()).map_err(blame)?);
            names("children")?.iter().for_each(|child| self.add_child(&name, child));
            for host in names("hosts")? {
                self.add_host(&host, &name, Map::new(), &place)?;
                hosts.insert(host);
            }
        }
        for host in hosts {
            let variables = match meta.get("hostvars") {
                Some(all) => all.get(&host).into(),
                None => script::ask(program, &["--host", &host])?,
            };
            let variables = Map::from_value(variables);
            let variables = variables
                .map_err(|error| error.during(format!("the variables of {host}")).at(place.clone()))?;
            self.add_host(&host, "all", variables, &place)?;
        }
        Ok(())
    }
}

/// `ansible-inventory` prints some strings inside a dictionary that marks them.
fn unwrap_marked(value: &mut Value) {
    match value {
        Value::Map(entries) => {
            match entries.get("__ansible_unsafe").or(entries.get("__ansible_vault")).cloned() {
                Some(text) => *value = text,
                None => entries.values_mut().for_each(unwrap_marked),
            }
        }
        Value::List(items) => items.iter_mut().for_each(unwrap_marked),
        _ => {}
    }
}
