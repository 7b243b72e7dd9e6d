//! Ansible's inventories: hosts, groups of groups, and the variables that each host ends up with.

mod connection;
mod ini;
mod pattern;
mod structured;
mod variables;

use std::collections::BTreeSet;

use camino::Utf8Path;
use indexmap::{IndexMap, IndexSet};

use super::source::contents;
use super::{Entry, GROUPS, MAX_HOSTS, Roster, script};
use crate::error::{Place, Result, error};
use crate::tree::{read_bytes, read_text};
use crate::value::{Map, Value};
use variables::VariableFiles;

const MAX_GROUP_DEPTH: usize = 64;
/// What Ansible passes over in a folder of inventories.
const NOT_INVENTORIES: [&str; 9] =
    ["group_vars", "host_vars", "vars_plugins", ".cfg", ".retry", ".md", ".txt", ".rst", ".pyc"];

#[derive(Default)]
pub(super) struct Inventory {
    hosts: IndexMap<String, Host>,
    groups: IndexMap<String, Group>,
}

struct Host {
    variables: Map,
    groups: IndexSet<String>,
    place: Place,
}

#[derive(Default)]
pub(super) struct Group {
    pub variables: Map,
    parents: IndexSet<String>,
}

/// `path` is an inventory, or a folder of them.
pub(super) fn read(path: &Utf8Path) -> Result<Roster> {
    let mut inventory = Inventory::default();
    inventory.add_path(path)?;
    if inventory.hosts.is_empty() {
        return Err(error!("{path} lists no hosts").hint("name an Ansible inventory with --roster-file"));
    }
    inventory.into_roster(if path.is_dir() { Some(path) } else { path.parent() })
}

impl Inventory {
    fn add_path(&mut self, path: &Utf8Path) -> Result<()> {
        if path.is_dir() {
            let mut paths = contents(path)?;
            paths.retain(|path| !NOT_INVENTORIES.iter().any(|end| path.as_str().ends_with(end)));
            return paths.iter().try_for_each(|path| self.add_path(path));
        }
        if read_bytes(path)?.starts_with(b"#!") {
            return self.add_printed(path, script::ask(path, &["--list"])?);
        }
        // For Ansible, a carriage return alone ends a line too.
        let text = read_text(path)?.replace("\r\n", "\n").replace('\r', "\n");
        let first =
            text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with(['#', ';']));
        let first = first.and_then(|line| line.split_whitespace().next()).unwrap_or_default();
        let looks_structured = first.ends_with(':') || first.starts_with('{') || first == "---";
        match path.extension() {
            _ if variables::is_encrypted(&text) => Err(error!("{path} is encrypted with Ansible Vault")
                .hint("use --roster script, with a script that runs ansible-inventory")),
            Some("yml" | "yaml" | "json") => self.add_yaml(path, &text),
            None if looks_structured => self.add_yaml(path, &text),
            _ => self.add_ini(path, &text),
        }
    }

    pub fn group(&mut self, name: &str) -> &mut Group {
        self.groups.entry(name.to_owned()).or_default()
    }

    pub fn add_child(&mut self, parent: &str, child: &str) {
        self.group(parent);
        self.group(child).parents.insert(parent.to_owned());
    }

    pub fn add_host(&mut self, name: &str, group: &str, variables: Map, place: &Place) -> Result<()> {
        self.group(group);
        let new = || Host { variables: Map::new(), groups: IndexSet::new(), place: place.clone() };
        let host = self.hosts.entry(name.to_owned()).or_insert_with(new);
        host.variables.extend(variables);
        if !["all", "ungrouped"].contains(&group) {
            host.groups.insert(group.to_owned());
        }
        if self.hosts.len() > MAX_HOSTS {
            return Err(error!("the inventory has over {MAX_HOSTS} hosts")
                .at(place.clone())
                .hint("split it up"));
        }
        Ok(())
    }

    /// Adds each host of a pattern such as `web[01:20]:2222`.
    fn add_pattern(&mut self, pattern: &str, group: &str, variables: &Map, place: &Place) -> Result<()> {
        let (names, port) = pattern::expand(pattern)
            .map_err(|error| error.during(format!("the host '{pattern}'")).at(place.clone()))?;
        let mut all: Map = port.map(|port| ("ansible_port", port)).into_iter().collect();
        all.extend(variables.clone());
        names.iter().try_for_each(|name| self.add_host(name, group, all.clone(), place))
    }

    /// `folder` holds `group_vars` and `host_vars`.
    pub fn into_roster(mut self, folder: Option<&Utf8Path>) -> Result<Roster> {
        if self.hosts.is_empty() {
            return Ok(Roster::default());
        }
        self.group("all");
        self.group("ungrouped");
        let mut lineages = IndexMap::new();
        for name in self.groups.keys() {
            self.trace(name, &mut Vec::new(), &mut lineages)?;
        }
        let files = VariableFiles(folder);
        let of_files = self.groups.keys().map(|name| Ok((name.as_str(), files.of("group_vars", name)?)));
        let of_files = of_files.collect::<Result<IndexMap<_, _>>>()?;

        let mut roster = Roster { groups: self.groups.keys().cloned().collect(), ..Roster::default() };
        for (name, host) in &self.hosts {
            let own =
                host.groups.iter().map(String::as_str).chain(host.groups.is_empty().then_some("ungrouped"));
            let ranks: BTreeSet<_> = own.filter_map(|group| lineages.get(group)).flatten().collect();
            let groups: Vec<_> = ranks.into_iter().map(|rank| rank.name).collect();
            let mut variables = Map::new();
            let written = groups.iter().filter_map(|group| Some(&self.groups.get(*group)?.variables));
            for layer in written.chain(groups.iter().filter_map(|group| of_files.get(group))) {
                variables.extend(layer.clone());
            }
            variables.extend(host.variables.clone());
            variables.extend(files.of("host_vars", name)?);
            if let Some(mut settings) = connection::settings(name, variables) {
                settings.set(GROUPS, groups);
                roster.add(Entry { id: name.clone(), settings, place: Some(host.place.clone()) });
            }
        }
        Ok(roster)
    }

    /// Notes the ranks of a group and of all that it is part of.
    fn trace<'a>(
        &'a self,
        name: &'a str,
        children: &mut Vec<&'a str>,
        lineages: &mut IndexMap<&'a str, BTreeSet<Rank<'a>>>,
    ) -> Result<()> {
        let Some(group) = self.groups.get(name).filter(|_| !lineages.contains_key(name)) else {
            return Ok(());
        };
        let mut lineage = BTreeSet::new();
        let too_deep = || {
            error!("the group '{name}' contains itself, or is over {MAX_GROUP_DEPTH} deep")
                .hint("check `children`")
        };
        if children.contains(&name) || children.len() > MAX_GROUP_DEPTH {
            return Err(too_deep());
        }
        children.push(name);
        for parent in group.parents.iter().map(String::as_str).chain((name != "all").then_some("all")) {
            self.trace(parent, children, lineages)?;
            lineage.extend(lineages.get(parent).into_iter().flatten().copied());
        }
        children.pop();
        let depth = lineage.last().map_or(0, |deepest: &Rank| deepest.depth + 1);
        if depth > MAX_GROUP_DEPTH {
            return Err(too_deep());
        }
        let priority = group.variables.get("ansible_group_priority").map(Value::to_string);
        lineage.insert(Rank {
            depth,
            priority: priority.and_then(|text| text.parse().ok()).unwrap_or(1),
            name,
        });
        lineages.insert(name, lineage);
        Ok(())
    }
}

/// The variables of a group that sorts later win.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank<'a> {
    depth: usize,
    priority: i64,
    name: &'a str,
}
