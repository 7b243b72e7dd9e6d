//! `host.*`: names in the hosts file.

mod functions;

use crate::arguments::arguments;
use crate::contract::{Apply, Family, Inspect, Platform, State, StateEntry, Verdict, old_and_new, undoable};
use crate::error::{Result, error};
use crate::system::settings::hosts::{Hosts, same_address};
use crate::value::{Map, map};

pub(super) static FAMILY: Family = Family {
    states: STATES,
    functions: &[functions::FUNCTIONS],
    platform: Platform::Both,
    settings: &["hosts.file"],
    ..Family::DEFAULT
};

static STATES: &[StateEntry] =
    &[undoable::<Absent>("host.absent"), undoable::<Only>("host.only"), undoable::<Present>("host.present")];

/// The edited file, and what to report.
type Edit = (Hosts, Map);

fn save((hosts, changes): Edit, on: &mut Apply) -> Result<()> {
    hosts.file.save_public(on.host)?;
    on.changes = changes;
    Ok(())
}

fn require_some(addresses: &[String]) -> Result<()> {
    if addresses.is_empty() {
        Err(error!("`ip` is required").hint("give an address, or a list"))
    } else {
        Ok(())
    }
}

arguments! {
    /// Gives an address a name in the hosts file.
    struct Present {
        /// The name.
        name: String,
        /// An address, or a list.
        ip: Vec<String>,
        /// A comment for its line.
        comment: String = "",
        /// Take the name from every other address.
        clean: bool = false,
    }
}

impl Present {
    fn other_addresses(&self, hosts: &Hosts) -> Vec<String> {
        let mut others = hosts.addresses_of(&self.name);
        others.retain(|other| !self.ip.iter().any(|own| same_address(own, other)));
        others
    }

    fn caution(&self, hosts: &Hosts) -> Option<String> {
        let others = Some(self.other_addresses(hosts).join(", ")).filter(|others| !others.is_empty())?;
        Some(format!("{} is also the name of {others}: add that to `ip`, or set `clean: True`", self.name))
    }
}

impl State for Present {
    type Change = Edit;

    fn check(&self, on: &Inspect) -> Result<Verdict<Edit>> {
        require_some(&self.ip)?;
        let (name, mut hosts) = (&self.name, Hosts::load(on.host, on.run.text_setting("hosts.file")?)?);
        let [mut added, mut commented, mut removed] = [Map::new(), Map::new(), Map::new()];
        for address in &self.ip {
            if hosts.add(address, name)? {
                added.set(address, vec![name]);
            }
            if !self.comment.is_empty() && hosts.set_comment(address, Some(name), &self.comment)? {
                commented.set(address, vec![&self.comment]);
            }
        }
        for address in self.other_addresses(&hosts).iter().filter(|_| self.clean) {
            hosts.remove(address, name);
            removed.set(address, vec![name]);
        }
        let changes = [("added", added), ("comment_added", commented), ("removed", removed)];
        let changes: Map = changes.into_iter().filter(|(_, entries)| !entries.is_empty()).collect();
        if changes.is_empty() {
            let caution = self.caution(&hosts).map(|caution| format!(". {caution}")).unwrap_or_default();
            return Ok(Verdict::in_place(format!("Host {name} is already present{caution}")));
        }
        hosts.file.bytes()?;
        let comment = format!("Host {name} would be set to {}", self.ip.join(", "));
        Ok(Verdict::change((hosts, changes.clone()), comment, changes))
    }

    fn apply(&self, edit: Edit, on: &mut Apply) -> Result<String> {
        on.warnings.extend(self.caution(&edit.0));
        save(edit, on).map(|()| format!("Host {} was set to {}", self.name, self.ip.join(", ")))
    }
}

arguments! {
    /// Takes a name from an address in the hosts file.
    struct Absent {
        /// The name.
        name: String,
        /// An address, or a list.
        ip: Vec<String>,
    }
}

impl State for Absent {
    type Change = Edit;

    fn check(&self, on: &Inspect) -> Result<Verdict<Edit>> {
        require_some(&self.ip)?;
        let (name, mut hosts) = (&self.name, Hosts::load(on.host, on.run.text_setting("hosts.file")?)?);
        let had: Vec<_> = self.ip.iter().map(String::as_str).filter(|ip| hosts.remove(ip, name)).collect();
        if had.is_empty() {
            return Ok(Verdict::in_place(format!("Host {name} is already absent")));
        }
        let (comment, changes) =
            (format!("Host {name} would be taken from {}", had.join(", ")), map! { "host" => name });
        Ok(Verdict::change((hosts, changes.clone()), comment, changes))
    }

    fn apply(&self, edit: Edit, on: &mut Apply) -> Result<String> {
        save(edit, on).map(|()| format!("Host {} was removed", self.name))
    }
}

arguments! {
    /// Gives an address exactly these names in the hosts file.
    struct Only {
        /// The address.
        name: String,
        /// Its names, the canonical one first. `[]` removes the address.
        hostnames: Option<Vec<String>>,
    }
}

impl State for Only {
    type Change = Edit;

    fn check(&self, on: &Inspect) -> Result<Verdict<Edit>> {
        let given = self
            .hostnames
            .as_ref()
            .ok_or_else(|| error!("`hostnames` is required").hint("give `[]` for none"))?;
        let names: Vec<_> =
            given.iter().flat_map(|names| names.split_whitespace()).map(String::from).collect();
        let (address, mut hosts) = (&self.name, Hosts::load(on.host, on.run.text_setting("hosts.file")?)?);
        let (old, new) = (hosts.names_of(address).join(" "), names.join(" "));
        hosts.set(address, &names)?;
        if old.eq_ignore_ascii_case(&new) {
            return Ok(Verdict::in_place(format!("{address} already has these names")));
        }
        let changes = map! { address => old_and_new(old, new) };
        Ok(Verdict::change(
            (hosts, changes.clone()),
            format!("The names of {address} would be replaced"),
            changes,
        ))
    }

    fn apply(&self, edit: Edit, on: &mut Apply) -> Result<String> {
        save(edit, on).map(|()| format!("The names of {} were replaced", self.name))
    }
}
