//! `sysctl.*`: kernel parameters.

use camino::Utf8PathBuf;

use super::kernel::setting;
use crate::arguments::NonEmpty;
use crate::contract::{Reply, functions};
use crate::error::Result;
use crate::system::settings::ConfigFile;
use crate::system::{Reader, Writer};
use crate::value::{Map, map};

functions! {
    /// A kernel parameter, or an empty string if there is no such parameter.
    "sysctl.get" Get {
        /// Its name, such as `net.ipv4.ip_forward`.
        name: String,
    } => get(given, host);

    /// Every kernel parameter, or those that a file sets.
    "sysctl.show" Show {
        /// The file.
        config_file: NonEmpty<Utf8PathBuf>,
    } => show(given, host);

    /// The file that `sysctl.persist` writes by default.
    "sysctl.default_config" DefaultConfig {} => default_config(host);

    /// Sets a kernel parameter until the next boot.
    "sysctl.assign" Assign {
        /// Its name.
        name: String,
        /// Its value.
        value: String,
    } => assign(given, host);

    /// Sets a kernel parameter now and at boot, and returns `Updated` or `Already set`.
    "sysctl.persist" Persist {
        /// Its name.
        name: String,
        /// Its value.
        value: String,
        /// The file.
        config: NonEmpty<Utf8PathBuf>,
    } => persist(given, host);
}

fn get(given: Get, host: &Reader) -> Result<impl Reply> {
    Ok(host.sysctl(&given.name).unwrap_or_default())
}

fn show(given: Show, host: &Reader) -> Result<impl Reply> {
    Ok(match given.config_file.0 {
        Some(path) => ConfigFile::load(host, path)?.lines.iter().filter_map(|line| setting(line)).collect(),
        None => host.sysctls()?.into_iter().collect::<Map>(),
    })
}

fn default_config(host: &Reader) -> Result<impl Reply> {
    Ok(host.default_sysctl_file())
}

fn assign(given: Assign, host: &Writer) -> Result<impl Reply> {
    host.assign_sysctl(&given.name, given.value.trim()).map(|()| map! { given.name => given.value })
}

fn persist(given: Persist, host: &Writer) -> Result<impl Reply> {
    let (name, value) = (&given.name, given.value.trim());
    let update = super::Update::find(host, name, value, given.config.0)?;
    update.make(host, name, value, || ())?;
    Ok(if update.differs || update.file.is_edited() { "Updated" } else { "Already set" })
}
