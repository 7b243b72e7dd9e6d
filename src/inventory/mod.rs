//! Rosters, and which of their hosts a target names.

mod ansible;
mod cloud;
mod flat;
mod inline;
mod listing;
mod openssh;
mod openstack;
mod scan;
mod script;
mod shard;
mod source;
mod target;
mod terraform;

use indexmap::IndexMap;

pub(crate) use flat::{remember, written_ids};
pub(crate) use listing::{addresses, listing};
pub(crate) use shard::Shard;
pub(crate) use target::Target;

use crate::arguments::FromValue;
use crate::error::{Place, Result};
use crate::render::{self, LoadedTree};
use crate::tree::{Config, sdb};
use crate::value::{Map, Value};
use source::Source;

/// The roster key that lists a host's groups.
const GROUPS: &str = "nodegroups";
/// The roster key that says why a host cannot be logged in to. Such a host fails when it is targeted.
const UNUSABLE: &str = "unusable";
const MAX_HOSTS: usize = 100_000;

/// One host of a roster.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub id: String,
    /// Salt's roster keys: `host`, `user`, `grains` and the rest.
    pub settings: Map,
    pub place: Option<Place>,
}

/// What a source lists.
#[derive(Default)]
struct Roster {
    entries: IndexMap<String, Entry>,
    /// Groups that exist even if no host is in them.
    groups: Vec<String>,
}

/// Reads the roster. An entry's own keys win over `roster_defaults`, and those over `defaults`.
///
/// A `target` may bring hosts of its own: `USER@HOST`, or a network to scan. It then becomes the list of those
/// hosts.
pub(crate) fn load(
    tree: &LoadedTree,
    controller: &dyn render::Host,
    mut defaults: Map,
    mut target: Option<&mut Target>,
) -> Result<Vec<Entry>> {
    let config = &tree.config;
    let has_own_hosts = config.opts().flag(inline::HOSTS) || target.as_deref().is_some_and(Target::is_login);
    let mut roster = Roster::default();
    for source in Source::all(config, has_own_hosts)? {
        let listed = source.read(tree, controller, target.as_deref_mut())?;
        roster.groups.extend(listed.groups);
        for mut entry in listed.entries.into_values() {
            entry.resolve_sdb(config, source.is_handwritten())?;
            roster.add(entry);
        }
    }
    inline::add_to(&mut roster, config, target)?;

    defaults.extend(config.setting::<Option<Map>>("roster_defaults")?.unwrap_or_default());
    defaults.values_mut().try_for_each(|value| sdb::resolve(config, value))?;
    let mut groups: IndexMap<_, _> = roster.groups.into_iter().map(|name| (name, Vec::new())).collect();
    let mut entries: Vec<_> = roster.entries.into_values().collect();
    for entry in &mut entries {
        let mut settings = defaults.clone();
        settings.extend(std::mem::take(&mut entry.settings));
        if !settings.contains_key(UNUSABLE) {
            settings.entry("host".into()).or_insert_with(|| entry.id.as_str().into());
        }
        entry.settings = settings;
        for group in entry.groups()? {
            groups.entry(group).or_default().push(entry.id.clone());
        }
    }
    config.set_roster_groups(groups);
    Ok(entries)
}

/// Whether there is no roster, and no host is named in its place.
pub(crate) fn is_absent(config: &Config) -> Result<bool> {
    Ok(!config.opts().flag(inline::HOSTS) && Source::all(config, true)?.is_empty())
}

impl Roster {
    /// A host that is there already keeps the keys, grains and groups that `entry` does not give.
    fn add(&mut self, entry: Entry) {
        let Some(known) = self.entries.get_mut(&entry.id) else {
            self.entries.insert(entry.id.clone(), entry);
            return;
        };
        if entry.settings.contains_key("host") {
            known.settings.take(UNUSABLE);
        }
        for (key, value) in entry.settings {
            match (key.as_str(), known.settings.entry(key.clone()).or_default(), value) {
                (Some("grains"), Value::Map(old), Value::Map(new)) => old.extend(new),
                (Some(GROUPS), Value::List(old), Value::List(new)) => {
                    let added: Vec<_> = new.into_iter().filter(|group| !old.contains(group)).collect();
                    old.extend(added);
                }
                (_, old, new) => *old = new,
            }
        }
    }
}

impl FromIterator<Entry> for Roster {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut roster = Self::default();
        entries.into_iter().for_each(|entry| roster.add(entry));
        roster
    }
}

impl Entry {
    fn groups(&self) -> Result<Vec<String>> {
        Vec::from_value(self.settings.get(GROUPS).into())
            .map_err(|error| error.during(format!("the `{GROUPS}` of {}", self.id)).at(self.place.clone()))
    }

    /// Whoever may tag a machine must not thereby get the controller's secrets as grains, so generated
    /// rosters may use `sdb://` only for passwords.
    fn resolve_sdb(&mut self, config: &Config, anywhere: bool) -> Result<()> {
        for (key, value) in self.settings.iter_mut() {
            if anywhere || key.as_str().is_some_and(|key| key.ends_with("passwd")) {
                sdb::resolve(config, value).map_err(|error| error.at(self.place.clone()))?;
            }
        }
        Ok(())
    }
}
