//! `status.*`: the machine's uptime, load and memory.

use chrono::{TimeDelta, Utc};

use crate::contract::{Family, Platform, Reply, functions};
use crate::error::{Result, error};
use crate::system::Reader;
use crate::value::{Map, map};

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

fn known<T>(fact: Option<T>, what: &str) -> Result<T> {
    fact.ok_or_else(|| error!("the host does not tell {what}").hint("check that /proc is mounted"))
}
