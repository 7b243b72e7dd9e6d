//! The machine's settings and load at this moment.

use super::read;
use crate::system::Reader;

impl Reader {
    #[cfg(unix)]
    pub fn uptime_seconds(&self) -> Option<u32> {
        read("/proc/uptime")?.split('.').next()?.parse().ok()
    }

    /// Over one, five and fifteen minutes.
    pub fn load_averages(&self) -> Option<[f64; 3]> {
        let averages: Vec<_> =
            read("/proc/loadavg")?.split(' ').take(3).filter_map(|load| load.parse().ok()).collect();
        averages.try_into().ok()
    }

    pub fn kernel_banner(&self) -> Option<String> {
        read("/proc/version")
    }

    /// Such as `Europe/Kyiv`.
    #[cfg(unix)]
    pub fn time_zone(&self) -> Option<String> {
        let Ok(target) = camino::Utf8Path::new("/etc/localtime").read_link_utf8() else {
            return read("/etc/timezone")
                .or_else(|| (!super::exists("/etc/localtime")).then(|| "UTC".into()));
        };
        target.as_str().split_once("zoneinfo/").map(|(_, zone)| zone.to_owned())
    }
}
