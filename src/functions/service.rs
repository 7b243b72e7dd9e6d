//! `service.*`

use super::functions;
use crate::arguments::Filled;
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
    } lacks(unmask, unmask_runtime) => |given, host, _|
        control(host, &given.name, Control::Start, !given.no_block);

    /// Stops a service.
    "service.stop" Stop {
        /// The service.
        name: String,
        /// Return without waiting for it.
        no_block: bool = false,
    } => |given, host, _|
        control(host, &given.name, Control::Stop, !given.no_block);

    /// Restarts a service, or starts it.
    "service.restart" Restart {
        /// The service.
        name: String,
        /// Return without waiting for it.
        no_block: bool = false,
    } lacks(unmask, unmask_runtime) => |given, host, _|
        control(host, &given.name, Control::Restart, !given.no_block);

    /// Makes a service read its configuration again.
    "service.reload" Reload {
        /// The service.
        name: String,
        /// Return without waiting for it.
        no_block: bool = false,
    } lacks(unmask, unmask_runtime) => |given, host, _|
        control(host, &given.name, Control::Reload, !given.no_block);

    /// Reloads a running service, or restarts it if it cannot reload.
    "service.force_reload" ForceReload {
        /// The service.
        name: String,
        /// Return without waiting for it.
        no_block: bool = false,
    } lacks(unmask, unmask_runtime) => |given, host, _|
        control(host, &given.name, Control::ForceReload, !given.no_block);

    /// Makes a service start at boot.
    "service.enable" Enable {
        /// The service.
        name: String,
    } lacks(unmask, unmask_runtime, root) => |given, host, _| control(host, &given.name, Control::Enable, true);

    /// Keeps a service from starting at boot.
    "service.disable" Disable {
        /// The service.
        name: String,
    } lacks(root) => |given, host, _| control(host, &given.name, Control::Disable, true);

    /// Keeps a service from being started at all.
    "service.mask" Mask {
        /// The service.
        name: String,
        /// The mask that lasts only until the next boot.
        runtime: bool = false,
    } lacks(root) => |given, host, _|
        control(host, &given.name, Control::Mask { runtime: given.runtime }, true);

    /// Lets a masked service be started again.
    "service.unmask" Unmask {
        /// The service.
        name: String,
        /// The mask that lasts only until the next boot.
        runtime: bool = false,
    } lacks(root) => |given, host, _|
        control(host, &given.name, Control::Unmask { runtime: given.runtime }, true);

    /// Whether a service is masked.
    "service.masked" Masked {
        /// The service.
        name: String,
        /// The mask that lasts only until the next boot.
        runtime: bool = false,
    } lacks(root) => |given, host, _| host.services()?.is_masked(host, &given.name, given.runtime);

    /// Whether there is such a service.
    "service.available" Available {
        /// The service.
        name: String,
    } => |given, host, _| Ok(host.services()?.status(host, &given.name)?.known);

    /// Whether there is no such service.
    "service.missing" Missing {
        /// The service.
        name: String,
    } => |given, host, _| Ok(!host.services()?.status(host, &given.name)?.known);

    /// Whether a service starts at boot, or has no switch for that.
    "service.enabled" Enabled {
        /// The service.
        name: String,
    } lacks(root) => |given, host, _| Ok(host.services()?.boot(host, &given.name)? != Boot::Disabled);

    /// The opposite of `service.enabled`.
    "service.disabled" Disabled {
        /// The service.
        name: String,
    } lacks(root) => |given, host, _| Ok(host.services()?.boot(host, &given.name)? == Boot::Disabled);

    /// Whether a service is running. With a wildcard, a dictionary of those that match.
    "service.status" Status {
        /// The service.
        name: String,
        /// Under OpenRC and SysV, it counts as running if a process's command line matches this pattern.
        sig: Filled<String>,
    } => |given, host, _| status(host, &given.name, given.sig.0.as_deref());

    /// The names of all services.
    "service.get_all" GetAll {} => |_, host, _| host.services()?.list(host, Listing::All);

    /// The names of the services that are running.
    "service.get_running" GetRunning {} => |_, host, _| host.services()?.list(host, Listing::Running);

    /// The names of the services that start at boot.
    "service.get_enabled" GetEnabled {} => |_, host, _| host.services()?.list(host, Listing::Enabled);

    /// The names of the services that could start at boot and do not.
    "service.get_disabled" GetDisabled {} => |_, host, _| host.services()?.list(host, Listing::Disabled);

    /// Makes systemd read its unit files again.
    "service.systemctl_reload" Reread {} => |_, host, _| host.services()?.reread(host).and(Ok(true));
}

fn control(host: &Writer, name: &str, control: Control, wait: bool) -> Result<bool> {
    let services = host.services()?;
    if services.status(host, name)?.stale {
        services.reread(host)?;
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
