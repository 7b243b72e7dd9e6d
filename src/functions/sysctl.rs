//! `sysctl.*`: kernel parameters.

use camino::Utf8PathBuf;

use super::functions;
use crate::arguments::Filled;
use crate::system::settings::ConfigFile;
use crate::system::settings::sysctl::{configure, same_value, setting};
use crate::value::{Map, map};

functions! {
    /// A kernel parameter, or an empty string if there is no such parameter.
    "sysctl.get" Get {
        /// Its name, such as `net.ipv4.ip_forward`.
        name: String,
    } => |given, host, _| Ok(host.sysctl(&given.name).unwrap_or_default());

    /// Every kernel parameter, or those that a file sets.
    "sysctl.show" Show {
        /// The file.
        config_file: Filled<Utf8PathBuf>,
    } => |given, host, _| Ok(match given.config_file.0 {
        Some(path) => ConfigFile::load(host, path)?.lines.iter().filter_map(|line| setting(line)).collect(),
        None => host.sysctls()?.into_iter().collect::<Map>(),
    });

    /// The file that `sysctl.persist` writes by default.
    "sysctl.default_config" DefaultConfig {} => |_, host, _| Ok(host.default_sysctl_file());

    /// Sets a kernel parameter until the next boot.
    "sysctl.assign" Assign {
        /// Its name.
        name: String,
        /// Its value.
        value: String,
    } => |given, host, _| {
        host.assign_sysctl(&given.name, given.value.trim()).map(|()| map! { given.name => given.value })
    };

    /// Sets a kernel parameter now and at boot, and returns `Updated` or `Already set`.
    "sysctl.persist" Persist {
        /// Its name.
        name: String,
        /// Its value.
        value: String,
        /// The file.
        config: Filled<Utf8PathBuf>,
    } => |given, host, _| {
        let (name, value) = (&given.name, given.value.trim());
        let mut file = ConfigFile::load(host, given.config.0.unwrap_or_else(|| host.default_sysctl_file().into()))?;
        host.refuse_sysctl_override(&file.path, &given.name, &given.value)?;
        configure(&mut file, name, value)?;
        let differs = host.sysctl(name).is_none_or(|old| !same_value(&old, value));
        if differs {
            host.assign_sysctl(name, value)?;
        }
        file.save_public(host).and(Ok(if differs || file.is_edited() { "Updated" } else { "Already set" }))
    };
}
