//! The file that rules are restored from at boot.

use camino::{Utf8Path, Utf8PathBuf};

use super::table::IpVersion;
use crate::contract::Run;
use crate::error::{Result, error};
use crate::pattern::{Flags, Regex};
use crate::system::settings::write_configuration;
use crate::system::{Reader, Writer};

/// `named`, or else where this distribution keeps the rules.
pub(crate) fn file(run: &dyn Run, family: IpVersion, named: Option<&str>) -> Result<Utf8PathBuf> {
    if let Some(named) = named.filter(|named| !named.is_empty()) {
        return Ok(named.into());
    }
    let (ipv4, ipv6) = match run.grains().text("os_family").unwrap_or_default() {
        "Debian" => ("/etc/iptables/rules.v4", "/etc/iptables/rules.v6"),
        "RedHat" => ("/etc/sysconfig/iptables", "/etc/sysconfig/ip6tables"),
        "Arch" | "Void" => ("/etc/iptables/iptables.rules", "/etc/iptables/ip6tables.rules"),
        "Alpine" => ("/etc/iptables/rules-save", "/etc/iptables/rules6-save"),
        "Gentoo" => ("/var/lib/iptables/rules-save", "/var/lib/ip6tables/rules-save"),
        other => return Err(error!("{other} has no usual file for iptables rules").hint("name a file")),
    };
    Ok(if family == IpVersion::V4 { ipv4 } else { ipv6 }.into())
}

/// The running rules, without the lines that the setting `iptables.save_filters` matches.
pub(crate) fn to_save(host: &Reader, run: &dyn Run, family: IpVersion) -> Result<String> {
    let setting = run.setting("iptables.save_filters")?;
    let patterns = setting.one_or_many().iter().filter(|pattern| pattern.is_truthy());
    let filters: Vec<_> =
        patterns.map(|pattern| Regex::new(&pattern.to_string(), Flags::NONE)).collect::<Result<_>>()?;
    let mut kept = String::new();
    'lines: for line in family.dump(host)?.split_inclusive('\n') {
        for filter in &filters {
            if filter.is_found(line)? {
                continue 'lines;
            }
        }
        kept += line;
    }
    Ok(kept)
}

pub(crate) fn save(host: &Writer, run: &dyn Run, family: IpVersion, path: &Utf8Path) -> Result<()> {
    write_configuration(host, path, &to_save(host, run, family)?)
}
