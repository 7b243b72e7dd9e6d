//! `lgpo_reg.*`: policies as the values of the registry that they set.

use super::pol::{Class, Entry, same};
use crate::arguments::arguments;
use crate::contract::steps::{Steps, by_steps};
use crate::contract::{Reply, Run, functions, old_and_new};
use crate::error::Result;
use crate::states::reg::functions::{data_of, type_name, value_of};
use crate::system::process::Command;
use crate::system::registry::{Data, Hive, Key};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value, map};

arguments! {
    pub(super) struct Options {
        /// `Machine` or `User`.
        policy_class: Class = "Machine",
        /// For the machine, also change the registry at once. The default, except on a domain controller.
        write_registry: Option<bool>,
        /// Have Windows apply its policies afterwards.
        refresh_policy: bool = false,
    }
}

arguments! {
    /// Ensures that the local policy sets a value of the registry.
    pub(super) struct Present {
        /// The value's name.
        name: String,
        /// Its key, without the hive, such as `SOFTWARE\Policies\Example`.
        key: String,
        /// As `vdata` of `reg.present`.
        v_data: Value,
        /// As `vtype` there.
        v_type: String = "REG_DWORD",
        options: ..Options,
    }
}

arguments! {
    /// Ensures that the local policy removes a value of the registry.
    pub(super) struct Disabled {
        /// The value's name.
        name: String,
        /// Its key, without the hive.
        key: String,
        options: ..Options,
    }
}

arguments! {
    /// Ensures that the local policy says nothing of a value of the registry.
    pub(super) struct Absent {
        value: ..Disabled,
    }
}

arguments! {
    /// Has Windows apply its policies, on every run.
    pub(super) struct Refresh {
        /// Only a label.
        _name: String = "",
    }
}

functions! {
    /// The `data` and `type` of each value in the local policy, by key and name.
    "lgpo_reg.read_reg_pol" ReadAll {
        /// `Machine` or `User`.
        policy_class: Class = "Machine",
    } => read_reg_pol(given, host);

    /// The same for one value; empty if the policy says nothing of it.
    "lgpo_reg.get_value" Named {
        /// The key, without the hive.
        key: String,
        /// The value's name.
        v_name: String,
        options: ..Options,
    } => get_value(given, host);

    /// The same for the values of one key.
    "lgpo_reg.get_key" GetKey {
        /// The key, without the hive.
        key: String,
        /// `Machine` or `User`.
        policy_class: Class = "Machine",
    } => get_key(given, host);

    /// Has the local policy set a value.
    "lgpo_reg.set_value" SetValue {
        /// The key, without the hive.
        key: String,
        /// The value's name.
        v_name: String,
        /// As `vdata` of `reg.present`.
        v_data: Value,
        /// As `vtype` there.
        v_type: String = "REG_DWORD",
        options: ..Options,
    } => set_value(given, host, run);

    /// Has the local policy remove a value.
    "lgpo_reg.disable_value" Named => disable_value(given, host, run);

    /// Takes a value out of the local policy.
    "lgpo_reg.delete_value" Named => delete_value(given, host, run);

    /// Has Windows apply its policies.
    "lgpo_reg.refresh_policy" Refresh => refresh_policy(given, host, run);
}

fn described(data: &Data) -> Map {
    map! { "data" => value_of(data), "type" => type_name(data) }
}

fn shown(entry: Option<&Entry>) -> Map {
    let removal = |entry: &Entry| map! { "data" => &entry.name, "type" => "REG_SZ" };
    entry
        .map(|entry| if entry.is_removal() { removal(entry) } else { described(&entry.data) })
        .unwrap_or_default()
}

fn values_of(entries: &[Entry], key: &str) -> Map {
    let own = entries.iter().filter(|entry| same(&entry.key, key));
    own.map(|entry| (&entry.name, described(&entry.data))).collect()
}

fn read_reg_pol(given: ReadAll, host: &Reader) -> Result<impl Reply> {
    let entries = given.policy_class.read(host)?;
    Ok(entries.iter().map(|entry| (&entry.key, values_of(&entries, &entry.key))).collect::<Map>())
}

fn get_key(given: GetKey, host: &Reader) -> Result<impl Reply> {
    Ok(values_of(&given.policy_class.read(host)?, &given.key))
}

fn get_value(given: Named, host: &Reader) -> Result<impl Reply> {
    Ok(shown(
        given.options.policy_class.read(host)?.iter().rfind(|it| it.is_about(&given.key, &given.v_name)),
    ))
}

fn set_value(given: SetValue, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    let SetValue { key, v_name: name, v_data, v_type, options } = given;
    Steps::perform_checked(&Present { name, key, v_data, v_type, options }, host, run)
}

fn disable_value(
    Named { key, v_name: name, options }: Named,
    host: &Writer,
    run: &dyn Run,
) -> Result<impl Reply> {
    Steps::perform_checked(&Disabled { name, key, options }, host, run)
}

fn delete_value(
    Named { key, v_name: name, options }: Named,
    host: &Writer,
    run: &dyn Run,
) -> Result<impl Reply> {
    Steps::perform_checked(&Absent { value: Disabled { name, key, options } }, host, run)
}

fn refresh_policy(given: Refresh, host: &Writer, run: &dyn Run) -> Result<impl Reply> {
    Steps::perform_checked(&given, host, run)
}

fn gpupdate() -> Command {
    // It would ask whether to log off.
    Command::new("gpupdate").stdin("N\r\nN\r\n")
}

fn is_domain_controller(host: &Reader) -> Result<bool> {
    let key = Key::new(Hive::LocalMachine, r"SYSTEM\CurrentControlSet\Control\ProductOptions");
    Ok(host
        .registry_value(&key, "ProductType")?
        .and_then(|it| it.as_text())
        .is_some_and(|it| same(&it, "LanmanNT")))
}

fn plan(host: &Reader, (key, name): (&str, &str), wanted: Option<Entry>, options: &Options) -> Result<Steps> {
    let (class, mut plan) = (options.policy_class, Steps::new(format!(r"The policy for {key}\{name}")));
    let now = Vec::from_iter(class.read(host)?.into_iter().filter(|entry| entry.is_about(key, name)));
    let data = wanted.clone().filter(|entry| !entry.is_removal()).map(|entry| entry.data);
    if now != wanted.as_slice() {
        let changes = map! { "pol" => old_and_new(shown(now.last()), shown(wanted.as_ref())) };
        let (key, name) = (key.to_owned(), name.to_owned());
        plan = plan.step("changed", changes, move |host| {
            class.edit(host, &|entry| entry.is_about(&key, &name), wanted.as_slice())
        });
    }
    let (key, name) = (Key::new(Hive::LocalMachine, key), name.to_owned());
    if class == Class::Machine && options.write_registry.unwrap_or(!is_domain_controller(host)?) {
        let [old, new] = [&host.registry_value(&key, &name)?, &data].map(|it| it.as_ref().map(described));
        if old != new {
            plan = plan.step("put into the registry", map! { "reg" => old_and_new(old, new) }, move |host| {
                host.set_registry_value(&key, &name, data.as_ref())
            });
        }
    }
    Ok(if options.refresh_policy && !plan.is_empty() {
        plan.running("applied", Map::new(), gpupdate())
    } else {
        plan
    })
}

impl Present {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        let wanted = Entry::new(&self.key, &self.name, Some(data_of(&self.v_data, &self.v_type)?));
        plan(host, (&self.key, &self.name), Some(wanted), &self.options)
    }
}

impl Disabled {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        plan(host, (&self.key, &self.name), Some(Entry::new(&self.key, &self.name, None)), &self.options)
    }
}

impl Absent {
    fn steps(&self, host: &Reader) -> Result<Steps> {
        plan(host, (&self.value.key, &self.value.name), None, &self.value.options)
    }
}

impl Refresh {
    fn steps(&self, _: &Reader) -> Result<Steps> {
        Ok(Steps::new("The group policy")
            .running("applied", map! { "refreshed" => true }, gpupdate())
            .repeating(true))
    }
}

by_steps!(Present, Disabled, Absent, Refresh);
