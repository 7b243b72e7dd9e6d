//! `system.*`: the name of a Windows machine, and whether it waits for a restart.

pub(crate) mod platform;

use super::functions;
use crate::error::Result;
use crate::system::Reader;
use crate::system::machine::meaningless;
use crate::system::registry::{Hive, Key};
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

    /// Whether an update, a file in use, a new name or joining a domain waits for a restart.
    "system.get_pending_reboot" GetPendingReboot {} => |_, host, _| awaits_restart(host);
}

fn awaits_restart(host: &Reader) -> Result<bool> {
    const KEYS: [&str; 4] = [
        r"SOFTWARE\Microsoft\Windows\CurrentVersion\WindowsUpdate\Auto Update\RebootRequired",
        r"SOFTWARE\Microsoft\Windows\CurrentVersion\Component Based Servicing\RebootPending",
        r"SYSTEM\CurrentControlSet\Services\Netlogon\JoinDomain",
        r"SYSTEM\CurrentControlSet\Services\Netlogon\AvoidSpnSet",
    ];
    let mut awaits = host.pending_computer_name()?.is_some();
    for path in KEYS {
        awaits |= host.registry_key_exists(&Key::new(Hive::LocalMachine, path))?;
    }
    let sessions = Key::new(Hive::LocalMachine, r"SYSTEM\CurrentControlSet\Control\Session Manager");
    let renames = host.registry_value(&sessions, "PendingFileRenameOperations")?;
    Ok(awaits || renames.and_then(|data| data.as_texts()).is_some_and(|files| !files.is_empty()))
}
