//! What every caller of Win32 needs.

use std::io;

use camino::Utf8PathBuf;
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

pub(in crate::system) fn is_administrator() -> bool {
    // SAFETY: it takes nothing.
    unsafe { IsUserAnAdmin() != 0 }
}

pub(in crate::system) fn windows_folder() -> Utf8PathBuf {
    std::env::var("SystemRoot").map_or_else(|_| r"C:\Windows".into(), Into::into)
}
