//! `selinux.*`

use super::tools::mode_named;
use crate::contract::{Reply, functions};
use crate::error::Result;
use crate::system::{Reader, Writer};
use crate::value::{Map, map};

pub(crate) fn on_or_off(on: bool) -> &'static str {
    if on { "on" } else { "off" }
}

fn describe((now, default): (bool, bool)) -> Map {
    map! { "State" => on_or_off(now), "Default" => on_or_off(default) }
}

functions! {
    /// `Enforcing`, `Permissive` or `Disabled`.
    "selinux.getenforce" GetEnforce {} => getenforce(host);

    /// The mode after the next boot.
    "selinux.getconfig" GetConfig {} => getconfig(host);

    /// Sets the mode, now and for the next boot, and gives the one that it then runs in.
    "selinux.setenforce" SetEnforce {
        /// The mode.
        mode: String,
    } => setenforce(given, host);

    /// A boolean's `State` and `Default`.
    "selinux.getsebool" GetBoolean {
        /// Its name.
        boolean: String,
    } => getsebool(given, host);

    /// Every boolean's `State` and `Default`.
    "selinux.list_sebool" Booleans {} => list_sebool(host);

    /// Sets a boolean.
    "selinux.setsebool" SetBoolean {
        /// Its name.
        boolean: String,
        /// Its value.
        value: bool,
        /// Keep it after the next boot.
        persist: bool = false,
    } => setsebool(given, host);

    /// Whether each module is enabled.
    "selinux.list_semod" Modules {} => list_semod(host);
}

fn getenforce(host: &Reader) -> Result<impl Reply> {
    host.selinux_running_mode()
}

fn getconfig(host: &Reader) -> Result<impl Reply> {
    host.selinux_configured_mode()
}

fn setenforce(given: SetEnforce, host: &Writer) -> Result<impl Reply> {
    host.set_selinux_mode(mode_named(&given.mode)?).and_then(|()| host.selinux_running_mode())
}

fn getsebool(given: GetBoolean, host: &Reader) -> Result<impl Reply> {
    Ok(host.selinux_booleans()?.remove(&given.boolean).map(describe).unwrap_or_default())
}

fn list_sebool(host: &Reader) -> Result<impl Reply> {
    Ok(host.selinux_booleans()?.into_iter().map(|(name, values)| (name, describe(values))).collect::<Map>())
}

fn setsebool(given: SetBoolean, host: &Writer) -> Result<impl Reply> {
    host.set_selinux_booleans(&[(given.boolean, given.value)], given.persist).and(Ok(true))
}

fn list_semod(host: &Reader) -> Result<impl Reply> {
    let describe = |(name, enabled)| (name, map! { "Enabled" => enabled, "Version" => () });
    Ok(host.selinux_modules()?.into_iter().map(describe).collect::<Map>())
}
