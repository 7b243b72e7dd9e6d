//! Writing into a file that must stay the same file. A failure puts the old content back, but a crash cannot.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;

use nix::fcntl::OFlag;

use super::anchored::Anchored;
use super::{set_mode, set_owner};
use crate::system::files::roomiest_folder;
use crate::system::files::{Entry, Location, Permissions, found};

/// Does nothing, and says so, unless the file has another name or is being written to.
pub(in crate::system::files) fn edit_in_place(at: &Location, content: &[u8]) -> io::Result<bool> {
    let target = Anchored::new(at)?;
    let Some(entry) = own_file(&target)? else { return Ok(false) };
    if entry.names == 1 && !has_writer(&target.open(OFlag::O_RDONLY)?) {
        return Ok(false);
    }
    let mut source = tempfile::tempfile_in(roomiest_folder())?;
    source.write_all(content)?;
    overwrite(&target, source, Permissions::KEEP).map(|()| true)
}

/// Does nothing, and says so, if it is no file to write into.
pub(in crate::system::files) fn append_in_place(at: &Location, addition: &[u8]) -> io::Result<bool> {
    let target = Anchored::new(at)?;
    let Some(entry) = own_file(&target)? else { return Ok(false) };
    // A running program takes no writing, and neither does a read-only file of an ordinary user.
    let Ok(mut file) = target.open(OFlag::O_WRONLY | OFlag::O_APPEND) else { return Ok(false) };
    let before = file.metadata()?;
    if (before.dev(), before.ino()) != entry.identity {
        return Ok(false);
    }
    file.write_all(addition).inspect_err(|_| drop(file.set_len(before.len())))?;
    sync(&file).map(|()| true)
}

/// The file, unless it is a name that the user who holds its directory may have given to someone else's.
fn own_file(target: &Anchored) -> io::Result<Option<Entry>> {
    let holder = target.holder()?;
    let is_closed = holder.is_trusted() && holder.mode.0 & 0o022 == 0;
    let is_safe =
        |entry: &Entry| entry.names == 1 || is_closed || (entry.uid == holder.uid && !entry.is_trusted());
    Ok(found(target.entry())?.filter(|entry| entry.is_file() && is_safe(entry)))
}

/// The kernel refuses a lease for reading on a file that is open for writing. Closing the file ends the lease.
#[cfg(target_os = "linux")]
fn has_writer(file: &File) -> bool {
    use std::os::fd::AsRawFd;
    const F_SETSIG: libc::c_int = 10;
    // SAFETY: both take a number. If the lease is broken meanwhile, the signal is one that is ignored.
    unsafe {
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG) == 0
            && libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) == -1
            && io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock
    }
}

#[cfg(not(target_os = "linux"))]
fn has_writer(_: &File) -> bool {
    false
}

/// For a file that no rename can replace.
pub(super) fn overwrite(target: &Anchored, mut source: File, wanted: Permissions) -> io::Result<()> {
    let mut file = target.open(OFlag::O_WRONLY)?;
    // The kernel's own files take no room, and some cannot be read.
    let mut old = None;
    if file.metadata()?.blocks() > 0 {
        io::copy(&mut target.open(OFlag::O_RDONLY)?, old.insert(tempfile::tempfile_in(roomiest_folder())?))?;
    }
    set_owner(&file, wanted)?;
    set_mode(&file, wanted.mode)?;
    write_over(&mut file, &mut source).inspect_err(|_| {
        // The old content still has its room, since the file is never cut before it is written.
        let _ = match &mut old {
            Some(old) => write_over(&mut file, old),
            None => file.set_len(0),
        };
    })
}

fn write_over(file: &mut File, source: &mut File) -> io::Result<()> {
    file.rewind()?;
    source.rewind()?;
    let length = io::copy(&mut io::BufReader::new(source as &mut dyn Read), file)?;
    file.set_len(length)?;
    sync(file)
}

/// The kernel's own files cannot be.
fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(cause) if cause.kind() == io::ErrorKind::InvalidInput => Ok(()),
        synced => synced,
    }
}
