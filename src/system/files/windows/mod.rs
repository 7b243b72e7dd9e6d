//! Files on Windows. A mode means two things here: without the owner's write bit a file is read-only, and
//! with no bits for the group or others it is for this account, administrators and the system alone.

mod handle;
mod security;
mod shortcut;

use std::fs::{self, File, FileTimes};
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::fs::MetadataExt;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use handle::{Anchored, create_directory, wide};
pub(in crate::system) use handle::{create_file, with_attributes};
pub(super) use security::{account_name, account_named, descriptor, set_descriptor};
pub(in crate::system) use security::{own_account, read_descriptor, write_descriptor};
pub(super) use shortcut::{read_shortcut, write_shortcut};
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_INVALID_OWNER, ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION,
    ERROR_USER_MAPPED_FILE, GENERIC_READ, GENERIC_WRITE,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_ATTRIBUTE_ARCHIVE, FILE_ATTRIBUTE_DIRECTORY, FILE_ATTRIBUTE_NORMAL,
    FILE_ATTRIBUTE_READONLY, FILE_WRITE_ATTRIBUTES, GetFileInformationByHandle, READ_CONTROL, ReplaceFileW,
    SetFileAttributesW,
};

use super::descriptor::Descriptor;
use super::{Entry, Kind, Location, Mode, Permissions, found};
use crate::system::machine::win32::checked;

/// Read-only, hidden, system, archive, temporary and not indexed.
const SETTABLE_FLAGS: u32 = 0x2127;

pub(super) fn edit_in_place(_: &Location, _: &[u8]) -> io::Result<bool> {
    Ok(false)
}

pub(super) fn append_in_place(_: &Location, _: &[u8]) -> io::Result<bool> {
    Ok(false)
}

pub(super) fn attribute(_: &Location, _: &str) -> io::Result<Option<Vec<u8>>> {
    Ok(None)
}

pub(super) fn set_attribute(_: &Location, _: &str, _: Option<&[u8]>) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub(super) fn is_trusted(uid: u32) -> bool {
    uid == 0
}

pub(super) fn entry(at: &Location, follow: bool) -> io::Result<Entry> {
    let target = Anchored::new(at)?;
    let file = match target.open(READ_CONTROL, follow).or_else(|_| target.open(0, follow)) {
        // No file has a name with a wildcard in it.
        Err(cause) if cause.kind() == ErrorKind::InvalidFilename => return Err(ErrorKind::NotFound.into()),
        opened => opened?,
    };
    let (facts, mut more) = (file.metadata()?, BY_HANDLE_FILE_INFORMATION::default());
    // SAFETY: the handle is open, and `more` is the structure that the call fills.
    checked(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut more) })?;
    let (kind, mode) = if facts.is_symlink() {
        (Kind::Link(fs::read_link(&target.path)?.to_string_lossy().as_ref().into()), 0o777)
    } else if facts.is_dir() {
        (Kind::Directory, 0o777)
    } else {
        (Kind::File, if facts.permissions().readonly() { 0o444 } else { 0o666 })
    };
    let since_1970 = |ticks: u64| (ticks / 10_000_000) as i64 - 11_644_473_600;
    let index = u64::from(more.nFileIndexHigh) << 32 | u64::from(more.nFileIndexLow);
    Ok(Entry {
        kind,
        mode: Mode(mode),
        uid: security::owner_number(&file),
        gid: 0,
        size: facts.len(),
        identity: (more.dwVolumeSerialNumber.into(), index),
        names: more.nNumberOfLinks.into(),
        accessed: since_1970(facts.last_access_time()),
        modified: since_1970(facts.last_write_time()),
        status_changed: since_1970(facts.creation_time()),
    })
}

pub(super) fn open(at: &Location) -> io::Result<File> {
    patiently(|| Anchored::new(at)?.open_content(GENERIC_READ, at.is_named()))
}

pub(super) fn list(at: &Location) -> io::Result<Vec<PathBuf>> {
    let mut directory = Anchored::new(at)?;
    directory.enter()?;
    fs::read_dir(&directory.path)?.map(|entry| Ok(entry?.file_name().into())).collect()
}

fn is_one_of(cause: &io::Error, codes: &[u32]) -> bool {
    cause.raw_os_error().is_some_and(|code| codes.contains(&(code as u32)))
}

/// Virus scanners and indexers hold a file for a moment after each change.
fn patiently<T>(act: impl Fn() -> io::Result<T>) -> io::Result<T> {
    const IN_USE: &[u32] = &[ERROR_SHARING_VIOLATION, ERROR_LOCK_VIOLATION, ERROR_USER_MAPPED_FILE];
    for milliseconds in [10, 40, 150, 400, 900] {
        match act() {
            Err(cause) if is_one_of(&cause, IN_USE) || is_one_of(&cause, &[ERROR_ACCESS_DENIED]) => {
                std::thread::sleep(Duration::from_millis(milliseconds));
            }
            done => return done,
        }
    }
    act().map_err(|cause| match cause {
        _ if is_one_of(&cause, IN_USE) => {
            io::Error::new(ErrorKind::ResourceBusy, "another program is using it; stop that program first")
        }
        cause => cause,
    })
}

fn private(wanted: Permissions, is_directory: bool) -> Option<Descriptor> {
    let mode = wanted.mode.filter(|mode| mode.0 & 0o077 == 0);
    mode.map(|_| Descriptor::private(security::own_account(), is_directory))
}

pub(super) fn create_private(path: &Path) -> io::Result<File> {
    create_file(path, private(Permissions::mode(0o600), false).as_ref())
}

/// `flags`, read-only or not as the wanted mode says.
fn flags_for(flags: u32, wanted: Permissions) -> u32 {
    match wanted.mode {
        Some(Mode(mode)) if mode & 0o200 == 0 => flags | FILE_ATTRIBUTE_READONLY,
        Some(_) => flags & !FILE_ATTRIBUTE_READONLY,
        None => flags,
    }
}

pub(super) fn flags(at: &Location) -> io::Result<u32> {
    Ok(Anchored::new(at)?.open_itself(0)?.metadata()?.file_attributes())
}

pub(super) fn set_flags(at: &Location, flags: u32) -> io::Result<()> {
    let target = Anchored::new(at)?;
    let flags = Some(flags & SETTABLE_FLAGS).filter(|flags| *flags != 0).unwrap_or(FILE_ATTRIBUTE_NORMAL);
    // SAFETY: the name ends in a zero.
    checked(unsafe { SetFileAttributesW(wide(&target.path).as_ptr(), flags) })
}

/// Windows neither replaces nor removes what is read-only. The flag comes back if `act` fails.
fn made_writable(at: &Location, act: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let Some(before) = found(flags(at))?.filter(|flags| flags & FILE_ATTRIBUTE_READONLY != 0) else {
        return act();
    };
    set_flags(at, before & !FILE_ATTRIBUTE_READONLY)?;
    act().inspect_err(|_| drop(set_flags(at, before)))
}

/// Has `place` make something under a fresh name beside `at` and move it there.
fn replace(at: &Location, place: impl FnOnce(&Path, &Anchored) -> io::Result<()>) -> io::Result<()> {
    let target = Anchored::new(at)?;
    let draft = target.path.with_file_name(super::drafts::draft_name());
    let done = made_writable(at, || place(&draft, &target));
    let _ = fs::remove_file(&draft).or_else(|_| fs::remove_dir(&draft));
    done
}

/// Unlike a rename, this keeps the old file's named streams, access list, encryption and compression.
fn take_place(draft: &Path, old: &Path) -> io::Result<()> {
    let none = std::ptr::null();
    // SAFETY: both names end in a zero.
    checked(unsafe {
        ReplaceFileW(wide(old).as_ptr(), wide(draft).as_ptr(), none, 0, none.cast(), none.cast())
    })
}

/// The new file takes the owner, access list and flags of the file `model`, if there is one.
pub(super) fn replace_file(
    at: &Location,
    content: &mut dyn Read,
    wanted: Permissions,
    model: &Location,
    _flush: bool,
) -> io::Result<()> {
    let is_file = |at| found(entry(at, false)).map(|entry| entry.is_some_and(|entry| entry.is_file()));
    let old = if is_file(model)? { Some((descriptor(model)?, flags(model)?)) } else { None };
    let (old_security, old_flags) = old.unzip();
    let security = private(wanted, false).or(old_security);
    let can_overwrite = at == model && old_flags.is_some() && private(wanted, false).is_none();
    replace(at, |draft, target| {
        let (mut file, keeps_owner) = match create_file(draft, security.as_ref()) {
            // Only an administrator can make a file that belongs to another account.
            Err(cause) if is_one_of(&cause, &[ERROR_INVALID_OWNER]) => {
                let unowned = security.map(|security| Descriptor { owner: None, ..security });
                (create_file(draft, unowned.as_ref())?, false)
            }
            made => (made?, true),
        };
        copy(content, &mut file)?;
        drop(file);
        if !can_overwrite {
            return patiently(|| fs::rename(draft, &target.path));
        }
        if keeps_owner && patiently(|| take_place(draft, &target.path)).is_ok() {
            return Ok(());
        }
        // That call can fail after it has removed the old file.
        if !target.path.try_exists()? {
            return patiently(|| fs::rename(draft, &target.path));
        }
        // A program that has the file open may allow writing and not renaming.
        let mut file = patiently(|| target.open_content(GENERIC_WRITE, false))?;
        file.set_len(0)?;
        copy(&mut File::open(draft)?, &mut file)
    })?;
    match flags_for(old_flags.unwrap_or_default() & SETTABLE_FLAGS | FILE_ATTRIBUTE_ARCHIVE, wanted) {
        FILE_ATTRIBUTE_ARCHIVE => Ok(()),
        flags => set_flags(at, flags),
    }
}

/// Each file is flushed as it is written.
pub(super) fn flush(_: &Location) -> io::Result<()> {
    Ok(())
}

pub(super) fn device_numbers(at: &Location) -> io::Result<(u32, u32)> {
    entry(at, false).and(Ok((0, 0)))
}

fn copy(content: &mut dyn Read, file: &mut File) -> io::Result<()> {
    let mut buffered = io::BufWriter::with_capacity(256 << 10, &*file);
    io::copy(content, &mut buffered)?;
    buffered.flush()?;
    file.sync_all()
}

pub(super) fn replace_with_link(at: &Location, target: &Utf8Path) -> io::Result<()> {
    // Windows follows a relative target only if it has backslashes.
    let target: Utf8PathBuf = target.as_str().replace('/', r"\").into();
    let to_directory = at.path().with_file_name("").join(&target).is_dir();
    replace(at, |draft, link| {
        if to_directory {
            std::os::windows::fs::symlink_dir(&target, draft)?;
        } else {
            std::os::windows::fs::symlink_file(&target, draft)?;
        }
        if draft.symlink_metadata().is_err() {
            return Err(io::Error::other("this system makes no symbolic links"));
        }
        // No rename replaces a link to a directory, or replaces anything with one.
        if let Some(old) = found(entry(at, false))?.filter(|old| !old.is_directory())
            && (to_directory || old.link_target().is_some())
        {
            remove(at, false)?;
        }
        patiently(|| fs::rename(draft, &link.path))
    })
}

pub(super) fn replace_with_hard_link(at: &Location, target: &Location) -> io::Result<()> {
    let target = Anchored::new(target)?;
    replace(at, |draft, link| {
        fs::hard_link(&target.path, draft)?;
        patiently(|| fs::rename(draft, &link.path))
    })
}

pub(super) fn make_dir(at: &Location, wanted: Permissions) -> io::Result<()> {
    create_directory(&Anchored::new(at)?.path, private(wanted, true).as_ref())
}

pub(super) fn make_node(_: &Location, _: &Kind, _: (u32, u32), _: Permissions) -> io::Result<()> {
    Err(io::Error::other("Windows has no pipes or devices in its file system"))
}

pub(super) fn set_permissions(at: &Location, wanted: Permissions) -> io::Result<()> {
    let now = entry(at, false)?;
    if let Some(private) = private(wanted, now.is_directory()).filter(|_| now.link_target().is_none()) {
        set_descriptor(at, &private)?;
    }
    let before = flags(at)?;
    let after = flags_for(before, wanted);
    if now.is_file() && after != before { set_flags(at, after) } else { Ok(()) }
}

pub(super) fn set_times(at: &Location, accessed: SystemTime, modified: SystemTime) -> io::Result<()> {
    let times = FileTimes::new().set_accessed(accessed).set_modified(modified);
    Anchored::new(at)?.open_itself(FILE_WRITE_ATTRIBUTES)?.set_times(times)
}

pub(super) fn remove(at: &Location, is_directory: bool) -> io::Result<()> {
    let target = Anchored::new(at)?;
    // A link to a directory is removed as a directory is.
    let as_directory = is_directory || flags(at)? & FILE_ATTRIBUTE_DIRECTORY != 0;
    let remove = || if as_directory { fs::remove_dir(&target.path) } else { fs::remove_file(&target.path) };
    made_writable(at, || patiently(remove))
}

pub(super) fn rename(from: &Location, to: &Location) -> io::Result<()> {
    let (source, target) = (Anchored::new(from)?, Anchored::new(to)?);
    made_writable(to, || patiently(|| fs::rename(&source.path, &target.path)))
}
