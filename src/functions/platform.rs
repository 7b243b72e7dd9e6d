//! Which states and functions are for which operating system.

use crate::arguments::Call;
use crate::error::{Result, error};
use crate::functions::{Entry, Run};
use crate::protocol::Returned;
use crate::system::Writer;
use crate::system::machine::{is_windows, require_windows};

/// Modules that are for Windows alone.
const WINDOWS_ONLY: &str =
    "chocolatey reg win_path win_pki system.computer_desc system.computer_name system.hostname";

/// Modules, and single states or functions, that are for both. Whatever is not named is refused on Windows.
const BOTH: &str = "archive cmd cp dnsutil environ event file git grains group host hosts http ini module \
    pip pkg python service state system test virtualenv \
    user.absent user.add user.chgroups user.delete user.getent user.info user.list_groups user.list_users user.present \
    network.connect network.default_route network.fqdns network.get_fqdn network.get_hostname network.get_route \
    network.hw_addr network.hwaddr network.in_subnet network.interface network.interface_ip network.interfaces \
    network.ip_addrs network.ip_addrs6 network.ip_networks network.ip_networks6 network.ipaddrs network.ipaddrs6 \
    network.ping network.routes network.subnets network.subnets6 \
    status.meminfo status.nproc status.uptime timezone.get_zone";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Platform {
    Unix,
    Windows,
    Both,
}

impl Platform {
    pub fn of(name: &str) -> Self {
        let module = name.split('.').next().unwrap_or_default();
        let is_in = |list: &str| list.split(' ').any(|listed| listed == name || listed == module);
        match () {
            () if is_in(WINDOWS_ONLY) => Self::Windows,
            () if is_in(BOTH) => Self::Both,
            () => Self::Unix,
        }
    }
}

/// Refuses a state or function, such as `cron.present`, that is not for this machine.
pub(crate) fn check_platform(name: &str) -> Result<()> {
    match Platform::of(name) {
        Platform::Windows => require_windows(name),
        Platform::Unix if is_windows() => Err(error!("{name} is not available on Windows")
            .hint("keep it from this host with a test of grains['os_family']")),
        _ => Ok(()),
    }
}

/// Calls a function, unless it is not for this machine.
pub(crate) fn call(entry: &Entry, call: Call, host: &Writer, run: &dyn Run) -> Result<Returned> {
    if entry.pure.is_none() {
        check_platform(entry.name)?;
    }
    (entry.call)(call, host, run)
}

/// What the two lists name, for the test that all of it exists.
#[cfg(test)]
pub(crate) fn names_with_platform() -> impl Iterator<Item = &'static str> {
    WINDOWS_ONLY.split(' ').chain(BOTH.split(' '))
}
