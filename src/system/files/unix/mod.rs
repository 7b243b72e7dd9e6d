//! Files on Unix. Every call names its file relative to an open directory, so that a directory swapped
//! for a link half-way cannot send it elsewhere.

mod anchored;
mod in_place;
mod label;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use camino::Utf8Path;
use nix::errno::Errno;
use nix::fcntl::{self, AtFlags, OFlag};
use nix::sys::stat::{self, FchmodatFlags, SFlag, UtimensatFlags};
use nix::sys::time::TimeSpec;
use nix::unistd::{self, Gid, Uid, UnlinkatFlags};
use xattr::FileExt;

use super::{Entry, Kind, Location, Mode, Permissions, found, roomiest_folder};
use anchored::Anchored;
use in_place::overwrite;
pub(super) use in_place::{append_in_place, edit_in_place};
use label::label;

const ACCESS_LIST: &str = "system.posix_acl_access";

fn bits(mode: u32) -> stat::Mode {
    stat::Mode::from_bits_truncate(mode as libc::mode_t)
}

pub(super) fn is_trusted(uid: u32) -> bool {
    uid == 0 || uid == Uid::effective().as_raw()
}

pub(super) fn entry(at: &Location, follow: bool) -> io::Result<Entry> {
    match if follow { Anchored::followed(at) } else { Anchored::new(at) } {
        // A look changes nothing, and a user's virtualenv links to root's Python.
        Err(refusal) if follow && at.is_named() && refusal.kind() == io::ErrorKind::Other => {
            Anchored::new(&at.path().canonicalize()?.as_path().into())?.entry()
        }
        anchored => anchored?.entry(),
    }
}

fn open_to_read(at: &Location, flags: OFlag) -> io::Result<File> {
    if at.is_named() { Anchored::followed(at) } else { Anchored::new(at) }?.open(flags)
}

pub(super) fn open(at: &Location) -> io::Result<File> {
    open_to_read(at, OFlag::O_RDONLY)
}

pub(super) fn list(at: &Location) -> io::Result<Vec<PathBuf>> {
    let directory = nix::dir::Dir::from_fd(open_to_read(at, OFlag::O_DIRECTORY)?.into())?;
    let mut names = Vec::new();
    for entry in directory {
        match entry?.file_name().to_bytes() {
            b"." | b".." => {}
            name => names.push(OsStr::from_bytes(name).into()),
        }
    }
    Ok(names)
}

pub(super) fn create_private(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create_new(true).mode(0o600).open(path)
}

/// The new file takes the extended attributes of the file `model`, and what `wanted` leaves open.
pub(super) fn replace_file(
    at: &Location,
    content: &mut dyn Read,
    wanted: Permissions,
    model: &Location,
    flush: bool,
) -> io::Result<()> {
    let (target, model) = (Anchored::new(at)?, Anchored::new(model)?);
    let old = found(model.entry())?.filter(Entry::is_file);
    let wanted = old.as_ref().map_or(wanted, |old| wanted.or(inherited(old, wanted)));
    let (mut draft, mut complete) = (None, false);
    let done = target.replace(|name| {
        // Nobody else can open it until it has its final owner and mode.
        let mode = bits(if wanted.mode.is_some() { 0o600 } else { 0o666 });
        let flags = OFlag::O_RDWR | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
        let file = draft.insert(File::from(fcntl::openat(target.fd(), name, flags, mode)?));
        io::copy(content, file)?;
        set_owner(file, wanted)?;
        if old.is_some() {
            copy_attributes(&model.open(OFlag::O_RDONLY)?, file, wanted)?;
        } else if flush {
            // An archive's many files take their folder's label, as they do from tar.
            label(&target, name, &Kind::File)?;
        }
        set_mode(file, wanted.mode)?;
        if flush {
            file.sync_all()?;
        }
        complete = true;
        Ok(())
    });
    let Err(cause) = done else {
        if flush {
            target.sync_directory();
        }
        return Ok(());
    };
    let source = match (cause.raw_os_error().map(Errno::from_raw), draft) {
        // The file is a mount point, as /etc/hosts is in a container.
        (Some(Errno::EBUSY), Some(draft)) if complete => draft,
        // Its directory takes no new files, as under /proc and /sys.
        (Some(Errno::ENOENT | Errno::EACCES | Errno::EROFS), None) if old.is_some() => {
            let mut spool = tempfile::tempfile_in(roomiest_folder())?;
            io::copy(content, &mut spool)?;
            spool
        }
        _ => return Err(cause),
    };
    overwrite(&target, source, wanted)
}

#[cfg(target_os = "linux")]
pub(super) fn flush(directory: &Location) -> io::Result<()> {
    Ok(unistd::syncfs(open(directory)?)?)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn flush(_: &Location) -> io::Result<()> {
    // SAFETY: it takes nothing.
    unsafe { libc::sync() };
    Ok(())
}

// The numbers' types differ between systems.
#[allow(clippy::unnecessary_cast)]
pub(super) fn device_numbers(at: &Location) -> io::Result<(u32, u32)> {
    let target = Anchored::new(at)?;
    let device = stat::fstatat(target.fd(), &target.name, AtFlags::AT_SYMLINK_NOFOLLOW)?.st_rdev;
    Ok((libc::major(device) as u32, libc::minor(device) as u32))
}

/// As with `chown`, the right to run as the old owner does not become a right to run as the new one.
fn inherited(old: &Entry, wanted: Permissions) -> Permissions {
    let same_owner =
        wanted.uid.is_none_or(|uid| uid == old.uid) && wanted.gid.is_none_or(|gid| gid == old.gid);
    let mode = if same_owner { old.mode } else { Mode(old.mode.0 & 0o1777) };
    Permissions { mode: Some(mode), ..Permissions::of(old) }
}

fn set_owner(file: &File, wanted: Permissions) -> io::Result<()> {
    let now = file.metadata()?;
    match (wanted.uid.filter(|uid| *uid != now.uid()), wanted.gid.filter(|gid| *gid != now.gid())) {
        (None, None) => Ok(()),
        (uid, gid) => std::os::unix::fs::fchown(file, uid, gid),
    }
}

fn set_mode(file: &File, mode: Option<Mode>) -> io::Result<()> {
    match mode {
        Some(Mode(mode)) if mode != file.metadata()?.mode() & 0o7777 => {
            file.set_permissions(PermissionsExt::from_mode(mode))
        }
        _ => Ok(()),
    }
}

fn copy_attributes(old: &File, new: &File, wanted: Permissions) -> io::Result<()> {
    // A file system without extended attributes has none to keep.
    let Ok(names) = old.list_xattr() else { return Ok(()) };
    // The directory's default list, which the old file may not have had.
    let _ = new.remove_xattr(ACCESS_LIST);
    // These two sign the old content.
    for name in names.filter(|name| name != "security.ima" && name != "security.evm") {
        if name == ACCESS_LIST {
            // The list carries the mode, and must not open the new content wider than is wanted.
            let before = old.metadata()?.mode();
            set_mode(old, wanted.mode.map(|mode| Mode(mode.0 & before)))?;
        }
        let value = old.get_xattr(&name)?;
        if let Some(value) = value.filter(|value| new.get_xattr(&name).ok().flatten().as_ref() != Some(value))
        {
            new.set_xattr(&name, &value)?;
        }
    }
    Ok(())
}

pub(super) fn attribute(at: &Location, name: &str) -> io::Result<Option<Vec<u8>>> {
    match xattr::get(Anchored::new(at)?.through_proc(), name) {
        Err(cause) if cause.raw_os_error() == Some(libc::EOPNOTSUPP) => Ok(None),
        value => value,
    }
}

pub(super) fn set_attribute(at: &Location, name: &str, value: Option<&[u8]>) -> io::Result<()> {
    let target = Anchored::new(at)?;
    match value {
        Some(value) => xattr::set(target.through_proc(), name, value),
        None => xattr::remove(target.through_proc(), name),
    }
}

pub(super) fn replace_with_link(at: &Location, target: &Utf8Path) -> io::Result<()> {
    let link = Anchored::new(at)?;
    link.replace(|draft| {
        unistd::symlinkat(target.as_std_path(), link.fd(), draft)?;
        label(&link, draft, &Kind::Link(target.into()))
    })
}

pub(super) fn replace_with_hard_link(at: &Location, target: &Location) -> io::Result<()> {
    let (link, target) = (Anchored::new(at)?, Anchored::new(target)?);
    // A rename between two names of one file does nothing, and would leave the draft behind.
    if found(link.entry())?.map(|entry| entry.identity) == Some(target.entry()?.identity) {
        return Ok(());
    }
    link.replace(|draft| Ok(unistd::linkat(target.fd(), &target.name, link.fd(), draft, AtFlags::empty())?))
}

pub(super) fn make_dir(at: &Location, wanted: Permissions) -> io::Result<()> {
    let directory = Anchored::new(at)?;
    stat::mkdirat(directory.fd(), &directory.name, bits(if wanted.mode.is_some() { 0o700 } else { 0o777 }))?;
    let labelled = label(&directory, &directory.name, &Kind::Directory);
    labelled.and_then(|()| set_permissions(at, wanted)).inspect_err(|_| drop(remove(at, true)))
}

pub(super) fn make_node(
    at: &Location,
    kind: &Kind,
    (major, minor): (u32, u32),
    wanted: Permissions,
) -> io::Result<()> {
    let kind = match kind {
        Kind::BlockDevice => SFlag::S_IFBLK,
        Kind::CharacterDevice => SFlag::S_IFCHR,
        _ => SFlag::S_IFIFO,
    };
    // The numbers' types differ between systems, and not every one has `mknodat`.
    Anchored::new(at)?;
    stat::mknod(&at.path(), kind, bits(0o600), libc::makedev(major as _, minor as _))?;
    set_permissions(at, wanted).inspect_err(|_| drop(remove(at, false)))
}

pub(super) fn set_permissions(at: &Location, wanted: Permissions) -> io::Result<()> {
    let target = Anchored::new(at)?;
    let now = target.entry()?;
    let uid = wanted.uid.filter(|uid| *uid != now.uid).map(Uid::from_raw);
    let gid = wanted.gid.filter(|gid| *gid != now.gid).map(Gid::from_raw);
    let new_owner = uid.is_some() || gid.is_some();
    if new_owner {
        unistd::fchownat(target.fd(), &target.name, uid, gid, AtFlags::AT_SYMLINK_NOFOLLOW)?;
    }
    // A change of owner clears the set-user-id bit.
    let mode = wanted.mode.filter(|mode| (new_owner || *mode != now.mode) && now.link_target().is_none());
    let Some(Mode(mode)) = mode else { return Ok(()) };
    match stat::fchmodat(target.fd(), &target.name, bits(mode), FchmodatFlags::NoFollowSymlink) {
        // The C library needs /proc for this on older kernels.
        Err(Errno::EOPNOTSUPP) => set_mode(&target.open(OFlag::O_RDONLY)?, wanted.mode),
        done => Ok(done?),
    }
}

pub(super) fn set_times(at: &Location, accessed: SystemTime, modified: SystemTime) -> io::Result<()> {
    let target = Anchored::new(at)?;
    let stamp = |time: SystemTime| {
        time.duration_since(SystemTime::UNIX_EPOCH).map(TimeSpec::from).map_err(io::Error::other)
    };
    Ok(stat::utimensat(
        target.fd(),
        &target.name,
        &stamp(accessed)?,
        &stamp(modified)?,
        UtimensatFlags::NoFollowSymlink,
    )?)
}

pub(super) fn remove(at: &Location, is_directory: bool) -> io::Result<()> {
    let target = Anchored::new(at)?;
    let flag = if is_directory { UnlinkatFlags::RemoveDir } else { UnlinkatFlags::NoRemoveDir };
    Ok(unistd::unlinkat(target.fd(), &target.name, flag)?)
}

pub(super) fn rename(from: &Location, to: &Location) -> io::Result<()> {
    let (from, to) = (Anchored::new(from)?, Anchored::new(to)?);
    Ok(fcntl::renameat(from.fd(), &from.name, to.fd(), &to.name)?)
}
