//! The programs that control a Linux firewall.

pub(crate) mod firewalld;
pub(crate) mod iptables;
pub(crate) mod nftables;

use camino::Utf8Path;

use super::Writer;
use super::files::Permissions;
use super::journal::Setting;
use crate::error::Result;

/// For a command or a service that may change any rule.
pub(crate) fn recording_rules<T>(host: &Writer, change: impl FnOnce() -> T) -> Result<T> {
    host.recording_settings(|| Ok(all_tables(host)), || Ok(change()))
}

/// A program that is missing, or may not look, has no tables to keep.
fn all_tables(host: &Writer) -> Vec<Setting> {
    let mut all = Vec::new();
    for family in [iptables::Family::V4, iptables::Family::V6] {
        let tables = family.tables(host).unwrap_or_default().into_keys();
        all.extend(tables.map(|name| Setting::Iptables(family, name)));
    }
    // Tables that iptables or firewalld keeps in nftables can be put back only by that program.
    let chains = ["INPUT", "FORWARD", "OUTPUT", "PREROUTING", "POSTROUTING"];
    let is_of_iptables = |name: &str, text: &str| {
        name.starts_with("ip")
            && host.which("iptables").is_some()
            && chains.iter().any(|chain| text.contains(&format!("\tchain {chain} {{")))
    };
    let tables = nftables::tables(host).unwrap_or_default().into_iter();
    let own = tables.filter(|(name, text)| !name.ends_with(" firewalld") && !is_of_iptables(name, text));
    all.extend(own.map(|(name, _)| Setting::Nftables(name)));
    all
}

/// Writes a system's configuration file, through a link and with its directory.
pub(crate) fn write_configuration(host: &Writer, path: &Utf8Path, text: &str) -> Result<()> {
    let path = host.real_path(path)?;
    host.make_dirs(path.parent().unwrap_or(&path), Permissions::KEEP)?;
    host.replace_file(&path, text.as_bytes(), Permissions::KEEP)
}
