//! SELinux, through its own programs.

use std::collections::BTreeMap;

use crate::error::{Result, error};
use crate::system::process::Command;
use crate::system::settings::{ConfigFile, check_word};
use crate::system::{Reader, Writer};

const CONFIG: &str = "/etc/selinux/config";
const MODES: [&str; 3] = ["Permissive", "Enforcing", "Disabled"];

/// One of SELinux's modes, from its name in any case or its number.
pub(crate) fn mode_named(name: &str) -> Result<&'static str> {
    let numbered = name.parse::<usize>().ok().filter(|number| *number < 2).map(|number| MODES[number]);
    let found = numbered.or_else(|| MODES.into_iter().find(|mode| mode.eq_ignore_ascii_case(name)));
    found.ok_or_else(|| {
        error!("'{name}' is not a mode of SELinux").hint("use enforcing, permissive or disabled")
    })
}

#[derive(Clone, Copy)]
pub(crate) enum Rules {
    All,
    /// Those that were added to the policy's own. They win over those, and only they can be removed.
    Local,
}

impl Rules {
    fn listing(self) -> &'static str {
        match self {
            Self::All => "-ln",
            Self::Local => "-lnC",
        }
    }
}

fn is_mode_line(line: &str) -> bool {
    line.trim_start().starts_with("SELINUX=")
}

impl Reader {
    pub fn ask_selinux(&self, program: &str, arguments: &[&str]) -> Result<String> {
        if self.which(program).is_none() {
            return Err(
                error!("this host has no {program}").hint("install policycoreutils and its Python utilities")
            );
        }
        Ok(self.query(&Command::new(program).args(arguments))?.checked()?.stdout)
    }

    pub fn selinux_running_mode(&self) -> Result<&'static str> {
        mode_named(self.ask_selinux("getenforce", &[])?.trim())
    }

    /// The mode after the next boot.
    pub fn selinux_configured_mode(&self) -> Result<Option<&'static str>> {
        let lines = ConfigFile::load(self, CONFIG)?.lines;
        let value = lines.iter().rfind(|line| is_mode_line(line)).and_then(|line| line.split_once('='));
        Ok(value.and_then(|(_, mode)| mode_named(mode.trim()).ok()))
    }

    /// Whether each is on now, and after the next boot.
    pub fn selinux_booleans(&self) -> Result<BTreeMap<String, (bool, bool)>> {
        let row = |line: &str| {
            let (name, rest) = line.split_once('(')?;
            let (now, default) = rest.split_once(')')?.0.split_once(',')?;
            Some((name.trim().to_owned(), (now.trim() == "on", default.trim() == "on")))
        };
        Ok(self.ask_selinux("semanage", &["boolean", "-l", "-n"])?.lines().filter_map(row).collect())
    }

    /// Whether each is enabled.
    pub fn selinux_modules(&self) -> Result<BTreeMap<String, bool>> {
        let row = |line: &str| {
            Some((line.split_whitespace().nth(1)?.to_owned(), !line.trim_end().ends_with(" disabled")))
        };
        Ok(self.ask_selinux("semodule", &["-lfull"])?.lines().filter_map(row).collect())
    }

    /// The context, as `user:role:type:level`, of the rule for exactly this pattern and kind of file.
    pub fn selinux_file_rule(&self, pattern: &str, kind: &str, rules: Rules) -> Result<Option<String>> {
        let context = |line: &str| {
            let rest = line.strip_prefix(pattern).filter(|rest| rest.starts_with(' '))?;
            Some(rest.trim_start().strip_prefix(kind)?.trim().to_owned())
        };
        Ok(self.ask_selinux("semanage", &["fcontext", rules.listing()])?.lines().rev().find_map(context))
    }

    /// The types that name exactly this port or range.
    pub fn selinux_port_types(&self, protocol: &str, port: &str, rules: Rules) -> Result<Vec<String>> {
        let kind = |line: &str| {
            let mut words = line.split([' ', ',']).filter(|word| !word.is_empty());
            let kind = words.next()?;
            (words.next()? == protocol && words.any(|listed| listed == port)).then(|| kind.to_owned())
        };
        Ok(self.ask_selinux("semanage", &["port", rules.listing()])?.lines().filter_map(kind).collect())
    }
}

impl Writer {
    /// Now, if the kernel can, and for the next boot.
    pub fn set_selinux_mode(&self, mode: &str) -> Result<()> {
        if self.selinux_running_mode()? != "Disabled" {
            self.execute(&Command::new("setenforce").arg(if mode == "Enforcing" { "1" } else { "0" }))?
                .checked()?;
        }
        let mut config = ConfigFile::load(self, CONFIG)?;
        config.set_line(&is_mode_line, format!("SELINUX={}", mode.to_lowercase()));
        config.save_public(self)
    }

    pub fn set_selinux_booleans(&self, values: &[(String, bool)], persist: bool) -> Result<()> {
        values.iter().try_for_each(|(name, _)| check_word(name, "an SELinux boolean"))?;
        let pairs = values.iter().map(|(name, on)| format!("{name}={}", if *on { "on" } else { "off" }));
        self.execute(&Command::new("setsebool").args(persist.then_some("-P")).args(pairs))?
            .checked()
            .map(drop)
    }
}
