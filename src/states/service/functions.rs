//! `service.*`

use crate::arguments::NonEmpty;
use crate::contract::{Reply, functions};
use crate::error::Result;
use crate::pattern::{has_wildcard, wildcard};
use crate::system::services::{Activity, Boot, Control, Listing};
use crate::system::{Reader, Writer};
use crate::value::{Map, Value};

functions! {
    /// Starts a service.
    "service.start" Start {
        /// The service.
        name: String,
        /// Return without waiting for it.
        no_block: bool = false,
    } lacks(unmask, unmask_runtime) => start(given, host);

    /// Stops a service.
    "service.stop" Stop {
        /// The service.
        name: String,
        /// Return without waiting for it.
        no_block: bool = false,
    } => stop(given, host);

    /// Restarts a service, or starts it.
    "service.restart" Restart {
        /// The service.
        name: String,
        /// Return without waiting for it.
        no_block: bool = false,
    } lacks(unmask, unmask_runtime) => restart(given, host);

    /// Makes a service read its configuration again.
    "service.reload" Reload {
        /// The service.
        name: String,
        /// Return without waiting for it.
        no_block: bool = false,
    } lacks(unmask, unmask_runtime) => reload(given, host);

    /// Reloads a running service, or restarts it if it cannot reload.
    "service.force_reload" ForceReload {
        /// The service.
        name: String,
        /// Return without waiting for it.
        no_block: bool = false,
    } lacks(unmask, unmask_runtime) => force_reload(given, host);

    /// Makes a service start at boot.
    "service.enable" Enable {
        /// The service.
        name: String,
    } lacks(unmask, unmask_runtime, root) => enable(given, host);

    /// Keeps a service from starting at boot.
    "service.disable" Disable {
        /// The service.
        name: String,
    } lacks(root) => disable(given, host);

    /// Keeps a service from being started at all.
    "service.mask" Mask {
        /// The service.
        name: String,
        /// The mask that lasts only until the next boot.
        runtime: bool = false,
    } lacks(root) => mask(given, host);

    /// Lets a masked service be started again.
    "service.unmask" Unmask {
        /// The service.
        name: String,
        /// The mask that lasts only until the next boot.
        runtime: bool = false,
    } lacks(root) => unmask(given, host);

    /// Whether a service is masked.
    "service.masked" Masked {
        /// The service.
        name: String,
        /// The mask that lasts only until the next boot.
        runtime: bool = false,
    } lacks(root) => masked(given, host);

    /// Whether there is such a service.
    "service.available" Available {
        /// The service.
        name: String,
    } => available(given, host);

    /// Whether there is no such service.
    "service.missing" Missing {
        /// The service.
        name: String,
    } => missing(given, host);

    /// Whether a service starts at boot, or has no switch for that.
    "service.enabled" Enabled {
        /// The service.
        name: String,
    } lacks(root) => enabled(given, host);

    /// The opposite of `service.enabled`.
    "service.disabled" Disabled {
        /// The service.
        name: String,
    } lacks(root) => disabled(given, host);

    /// Whether a service is running. With a wildcard, a dictionary of those that match.
    "service.status" Status {
        /// The service.
        name: String,
        /// Under OpenRC and SysV, it counts as running if a process's command line matches this pattern.
        sig: NonEmpty<String>,
    } => service_status(given, host);

    /// The names of all services.
    "service.get_all" GetAll {} => get_all(host);

    /// The names of the services that are running.
    "service.get_running" GetRunning {} => get_running(host);

    /// The names of the services that start at boot.
    "service.get_enabled" GetEnabled {} => get_enabled(host);

    /// The names of the services that could start at boot and do not.
    "service.get_disabled" GetDisabled {} => get_disabled(host);

    /// Makes systemd read its unit files again.
    "service.systemctl_reload" Reread {} => systemctl_reload(host);
}

fn start(given: Start, host: &Writer) -> Result<impl Reply> {
    control(host, &given.name, Control::Start, !given.no_block)
}

fn stop(given: Stop, host: &Writer) -> Result<impl Reply> {
    control(host, &given.name, Control::Stop, !given.no_block)
}

fn restart(given: Restart, host: &Writer) -> Result<impl Reply> {
    control(host, &given.name, Control::Restart, !given.no_block)
}

fn reload(given: Reload, host: &Writer) -> Result<impl Reply> {
    control(host, &given.name, Control::Reload, !given.no_block)
}

fn force_reload(given: ForceReload, host: &Writer) -> Result<impl Reply> {
    control(host, &given.name, Control::ForceReload, !given.no_block)
}

fn enable(given: Enable, host: &Writer) -> Result<impl Reply> {
    control(host, &given.name, Control::Enable, true)
}

fn disable(given: Disable, host: &Writer) -> Result<impl Reply> {
    control(host, &given.name, Control::Disable, true)
}

fn mask(given: Mask, host: &Writer) -> Result<impl Reply> {
    control(host, &given.name, Control::Mask { runtime: given.runtime }, true)
}

fn unmask(given: Unmask, host: &Writer) -> Result<impl Reply> {
    control(host, &given.name, Control::Unmask { runtime: given.runtime }, true)
}

fn masked(given: Masked, host: &Reader) -> Result<impl Reply> {
    host.services()?.is_masked(host, &given.name, given.runtime)
}

fn available(given: Available, host: &Reader) -> Result<impl Reply> {
    host.services()?.exists(host, &given.name)
}

fn missing(given: Missing, host: &Reader) -> Result<impl Reply> {
    Ok(!host.services()?.exists(host, &given.name)?)
}

fn enabled(given: Enabled, host: &Reader) -> Result<impl Reply> {
    Ok(host.services()?.boot(host, &given.name)? != Boot::Disabled)
}

fn disabled(given: Disabled, host: &Reader) -> Result<impl Reply> {
    Ok(host.services()?.boot(host, &given.name)? == Boot::Disabled)
}

fn service_status(given: Status, host: &Reader) -> Result<impl Reply> {
    status(host, &given.name, given.sig.0.as_deref())
}

fn get_all(host: &Reader) -> Result<impl Reply> {
    host.services()?.list(host, Listing::All)
}

fn get_running(host: &Reader) -> Result<impl Reply> {
    host.services()?.list(host, Listing::Running)
}

fn get_enabled(host: &Reader) -> Result<impl Reply> {
    host.services()?.list(host, Listing::Enabled)
}

fn get_disabled(host: &Reader) -> Result<impl Reply> {
    host.services()?.list(host, Listing::Disabled)
}

fn systemctl_reload(host: &Writer) -> Result<impl Reply> {
    host.services()?.reread(host, None).and(Ok(true))
}

fn control(host: &Writer, name: &str, control: Control, wait: bool) -> Result<bool> {
    let services = host.services()?;
    if services.status(host, name)?.stale {
        services.reread(host, Some(name))?;
    }
    host.control_service(name, control, wait).and(Ok(true))
}

fn status(host: &Reader, name: &str, signature: Option<&str>) -> Result<Value> {
    let services = host.services()?;
    let is_running = |name: &str| {
        services.status_by(host, name, signature).map(|status| status.activity == Activity::Running)
    };
    if !has_wildcard(name) {
        return is_running(name).map(Value::from);
    }
    let is_template = |service: &str| service.ends_with('@') || service.contains("@.");
    let all = services.list(host, Listing::All)?;
    let matches = all.iter().filter(|service| wildcard(name, service));
    let answers = matches.map(|service| Ok((service, !is_template(service) && is_running(service)?)));
    answers.collect::<Result<Map>>().map(Value::from)
}
