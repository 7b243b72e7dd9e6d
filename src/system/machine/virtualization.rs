//! The container or hypervisor around this machine, by the signs that systemd-detect-virt goes by.

use super::{exists, read};
use crate::system::Reader;

/// Salt's `virtual` and `virtual_subtype`.
type Kind = (&'static str, Option<&'static str>);

/// A text in the firmware's vendor or product, and what it means. The first match wins.
const FIRMWARE_SIGNS: &[(&str, Kind)] = &[
    ("Amazon EC2", ("Nitro", Some("Amazon EC2"))),
    ("Google", ("gce", None)),
    ("RHEV Hypervisor", ("kvm", Some("rhev"))),
    ("oVirt", ("kvm", Some("ovirt"))),
    ("Nutanix AHV", ("kvm", Some("Nutanix AHV"))),
    ("VirtualBox", ("VirtualBox", None)),
    ("VMware", ("VMware", None)),
    ("Microsoft Corporation Virtual Machine", ("VirtualPC", None)),
    ("Parallels", ("Parallels", None)),
    ("BHYVE", ("bhyve", None)),
    ("HVM domU", ("xen", Some("Xen HVM DomU"))),
    ("KVM", ("kvm", None)),
    ("OpenStack", ("kvm", None)),
    ("QEMU", ("kvm", None)),
    ("Bochs", ("kvm", None)),
];

impl Reader {
    pub fn virtualization(&self) -> Kind {
        container().or_else(|| self.hypervisor()).unwrap_or(("physical", None))
    }

    fn hypervisor(&self) -> Option<Kind> {
        let firmware =
            ["sys_vendor", "product_name"].map(|field| self.firmware(field).unwrap_or_default()).join(" ");
        if let Some((_, kind)) = FIRMWARE_SIGNS.iter().find(|(sign, _)| firmware.contains(sign)) {
            return Some(*kind);
        }
        if read("/sys/hypervisor/type").as_deref() == Some("xen") {
            let controls = read("/proc/xen/capabilities").is_some_and(|rights| rights.contains("control_d"));
            return Some(("xen", Some(if controls { "Xen Dom0" } else { "Xen PV DomU" })));
        }
        let clocks = read("/sys/devices/system/clocksource/clocksource0/available_clocksource")?;
        clocks.contains("kvm-clock").then_some(("kvm", None))
    }
}

fn container() -> Option<Kind> {
    if exists("/proc/vz") {
        return Some((if exists("/proc/vz/version") { "openvzhn" } else { "openvzve" }, None));
    }
    let from_init = || {
        let environment = read("/proc/1/environ")?;
        environment.split('\0').find_map(|pair| pair.strip_prefix("container=")).map(str::to_owned)
    };
    match read("/run/systemd/container").or_else(from_init).as_deref() {
        Some("lxc" | "lxc-libvirt") => Some(("container", Some("LXC"))),
        Some("systemd-nspawn") => Some(("systemd-nspawn", None)),
        Some("podman") => Some(("container", Some("Podman"))),
        Some("docker") => Some(("container", Some("Docker"))),
        _ if exists("/run/.containerenv") => Some(("container", Some("Podman"))),
        _ if exists("/.dockerenv") => Some(("container", Some("Docker"))),
        _ => None,
    }
}
