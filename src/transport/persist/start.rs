//! Starting the keeper, and stopping it.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use camino::Utf8Path;

use super::address;
use super::messages::{JOIN, RunId, STOP, receive, receive_number};
use crate::error::{OrFail, Result};
use crate::transport::KEEPER_VERB;

const PATIENCE: Duration = Duration::from_secs(30);
/// A keeper may be leaving just as a run arrives.
const TRIES: usize = 4;

/// Makes a run known to the keeper, which is started if there is none.
pub(super) fn join(socket: &Utf8Path) -> Result<(UnixStream, RunId)> {
    let greet = || {
        let stream = open(connect_or_start(socket)?, JOIN)?;
        receive(&stream).map(|run| (stream, run))
    };
    let mut joined: io::Result<_> = greet();
    for _ in 1..TRIES {
        if joined.as_ref().is_err_and(has_left) {
            joined = greet();
        }
    }
    joined
        .map_err(silence_in_words)
        .or_fail(|| format!("cannot use the background process at {socket}"))
        .map_err(|error| error.hint("remove that socket, or run with --persist 0"))
}

fn open(mut stream: UnixStream, purpose: u8) -> io::Result<UnixStream> {
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.write_all(&[purpose]).map(|()| stream)
}

fn is_absent(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused)
}

fn has_left(cause: &io::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionReset, NotConnected, UnexpectedEof};
    is_absent(cause) || matches!(cause.kind(), UnexpectedEof | ConnectionReset | BrokenPipe | NotConnected)
}

fn silence_in_words(cause: io::Error) -> io::Error {
    if cause.kind() == ErrorKind::WouldBlock { io::Error::other("it does not answer") } else { cause }
}

fn connect_or_start(socket: &Utf8Path) -> io::Result<UnixStream> {
    // Of runs that begin together, one starts the keeper.
    let turn = File::options().create(true).append(true).open(socket.with_file_name("lock"))?;
    turn.lock()?;
    match address::connect(socket) {
        Err(cause) if is_absent(&cause) => start(socket).and_then(|()| address::connect(socket)),
        settled => settled,
    }
}

/// The socket is bound here and becomes the keeper's input, so there is no start to wait for.
fn start(socket: &Utf8Path) -> io::Result<()> {
    // A keeper that was killed leaves it behind.
    let _ = fs::remove_file(socket);
    let listener = UnixListener::bind(socket)?;
    fs::set_permissions(socket, Permissions::from_mode(0o600))?;
    let mut command = Command::new(address::own_program());
    command.arg0("brine").arg(KEEPER_VERB).env_clear().current_dir("/");
    command.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null());
    // SAFETY: the closure makes one system call.
    unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) };
    let mut keeper = command.spawn()?;
    // With --every, this process may outlive it.
    std::thread::Builder::new().spawn(move || keeper.wait()).map(drop)
}

/// Stops this user's keepers, of every version, and counts the connections that they had kept.
pub(crate) fn stop_keepers() -> Result<usize> {
    let folder = address::folder()?;
    let entries = match folder.read_dir_utf8() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(0),
        listed => listed.or_fail(|| format!("cannot read {folder}"))?,
    };
    let sockets = entries.flatten().filter(|entry| entry.path().extension() == Some(address::EXTENSION));
    let stopped = sockets.map(|socket| match stop(socket.path()) {
        Err(cause) if has_left(&cause) => Ok(0),
        stopped => stopped
            .map_err(silence_in_words)
            .or_fail(|| format!("cannot stop the background process at {}", socket.path()))
            .map_err(|error| error.hint(format!("end the process `brine {KEEPER_VERB}`"))),
    });
    // One that fails must not spare the rest.
    stopped.collect::<Vec<_>>().into_iter().sum()
}

fn stop(socket: &Utf8Path) -> io::Result<usize> {
    let mut stream = open(address::connect(socket)?, STOP)?;
    let closed = receive_number(&stream)?;
    io::copy(&mut stream, &mut io::sink()).map(|_| closed as usize)
}
