//! Where the keeper listens, and that only its user can reach it there.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use nix::unistd::{Uid, geteuid};
use sha2::{Digest, Sha256};

use crate::error::{OrFail, Result, error};
use crate::transport::embedded_helpers;
use crate::transport::target::expand_home;

const FOLDER_VARIABLE: &str = "BRINE_PERSIST_DIR";
pub(super) const EXTENSION: &str = "sock";
/// Leaves room for a socket's name in the 104 bytes of macOS.
const LONGEST_FOLDER: usize = 80;

fn short_digest(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..8])
}

/// It may not exist.
pub(super) fn folder() -> Result<Utf8PathBuf> {
    let named = std::env::var(FOLDER_VARIABLE).ok().filter(|path| !path.is_empty());
    let folder = expand_home(named.as_deref().unwrap_or("~/.cache/brine/persist"));
    let folder = camino::absolute_utf8(&folder).or_fail(|| format!("cannot find {folder}"))?;
    Ok(match folder.as_str().len() {
        ..=LONGEST_FOLDER => folder,
        _ => format!("/tmp/brine-persist-{}-{}", geteuid(), short_digest(folder.as_str())).into(),
    })
}

/// The socket for this build of brine on this machine, in a private folder.
pub(super) fn socket() -> Result<Utf8PathBuf> {
    let folder = folder()?;
    make_private(&folder)
        .map_err(|error| error.hint(format!("remove it, or name another folder in {FOLDER_VARIABLE}")))?;
    let program = fs::metadata(own_program()).or_fail(|| "cannot find brine's own executable")?;
    let helpers: Vec<_> = embedded_helpers().iter().map(|helper| helper.hash).collect();
    let build = (env!("CARGO_PKG_VERSION"), helpers, program.len(), program.mtime(), program.mtime_nsec());
    // Machines may share a home.
    let name = short_digest(&format!("{:?}", (gethostname::gethostname(), build)));
    Ok(folder.join(name).with_extension(EXTENSION))
}

fn make_private(folder: &Utf8Path) -> Result<()> {
    DirBuilder::new()
        .mode(0o700)
        .recursive(true)
        .create(folder)
        .or_fail(|| format!("cannot make {folder}"))?;
    match folder.symlink_metadata().or_fail(|| format!("cannot read {folder}"))? {
        found if !found.is_dir() => Err(error!("{folder} is a link")),
        found if found.uid() != geteuid().as_raw() => Err(error!("{folder} belongs to another user")),
        found if found.mode() & 0o077 != 0 => Err(error!("{folder} is open to other users")),
        _ => Ok(()),
    }
}

/// On Linux, also after an upgrade has replaced it.
pub(super) fn own_program() -> PathBuf {
    std::env::current_exe().ok().filter(|path| path.exists()).unwrap_or_else(|| "/proc/self/exe".into())
}

pub(super) fn connect(socket: &Utf8Path) -> io::Result<UnixStream> {
    let stream = UnixStream::connect(socket)?;
    require_own_user(&stream).map(|()| stream)
}

/// Both ends check, since one sends passwords and the other lends logins.
pub(super) fn require_own_user(stream: &UnixStream) -> io::Result<()> {
    if user_behind(stream)? == geteuid() {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::PermissionDenied, "another user is at the other end"))
}

#[cfg(target_os = "linux")]
fn user_behind(stream: &UnixStream) -> nix::Result<Uid> {
    use nix::sys::socket::{getsockopt, sockopt};
    getsockopt(stream, sockopt::PeerCredentials).map(|peer| Uid::from_raw(peer.uid()))
}

#[cfg(not(target_os = "linux"))]
fn user_behind(stream: &UnixStream) -> nix::Result<Uid> {
    nix::unistd::getpeereid(stream).map(|(user, _)| user)
}
