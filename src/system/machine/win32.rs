//! What every caller of Win32 needs.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};

use camino::Utf8PathBuf;
use windows_sys::Win32::Security::{
    AdjustTokenPrivileges, LookupPrivilegeValueW, SE_PRIVILEGE_ENABLED, TOKEN_ADJUST_PRIVILEGES,
    TOKEN_PRIVILEGES, TOKEN_QUERY,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};
use windows_sys::Win32::UI::Shell::IsUserAnAdmin;

/// Text as Win32 takes it, with a final NUL.
pub(in crate::system) fn wide(text: &str) -> Vec<u16> {
    text.encode_utf16().chain([0]).collect()
}

/// The text in a buffer, up to its first NUL.
pub(in crate::system) fn text(buffer: &[u16]) -> String {
    String::from_utf16_lossy(buffer.split(|unit| *unit == 0).next().unwrap_or_default())
}

/// # Safety
/// `start` is null, or points at text that ends in a NUL.
pub(in crate::system) unsafe fn text_at(start: *const u16) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: nothing past the NUL is read.
    let units = (0..).map(|index| unsafe { *start.add(index) }).take_while(|unit| *unit != 0);
    text(&units.collect::<Vec<_>>())
}

/// For a call that returns false when it fails.
pub(in crate::system) fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// For a call that returns its error's code.
pub(in crate::system) fn status(code: u32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code.cast_signed())) }
}

pub(in crate::system) fn own_token() -> io::Result<OwnedHandle> {
    let mut token = null_mut();
    // SAFETY: the new handle belongs to nobody else.
    unsafe {
        checked(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY | TOKEN_ADJUST_PRIVILEGES, &mut token))?;
        Ok(OwnedHandle::from_raw_handle(token))
    }
}

/// An account that lacks one goes on without, and is refused where it needs it.
pub(in crate::system) fn enable_privileges(names: &[&str]) {
    let Ok(token) = own_token() else { return };
    for name in names {
        let mut wanted = TOKEN_PRIVILEGES { PrivilegeCount: 1, ..Default::default() };
        wanted.Privileges[0].Attributes = SE_PRIVILEGE_ENABLED;
        // SAFETY: the token is open, and every pointer is to a local.
        unsafe {
            if LookupPrivilegeValueW(null(), wide(name).as_ptr(), &mut wanted.Privileges[0].Luid) != 0 {
                AdjustTokenPrivileges(token.as_raw_handle(), 0, &wanted, 0, null_mut(), null_mut());
            }
        }
    }
}

pub(in crate::system) fn is_administrator() -> bool {
    // SAFETY: it takes nothing.
    unsafe { IsUserAnAdmin() != 0 }
}

pub(in crate::system) fn windows_folder() -> Utf8PathBuf {
    std::env::var("SystemRoot").map_or_else(|_| r"C:\Windows".into(), Into::into)
}
