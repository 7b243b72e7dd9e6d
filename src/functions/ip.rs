//! `ip.*`

use super::functions;
use crate::error::Result;
use crate::system::settings::ConfigFile;
use crate::system::settings::interfaces::{Style, check_interface};

fn with_endings(lines: &[String]) -> Vec<String> {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

functions! {
    /// The lines that configure an interface.
    "ip.get_interface" GetInterface {
        /// The interface.
        iface: String,
    } => |given, host, _| Ok(with_endings(&Style::of(host)?.replace(host, &given.iface, &[])?.1));

    /// The lines of an interface's route files.
    "ip.get_routes" GetRoutes {
        /// The interface.
        iface: String,
    } => |given, host, _| {
        check_interface(&given.iface)?;
        let files = Style::of(host)?.route_files(&given.iface).into_iter().map(|(path, _)| ConfigFile::load(host, path));
        Ok(files.map(|file| Ok(with_endings(&file?.lines))).collect::<Result<Vec<_>>>()?.concat())
    };

    /// Brings an interface up.
    "ip.up" Up {
        /// The interface.
        iface: String,
        /// No effect.
        _iface_type: Option<String>,
    } => |given, host, _| host.switch_interface(&given.iface, true);

    /// Takes an interface down.
    "ip.down" Down {
        /// The interface.
        iface: String,
        /// No effect.
        _iface_type: Option<String>,
    } => |given, host, _| host.switch_interface(&given.iface, false);
}
