//! The hosts in Terraform's or OpenTofu's state.

mod machines;
mod state;

use camino::Utf8Path;

use super::ansible::Inventory;
use super::{Entry, Roster, UNUSABLE, flat};
use crate::arguments::FromValue;
use crate::error::{Place, Result, error};
use crate::tree::Config;
use crate::value::{Map, Value};
use state::{Resource, State};

const OUTPUT: &str = "brine_roster";
const SALT_HOST_KEYS: &str =
    "host user passwd port sudo sudo_user become transport tty priv timeout minion_opts thin_dir cmd_umask";

/// `path` is a state file, the output of `show -json`, or the folder of a configuration.
pub(super) fn read(config: &Config, path: &Utf8Path) -> Result<Roster> {
    let state = State::read(config, path)?;
    let place = Place::new(state.name.as_str(), 0);
    let machines = machines::all(&state);
    let mut roster = declared(&state, &place)?;
    if roster.entries.is_empty() {
        for (id, machine) in machines::with_ids(machines).map_err(|error| error.at(place.clone()))? {
            roster.add(Entry { id, settings: machine.settings(config)?, place: Some(place.clone()) });
        }
    } else {
        // A declared host stands for its machine, which would otherwise be configured twice under two ids.
        for entry in roster.entries.values_mut() {
            let address = entry.settings.text("host").unwrap_or_default();
            let mut same = machines.iter().filter(|found| found.machine.has(address));
            if let (Some(found), None) = (same.next(), same.next()) {
                let mut grains = found.machine.grains.clone();
                let own = Map::from_value(entry.settings.take("grains").unwrap_or_default());
                grains.extend(own.map_err(|error| error.during(format!("the grains of {}", entry.id)))?);
                entry.settings.set("grains", grains);
            }
        }
    }
    if roster.entries.is_empty() {
        return Err(error!("the state holds no hosts").at(place).hint(format!(
            "during an apply, name the host with --host; for other resources, add an output named {OUTPUT}"
        )));
    }
    Ok(roster)
}

/// The hosts that the configuration lists on purpose.
fn declared(state: &State, place: &Place) -> Result<Roster> {
    let mut inventory = Inventory::default();
    let mut entries = Vec::new();
    for resource in state.resources.iter().filter(|resource| resource.is_managed) {
        let declared = match resource.kind.as_str() {
            "salt_host" => salt_host(resource, place).map(|entry| entries.push(entry)),
            "ansible_host" | "ansible_group" => add_to_inventory(&mut inventory, resource, place),
            _ => Ok(()),
        };
        declared.map_err(|error| error.during(&resource.address).at(place.clone()))?;
    }
    if let Some(output) = state.outputs.get(OUTPUT).and_then(|output| output.get("value")) {
        let listed = flat::from_data(output, |_| place.clone());
        let listed = listed.map_err(|error| error.during(format!("the output {OUTPUT}")))?;
        let is_blank = |value: &Value| value.is_none() || value.as_str() == Some("");
        for mut entry in listed.entries.into_values() {
            // An address that Terraform did not learn must not turn into a look-up of the id.
            let given = output.get(&entry.id).map(|given| given.get("host").unwrap_or(given));
            if given.is_some_and(is_blank) {
                entry.settings.set(UNUSABLE, format!("{OUTPUT} gives it an empty address"));
            }
            entry.settings.retain(|_, value| !is_blank(value));
            entries.push(entry);
        }
    }
    let mut roster = inventory.into_roster(None)?;
    entries.into_iter().for_each(|entry| roster.add(entry));
    Ok(roster)
}

fn salt_host(resource: &Resource, place: &Place) -> Result<Entry> {
    // The provider stores 0 or an empty string for what is not set.
    let is_set = |value: &&Value| matches!(value, Value::Bool(_)) || value.is_truthy();
    let given = |key| Some((key, resource.attributes.get(key).filter(is_set)?));
    let mut settings: Map = SALT_HOST_KEYS.split(' ').filter_map(given).collect();
    if !settings.contains_key("host") {
        settings.set(UNUSABLE, "its salt_host has an empty address");
    }
    Ok(Entry { id: required(resource, &["salt_id"])?, settings, place: Some(place.clone()) })
}

/// Two providers have these resources, with different names for the same attributes.
fn add_to_inventory(inventory: &mut Inventory, resource: &Resource, place: &Place) -> Result<()> {
    let name = required(resource, &["name", "inventory_hostname", "inventory_group_name"])?;
    let variables = ["variables", "vars"].iter().find_map(|key| resource.attributes.get(key));
    let variables = Map::from_value(variables.into())?;
    if resource.kind == "ansible_group" {
        inventory.group(&name).variables.extend(variables);
        resource.texts("children.*").iter().for_each(|child| inventory.add_child(&name, child));
        return Ok(());
    }
    inventory.add_host(&name, "all", variables, place)?;
    resource
        .texts("groups.*")
        .iter()
        .try_for_each(|group| inventory.add_host(&name, group, Map::new(), place))
}

fn required(resource: &Resource, spellings: &[&str]) -> Result<String> {
    let found = spellings.iter().find_map(|key| resource.text(key));
    found.ok_or_else(|| error!("it has no `{}`", spellings[0]).hint("set that, and apply"))
}
