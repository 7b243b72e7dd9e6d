//! Kernel modules: those that are loaded, and those that are loaded at boot.

use std::collections::BTreeSet;

use crate::error::{Result, error};
use crate::system::process::Command;
use crate::system::settings::{ConfigFile, check_word};
use crate::system::{Reader, Writer};

/// A row of lsmod(8).
pub(crate) struct Loaded {
    pub name: String,
    pub size: String,
    pub uses: String,
    pub users: Vec<String>,
}

/// The kernel does not tell `-` from `_`.
pub(crate) fn plain_name(name: &str) -> String {
    name.replace('-', "_")
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    check_word(name, "a kernel module").map_err(|cause| {
        error!("{}", cause.message()).hint("name it alone; its options go in /etc/modprobe.d")
    })
}

fn listed_name(line: &str) -> Option<&str> {
    line.split_whitespace().next().filter(|word| !word.starts_with(['#', ';']))
}

/// The file of modules to load at boot.
pub(crate) struct BootList {
    pub file: ConfigFile,
}

impl BootList {
    pub fn load(host: &Reader) -> Result<Self> {
        let has_systemd = host.which("systemctl").is_some();
        let path = if has_systemd { "/etc/modules-load.d/salt_managed.conf" } else { "/etc/modules" };
        Ok(Self { file: ConfigFile::load(host, path)? })
    }

    pub fn names(&self) -> BTreeSet<String> {
        self.file.lines.iter().filter_map(|line| listed_name(line)).map(String::from).collect()
    }

    /// Returns whether it was missing.
    pub fn add(&mut self, name: &str) -> bool {
        let missing = self.names().iter().all(|own| plain_name(own) != plain_name(name));
        if missing {
            self.file.set_line(&|line| line.trim_start_matches('#').trim() == name, name.into());
        }
        missing
    }

    /// Returns whether it was there.
    pub fn remove(&mut self, name: &str, comment: bool) -> bool {
        let mut found = false;
        self.file.lines.retain_mut(|line| {
            let is_it = listed_name(line).is_some_and(|own| plain_name(own) == plain_name(name));
            if is_it {
                line.insert(0, '#');
            }
            found |= is_it;
            comment || !is_it
        });
        found
    }
}

impl Reader {
    pub fn loaded_modules(&self) -> Result<Vec<Loaded>> {
        let output =
            self.query(&Command::new("lsmod")).map_err(|cause| cause.hint("install the package kmod"))?;
        let row = |line: &str| {
            let mut words = line.split_whitespace().map(String::from);
            let (name, size, uses) = (words.next()?, words.next()?, words.next()?);
            let users = words.next().unwrap_or_default().split_terminator(',').map(String::from).collect();
            Some(Loaded { name, size, uses, users })
        };
        Ok(output.checked()?.stdout.lines().skip(1).filter_map(row).collect())
    }

    pub fn loaded_module_names(&self) -> Result<BTreeSet<String>> {
        Ok(self.loaded_modules()?.into_iter().map(|module| module.name).collect())
    }

    /// The modules that one of depmod's lists names.
    fn indexed_modules(&self, list: &str) -> Result<BTreeSet<String>> {
        let text =
            self.read_text(format!("/lib/modules/{}/{list}", self.kernel().release))?.unwrap_or_default();
        let name =
            |line: &str| Some(plain_name(line.split(':').next()?.rsplit('/').next()?.split_once(".ko")?.0));
        Ok(text.lines().filter_map(name).collect())
    }

    pub fn built_in_modules(&self) -> Result<BTreeSet<String>> {
        self.indexed_modules("modules.builtin")
    }

    pub fn available_modules(&self) -> Result<BTreeSet<String>> {
        Ok(self.indexed_modules("modules.dep")?.into_iter().chain(self.built_in_modules()?).collect())
    }

    /// The modules that a name or an alias stands for; none if the kernel has no such module.
    pub fn resolve_module(&self, name: &str) -> Result<Vec<String>> {
        check_name(name)?;
        let output = self.query(&Command::new("modprobe").args(["--resolve-alias", name]))?;
        Ok(if output.succeeded() {
            output.stdout.split_whitespace().map(plain_name).collect()
        } else if output.stderr.contains("not found") {
            Vec::new()
        } else {
            // BusyBox's modprobe cannot say.
            vec![plain_name(name)]
        })
    }
}

impl Writer {
    /// Returns the modules that came, its dependencies among them.
    pub fn load_module(&self, name: &str, parameters: &[&str]) -> Result<BTreeSet<String>> {
        check_name(name)?;
        let before = self.loaded_module_names()?;
        self.execute(&Command::new("modprobe").args(["--", name]).args(parameters))?.checked()?;
        Ok(&self.loaded_module_names()? - &before)
    }

    pub fn unload_module(&self, name: &str) -> Result<()> {
        check_name(name)?;
        self.execute(&Command::new("rmmod").arg(name))?.checked().map(drop)
    }
}
