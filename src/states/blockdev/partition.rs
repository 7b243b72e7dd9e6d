//! `partition.*`, through parted. Unlike in Salt, a call fails if parted does.

use crate::contract::{Reply, functions};
use crate::error::{Result, error};
use crate::system::files::Kind;
use crate::system::process::Command;
use crate::system::{Reader, Writer};
use crate::value::{Map, map};

functions! {
    /// A disk's table of partitions.
    "partition.list" List {
        /// The disk.
        device: String,
        /// Such as `MiB`.
        unit: String = "compact",
    } => list(given, host);

    /// Whether there is such a block device.
    "partition.exists" Exists {
        /// Its path.
        device: String = "",
    } => exists(given, host);

    /// What parted says of a partition's alignment.
    "partition.align_check" AlignCheck {
        /// The disk.
        device: String,
        /// `minimal` or `optimal`.
        part_type: String,
        /// The partition's number.
        partition: u32,
    } => align_check(given, host);

    /// Gives a disk an empty table.
    "partition.mklabel" MakeLabel {
        /// The disk.
        device: String,
        /// Such as `gpt`.
        label_type: String,
        /// Destroy the partitions or the file system that it holds.
        force: bool = false,
    } => mklabel(given, host);

    /// Adds a partition.
    "partition.mkpart" MakePart {
        /// The disk.
        device: String,
        /// `primary`, `logical` or `extended`.
        part_type: String,
        /// The file system that it is meant for.
        fs_type: Option<String>,
        /// Such as `0%`.
        start: String,
        /// Such as `10GiB`.
        end: String,
    } => mkpart(given, host);

    /// Removes a partition.
    "partition.rm" Remove {
        /// The disk.
        device: String,
        /// The partition's number.
        minor: u32,
    } => rm(given, host);

    /// Switches a partition's flag.
    "partition.set" Set {
        /// The disk.
        device: String,
        /// The partition's number.
        minor: u32,
        /// Such as `lvm`.
        flag: String,
        /// `on` or `off`.
        state: bool,
    } => set(given, host);
}

/// parted splits its arguments again, so one with a space could bring a command of its own.
fn parted(host: &Reader, device: &str, words: &[&str]) -> Result<Command> {
    host.require_program("parted", "parted")?;
    if !device.starts_with('/') || host.followed(device)?.is_none() {
        return Err(error!("there is no device {device}").hint("check the path"));
    }
    if let Some(word) = words.iter().find(|word| word.is_empty() || word.contains(char::is_whitespace)) {
        return Err(error!("'{word}' is not one word").hint("write it without spaces"));
    }
    Ok(Command::new("parted").args(["--machine", "--script", "--", device]).args(words))
}

fn change(host: &Writer, device: &str, words: &[&str]) -> Result<Vec<String>> {
    let output = host.execute(&parted(host, device, words)?)?.checked()?;
    Ok(output.stdout.lines().map(String::from).collect())
}

fn table(host: &Reader, device: &str, unit: &str) -> Result<(Map, Map)> {
    const DISK: [&str; 8] = [
        "disk",
        "size",
        "interface",
        "logical sector",
        "physical sector",
        "partition table",
        "model",
        "disk flags",
    ];
    const PART: [&str; 7] = ["number", "start", "end", "size", "file system", "name", "flags"];
    // It fails for a disk without a table, and describes it all the same.
    let output = host.query(&parted(host, device, &["unit", unit, "print"])?)?;
    let mut rows = output.stdout.lines().skip(1).map(|line| line.trim_end_matches(';').split(':'));
    let disk = DISK.into_iter().zip(rows.next().ok_or_else(|| output.failure())?).collect();
    let columns = PART.into_iter().filter(|name| unit != "chs" || *name != "size");
    let parts = rows.map(|row| (row.clone().next(), columns.clone().zip(row).collect::<Map>()));
    Ok((disk, parts.collect()))
}

fn list(given: List, host: &Reader) -> Result<impl Reply> {
    let (disk, partitions) = table(host, &given.device, &given.unit)?;
    Ok(map! { "info" => disk, "partitions" => partitions })
}

fn exists(given: Exists, host: &Reader) -> Result<impl Reply> {
    let found = given.device.starts_with('/').then(|| host.followed(&given.device)).transpose()?;
    Ok(found.flatten().is_some_and(|entry| entry.kind == Kind::BlockDevice))
}

fn align_check(given: AlignCheck, host: &Reader) -> Result<impl Reply> {
    let words = ["align-check", &given.part_type, &given.partition.to_string()];
    let output = host.query(&parted(host, &given.device, &words)?)?;
    if !output.stderr.is_empty() {
        return Err(output.failure());
    }
    Ok(vec![format!("{} {}aligned", given.partition, if output.succeeded() { "" } else { "not " })])
}

fn mklabel(given: MakeLabel, host: &Writer) -> Result<impl Reply> {
    let MakeLabel { device, label_type, force } = given;
    let (disk, partitions) = table(host, &device, "compact")?;
    let is_empty_table = partitions.is_empty() && disk.text("partition table") != Some("unknown");
    if let Some(content) = host.content_of(&device)?.filter(|_| !force && !is_empty_table) {
        return Err(error!("{device} holds {content}").hint("give force=True to destroy that"));
    }
    change(host, &device, &["mklabel", &label_type])
}

fn mkpart(given: MakePart, host: &Writer) -> Result<impl Reply> {
    let kind =
        ["mkpart", &given.part_type].into_iter().chain(given.fs_type.as_deref().filter(|it| !it.is_empty()));
    change(host, &given.device, &Vec::from_iter(kind.chain([&*given.start, &given.end])))
}

fn rm(given: Remove, host: &Writer) -> Result<impl Reply> {
    change(host, &given.device, &["rm", &given.minor.to_string()])
}

fn set(given: Set, host: &Writer) -> Result<impl Reply> {
    change(
        host,
        &given.device,
        &["set", &given.minor.to_string(), &given.flag, if given.state { "on" } else { "off" }],
    )
}
