//! What this machine is, read from files and system calls alone. Whatever cannot be read is left out.

mod hardware;
mod name;
mod status;
mod virtualization;
#[cfg(windows)]
pub(super) mod win32;
#[cfg(windows)]
pub(super) mod windows;

use std::io::Read;
use std::path::Path;

pub(crate) use name::check_computer_name;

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

/// For Windows: fails for the first of these arguments that was given.
pub(crate) fn refuse_unix_arguments(arguments: &[(&str, bool)]) -> Result<()> {
    let given = arguments.iter().find(|(_, given)| *given);
    given.map_or(Ok(()), |(name, _)| Err(meaningless(&format!("`{name}`"))))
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

/// What only Windows has to tell.
pub(crate) struct WindowsFacts {
    /// Such as `Windows Server 2022 Datacenter`.
    pub product: String,
    pub build: u32,
    pub service_pack: u16,
    /// The domain or workgroup, and Salt's word for which it is.
    pub membership: Option<(String, &'static str)>,
    /// As the settings show it.
    pub time_zone: Option<String>,
    pub bios: Option<String>,
    /// Such as `ru-RU`.
    pub locale: Option<String>,
    /// The ANSI one.
    pub code_page: u32,
}

/// A small system file of Unix, trimmed. On Windows any user could have made such a path.
pub(super) fn read(path: impl AsRef<Path>) -> Option<String> {
    if is_windows() {
        return None;
    }
    std::fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned())
}

fn exists(path: &str) -> bool {
    Path::new(path).exists()
}

impl Reader {
    #[cfg(unix)]
    pub fn kernel(&self) -> Kernel {
        let Ok(names) = nix::sys::utsname::uname() else { return Kernel::default() };
        let text = |name: &std::ffi::OsStr| name.to_string_lossy().into_owned();
        Kernel {
            name: text(names.sysname()),
            hostname: text(names.nodename()),
            release: text(names.release()),
            version: text(names.version()),
            architecture: text(names.machine()),
        }
    }

    #[cfg(unix)]
    pub fn windows_facts(&self) -> Option<WindowsFacts> {
        None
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
    #[cfg(unix)]
    pub fn boot_id(&self) -> Option<String> {
        read("/proc/sys/kernel/random/boot_id")
    }

    /// The effective user and group of this process.
    #[cfg(unix)]
    pub fn own_ids(&self) -> (u32, u32) {
        (nix::unistd::geteuid().as_raw(), nix::unistd::getegid().as_raw())
    }

    #[cfg(unix)]
    pub fn own_name(&self) -> Option<String> {
        Some(self.user_by_id(self.own_ids().0).ok()??.name)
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
        // The numbers are those of ELF's `e_machine`.
        Some(match decode([header[18], header[19]]) {
            62 if wide => "amd64",
            3 => "i386",
            183 => "arm64",
            40 if hard_float => "armhf",
            40 => "armel",
            21 if little_endian => "ppc64el",
            22 => "s390x",
            243 => "riscv64",
            _ => return None,
        })
    }
}

/// Declares functions of a Windows module for other systems, where each fails.
#[cfg(unix)]
macro_rules! only_on_windows {
    ($($name:ident($($argument:ty),*) -> $returned:ty;)*) => {$(
        pub(super) fn $name($(_: $argument),*) -> std::io::Result<$returned> {
            Err(std::io::Error::other("only Windows has that"))
        }
    )*};
}
#[cfg(unix)]
pub(crate) use only_on_windows;
