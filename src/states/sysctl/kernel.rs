//! Kernel parameters: those in force, under /proc/sys, and those that a file sets at boot.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};

use crate::error::{Result, error};
use crate::system::files::Permissions;
use crate::system::settings::{ConfigFile, check_line, check_word};
use crate::system::{Reader, Writer};

pub(crate) const ROOT: &str = "/proc/sys";

/// As for sysctl(8): if a dot comes first, a slash stands for a dot inside a part, as in a VLAN's name.
pub(crate) fn path(name: &str) -> Result<Utf8PathBuf> {
    check_word(name, "a kernel parameter")?;
    let dotted = name.chars().find(|letter| "./".contains(*letter)) == Some('.');
    let parts: Vec<_> =
        name.split(if dotted { '.' } else { '/' }).map(|part| part.replace('/', ".")).collect();
    if name.contains('=') || parts.iter().any(|part| ["", ".", ".."].contains(&part.as_str())) {
        return Err(error!("'{name}' is not a kernel parameter").hint("give one such as net.ipv4.ip_forward"));
    }
    Ok(Utf8Path::new(ROOT).join(parts.join("/")))
}

/// The kernel shows tabs between words, and numbers in decimal.
pub(crate) fn same_value(one: &str, other: &str) -> bool {
    let meaning = |word: &str| {
        let number = word.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        number.map_or_else(|| word.to_owned(), |number| number.to_string())
    };
    one.split_whitespace().map(meaning).eq(other.split_whitespace().map(meaning))
}

/// The name and value on a line of sysctl.conf(5).
pub(crate) fn setting(line: &str) -> Option<(&str, &str)> {
    let (name, value) = Some(line.trim()).filter(|line| !line.starts_with(['#', ';']))?.split_once('=')?;
    Some((name.trim_start_matches('-').trim(), value.trim()))
}

/// Makes `file` set a parameter, and returns the value that it gave before.
pub(crate) fn configure(file: &mut ConfigFile, name: &str, value: &str) -> Result<Option<String>> {
    check_line(value, "`value`")?;
    let wanted = path(name)?;
    let value_in = |line: &str| {
        setting(line)
            .filter(|(name, _)| path(name).is_ok_and(|it| it == wanted))
            .map(|(_, value)| value.to_owned())
    };
    // The last line wins.
    let old = file.lines.iter().rev().find_map(|line| value_in(line));
    if old.as_deref().is_none_or(|old| !same_value(old, value)) {
        if !file.exists && file.lines.is_empty() {
            file.lines.extend(["#", "# Kernel sysctl configuration", "#"].map(String::from));
        }
        file.set_line(&|line| value_in(line).is_some(), format!("{name} = {value}"));
    }
    Ok(old)
}

impl Reader {
    /// `None` if there is no such parameter, or it can only be written.
    pub fn sysctl(&self, name: &str) -> Option<String> {
        Some(self.read_text(path(name).ok()?).ok()??.trim().to_owned())
    }

    /// Every parameter that can be read.
    pub fn sysctls(&self) -> Result<Vec<(String, String)>> {
        let names =
            self.walk(ROOT, |_| true)?.into_iter().filter(|(_, entry)| entry.is_file()).map(|(at, _)| {
                let parts: Vec<_> =
                    at.below().iter().map(|part| part.to_string_lossy().replace('.', "/")).collect();
                parts.join(".")
            });
        // Reading this one makes the kernel do work.
        let mut names: Vec<_> = names.filter(|name| name != "vm.stat_refresh").collect();
        names.sort();
        Ok(names.into_iter().filter_map(|name| self.sysctl(&name).map(|value| (name, value))).collect())
    }

    pub fn require_sysctl(&self, name: &str) -> Result<()> {
        if self.is_file(path(name)?) {
            return Ok(());
        }
        Err(error!("the kernel has no parameter {name}")
            .hint("check its name, or load its module with kmod.present"))
    }

    /// Fails if a file that is read after `file` at boot gives the parameter another value.
    pub fn refuse_sysctl_override(&self, file: &Utf8Path, name: &str, value: &str) -> Result<()> {
        let (wanted, files) = (path(name)?, self.sysctl_files_with(file));
        let later = files.iter().rposition(|it| it == file).map_or(&[][..], |own| &files[own + 1..]);
        for other in later.iter().rev() {
            let text = self.read_text(other)?.unwrap_or_default();
            let settings = text.lines().zip(1..).filter_map(|(line, number)| Some((setting(line)?, number)));
            match settings.filter(|((name, _), _)| path(name).is_ok_and(|it| it == wanted)).last() {
                Some(((_, theirs), _)) if same_value(theirs, value) => break,
                Some(((_, theirs), number)) => {
                    return Err(error!("{other}:{number} sets {name} to {theirs} at boot, after {file}")
                        .hint(format!("remove that line, or set `config: {other}`")));
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Their real paths, in the order of sysctl.d(5): by name, each from the first folder that has it.
    fn sysctl_files_with(&self, own: &Utf8Path) -> Vec<Utf8PathBuf> {
        let mut by_name = BTreeMap::new();
        for folder in ["/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"] {
            let folder = self.real_path(format!("{folder}/sysctl.d")).unwrap_or_default();
            let names =
                self.list(&folder).unwrap_or_default().into_iter().flat_map(Utf8PathBuf::from_path_buf);
            let coming = own.strip_prefix(&folder).ok().map(Utf8Path::to_owned);
            for name in names.chain(coming).filter(|name| name.extension() == Some("conf")) {
                by_name.entry(name.to_string()).or_insert_with(|| folder.join(name));
            }
        }
        // systemd reads it only through a link among the others.
        let last = (self.init_system() != "systemd").then(|| "/etc/sysctl.conf".into());
        by_name.into_values().chain(last).filter_map(|file| self.real_path(file).ok()).collect()
    }

    pub fn default_sysctl_file(&self) -> &'static str {
        if self.init_system() == "systemd" { "/etc/sysctl.d/99-salt.conf" } else { "/etc/sysctl.conf" }
    }
}

impl Writer {
    pub fn assign_sysctl(&self, name: &str, value: &str) -> Result<()> {
        self.require_sysctl(name)?;
        check_line(value, "`value`")?;
        let written = self.replace_file(path(name)?, format!("{value}\n").as_bytes(), Permissions::KEEP);
        written.map_err(|cause| cause.hint("check the value; in a container, most parameters are read-only"))
    }
}
