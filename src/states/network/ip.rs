//! `ip.*`

use crate::contract::{Reply, functions};
use crate::error::Result;
use crate::system::settings::ConfigFile;
use crate::system::settings::interfaces::{Style, check_interface};
use crate::system::{Reader, Writer};

fn with_endings(lines: &[String]) -> Vec<String> {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

functions! {
    /// The lines that configure an interface.
    "ip.get_interface" GetInterface {
        /// The interface.
        iface: String,
    } => get_interface(given, host);

    /// The lines of an interface's route files.
    "ip.get_routes" GetRoutes {
        /// The interface.
        iface: String,
    } => get_routes(given, host);

    /// Brings an interface up.
    "ip.up" Up {
        /// The interface.
        iface: String,
        /// No effect.
        _iface_type: Option<String>,
    } => up(given, host);

    /// Takes an interface down.
    "ip.down" Down {
        /// The interface.
        iface: String,
        /// No effect.
        _iface_type: Option<String>,
    } => down(given, host);
}

fn get_interface(given: GetInterface, host: &Reader) -> Result<impl Reply> {
    Ok(with_endings(&Style::of(host)?.with_own_files()?.replace(host, &given.iface, &[])?.1))
}

fn get_routes(given: GetRoutes, host: &Reader) -> Result<impl Reply> {
    check_interface(&given.iface)?;
    let files = Style::of(host)?
        .with_own_files()?
        .route_files(&given.iface)
        .into_iter()
        .map(|(path, _)| ConfigFile::load(host, path));
    Ok(files.map(|file| Ok(with_endings(&file?.lines))).collect::<Result<Vec<_>>>()?.concat())
}

fn up(given: Up, host: &Writer) -> Result<impl Reply> {
    host.switch_interface(&given.iface, true)
}

fn down(given: Down, host: &Writer) -> Result<impl Reply> {
    host.switch_interface(&given.iface, false)
}
