//! What runs the host's network, and the files of the two that Salt knows: ifupdown on Debian, and ifcfg on Red Hat.

use camino::Utf8PathBuf;

use super::{ConfigFile, check_word};
use crate::error::{Result, error};
use crate::system::network::Interface;
use crate::system::process::Command;
use crate::system::{Reader, Writer};

const IFUPDOWN: &str = "/etc/network/interfaces";
const NETPLAN: &str = "/etc/netplan";
const IFCFG: &str = "/etc/sysconfig/network-scripts";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Ifupdown,
    Ifcfg,
    Netplan,
    NetworkManager,
    Networkd,
}

/// Its name goes into paths and scripts.
pub(crate) fn check_interface(name: &str) -> Result<()> {
    check_word(name, "an interface")?;
    if !name.chars().all(|it| it.is_ascii_alphanumeric() || "._:-".contains(it)) {
        return Err(error!("'{name}' is not an interface").hint("give a name such as eth0"));
    }
    Ok(())
}

/// The words with which a stanza of interfaces(5) starts.
fn starts_stanza(word: &str) -> bool {
    ["iface", "mapping", "auto", "rename", "source", "source-directory", "no-auto-down", "no-scripts"]
        .contains(&word)
        || word.starts_with("allow-")
}

impl Style {
    /// What is merely installed counts only if nothing is seen to run the network.
    pub fn of(host: &Reader) -> Result<Self> {
        let has_ifup = host.which("ifup").is_some();
        let mut stanzas = Vec::new();
        load_with_sourced(host, IFUPDOWN.into(), &mut stanzas)?;
        let is_stanza = |line: &String| matches!(Vec::from_iter(line.split_whitespace())[..], ["iface", name, ..] if name != "lo");
        let scripts = if host.is_directory(IFCFG) { host.list(IFCFG)? } else { Vec::new() };
        let is_script = |name: &str| name.starts_with("ifcfg-") && name != "ifcfg-lo";
        if has_ifup && scripts.iter().any(|name| name.to_str().is_some_and(is_script)) {
            return Ok(Self::Ifcfg);
        }
        if has_ifup && stanzas.iter().flat_map(|file| &file.lines).any(is_stanza) {
            return Ok(Self::Ifupdown);
        }
        let runs_networkd = || {
            let ask = Command::new("systemctl").args(["--quiet", "is-active", "systemd-networkd"]);
            host.is_directory("/run/systemd/netif") && host.query(&ask).is_ok_and(|answer| answer.succeeded())
        };
        // Where NetworkManager keeps its profiles in netplan's files, those are its own to write.
        let is_netplans = |file: &Utf8PathBuf| !file.as_str().contains("/90-NM-");
        let has_plan =
            host.which("netplan").is_some() && host.files_in(NETPLAN, &["yaml"])?.iter().any(is_netplans);
        if host.runs_network_manager() && !(has_plan && runs_networkd()) {
            Ok(Self::NetworkManager)
        } else if has_plan {
            Ok(Self::Netplan)
        } else if runs_networkd() {
            Ok(Self::Networkd)
        } else if host.is_directory(IFCFG) {
            Ok(Self::Ifcfg)
        } else if host.is_file(IFUPDOWN) || host.which("ifquery").is_some() {
            Ok(Self::Ifupdown)
        } else {
            Err(error!("nothing that brine knows runs this host's network")
                .hint("start NetworkManager or systemd-networkd, or install netplan or ifupdown"))
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ifupdown => "ifupdown",
            Self::Ifcfg => "ifcfg",
            Self::Netplan => "netplan",
            Self::NetworkManager => "NetworkManager",
            Self::Networkd => "systemd-networkd",
        }
    }

    /// For what only Salt's two styles have.
    pub fn with_own_files(self) -> Result<Self> {
        if matches!(self, Self::Ifupdown | Self::Ifcfg) {
            return Ok(self);
        }
        Err(error!("{} runs this host's network, and has no such lines", self.name())
            .hint("use network.interfaces"))
    }

    /// Puts `lines` in place of what configures the interface. Returns the file, not yet saved, and the old lines.
    pub fn replace(self, host: &Reader, name: &str, lines: &[String]) -> Result<(ConfigFile, Vec<String>)> {
        check_interface(name)?;
        if self == Self::Ifcfg {
            let mut file = ConfigFile::load(host, format!("{IFCFG}/ifcfg-{name}"))?;
            let old = std::mem::replace(&mut file.lines, lines.to_vec());
            return Ok((file, old));
        }
        let mut all = Vec::new();
        load_with_sourced(host, IFUPDOWN.into(), &mut all)?;
        let has_stanza = |file: &ConfigFile| {
            file.lines.iter().any(|line| line.split_whitespace().take(2).eq(["iface", name]))
        };
        let mut holders = all.iter().enumerate().filter(|(_, file)| has_stanza(file));
        let (first, second) = (holders.next(), holders.next());
        if let Some(((_, one), (_, other))) = first.zip(second) {
            return Err(error!("both {} and {} configure {name}", one.path, other.path)
                .hint("keep its stanzas in one of them"));
        }
        let mut file = all.swap_remove(first.map_or(0, |(index, _)| index));
        let old = replace_stanzas(&mut file.lines, name, lines);
        Ok((file, old))
    }

    /// The files with an interface's routes, each with the verb of `ip route` that its lines start with.
    pub fn route_files(self, name: &str) -> Vec<(String, Option<&'static str>)> {
        match self {
            Self::Ifcfg => vec![(format!("{IFCFG}/route-{name}"), None)],
            _ => [("up", "add"), ("down", "del")]
                .map(|(folder, verb)| (format!("/etc/network/if-{folder}.d/route-{name}"), Some(verb)))
                .into(),
        }
    }
}

/// Adds a file of interfaces(5), and then those that it reads through `source` and `source-directory`.
fn load_with_sourced(host: &Reader, path: Utf8PathBuf, all: &mut Vec<ConfigFile>) -> Result<()> {
    let file = ConfigFile::load(host, &path)?;
    if all.iter().any(|known| known.path == file.path) {
        return Ok(());
    }
    let lines = file.lines.clone();
    all.push(file);
    for line in lines {
        let mut words = line.split_whitespace();
        let Some(verb @ ("source" | "source-directory")) = words.next() else { continue };
        let is_plain = |name: &str| name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
        for word in words {
            let pattern = path.with_file_name(word);
            let pattern = if verb == "source" { pattern } else { pattern.join("*") };
            let like_a_shell =
                glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
            let found = glob::glob_with(pattern.as_str(), like_a_shell).into_iter().flatten().flatten();
            for sourced in found.flat_map(Utf8PathBuf::from_path_buf).filter(|it| host.is_file(it)) {
                if verb == "source" || sourced.file_name().is_some_and(is_plain) {
                    load_with_sourced(host, sourced, all)?;
                }
            }
        }
    }
    Ok(())
}

impl Reader {
    /// `name` may be an alias such as `eth0:1`.
    pub fn is_up(&self, name: &str) -> Result<bool> {
        // NetworkManager keeps a link up to watch its cable.
        if Style::of(self) == Ok(Style::NetworkManager) {
            return Ok(self.device_state(name)?.is_some_and(|state| state.is_active()));
        }
        let has_label = |it: &Interface| it.addresses.iter().any(|address| address.label == name);
        Ok(self.interfaces()?.iter().any(|it| it.up && (it.name == name || has_label(it))))
    }

    pub fn has_interface(&self, name: &str) -> Result<bool> {
        Ok(self.interfaces()?.iter().any(|interface| interface.name == name))
    }
}

impl Writer {
    /// Brings an interface up or takes it down, by its configuration.
    pub fn switch_interface(&self, name: &str, up: bool) -> Result<String> {
        check_interface(name)?;
        match (Style::of(self), up) {
            (Ok(Style::NetworkManager), _) => self.switch_with_network_manager(name, up),
            (Ok(Style::Networkd), true) => self.bring_up_with_networkd(name),
            (Ok(Style::Netplan), true) => self.refresh_interface(name),
            (Ok(Style::Networkd | Style::Netplan), false) => self.take_down_link(name),
            _ => return self.switch_with_scripts(name, up),
        }
        .map(|()| String::new())
    }

    /// Has a manager act on its changed configuration, with the interface left up.
    pub fn refresh_interface(&self, name: &str) -> Result<()> {
        match Style::of(self)? {
            Style::NetworkManager => self.reapply_profile(name),
            Style::Networkd => self.reload_networkd(),
            Style::Netplan => self.execute(&Command::new("netplan").arg("apply"))?.checked().map(drop),
            Style::Ifupdown | Style::Ifcfg => Ok(()),
        }
    }

    fn switch_with_scripts(&self, name: &str, up: bool) -> Result<String> {
        let switch = || self.execute(&Command::new(if up { "ifup" } else { "ifdown" }).arg(name));
        let mut output = switch()?;
        // An ifup that failed has left its address, which ifupdown does not know of and cannot add again.
        let is_half_up =
            ["already assigned", "File exists"].iter().any(|words| output.stderr.contains(words));
        if up && !output.succeeded() && is_half_up && self.is_file(IFUPDOWN) {
            self.execute(&Command::new("ifdown").args(["--force", name]))?;
            output = switch()?;
        }
        Ok(output.checked()?.stdout)
    }
}

/// Leaves every other stanza, and every comment, as it is.
fn replace_stanzas(file: &mut Vec<String>, name: &str, new: &[String]) -> Vec<String> {
    let (mut old, mut place, mut is_inside) = (Vec::new(), None, false);
    for line in std::mem::take(file) {
        let words: Vec<_> = line.split_whitespace().collect();
        match words[..] {
            [start @ ("auto" | "allow-auto" | "allow-hotplug"), ref names @ ..] if names.contains(&name) => {
                old.push(format!("{} {name}", start.replace("allow-auto", "auto")));
                let others: Vec<_> = names.iter().copied().filter(|it| *it != name).collect();
                file.extend((!others.is_empty()).then(|| format!("{start} {}", others.join(" "))));
                is_inside = false;
                continue;
            }
            [start, ref rest @ ..] if starts_stanza(start) => {
                is_inside = start == "iface" && rest.first() == Some(&name)
            }
            _ => {}
        }
        if is_inside && words.first().is_some_and(|word| !word.starts_with('#')) {
            place.get_or_insert(file.len());
            old.push(line);
        } else {
            file.push(line);
        }
    }
    if place.is_none() && file.last().is_some_and(|line| !line.is_empty()) {
        file.push(String::new());
    }
    let place = place.unwrap_or(file.len());
    file.splice(place..place, new.iter().cloned());
    old
}

#[cfg(test)]
mod tests {
    use super::replace_stanzas;

    #[test]
    fn only_the_interfaces_own_stanzas_are_replaced() {
        let lines = |text: &str| Vec::from_iter(text.split('|').map(String::from));
        let mut file = lines(
            "source a/*|auto lo eth0|iface eth0 inet dhcp|  mtu 9|# next|iface eth0.1 inet manual|  mtu 8",
        );
        let old = replace_stanzas(&mut file, "eth0", &lines("iface eth0 inet manual"));
        assert_eq!(old, lines("auto eth0|iface eth0 inet dhcp|  mtu 9"));
        assert_eq!(
            file,
            lines("source a/*|auto lo|iface eth0 inet manual|# next|iface eth0.1 inet manual|  mtu 8")
        );
    }
}
