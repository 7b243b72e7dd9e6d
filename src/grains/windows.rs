//! The grains of a Windows host, with the values that Salt gets from WMI.

use super::known;
use crate::system::Reader;
use crate::system::machine::{Kernel, WindowsFacts};
use crate::value::{Map, Value, map};

/// The registry goes on saying "Windows 10" in later desktop versions.
const FIRST_BUILD_OF_11: u32 = 22000;

/// A text in the firmware's maker, version or product; `virtual`; and `virtual_subtype`. The first match wins.
const FIRMWARE_SIGNS: &[(&str, &str, Option<&str>)] = &[
    ("QEMU", "kvm", None),
    ("VRTUAL", "HyperV", None),
    ("HVM domU", "Xen", Some("HVM domU")),
    ("Xen", "Xen", None),
    ("AMAZON", "EC2", None),
    ("Bochs", "kvm", None),
    ("oVirt", "kvm", Some("oVirt")),
    ("RHEV Hypervisor", "kvm", Some("rhev")),
    ("VirtualBox", "VirtualBox", None),
    ("VMware", "VMware", None),
    ("A M I", "VirtualPC", None),
    ("Virtual Machine", "VirtualPC", None),
    ("OpenStack", "OpenStack", None),
    ("Parallels", "Parallels", None),
    ("AHV", "kvm", Some("Nutanix AHV")),
    ("CloudStack", "kvm", Some("cloudstack")),
];

pub(super) fn grains(host: &Reader, kernel: &Kernel, facts: WindowsFacts) -> Map {
    let (maker, product) = (host.firmware("SystemManufacturer"), host.firmware("SystemProductName"));
    let is_sign =
        |sign: &str| [&maker, &facts.bios, &product].into_iter().flatten().any(|it| it.contains(sign));
    let sign = FIRMWARE_SIGNS.iter().find(|(sign, ..)| is_sign(sign));
    let (processors, memory) = (host.processors(), host.memory());
    let (domain, domain_type) = facts.membership.unzip();
    let mut grains = release(&facts.product, facts.build);
    grains.extend(map! {
        "os" => "Windows",
        "os_family" => "Windows",
        "osmanufacturer" => "Microsoft Corporation",
        "osversion" => &kernel.version,
        "osservicepack" => (facts.service_pack > 0).then(|| format!("SP{}", facts.service_pack)),
        "init" => "Windows",
        "ps" => "tasklist.exe",
        "num_cpus" => processors.count,
        "cpu_model" => processors.model,
        "mem_total" => super::mebibytes(&memory, "MemTotal"),
        "manufacturer" => maker,
        "productname" => product,
        "biosversion" => host.firmware("BIOSVersion"),
        "biosstring" => facts.bios,
        "motherboard" => map! { "productname" => host.firmware("BaseBoardProduct"), "serialnumber" => () },
        "virtual" => sign.map_or("physical", |(_, kind, _)| kind),
        "timezone" => facts.time_zone,
        "windowsdomain" => domain,
        "windowsdomaintype" => domain_type,
        "locale_info" => map! {
            "defaultlanguage" => facts.locale.map(|name| name.replace('-', "_")),
            "defaultencoding" => format!("cp{}", facts.code_page),
            "detectedencoding" => "utf-8",
            "timezone" => host.time_zone(),
        },
    });
    grains.extend(known(map! { "virtual_subtype" => sign.and_then(|(.., subtype)| *subtype) }));
    grains
}

fn release(product: &str, build: u32) -> Map {
    let mut name = format!("Microsoft {}", product.trim_start_matches("Microsoft "));
    if build >= FIRST_BUILD_OF_11 {
        name = name.replace("Windows 10", "Windows 11");
    }
    let is_number = |word: &&str| word.starts_with(|first: char| first.is_ascii_digit());
    let number = name.split(' ').find(is_number);
    let (release, parts) = if name.contains("Server") {
        // The half-yearly releases have no year in their name.
        let year = number.unwrap_or("2019");
        match name.split(' ').any(|word| word == "R2") {
            true => (format!("{year}ServerR2"), format!("{year}.2")),
            false => (format!("{year}Server"), year.to_owned()),
        }
    } else {
        let number = number.unwrap_or("Unknown");
        (number.to_owned(), number.to_owned())
    };
    map! {
        "osfinger" => format!("Windows-{release}"),
        "osrelease" => release,
        "osrelease_info" => Value::from(super::version_parts(&parts)),
        "osfullname" => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_have_salts_names() {
        for (product, build, finger, parts) in [
            ("Windows Server 2025 Standard", 26100, "Windows-2025Server", vec![2025]),
            ("Windows Server 2012 R2 Datacenter", 9600, "Windows-2012ServerR2", vec![2012, 2]),
            ("Windows Server Datacenter", 19041, "Windows-2019Server", vec![2019]),
            ("Windows 10 Enterprise LTSC 2021", 19044, "Windows-10", vec![10]),
            ("Windows 10 Pro", 22631, "Windows-11", vec![11]),
        ] {
            let grains = release(product, build);
            assert_eq!((grains.text("osfinger"), &grains["osrelease_info"]), (Some(finger), &parts.into()));
        }
    }
}
