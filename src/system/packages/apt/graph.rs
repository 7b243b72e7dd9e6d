//! Which packages apt may look at to install some others, and how they depend on each other.

use std::collections::{HashMap, HashSet};
use std::io;

use super::lists::{Catalogue, Spot, field, relations};
use crate::system::packages::{Inventory, Reach};

const PULLING: [&str; 3] = ["Pre-Depends", "Depends", "Recommends"];

#[derive(Default)]
pub(super) struct Graph {
    /// Every real package of the excerpt.
    packages: HashMap<String, Links>,
    providers: HashMap<String, Vec<String>>,
}

/// Those of all its versions that are not installed.
#[derive(Default)]
struct Links {
    /// Groups of alternatives.
    needs: Vec<Vec<String>>,
    conflicts: Vec<String>,
}

pub(super) type Stanzas = Vec<(Spot, Vec<u8>)>;

impl Graph {
    /// Also gives the stanzas of `wanted`, of what is installed, and of all that installing or upgrading may pull in.
    pub fn of(
        wanted: &HashSet<String>,
        inventory: &Inventory,
        catalogue: Catalogue,
        read: &mut dyn FnMut(Spot) -> io::Result<Vec<u8>>,
    ) -> io::Result<(Self, Stanzas)> {
        let providers = |name: &str| catalogue.providers.get(name).into_iter().flatten().cloned();
        let mut waiting = Vec::from_iter(inventory.packages.keys().map(|name| bare(name).to_owned()));
        waiting.extend(wanted.iter().flat_map(|name| providers(name).chain([name.clone()])));
        let (mut packages, mut stanzas) = (HashMap::new(), Vec::new());
        while let Some(name) = waiting.pop() {
            let Some(spots) = catalogue.spots.get(&name).filter(|_| !packages.contains_key(&name)) else {
                continue;
            };
            let mut links = Links::default();
            for &spot in spots {
                let bytes = read(spot)?;
                let stanza = String::from_utf8_lossy(&bytes);
                let whole_name = format!("{name}:{}", field(&stanza, "Architecture"));
                let is_foreign = inventory.normal(&whole_name) != name;
                if wanted.contains(&name) || inventory.version(&whole_name) != Some(field(&stanza, "Version"))
                {
                    for group in PULLING.iter().flat_map(|kind| relations(field(&stanza, kind))) {
                        for one in &group {
                            waiting.push(one.name.to_owned());
                            // Otherwise every mail server and every terminal would come along.
                            if one.has_version || is_foreign || !inventory.satisfies(one.name) {
                                waiting.extend(providers(one.name));
                            }
                        }
                        links.needs.push(group.iter().map(|one| one.name.to_owned()).collect());
                    }
                    let conflicts =
                        ["Conflicts", "Breaks"].iter().flat_map(|kind| relations(field(&stanza, kind)));
                    let always = conflicts.flatten().filter(|one| !one.has_version);
                    links.conflicts.extend(always.map(|one| one.name.to_owned()));
                }
                stanzas.push((spot, bytes));
            }
            packages.insert(name, links);
        }
        let mut providers = catalogue.providers;
        providers.retain(|_, names| names.iter().any(|name| packages.contains_key(name)));
        stanzas.sort_unstable_by_key(|(spot, _)| spot.start());
        Ok((Self { packages, providers }, stanzas))
    }

    pub fn has(&self, name: &str) -> bool {
        self.packages.contains_key(name)
    }

    /// What installing `names` may bring, if apt takes the first of each group of alternatives.
    pub fn reach(&self, names: &[&str], inventory: &Inventory) -> Reach {
        let (mut reach, mut waiting) = (Reach::default(), Vec::from_iter(names.iter().copied()));
        let providers = |name: &str| self.providers.get(name).into_iter().flatten().map(String::as_str);
        while let Some(name) = waiting.pop() {
            if !reach.brought.insert(name.to_owned()) {
                continue;
            }
            let Some(links) = self.packages.get(name) else {
                waiting.extend(providers(name));
                reach.contested.extend(providers(name).map(String::from));
                continue;
            };
            for group in links.needs.iter().filter(|group| !group.iter().any(|one| inventory.satisfies(one)))
            {
                waiting.push(&group[0]);
                let others =
                    group.iter().flat_map(|one| providers(one)).chain(group[1..].iter().map(String::as_str));
                let others = Vec::from_iter(others);
                if !others.is_empty() {
                    reach.contested.extend(others.into_iter().chain([&*group[0]]).map(String::from));
                }
            }
            let rivals = links.conflicts.iter().flat_map(|one| providers(one).chain([&**one]));
            reach.contested.extend(rivals.map(String::from));
        }
        reach
    }
}

/// Without its architecture.
fn bare(name: &str) -> &str {
    name.split(':').next().unwrap_or(name)
}
