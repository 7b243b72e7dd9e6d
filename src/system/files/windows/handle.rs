//! Opening files by paths of any length, without passing through a link below the named directory.

use std::ffi::{OsStr, OsString};
use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::FromRawHandle;
use std::path::{Component, Path, PathBuf, Prefix};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{GENERIC_READ, GENERIC_WRITE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;
use windows_sys::Win32::Storage::FileSystem::{
    CREATE_NEW, CreateDirectoryW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_LIST_DIRECTORY, FILE_READ_ATTRIBUTES, FILE_SHARE_DELETE,
    FILE_SHARE_READ, FILE_SHARE_WRITE,
};

use super::security::{own_account, too_long};
use crate::system::files::Location;
use crate::system::files::descriptor::Descriptor;
use crate::system::machine::win32::checked;

const ITSELF: u32 = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;

/// A path need not be Unicode.
pub(super) fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// The `\\?\` form of a path, to which the limit of 260 characters does not apply.
fn verbatim(path: &Path) -> io::Result<PathBuf> {
    if path.as_os_str().is_empty() {
        return Err(ErrorKind::NotFound.into());
    }
    let path = std::path::absolute(path)?;
    let mut parts = path.components();
    let Some(Component::Prefix(prefix)) = parts.next() else { return Ok(path) };
    let start = match prefix.kind() {
        Prefix::Disk(_) => vec![r"\\?\".as_ref(), prefix.as_os_str()],
        Prefix::UNC(server, share) => vec![r"\\?\UNC\".as_ref(), server, r"\".as_ref(), share],
        _ => return Ok(path),
    };
    let mut long = PathBuf::from(OsString::from_iter(start));
    long.extend(parts);
    Ok(long)
}

pub(super) struct Anchored {
    pub path: PathBuf,
    is_named: bool,
    /// The directories on the way, held open so that none can be moved aside for a link.
    held: Vec<File>,
}

impl Anchored {
    pub fn new(at: &Location) -> io::Result<Self> {
        own_account();
        let mut anchored = Self { path: verbatim(&at.named)?, is_named: true, held: Vec::new() };
        for part in at.below.components() {
            // After a colon comes the name of a stream of another file.
            if !matches!(part, Component::Normal(name) if !name.as_encoded_bytes().contains(&b':')) {
                return Err(ErrorKind::InvalidFilename.into());
            }
            anchored.enter()?;
            anchored.path.push(part);
            anchored.is_named = false;
        }
        Ok(anchored)
    }

    /// Holds on to the directory at this path.
    pub fn enter(&mut self) -> io::Result<()> {
        if self.is_named {
            return Ok(());
        }
        let mut options = OpenOptions::new();
        options.access_mode(FILE_LIST_DIRECTORY | FILE_READ_ATTRIBUTES).custom_flags(ITSELF);
        let directory = options.share_mode(FILE_SHARE_READ | FILE_SHARE_WRITE).open(&self.path)?;
        if !directory.metadata()?.is_dir() {
            return Err(ErrorKind::NotADirectory.into());
        }
        self.held.push(directory);
        Ok(())
    }

    /// Opens a link, not its target.
    pub fn open_itself(&self, access: u32) -> io::Result<File> {
        self.open(access, false)
    }

    pub fn open(&self, access: u32, follow: bool) -> io::Result<File> {
        let flags = if follow { FILE_FLAG_BACKUP_SEMANTICS } else { ITSELF };
        OpenOptions::new().access_mode(access | FILE_READ_ATTRIBUTES).custom_flags(flags).open(&self.path)
    }

    /// Opens a file for its content, which some kinds of reparse point keep elsewhere.
    pub fn open_content(&self, access: u32, follow: bool) -> io::Result<File> {
        if !follow && self.open_itself(0)?.metadata()?.is_symlink() {
            return Err(io::Error::other("it is a link"));
        }
        self.open(access, true)
    }
}

/// Without a descriptor, what is made inherits from its directory.
pub(in crate::system) fn with_attributes<T>(
    descriptor: Option<&Descriptor>,
    make: impl FnOnce(&SECURITY_ATTRIBUTES) -> io::Result<T>,
) -> io::Result<T> {
    let mut bytes = descriptor.map(|descriptor| descriptor.bytes().ok_or_else(too_long)).transpose()?;
    make(&SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: bytes.as_mut().map_or(null_mut(), |bytes| bytes.as_mut_ptr().cast()),
        bInheritHandle: 0,
    })
}

/// Makes a file that has its access list from the first moment.
pub(in crate::system) fn create_file(path: &Path, descriptor: Option<&Descriptor>) -> io::Result<File> {
    const SHARED: u32 = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    let (name, access) = (wide(verbatim(path)?), GENERIC_READ | GENERIC_WRITE);
    // SAFETY: the name ends in a zero, and a handle that is returned belongs to nobody else.
    with_attributes(descriptor, |attributes| unsafe {
        let flags = FILE_ATTRIBUTE_NORMAL;
        let handle = CreateFileW(name.as_ptr(), access, SHARED, attributes, CREATE_NEW, flags, null_mut());
        checked((handle != INVALID_HANDLE_VALUE).into()).map(|()| File::from_raw_handle(handle))
    })
}

pub(super) fn create_directory(path: &Path, descriptor: Option<&Descriptor>) -> io::Result<()> {
    // SAFETY: the name ends in a zero.
    with_attributes(descriptor, |attributes| {
        checked(unsafe { CreateDirectoryW(wide(path).as_ptr(), attributes) })
    })
}
