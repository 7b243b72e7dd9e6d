//! Starting a child on Unix, in a session of its own.

mod capture;
mod login;
mod script;

use std::io::{self, ErrorKind, PipeReader};
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Stdio};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use nix::errno::Errno;
use nix::sys::stat::{Mode, umask};
use nix::unistd::{AccessFlags, access, setgid, setsid, setuid};

use self::login::Login;
use super::output::{self, Captured};
use super::{Command, Output, Program, environment};
use crate::error::{OrFail, Result, error};
use crate::system::Reader;
use crate::system::machine::meaningless;

pub(super) const PATH_SEPARATOR: &str = ":";

/// The variable that names the usual shell, and the shell to use without it.
pub(super) const SHELL: (&str, &str) = ("SHELL", "/bin/sh");

/// Searched after `PATH`, which often lacks the `sbin` folders in an SSH session.
const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub(super) fn system_path() -> String {
    SYSTEM_PATH.to_owned()
}

pub(super) fn decode(output: &[u8], _: &Command) -> String {
    String::from_utf8_lossy(output).into_owned()
}

pub(super) fn search(name: &str, path: &str) -> Option<Utf8PathBuf> {
    if name.contains('/') {
        return is_executable(Utf8Path::new(name)).then(|| name.into());
    }
    let directories = path.split(':').chain(SYSTEM_PATH.split(':')).filter(|directory| !directory.is_empty());
    directories.map(|directory| Utf8Path::new(directory).join(name)).find(|file| is_executable(file))
}

fn is_executable(file: &Utf8Path) -> bool {
    file.is_file() && access(file.as_std_path(), AccessFlags::X_OK).is_ok()
}

pub(super) fn run(host: &Reader, command: &Command) -> Result<Output> {
    if let Some(script) = &command.script {
        return script::run(script, host, Command { script: None, ..command.clone() });
    }
    if command.code_page.is_some() {
        return Err(meaningless("`windows_codepage`"));
    }
    let failed = || format!("cannot run {}", command.label());
    let mut prepared = prepare(host, command)?;
    let input = command.stdin.as_deref();
    prepared.stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() });
    let pipes = output::connect(&mut prepared, command).or_fail(failed)?;
    let child = start(prepared).or_fail(failed)?;
    let captured = if command.background {
        let pid = child.id();
        leave_running(child, input.unwrap_or_default().to_vec(), command.timeout).or_fail(failed)?;
        Captured { pid, ..Captured::default() }
    } else {
        let limits = (command.timeout, command.is_called_off.as_deref());
        capture::finish(child, input.unwrap_or_default(), pipes, output::Kept::for_both(command), limits)
            .or_fail(failed)?
    };
    captured.decode(command)
}

pub(super) fn prepare(host: &Reader, command: &Command) -> Result<process::Command> {
    let shell = command.shell.clone().unwrap_or_else(|| host.default_shell());
    let Login { uid, gid, groups, home, variables } = Login::of(host, command, &shell)?;
    let variables = environment::compose(host, command, variables)?;
    let path = variables.get(std::ffi::OsStr::new("PATH")).map(|path| path.to_string_lossy());
    let locate = |name: &str| {
        // A relative path is from the child's directory, so it is left for the kernel to find.
        let found = if name.contains('/') {
            Some(name.into())
        } else {
            search(name, path.as_deref().unwrap_or_default())
        };
        found.ok_or_else(|| error!("the program '{name}' was not found").hint("install it on the host"))
    };
    let mut prepared;
    match &command.program {
        Program::Argv(program, arguments) => {
            prepared = process::Command::new(locate(program)?);
            prepared.arg0(program).args(arguments).args(&command.raw_arguments);
        }
        Program::Line(line) => {
            let found = locate(&shell).ok().filter(|file| is_executable(file));
            let missing = || error!("the shell {shell} was not found").hint("install it, or set `shell`");
            prepared = process::Command::new(found.ok_or_else(missing)?);
            prepared.arg("-c").arg(line);
        }
    }
    if let Some(directory) = working_directory(host, command, home)? {
        prepared.current_dir(directory);
    }
    prepared.env_clear().envs(&variables);
    let mask = command.umask.map(|bits| Mode::from_bits_truncate(bits as libc::mode_t));
    let become_child = move || {
        // With no terminal nothing can prompt, and a timeout can end the whole group.
        setsid()?;
        mask.map(umask);
        if let Some(groups) = &groups {
            // SAFETY: the list has this length. nix offers no such call on macOS.
            Errno::result(unsafe { libc::setgroups(groups.len() as _, groups.as_ptr()) })?;
        }
        gid.map(setgid).transpose()?;
        uid.map(setuid).transpose()?;
        Ok(())
    };
    // SAFETY: between fork and exec, the closure only makes system calls on data that it already owns.
    unsafe { prepared.pre_exec(become_child) };
    Ok(prepared)
}

fn working_directory(
    host: &Reader,
    command: &Command,
    home: Option<Utf8PathBuf>,
) -> Result<Option<Utf8PathBuf>> {
    match &command.cwd {
        Some(directory) if directory.is_dir() => Ok(Some(directory.clone())),
        Some(directory) => {
            Err(error!("there is no directory {directory} to run in")
                .hint("create it first, or change `cwd`"))
        }
        None if command.from_tree || home.is_some() => {
            let home = home.or_else(|| host.variable("HOME").map(Into::into));
            let usable =
                |home: &Utf8PathBuf| home.is_dir() && access(home.as_std_path(), AccessFlags::X_OK).is_ok();
            Ok(Some(home.filter(usable).unwrap_or_else(|| "/".into())))
        }
        None => Ok(None),
    }
}

/// Consumes `prepared`, which holds our copies of the pipes' writing ends.
fn start(mut prepared: process::Command) -> io::Result<Child> {
    // A script that was just written stays busy while another thread's fork still holds it open.
    for _ in 0..50 {
        match prepared.spawn() {
            Err(cause) if cause.kind() == ErrorKind::ExecutableFileBusy => {
                std::thread::sleep(Duration::from_millis(10));
            }
            started => return started,
        }
    }
    prepared.spawn()
}

/// Feeds and reaps a child that nobody waits for.
fn leave_running(mut child: Child, input: Vec<u8>, timeout: Option<Duration>) -> io::Result<()> {
    // What fits in a pipe is written now, since this process may end before the thread runs.
    let rest = capture::feed(&mut child.stdin, &input)?.to_vec();
    std::thread::Builder::new()
        .spawn(move || capture::finish(child, &rest, [None, None], Default::default(), (timeout, None)))
        .map(drop)
}

/// Keeps a pipe readable for a daemon that still holds it, and would die of SIGPIPE, after we have gone.
pub(super) fn discard_from(pipe: PipeReader) -> io::Result<()> {
    let cat = search("cat", "").ok_or(ErrorKind::NotFound)?;
    let mut drain = process::Command::new(cat);
    drain.stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null()).current_dir("/").process_group(0);
    leave_running(start(drain)?, Vec::new(), None)
}
