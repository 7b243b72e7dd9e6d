//! What this machine is, read from files and system calls alone. Whatever cannot be read is left out.

mod hardware;
mod status;
mod virtualization;
#[cfg(windows)]
pub(super) mod win32;

use std::io::Read;
use std::path::Path;

use nix::sys::utsname::uname;
use nix::unistd::{getegid, geteuid};

use super::Reader;
use crate::error::{Error, Result, error};

pub(crate) const fn is_windows() -> bool {
    cfg!(windows)
}

/// Refuses `what`, such as "`mode`" or "cron.present", on this operating system.
pub(crate) fn meaningless(what: &str) -> Error {
    let system = if is_windows() { "on Windows" } else { "outside Windows" };
    error!("{what} has no meaning {system}").hint("keep it from this host with a test of grains['os_family']")
}

pub(crate) fn require_windows(what: &str) -> Result<()> {
    if is_windows() { Ok(()) } else { Err(meaningless(what)) }
}

pub(crate) fn require_unix(what: &str) -> Result<()> {
    if is_windows() { Err(meaningless(what)) } else { Ok(()) }
}

#[derive(Default)]
pub(crate) struct Kernel {
    pub name: String,
    pub hostname: String,
    pub release: String,
    pub version: String,
    pub architecture: String,
}

/// The files in which a distribution describes itself; each is empty if it is missing.
#[derive(Default)]
pub(crate) struct ReleaseFiles {
    pub os_release: String,
    pub lsb_release: String,
    /// One line, such as `CentOS Linux release 7.9.2009 (Core)`.
    pub redhat_release: String,
}

/// A small system file, trimmed.
pub(super) fn read(path: impl AsRef<Path>) -> Option<String> {
    std::fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned())
}

fn exists(path: &str) -> bool {
    Path::new(path).exists()
}

impl Reader {
    pub fn kernel(&self) -> Kernel {
        let Ok(names) = uname() else { return Kernel::default() };
        let text = |name: &std::ffi::OsStr| name.to_string_lossy().into_owned();
        Kernel {
            name: text(names.sysname()),
            hostname: text(names.nodename()),
            release: text(names.release()),
            version: text(names.version()),
            architecture: text(names.machine()),
        }
    }

    pub fn kernel_command_line(&self) -> Option<String> {
        read("/proc/cmdline")
    }

    pub fn release_files(&self) -> ReleaseFiles {
        ReleaseFiles {
            os_release: read("/etc/os-release").or_else(|| read("/usr/lib/os-release")).unwrap_or_default(),
            lsb_release: read("/etc/lsb-release").unwrap_or_default(),
            redhat_release: read("/etc/redhat-release").unwrap_or_default(),
        }
    }

    pub fn machine_id(&self) -> Option<String> {
        read("/etc/machine-id").or_else(|| read("/var/lib/dbus/machine-id"))
    }

    /// Differs after each start of the machine.
    pub fn boot_id(&self) -> Option<String> {
        read("/proc/sys/kernel/random/boot_id")
    }

    /// The effective user and group of this process.
    pub fn own_ids(&self) -> (u32, u32) {
        (geteuid().as_raw(), getegid().as_raw())
    }

    pub fn init_system(&self) -> &'static str {
        if exists("/run/systemd/system") {
            return "systemd";
        }
        let command_line = read("/proc/1/cmdline").unwrap_or_default();
        let words: Vec<_> = command_line.split(['\0', ' ']).collect();
        let runs = |name: &str| words.iter().any(|word| word.rsplit('/').next() == Some(name));
        if runs("init") {
            let program = words.first().and_then(|name| self.which(name)).and_then(read);
            let program = program.unwrap_or_default().to_ascii_lowercase();
            return ["upstart", "sysvinit", "systemd"]
                .into_iter()
                .find(|name| program.contains(name))
                .unwrap_or("unknown");
        }
        let known = ["supervisord", "dumb-init", "tini", "runit"].into_iter().find(|name| runs(name));
        known.unwrap_or(if runs("my_init") { "runit" } else { "unknown" })
    }

    /// `None` without SELinux's tools; else its mode, as `getenforce` spells it.
    pub fn selinux_mode(&self) -> Option<&'static str> {
        self.which("selinuxenabled")?;
        Some(match read("/sys/fs/selinux/enforce").as_deref() {
            Some("1") => "Enforcing",
            Some(_) => "Permissive",
            None => "Disabled",
        })
    }

    /// What `dpkg --print-architecture` says, from dpkg's own ELF header: it may differ from the kernel's.
    pub fn dpkg_architecture(&self) -> Option<&'static str> {
        let mut header = [0; 40];
        std::fs::File::open("/usr/bin/dpkg").ok()?.read_exact(&mut header).ok()?;
        let (wide, little_endian) = (header[4] == 2, header[5] == 1);
        let decode = if little_endian { u16::from_le_bytes } else { u16::from_be_bytes };
        let hard_float = header[37] & 4 != 0;
        Some(match decode([header[18], header[19]]) {
            libc::EM_X86_64 if wide => "amd64",
            libc::EM_386 => "i386",
            libc::EM_AARCH64 => "arm64",
            libc::EM_ARM if hard_float => "armhf",
            libc::EM_ARM => "armel",
            libc::EM_PPC64 if little_endian => "ppc64el",
            libc::EM_S390 => "s390x",
            libc::EM_RISCV => "riscv64",
            _ => return None,
        })
    }
}
