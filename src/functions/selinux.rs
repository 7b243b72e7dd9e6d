//! `selinux.*`

use super::functions;
use crate::system::settings::selinux::mode_named;
use crate::value::{Map, map};

pub(crate) fn on_or_off(on: bool) -> &'static str {
    if on { "on" } else { "off" }
}

fn describe((now, default): (bool, bool)) -> Map {
    map! { "State" => on_or_off(now), "Default" => on_or_off(default) }
}

functions! {
    /// `Enforcing`, `Permissive` or `Disabled`.
    "selinux.getenforce" GetEnforce {} => |_, host, _| host.selinux_running_mode();

    /// The mode after the next boot.
    "selinux.getconfig" GetConfig {} => |_, host, _| host.selinux_configured_mode();

    /// Sets the mode, now and for the next boot, and gives the one that it then runs in.
    "selinux.setenforce" SetEnforce {
        /// The mode.
        mode: String,
    } => |given, host, _| host.set_selinux_mode(mode_named(&given.mode)?).and_then(|()| host.selinux_running_mode());

    /// A boolean's `State` and `Default`.
    "selinux.getsebool" GetBoolean {
        /// Its name.
        boolean: String,
    } => |given, host, _| Ok(host.selinux_booleans()?.remove(&given.boolean).map(describe).unwrap_or_default());

    /// Every boolean's `State` and `Default`.
    "selinux.list_sebool" Booleans {} => |_, host, _| {
        Ok(host.selinux_booleans()?.into_iter().map(|(name, values)| (name, describe(values))).collect::<Map>())
    };

    /// Sets a boolean.
    "selinux.setsebool" SetBoolean {
        /// Its name.
        boolean: String,
        /// Its value.
        value: bool,
        /// Keep it after the next boot.
        persist: bool = false,
    } => |given, host, _| host.set_selinux_booleans(&[(given.boolean, given.value)], given.persist).and(Ok(true));

    /// Whether each module is enabled.
    "selinux.list_semod" Modules {} => |_, host, _| {
        let describe = |(name, enabled)| (name, map! { "Enabled" => enabled, "Version" => () });
        Ok(host.selinux_modules()?.into_iter().map(describe).collect::<Map>())
    };
}
