//! `system.*`: the name, the description and the domain of a Windows machine.

use super::functions;
use crate::system::machine::meaningless;
use crate::value::{Value, map};

functions! {
    /// The name that the machine has now.
    "system.get_hostname" GetHostname {} => |_, host, _| Ok(host.kernel().hostname);

    /// The name that the machine will have after a restart, or `None` if that is its present one.
    "system.get_pending_computer_name" GetPendingName {} => |_, host, _| host.pending_computer_name();

    /// Renames the machine from its next start on.
    "system.set_computer_name" | "system.set_hostname" SetName {
        /// The name, without a domain.
        name: String,
    } => |given, host, _| {
        host.rename_computer(&given.name)?;
        let mut names = map! { "Current" => host.kernel().hostname };
        names.extend(host.pending_computer_name()?.into_iter().flat_map(|name| map! { "Pending" => name }));
        Ok(map! { "Computer Name" => names })
    };

    /// The machine's description.
    "system.get_computer_desc" GetDescription {} => |_, host, _| host.computer_description();

    /// Sets the machine's description.
    "system.set_computer_desc" SetDescription {
        /// The description.
        desc: String,
    } => |given, host, _| host.describe_computer(&given.desc).map(|()| map! { "Computer Description" => given.desc });

    /// The machine's `Domain` or, if it is in none, its `Workgroup`.
    "system.get_domain_workgroup" GetMembership {} => |_, host, _| {
        let facts = host.windows_facts().ok_or_else(|| meaningless("a workgroup"))?;
        let (name, kind) = facts.membership.unwrap_or_default();
        Ok(map! { if kind == "Domain" { kind } else { "Workgroup" } => Value::from(name) })
    };
}
