//! The resources that are machines, and where each provider keeps their addresses.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::state::{Resource, State};
use crate::error::{Result, error};
use crate::inventory::cloud::Machine;
use crate::value::{Value, map};

/// Each field lists types or attribute paths, with spaces between them.
struct Provider {
    kinds: &'static str,
    public: &'static str,
    private: &'static str,
}

const PROVIDERS: &[Provider] = &[
    Provider {
        kinds: "openstack_compute_instance_v2",
        public: "network.*.floating_ip",
        private: "access_ip_v4 network.*.fixed_ip_v4 access_ip_v6 network.*.fixed_ip_v6",
    },
    Provider { kinds: "aws_instance", public: "public_ip ipv6_addresses.*", private: "private_ip" },
    Provider {
        kinds: "google_compute_instance google_compute_instance_from_template",
        public: "network_interface.*.access_config.*.nat_ip",
        private: "network_interface.*.network_ip",
    },
    Provider { kinds: "hcloud_server", public: "ipv4_address ipv6_address", private: "network.*.ip" },
    Provider {
        kinds: "digitalocean_droplet",
        public: "ipv4_address ipv6_address",
        private: "ipv4_address_private",
    },
    Provider {
        kinds: "yandex_compute_instance",
        public: "network_interface.*.nat_ip_address",
        private: "network_interface.*.ip_address",
    },
    Provider {
        kinds: "azurerm_linux_virtual_machine azurerm_windows_virtual_machine",
        public: "public_ip_address",
        private: "private_ip_address",
    },
    Provider { kinds: "libvirt_domain", public: "", private: "network_interface.*.addresses.*" },
    Provider { kinds: "proxmox_vm_qemu", public: "", private: "default_ipv4_address ssh_host" },
    Provider {
        kinds: "proxmox_virtual_environment_vm",
        public: "",
        private: "ipv4_addresses.*.* ipv6_addresses.*.*",
    },
];

/// Resources that give a machine an address: the type, the attribute that names the machine or its port, and
/// the address.
const ATTACHMENTS: &[(&str, &str, &str)] = &[
    ("openstack_compute_floatingip_associate_v2", "instance_id", "floating_ip"),
    ("openstack_networking_floatingip_associate_v2", "port_id", "floating_ip"),
    ("openstack_networking_floatingip_v2", "port_id", "address"),
    ("aws_eip_association", "instance_id", "public_ip"),
    ("aws_eip", "instance", "public_ip"),
    ("libvirt_domain_interface_addresses", "domain", "interfaces.*.addrs.*.addr"),
];

/// The grain, and the attribute that fills it. The `all_` ones also hold what was set outside Terraform.
const LABELS: [(&str, &str); 6] = [
    ("metadata", "all_metadata"),
    ("metadata", "metadata"),
    ("labels", "labels"),
    ("tags", "tags_all"),
    ("tags", "all_tags"),
    ("tags", "tags"),
];

pub(super) struct Found<'a> {
    resource: &'a Resource,
    pub machine: Machine,
}

pub(super) fn all(state: &State) -> Vec<Found<'_>> {
    let attached = attached(state);
    let mut found = Vec::new();
    for resource in state.resources.iter().filter(|resource| resource.is_managed) {
        let is_its = |provider: &&Provider| provider.kinds.split(' ').any(|kind| kind == resource.kind);
        let Some(provider) = PROVIDERS.iter().find(is_its) else { continue };
        let texts = |paths: &str| -> Vec<String> {
            let found = paths.split_whitespace().flat_map(|path| resource.texts(path));
            found.map(|text| text.trim_matches(['[', ']']).to_owned()).collect()
        };
        let handles = texts("id uuid name network.*.port network.*.mac");
        let mut public: Vec<_> =
            handles.iter().filter_map(|handle| attached.get(handle)).flatten().cloned().collect();
        public.extend(texts(provider.public));
        let mut machine = Machine { public, private: texts(provider.private), ..Machine::default() };
        for (grain, attribute) in LABELS {
            match resource.attributes.get(attribute) {
                _ if machine.grains.contains_key(grain) => {}
                // Proxmox writes its tags as one string.
                Some(Value::Str(tags)) => {
                    machine.label(grain, &tags.split_terminator([';', ',']).collect::<Value>())
                }
                labels => machine.label(grain, &labels.into()),
            }
        }
        machine.grains.set("terraform", map! { "address" => &resource.address, "type" => &resource.kind });
        found.push(Found { resource, machine });
    }
    found
}

/// The addresses that other resources attach, by whatever names the machine.
fn attached(state: &State) -> HashMap<String, Vec<String>> {
    let mut attached = HashMap::<_, Vec<_>>::new();
    for (kind, owner, address) in ATTACHMENTS {
        for resource in state.resources.iter().filter(|resource| resource.kind == *kind) {
            if let Some(owner) = resource.text(owner) {
                attached.entry(owner).or_default().extend(resource.texts(address));
            }
        }
    }
    // A port that OpenStack made by itself is tied to its machine only by a data source.
    for port in state.resources.iter().filter(|resource| resource.kind == "openstack_networking_port_v2") {
        let addresses = port.text("id").and_then(|id| attached.get(&id).cloned()).unwrap_or_default();
        for owner in ["device_id", "mac_address"].into_iter().filter_map(|key| port.text(key)) {
            attached.entry(owner).or_default().extend(addresses.clone());
        }
    }
    attached
}

/// A machine goes by its name or, if that is missing or shared, by its place in the configuration.
pub(super) fn with_ids(found: Vec<Found>) -> Result<IndexMap<String, Machine>> {
    let name = |found: &Found| found.resource.text("name").or_else(|| found.resource.text("tags.Name"));
    let mut bearers = HashMap::<_, usize>::new();
    found.iter().for_each(|found| *bearers.entry(name(found)).or_default() += 1);
    let mut machines = IndexMap::new();
    for found in found {
        let own = name(&found).filter(|_| bearers.get(&name(&found)) == Some(&1));
        let id = own.unwrap_or_else(|| id_by_address(found.resource));
        if machines.insert(id.clone(), found.machine).is_some() {
            return Err(error!("two machines would have the id '{id}'").hint("give each a name of its own"));
        }
    }
    Ok(machines)
}

/// `module.eu.aws_instance.web[0]` becomes `eu-web-0`.
fn id_by_address(resource: &Resource) -> String {
    let parts = resource.address.split(['.', '[', ']', '"']);
    parts.filter(|part| !["", "module", &resource.kind].contains(part)).collect::<Vec<_>>().join("-")
}
