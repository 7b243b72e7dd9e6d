//! Processors, memory, firmware and disks.

use super::{exists, read};
use crate::system::Reader;

#[derive(Default)]
pub(crate) struct Processors {
    pub count: usize,
    pub model: Option<String>,
    pub flags: Vec<String>,
}

pub(crate) struct Disk {
    pub name: String,
    pub spins: bool,
}

#[cfg(unix)]
fn fields(table: &str) -> impl Iterator<Item = (&str, &str)> {
    table.lines().filter_map(|line| line.split_once(':')).map(|(key, value)| (key.trim(), value.trim()))
}

impl Reader {
    #[cfg(unix)]
    pub fn processors(&self) -> Processors {
        let table = read("/proc/cpuinfo").unwrap_or_default();
        let (mut count, mut model, mut flags) = (0, None, "");
        for (key, value) in fields(&table) {
            match key {
                "processor" => count += 1,
                "# processors" => count = value.parse().unwrap_or(count),
                "vendor_id" | "model name" | "cpu" => model = Some(value),
                "flags" | "Features" => flags = value,
                _ => {}
            }
        }
        Processors {
            count,
            model: model.map(Into::into),
            flags: flags.split_whitespace().map(Into::into).collect(),
        }
    }

    /// The lines of /proc/meminfo; all but the counts of pages are in KiB.
    #[cfg(unix)]
    pub fn memory(&self) -> Vec<(String, u64)> {
        let table = read("/proc/meminfo").unwrap_or_default();
        let amount = |value: &str| value.split(' ').next()?.parse().ok();
        fields(&table).filter_map(|(key, value)| Some((key.to_owned(), amount(value)?))).collect()
    }

    /// A DMI field, such as `sys_vendor`.
    #[cfg(unix)]
    pub fn firmware(&self, field: &str) -> Option<String> {
        read(format!("/sys/class/dmi/id/{field}"))
    }

    /// `None` unless the machine booted by UEFI; else whether Secure Boot is on.
    pub fn secure_boot(&self) -> Option<bool> {
        const VARIABLE: &str = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c";
        exists("/sys/firmware/efi").then(|| std::fs::read(VARIABLE).is_ok_and(|value| value.ends_with(&[1])))
    }

    /// Block devices that are backed by hardware, sorted by name.
    pub fn disks(&self) -> Vec<Disk> {
        let entries = std::fs::read_dir("/sys/block").into_iter().flatten().flatten();
        let mut disks: Vec<_> = entries
            .filter(|entry| {
                entry.path().read_link().is_ok_and(|device| !device.starts_with("../devices/virtual"))
            })
            .filter_map(|entry| {
                let spins = read(entry.path().join("queue/rotational"))? == "1";
                Some(Disk { name: entry.file_name().into_string().ok()?, spins })
            })
            .collect();
        disks.sort_by(|a, b| a.name.cmp(&b.name));
        disks
    }
}
