//! The files that configure network interfaces: ifupdown's on Debian, and ifcfg on Red Hat.

use camino::Utf8PathBuf;

use super::{ConfigFile, check_word};
use crate::error::{Result, error};
use crate::system::network::Interface;
use crate::system::process::Command;
use crate::system::{Reader, Writer};

const IFUPDOWN: &str = "/etc/network/interfaces";
const IFCFG: &str = "/etc/sysconfig/network-scripts";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Ifupdown,
    Ifcfg,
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
    pub fn of(host: &Reader) -> Result<Self> {
        if host.is_directory(IFCFG) {
            return Ok(Self::Ifcfg);
        }
        if host.is_file(IFUPDOWN) || host.which("ifquery").is_some() {
            return Ok(Self::Ifupdown);
        }
        Err(error!("this host has neither {IFUPDOWN} nor {IFCFG}")
            .hint("install ifupdown, or write netplan's or NetworkManager's files with `file.managed`"))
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
            Self::Ifupdown => [("up", "add"), ("down", "del")]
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
        let has_label = |it: &Interface| it.addresses.iter().any(|address| address.label == name);
        Ok(self.interfaces()?.iter().any(|it| it.up && (it.name == name || has_label(it))))
    }
}

impl Writer {
    /// Runs `ifup` or `ifdown`.
    pub fn switch_interface(&self, name: &str, up: bool) -> Result<String> {
        check_interface(name)?;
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
