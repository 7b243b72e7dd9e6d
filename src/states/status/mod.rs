//! `status.*`: the machine's uptime, load and memory.

use chrono::{TimeDelta, Utc};

use crate::contract::{Family, Platform, Reply, functions};
use crate::error::{Result, error};
use crate::pattern::{Flags, Regex, wildcard};
use crate::system::Reader;
use crate::system::process::Command;
use crate::value::{Map, Value, map};

pub(super) static FAMILY: Family = Family { functions: &[FUNCTIONS], ..Family::DEFAULT };

functions! {
    /// How long the machine has been up, as `seconds`, `days`, `time`, `since_iso` and `since_t`.
    "status.uptime" Uptime {} => uptime(host).on(Platform::Both);

    /// The load, as `1-min`, `5-min` and `15-min`.
    "status.loadavg" LoadAvg {} => loadavg(host);

    /// The kernel's account of memory, each line with `value` and `unit`.
    "status.meminfo" MemInfo {} => meminfo(host).on(Platform::Both);

    /// The number of processors.
    "status.nproc" NProc {} => nproc(host).on(Platform::Both);

    /// The kernel's version, as one line.
    "status.version" Version {} => version(host);

    /// The `total` and `available` bytes of each file system, by its mount point.
    "status.diskusage" DiskUsage {
        /// Only these paths, or the file systems of these types.
        * args,
    } => diskusage(given, host);

    /// The ids of the processes whose command lines match, one a line.
    "status.pid" Pid {
        /// A regular expression.
        sig: String,
    } => pid(given, host);

    /// The `user` and the `cmd` of each process, by its id.
    "status.procs" Procs {} => procs(host);
}

fn uptime(host: &Reader) -> Result<impl Reply> {
    let seconds = known(host.uptime_seconds(), "its uptime")?;
    let since = Utc::now() - TimeDelta::seconds(seconds.into());
    Ok(map! {
        "seconds" => seconds,
        "since_iso" => since.format("%Y-%m-%dT%H:%M:%S%.6f").to_string(),
        "since_t" => since.timestamp(),
        "days" => seconds / 86_400,
        "time" => format!("{}:{}", seconds / 3600 % 24, seconds / 60 % 60),
    })
}

fn loadavg(host: &Reader) -> Result<impl Reply> {
    Ok(["1-min", "5-min", "15-min"]
        .into_iter()
        .zip(known(host.load_averages(), "its load")?)
        .collect::<Map>())
}

fn meminfo(host: &Reader) -> Result<impl Reply> {
    let described = |(name, amount): (String, u64)| {
        let mut line = map! { "value" => amount.to_string() };
        if !name.starts_with("HugePages_") {
            line.set("unit", "kB");
        }
        (name, line)
    };
    Ok(host.memory().into_iter().map(described).collect::<Map>())
}

fn nproc(host: &Reader) -> Result<impl Reply> {
    Ok(host.processors().count)
}

fn version(host: &Reader) -> Result<impl Reply> {
    known(host.kernel_banner(), "its kernel's version")
}

fn diskusage(given: DiskUsage, host: &Reader) -> Result<impl Reply> {
    let (paths, kinds): (Vec<_>, Vec<_>) =
        given.args.iter().map(Value::to_string).partition(|it| it.starts_with('/'));
    let is_wanted = |kind: &str| given.args.is_empty() || kinds.iter().any(|wanted| wildcard(wanted, kind));
    let points = host
        .mounts()?
        .into_iter()
        .filter(|mount| is_wanted(&mount.kind))
        .map(|mount| mount.point.to_string());
    let usage = |path: String| {
        let output = host.query(&Command::new("stat").args(["-f", "-c", "%S %b %a", "--", &path])).ok()?;
        let [size, total, free] =
            <[u64; 3]>::try_from(Vec::from_iter(output.stdout.split_whitespace().flat_map(str::parse)))
                .ok()?;
        Some((path, map! { "available" => size * free, "total" => size * total }))
    };
    Ok(paths.into_iter().chain(points).filter_map(usage).collect::<Map>())
}

/// The id, the user's id and the command line of each.
fn processes(host: &Reader) -> Result<Vec<(u32, u32, String)>> {
    let read = |id: u32| {
        let line =
            host.read_text(format!("/proc/{id}/cmdline")).ok()??.trim_end_matches('\0').replace('\0', " ");
        let name = || Some(format!("[{}]", host.read_text(format!("/proc/{id}/comm")).ok()??.trim_end()));
        Some((id, host.entry(format!("/proc/{id}")).ok()??.uid, if line.is_empty() { name()? } else { line }))
    };
    Ok(host.list("/proc")?.iter().filter_map(|name| read(name.to_str()?.parse().ok()?)).collect())
}

fn pid(given: Pid, host: &Reader) -> Result<impl Reply> {
    let (pattern, mut ids) = (Regex::new(&given.sig, Flags::DOTALL)?, Vec::new());
    for (id, _, line) in processes(host)?.into_iter().filter(|(.., line)| !line.contains("status.pid")) {
        ids.extend(pattern.is_found(&line)?.then(|| id.to_string()));
    }
    Ok(ids.join("\n"))
}

fn procs(host: &Reader) -> Result<impl Reply> {
    let described = processes(host)?.into_iter().map(|(id, uid, line)| {
        let user = host.user_by_id(uid)?.map_or_else(|| uid.to_string(), |user| user.name);
        Ok((id.to_string(), map! { "user" => user, "cmd" => line }))
    });
    described.collect::<Result<Map>>()
}

fn known<T>(fact: Option<T>, what: &str) -> Result<T> {
    fact.ok_or_else(|| error!("the host does not tell {what}").hint("check that /proc is mounted"))
}
