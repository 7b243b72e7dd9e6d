//! `disk.*`: how full file systems are, and what block devices hold.

use crate::contract::{Family, Reply, functions};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::process::Command;
use crate::value::{Map, Value, map};

const SPACE: [&str; 4] = ["1K-blocks", "used", "available", "capacity"];

pub(super) static FAMILY: Family = Family { functions: &[FUNCTIONS], ..Family::DEFAULT };

functions! {
    /// The size and use of each mounted file system, in KiB.
    "disk.usage" Usage {
        /// Letters of `df`'s flags `a`, `h`, `H`, `k` and `l`.
        args: String = "",
    } => disk_usage(given, host);

    /// The inodes of each mounted file system.
    "disk.inodeusage" InodeUsage {
        /// Letters of `df`'s flags `a`, `h`, `H`, `k` and `l`.
        args: String = "",
    } => inodeusage(given, host);

    /// How full each mounted file system is.
    "disk.percent" Percent {
        /// Only this mount point.
        args: Option<String>,
    } => percent(given, host);

    /// The `UUID`, `LABEL`, `TYPE` and other tags of each block device.
    "disk.blkid" Blkid {
        /// Only this device.
        device: Option<String>,
        /// Only those with this tag, such as `TYPE=ext4`.
        token: Option<String>,
    } => blkid(given, host);

    /// The type of the file system on a device, or an empty string.
    "disk.fstype" FileSystemType {
        /// The device.
        device: String,
    } => fstype(given, host);
}

fn disk_usage(given: Usage, host: &Reader) -> Result<impl Reply> {
    usage(host, &given.args, "k", SPACE)
}

fn inodeusage(given: InodeUsage, host: &Reader) -> Result<impl Reply> {
    usage(host, &given.args, "i", ["inodes", "used", "free", "use"])
}

fn percent(given: Percent, host: &Reader) -> Result<impl Reply> {
    let usage = usage(host, "", "k", SPACE)?;
    let mut all: Map = usage.iter().map(|(mount, usage)| (mount, usage.get("capacity"))).collect();
    Ok(given
        .args
        .map_or(Value::from(all.clone()), |mount| all.take(&mount).unwrap_or_else(|| Map::new().into())))
}

fn blkid(given: Blkid, host: &Reader) -> Result<impl Reply> {
    let mut devices = host.block_devices(given.device.as_deref())?;
    if let Some(token) = given.token.filter(|_| given.device.is_none()) {
        devices.retain(|device| device.has_tag(&token));
    }
    Ok(devices.into_iter().map(|device| (device.path, Map::from_iter(device.tags))).collect::<Map>())
}

fn fstype(given: FileSystemType, host: &Reader) -> Result<impl Reply> {
    Ok(host
        .block_devices(Some(&given.device))?
        .pop()
        .and_then(|mut it| it.tags.shift_remove("TYPE"))
        .unwrap_or_default())
}

fn usage(host: &Reader, flags: &str, unit: &str, columns: [&str; 4]) -> Result<Map> {
    if let Some(flag) = flags.chars().find(|flag| !"ahHkl".contains(*flag)) {
        return Err(error!("`args` has the flag '{flag}'").hint("use a, h, H, k or l"));
    }
    // df also fails when it lists all but one file system that it may not read.
    let output = host.query(&Command::new("df").arg(format!("-P{unit}{flags}")))?;
    let rows: Map = output.stdout.lines().skip(1).filter_map(|line| usage_row(line, columns)).collect();
    if rows.is_empty() && !output.succeeded() { Err(output.failure()) } else { Ok(rows) }
}

/// The device and the mount point may both have spaces in them.
fn usage_row(line: &str, columns: [&str; 4]) -> Option<(String, Map)> {
    let words: Vec<_> = line.split_whitespace().collect();
    let share = words.iter().skip(4).position(|word| word.ends_with('%') || *word == "-")? + 4;
    let mut row = map! { "filesystem" => words[..share - 3].join(" ") };
    row.extend(Map::from_iter(columns.into_iter().zip(words[share - 3..].iter().copied())));
    Some((words[share + 1..].join(" "), row))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_with_spaces_survive() {
        let (mount, row) = usage_row("//nas/my share  100  25  75  25% /mnt/my share", SPACE).unwrap();
        assert_eq!(
            (&*mount, row.text("filesystem"), row.text("used")),
            ("/mnt/my share", Some("//nas/my share"), Some("25"))
        );
    }
}
