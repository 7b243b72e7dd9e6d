//! What a Windows machine is, from the registry and Win32.

use std::{io, mem};

use windows_sys::Wdk::System::SystemServices::RtlGetVersion;
use windows_sys::Win32::Foundation::{ERROR_SHUTDOWN_IN_PROGRESS, ERROR_SHUTDOWN_IS_SCHEDULED};
use windows_sys::Win32::Globalization::{GetACP, GetUserDefaultLocaleName};
use windows_sys::Win32::NetworkManagement::NetManagement::{
    NetApiBufferFree, NetGetJoinInformation, NetSetupDomainName, NetSetupUnjoined, NetSetupWorkgroupName,
};
use windows_sys::Win32::System::Shutdown::{
    AbortSystemShutdownW, InitiateSystemShutdownExW, SHTDN_REASON_FLAG_PLANNED,
    SHTDN_REASON_MAJOR_OPERATINGSYSTEM, SHTDN_REASON_MINOR_RECONFIG,
};
use windows_sys::Win32::System::SystemInformation::{
    COMPUTER_NAME_FORMAT, ComputerNameDnsHostname, ComputerNamePhysicalDnsHostname, GetComputerNameExW,
    GetTickCount64, GlobalMemoryStatusEx, MEMORYSTATUSEX, OSVERSIONINFOEXW, SetComputerNameExW,
};
use windows_sys::Win32::System::Threading::{ALL_PROCESSOR_GROUPS, GetActiveProcessorCount};
use windows_sys::Win32::System::WindowsProgramming::GetUserNameW;

use super::hardware::Processors;
use super::win32::{checked, enable_privileges, status, text, text_at, wide};
use super::{Kernel, WindowsFacts};
use crate::system::Reader;
use crate::system::registry::{Data, Hive, Key};

const CURRENT_VERSION: &str = r"SOFTWARE\Microsoft\Windows NT\CurrentVersion";
const SYSTEM: &str = r"HARDWARE\DESCRIPTION\System";
const CONTROL: &str = r"SYSTEM\CurrentControlSet\Control";
/// Enough for any name of a machine, a user or a locale.
const NAME_UNITS: usize = 512;

fn version() -> OSVERSIONINFOEXW {
    // SAFETY: all zeroes is a valid value, and the size tells the call which form it is given.
    unsafe {
        let mut version: OSVERSIONINFOEXW = mem::zeroed();
        version.dwOSVersionInfoSize = size_of::<OSVERSIONINFOEXW>() as u32;
        RtlGetVersion((&raw mut version).cast());
        version
    }
}

/// `fill` gets a buffer and its length, and returns 0 if it fails.
fn name_from(fill: impl FnOnce(*mut u16, &mut u32) -> i32) -> Option<String> {
    let mut buffer = [0; NAME_UNITS];
    checked(fill(buffer.as_mut_ptr(), &mut (NAME_UNITS as u32))).ok().map(|()| text(&buffer))
}

pub(in crate::system) fn computer_name(form: COMPUTER_NAME_FORMAT) -> Option<String> {
    // SAFETY: the buffer has this length.
    name_from(|buffer, length| unsafe { GetComputerNameExW(form, buffer, length) })
}

pub(super) fn rename(name: &str) -> io::Result<()> {
    // SAFETY: the name outlives the call.
    checked(unsafe { SetComputerNameExW(ComputerNamePhysicalDnsHostname, wide(name).as_ptr()) })
}

/// `shutdown.exe` closes programs by force whenever it is given a delay.
pub(in crate::system) fn restart(seconds: u32, message: Option<&str>, force_close: bool) -> io::Result<()> {
    enable_privileges(&["SeShutdownPrivilege"]);
    let (message, here) = (message.map(wide), std::ptr::null());
    let message = message.as_ref().map_or(std::ptr::null(), Vec::as_ptr);
    let reason = SHTDN_REASON_MAJOR_OPERATINGSYSTEM | SHTDN_REASON_MINOR_RECONFIG | SHTDN_REASON_FLAG_PLANNED;
    // SAFETY: the message outlives the call.
    let ask = || {
        checked(unsafe { InitiateSystemShutdownExW(here, message, seconds, force_close.into(), 1, reason) })
    };
    ask().or_else(|cause| match cause.raw_os_error().unwrap_or_default().cast_unsigned() {
        // The earlier one might be hours away, or might switch the host off.
        // SAFETY: it takes no text.
        ERROR_SHUTDOWN_IS_SCHEDULED => checked(unsafe { AbortSystemShutdownW(here) }).and_then(|()| ask()),
        ERROR_SHUTDOWN_IN_PROGRESS => Ok(()),
        _ => Err(cause),
    })
}

/// The domain or workgroup, and which of them it is.
fn membership() -> Option<(String, &'static str)> {
    let (mut name, mut kind) = (std::ptr::null_mut(), 0);
    // SAFETY: the call makes the name, which is read once and then freed.
    let name = unsafe {
        status(NetGetJoinInformation(std::ptr::null(), &mut name, &mut kind)).ok()?;
        let copy = text_at(name);
        NetApiBufferFree(name.cast());
        copy
    };
    let kinds = [
        (NetSetupUnjoined, "Unjoined"),
        (NetSetupWorkgroupName, "Workgroup"),
        (NetSetupDomainName, "Domain"),
    ];
    Some((name, kinds.into_iter().find(|(code, _)| *code == kind).map_or("Unknown", |(_, word)| word)))
}

impl Reader {
    fn machine_data(&self, path: &str, name: &str) -> Option<Data> {
        self.registry_value(&Key::new(Hive::LocalMachine, path), name).ok().flatten()
    }

    fn machine_text(&self, path: &str, name: &str) -> Option<String> {
        let data = self.machine_data(path, name)?;
        Some(data.as_text().or_else(|| data.as_texts()?.into_iter().next())?.trim().to_owned())
    }

    pub fn kernel(&self) -> Kernel {
        let version = version();
        let number =
            format!("{}.{}.{}", version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber);
        // This process's own variable would name the processor that it is emulated as.
        let cpu =
            self.machine_text(&format!(r"{CONTROL}\Session Manager\Environment"), "PROCESSOR_ARCHITECTURE");
        Kernel {
            name: "Windows".into(),
            hostname: computer_name(ComputerNameDnsHostname).unwrap_or_default(),
            release: number.clone(),
            version: number,
            architecture: cpu.unwrap_or_default(),
        }
    }

    pub fn windows_facts(&self) -> Option<WindowsFacts> {
        let version = version();
        let zone = self.time_zone().unwrap_or_default();
        Some(WindowsFacts {
            product: self.machine_text(CURRENT_VERSION, "ProductName").unwrap_or_default(),
            build: version.dwBuildNumber,
            service_pack: version.wServicePackMajor,
            membership: membership(),
            time_zone: self.machine_text(&format!(r"{CURRENT_VERSION}\Time Zones\{zone}"), "Display"),
            bios: self.machine_text(SYSTEM, "SystemBiosVersion"),
            // SAFETY: the buffer has this length.
            locale: name_from(|buffer, length| unsafe { GetUserDefaultLocaleName(buffer, *length as i32) }),
            // SAFETY: it takes nothing.
            code_page: unsafe { GetACP() },
        })
    }

    pub fn boot_id(&self) -> Option<String> {
        let path = format!(r"{CONTROL}\Session Manager\Memory Management\PrefetchParameters");
        Some(self.machine_data(&path, "BootId")?.as_number()?.to_string())
    }

    /// Windows has no such numbers, and Salt gives 0.
    pub fn own_ids(&self) -> (u32, u32) {
        (0, 0)
    }

    pub fn own_name(&self) -> Option<String> {
        // SAFETY: the buffer has this length.
        name_from(|buffer, length| unsafe { GetUserNameW(buffer, length) })
    }

    pub fn processors(&self) -> Processors {
        Processors {
            // SAFETY: it takes a number.
            count: unsafe { GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) } as usize,
            model: self.machine_text(&format!(r"{SYSTEM}\CentralProcessor\0"), "ProcessorNameString"),
            flags: Vec::new(),
        }
    }

    /// In KiB, under Linux's names.
    pub fn memory(&self) -> Vec<(String, u64)> {
        // SAFETY: all zeroes is a valid value, which stays if the call fails.
        let memory = unsafe {
            let mut memory = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..mem::zeroed() };
            GlobalMemoryStatusEx(&mut memory);
            memory
        };
        let bytes = [
            ("MemTotal", memory.ullTotalPhys),
            ("MemAvailable", memory.ullAvailPhys),
            ("SwapTotal", memory.ullTotalPageFile.saturating_sub(memory.ullTotalPhys)),
        ];
        bytes.map(|(name, size)| (name.to_owned(), size / 1024)).into()
    }

    /// A field such as `SystemManufacturer`.
    pub fn firmware(&self, field: &str) -> Option<String> {
        self.machine_text(&format!(r"{SYSTEM}\BIOS"), field)
    }

    pub fn uptime_seconds(&self) -> Option<u32> {
        // SAFETY: it takes nothing.
        (unsafe { GetTickCount64() } / 1000).try_into().ok()
    }

    /// Such as `FLE Standard Time`.
    pub fn time_zone(&self) -> Option<String> {
        self.machine_text(&format!(r"{CONTROL}\TimeZoneInformation"), "TimeZoneKeyName")
    }
}
