//! Running a command as another account. A copy of this program is started as that account, and takes the command
//! through a private pipe, so that neither a password nor the command is in an argv or a file.
//!
//! An administrator can start only a service as SYSTEM, and only SYSTEM can start a process with any user's full
//! token. So a command for another user goes through two copies.

mod logon;
mod service;

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{ptr, thread};

use serde::Serialize;
use windows_sys::Win32::Foundation::{ERROR_PIPE_CONNECTED, INVALID_HANDLE_VALUE};
use windows_sys::Win32::Storage::FileSystem::{FILE_FLAG_FIRST_PIPE_INSTANCE, PIPE_ACCESS_DUPLEX};
use windows_sys::Win32::System::Pipes::{ConnectNamedPipe, CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS};

use crate::error::{OrFail, Result, error};
use crate::system::Reader;
use crate::system::files::descriptor::{Descriptor, Sid};
use crate::system::files::with_attributes;
use crate::system::machine::win32::{checked, wide};
use crate::system::process::{Command, Output};

const AS_SERVICE: &str = "--brine-relay-service";
const AS_USER: &str = "--brine-relay";
const TIME_TO_START: Duration = Duration::from_secs(60);
const BUFFER_BYTES: u32 = 1 << 16;

/// Windows translates these names, and trees write them in English.
fn service_account(name: &str) -> Option<Sid> {
    let name = name.to_lowercase().replace(' ', "");
    match name.trim_start_matches(r"ntauthority\") {
        "system" | "localsystem" | "s-1-5-18" => Some(Sid::system()),
        "localservice" | "s-1-5-19" => Sid::parse("S-1-5-19"),
        "networkservice" | "s-1-5-20" => Sid::parse("S-1-5-20"),
        _ => None,
    }
}

pub(super) fn run(host: &Reader, command: &Command, user: &str) -> Result<Output> {
    if service_account(user).is_none() && command.password.is_none() {
        return Err(error!("Windows needs a password to run a command as another user, '{user}'")
            .hint("give `password`, or use `runas: SYSTEM`"));
    }
    if service_account(user).or_else(|| host.sid_of(user)).is_none() {
        return Err(error!("there is no user '{user}'").hint("make it first"));
    }
    pass_on(command, None, service::start).or_fail(|| format!("cannot run a command as {user}"))?
}

/// `start` gets a name that is new, and starts the copy that opens the pipe of that name.
fn pass_on<T>(
    command: &Command,
    reader: Option<&Sid>,
    start: impl FnOnce(&str) -> io::Result<T>,
) -> io::Result<Result<Output>> {
    let name = format!("brine-{:032x}", rand::random::<u128>());
    let pipe = listen(&name, &Descriptor::private(reader, false))?;
    let _running = start(&name)?;
    accept(&pipe, &name)?;
    send(&pipe, command)?;
    rmp_serde::from_read(BufReader::new(pipe)).map_err(|_| io::Error::other("it ended without an answer"))
}

fn pipe_path(name: &str) -> String {
    format!(r"\\.\pipe\{name}")
}

fn connect(name: &str) -> io::Result<File> {
    File::options().read(true).write(true).open(pipe_path(name))
}

fn listen(name: &str, access: &Descriptor) -> io::Result<File> {
    let (path, mode) = (wide(&pipe_path(name)), PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE);
    // SAFETY: the name ends in a NUL, and a handle that is returned belongs to nobody else.
    with_attributes(Some(access), |attributes| unsafe {
        let kind = PIPE_REJECT_REMOTE_CLIENTS;
        let pipe = CreateNamedPipeW(path.as_ptr(), mode, kind, 1, BUFFER_BYTES, BUFFER_BYTES, 0, attributes);
        checked((pipe != INVALID_HANDLE_VALUE).into()).map(|()| File::from_raw_handle(pipe))
    })
}

fn accept(pipe: &File, name: &str) -> io::Result<()> {
    let (waiting, is_over) = mpsc::channel::<()>();
    thread::scope(|scope| {
        // Only a client ends the wait.
        let watch = scope.spawn(move || {
            is_over.recv_timeout(TIME_TO_START) == Err(RecvTimeoutError::Timeout) && connect(name).is_ok()
        });
        // SAFETY: the pipe is open.
        let accepted = checked(unsafe { ConnectNamedPipe(pipe.as_raw_handle(), ptr::null_mut()) });
        drop(waiting);
        match accepted {
            _ if watch.join().unwrap_or(true) => Err(io::Error::other("it did not start in a minute")),
            Err(cause) if cause.raw_os_error() == Some(ERROR_PIPE_CONNECTED.cast_signed()) => Ok(()),
            accepted => accepted,
        }
    })
}

fn send(mut pipe: &File, message: &impl Serialize) -> io::Result<()> {
    pipe.write_all(&rmp_serde::to_vec(message).map_err(io::Error::other)?)
}

/// The copy's work.
fn answer(name: &str, is_system: bool) -> io::Result<()> {
    let (pipe, host) = (connect(name)?, Reader::default());
    let mut command: Command = rmp_serde::from_read(BufReader::new(&pipe)).map_err(io::Error::other)?;
    let (user, password) = (command.user.take().unwrap_or_default(), command.password.take());
    let output = match service_account(&user) {
        account if !is_system || account == Some(Sid::system()) => super::run(&host, &command),
        account => {
            let as_user = || {
                let sid = account.clone().or_else(|| host.sid_of(&user)).ok_or(io::ErrorKind::NotFound)?;
                let token = match account {
                    Some(_) => logon::of_service(&host.sid_name(&sid))?,
                    None => logon::of_user(&user, &password.unwrap_or_default())?,
                };
                pass_on(&command, Some(&sid), |name| logon::start(token, &sid, &host.sid_name(&sid), name))
            };
            as_user().or_fail(|| format!("cannot run a command as {user}")).flatten()
        }
    };
    send(&pipe, &output)?;
    // It waits until the other end has read it all.
    pipe.sync_all()
}

/// Gives an exit code if this process was started as such a copy.
pub(crate) fn serve() -> Option<ExitCode> {
    let mut words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let done = match (words.next()?.as_str(), words.next()?) {
        (AS_SERVICE, name) => service::serve(&name),
        (AS_USER, name) => answer(&name, false),
        _ => return None,
    };
    Some(if done.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
