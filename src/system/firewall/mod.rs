//! The programs that control a Linux firewall.

pub(crate) mod firewalld;
pub(crate) mod iptables;
pub(crate) mod nftables;

use camino::Utf8Path;

use super::Writer;
use super::files::Permissions;
use crate::error::Result;

/// Writes a system's configuration file, through a link and with its directory.
pub(crate) fn write_configuration(host: &Writer, path: &Utf8Path, text: &str) -> Result<()> {
    let path = host.real_path(path)?;
    host.make_dirs(path.parent().unwrap_or(&path), Permissions::KEEP)?;
    host.replace_file(&path, text.as_bytes(), Permissions::KEEP)
}
