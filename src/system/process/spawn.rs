//! Starting a child on Unix, in a session of its own.

use std::io::{self, ErrorKind, PipeReader};
use std::os::unix::process::CommandExt;
use std::process::{self, Child, Stdio};
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use nix::sys::stat::{Mode, umask};
use nix::unistd::{AccessFlags, access, setgid, setgroups, setsid, setuid};

use super::login::Login;
use super::{Command, Output, Program, capture, environment};
use crate::error::{OrFail, Result, error};
use crate::system::Reader;

pub(super) fn is_executable(file: &Utf8Path) -> bool {
    file.is_file() && access(file.as_std_path(), AccessFlags::X_OK).is_ok()
}

pub(super) fn run(host: &Reader, command: &Command) -> Result<Output> {
    if let Some(script) = &command.script {
        return script.run(host, Command { script: None, ..command.clone() });
    }
    let failed = || format!("cannot run {}", command.label());
    let mut prepared = prepare(host, command)?;
    let input = command.stdin.as_deref();
    prepared.stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() });
    let pipes = connect_output(&mut prepared, command).or_fail(failed)?;
    let child = start(prepared).or_fail(failed)?;
    let output = if command.background {
        let pid = child.id();
        leave_running(child, input.unwrap_or_default().to_vec(), command.timeout).or_fail(failed)?;
        Output { pid, ..Output::default() }
    } else {
        capture::finish(child, input.unwrap_or_default(), pipes, command.timeout).or_fail(failed)?
    };
    Ok(Output { label: command.label().to_owned(), ..output })
}

fn prepare(host: &Reader, command: &Command) -> Result<process::Command> {
    let shell = command.shell.clone().unwrap_or_else(|| host.default_shell());
    let Login { uid, gid, groups, home, variables } = Login::of(host, command, &shell)?;
    let variables = environment::compose(host, command, variables)?;
    let path = variables.get(std::ffi::OsStr::new("PATH")).map(|path| path.to_string_lossy());
    let locate = |name: &str| {
        // A relative path is from the child's directory, so it is left for the kernel to find.
        let found = if name.contains('/') {
            Some(name.into())
        } else {
            environment::search(name, path.as_deref().unwrap_or_default())
        };
        found.ok_or_else(|| error!("the program '{name}' was not found").hint("install it on the host"))
    };
    let mut prepared;
    match &command.program {
        Program::Argv(program, arguments) => {
            prepared = process::Command::new(locate(program)?);
            prepared.arg0(program).args(arguments);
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
        groups.as_deref().map(setgroups).transpose()?;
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

fn connect_output(prepared: &mut process::Command, command: &Command) -> io::Result<[Option<PipeReader>; 2]> {
    if command.background {
        prepared.stdout(Stdio::null()).stderr(Stdio::null());
        return Ok([None, None]);
    }
    let (stdout, writer) = io::pipe()?;
    prepared.stdout(writer.try_clone()?);
    if command.merge_stderr {
        prepared.stderr(writer);
        return Ok([Some(stdout), None]);
    }
    let (stderr, writer) = io::pipe()?;
    prepared.stderr(writer);
    Ok([Some(stdout), Some(stderr)])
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
    std::thread::Builder::new().spawn(move || capture::finish(child, &rest, [None, None], timeout)).map(drop)
}

/// Keeps a pipe readable for a daemon that still holds it, and would die of SIGPIPE, after we have gone.
pub(super) fn discard_from(pipe: PipeReader) -> io::Result<()> {
    let cat = environment::search("cat", "").ok_or(ErrorKind::NotFound)?;
    let mut drain = process::Command::new(cat);
    drain.stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null()).current_dir("/").process_group(0);
    leave_running(start(drain)?, Vec::new(), None)
}
