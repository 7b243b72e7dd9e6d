//! What templates ask about the machine: `status.*`, `disk.*`, `sysctl.get` and `alternatives.*`.

use chrono::{TimeDelta, Utc};

use super::functions;
use crate::error::{Result, error};
use crate::system::Reader;
use crate::system::process::Command;
use crate::value::{Map, Value, map};

functions! {
    /// How long the machine has been up, as `seconds`, `days`, `time`, `since_iso` and `since_t`.
    "status.uptime" Uptime {} => |_, host, _| {
        let seconds = known(host.uptime_seconds(), "its uptime")?;
        let since = Utc::now() - TimeDelta::seconds(seconds.into());
        Ok(map! {
            "seconds" => seconds,
            "since_iso" => since.format("%Y-%m-%dT%H:%M:%S%.6f").to_string(),
            "since_t" => since.timestamp(),
            "days" => seconds / 86_400,
            "time" => format!("{}:{}", seconds / 3600 % 24, seconds / 60 % 60),
        })
    };

    /// The load, as `1-min`, `5-min` and `15-min`.
    "status.loadavg" LoadAvg {} => |_, host, _| {
        Ok(["1-min", "5-min", "15-min"].into_iter().zip(known(host.load_averages(), "its load")?).collect::<Map>())
    };

    /// The kernel's account of memory, each line with `value` and `unit`.
    "status.meminfo" MemInfo {} => |_, host, _| {
        let described = |(name, amount): (String, u64)| {
            let mut line = map! { "value" => amount.to_string() };
            if !name.starts_with("HugePages_") {
                line.set("unit", "kB");
            }
            (name, line)
        };
        Ok(host.memory().into_iter().map(described).collect::<Map>())
    };

    /// The number of processors.
    "status.nproc" NProc {} => |_, host, _| Ok(host.processors().count);

    /// The kernel's version, as one line.
    "status.version" Version {} => |_, host, _| known(host.kernel_banner(), "its kernel's version");

    /// The size and use of each mounted file system, in KiB.
    "disk.usage" Usage {} lacks(args) => |_, host, _| usage(host);

    /// How full each mounted file system is.
    "disk.percent" Percent {
        /// Only this mount point.
        args: Option<String>,
    } => |given, host, _| {
        let mut all: Map = usage(host)?.iter().map(|(mount, usage)| (mount, usage.get("capacity"))).collect();
        Ok(given.args.map_or(Value::from(all.clone()), |mount| all.take(&mount).unwrap_or_else(|| Map::new().into())))
    };

    /// A kernel parameter, or an empty string if there is no such parameter.
    "sysctl.get" SysctlGet {
        /// Its name, such as `net.ipv4.ip_forward`.
        name: String,
    } => |given, host, _| Ok(host.sysctl(&given.name).unwrap_or_default());

    /// What an alternative points at, or `False`.
    "alternatives.show_current" ShowCurrent {
        /// The alternative, such as `editor`.
        name: String,
    } => |given, host, _| Ok(host.alternative(&given.name).map_or(Value::Bool(false), Value::from));

    /// Whether an alternative points at a path.
    "alternatives.check_installed" CheckInstalled {
        /// The alternative, such as `editor`.
        name: String,
        /// The path.
        path: String,
    } => |given, host, _| Ok(host.alternative(&given.name).is_some_and(|target| target == given.path));
}

fn known<T>(fact: Option<T>, what: &str) -> Result<T> {
    fact.ok_or_else(|| error!("the host does not tell {what}").hint("check that /proc is mounted"))
}

fn usage(host: &Reader) -> Result<Map> {
    // df also fails when it lists all but one file system that it may not read.
    let output = host.query(&Command::new("df").args(["-P", "-k"]))?;
    let rows: Map = output.stdout.lines().skip(1).filter_map(usage_row).collect();
    if rows.is_empty() && !output.succeeded() { Err(output.failure()) } else { Ok(rows) }
}

/// The device and the mount point may both have spaces in them.
fn usage_row(line: &str) -> Option<(String, Map)> {
    let words: Vec<_> = line.split_whitespace().collect();
    let (device, rest) = words.split_at(words.iter().position(|word| word.parse::<u64>().is_ok())?);
    let (figures, mount) = rest.split_at_checked(4)?;
    let mut row = map! { "filesystem" => device.join(" ") };
    row.extend(
        ["1K-blocks", "used", "available", "capacity"]
            .into_iter()
            .zip(figures.iter().copied())
            .collect::<Map>(),
    );
    Some((mount.join(" "), row))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_with_spaces_survive() {
        let (mount, row) = usage_row("//nas/my share  100  25  75  25% /mnt/my share").unwrap();
        assert_eq!(
            (&*mount, row.text("filesystem"), row.text("used")),
            ("/mnt/my share", Some("//nas/my share"), Some("25"))
        );
    }
}
