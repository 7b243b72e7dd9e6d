//! The programs that control a Linux firewall.

pub(crate) mod firewalld;
pub(crate) mod iptables;
pub(crate) mod nftables;

use camino::Utf8Path;

use super::files::Permissions;
use super::{Reader, Writer};
use crate::error::{Result, error};

/// Fails if the host lacks `program`, which the package `package` brings.
pub(crate) fn require_program(host: &Reader, program: &str, package: &str) -> Result<()> {
    let lack = || error!("this host has no {program}").hint(format!("install {package}, which needs Linux"));
    host.which(program).map(drop).ok_or_else(lack)
}

/// Writes a system's configuration file, through a link and with its directory.
pub(crate) fn write_configuration(host: &Writer, path: &Utf8Path, text: &str) -> Result<()> {
    let path = host.real_path(path)?;
    host.make_dirs(path.parent().unwrap_or(&path), Permissions::KEEP)?;
    host.replace_file(&path, text.as_bytes(), Permissions::KEEP)
}
