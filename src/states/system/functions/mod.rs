//! `system.*`: the name, the description and the domain of a Windows machine.

pub(crate) mod reboot;
pub(crate) mod time;

use crate::contract::{Reply, functions};
use crate::error::Result;
use crate::system::machine::meaningless;
use crate::system::{Reader, Writer};
use crate::value::{Value, map};

functions! {
    /// The name that the machine has now.
    "system.get_hostname" GetHostname {} => get_hostname(host);

    /// The name that the machine will have after a restart, or `None` if that is its present one.
    "system.get_pending_computer_name" GetPendingName {} => get_pending_computer_name(host);

    /// Renames the machine from its next start on.
    "system.set_computer_name" | "system.set_hostname" SetName {
        /// The name, without a domain.
        name: String,
    } => set_computer_name(given, host);

    /// The machine's description.
    "system.get_computer_desc" GetDescription {} => get_computer_desc(host);

    /// Sets the machine's description.
    "system.set_computer_desc" SetDescription {
        /// The description.
        desc: String,
    } => set_computer_desc(given, host);

    /// The machine's `Domain` or, if it is in none, its `Workgroup`.
    "system.get_domain_workgroup" GetMembership {} => get_domain_workgroup(host);
}

fn get_hostname(host: &Reader) -> Result<impl Reply> {
    Ok(host.kernel().hostname)
}

fn get_pending_computer_name(host: &Reader) -> Result<impl Reply> {
    host.pending_computer_name()
}

fn set_computer_name(given: SetName, host: &Writer) -> Result<impl Reply> {
    host.rename_computer(&given.name)?;
    let mut names = map! { "Current" => host.kernel().hostname };
    names.extend(host.pending_computer_name()?.into_iter().flat_map(|name| map! { "Pending" => name }));
    Ok(map! { "Computer Name" => names })
}

fn get_computer_desc(host: &Reader) -> Result<impl Reply> {
    host.computer_description()
}

fn set_computer_desc(given: SetDescription, host: &Writer) -> Result<impl Reply> {
    host.describe_computer(&given.desc).map(|()| map! { "Computer Description" => given.desc })
}

fn get_domain_workgroup(host: &Reader) -> Result<impl Reply> {
    let facts = host.windows_facts().ok_or_else(|| meaningless("a workgroup"))?;
    let (name, kind) = facts.membership.unwrap_or_default();
    Ok(map! { if kind == "Domain" { kind } else { "Workgroup" } => Value::from(name) })
}
