//! Starting a child on Windows, with a hidden console of its own.

mod capture;
pub(super) mod relay;
mod script;
mod shell;

use std::ffi::OsStr;
use std::io::{self, PipeReader};
use std::os::windows::process::CommandExt;
use std::process::{self, Child, Stdio};
use std::sync::Once;

use camino::{Utf8Path, Utf8PathBuf};
use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::Globalization::{CP_OEMCP, CP_UTF8, MultiByteToWideChar};
use windows_sys::Win32::System::Threading::{CREATE_BREAKAWAY_FROM_JOB, CREATE_NO_WINDOW};

use super::output::Captured;
use super::{Command, Output, Program, environment};
use crate::error::{OrFail, Result, error};
use crate::system::Reader;
use crate::system::machine::{meaningless, win32};

pub(super) const PATH_SEPARATOR: &str = ";";

/// The variable that names the usual shell, and the shell to use without it.
pub(super) const SHELL: (&str, &str) = ("COMSPEC", "cmd.exe");

const PROGRAM_EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

/// What a new login would search, which has whatever was installed since this one began.
pub(super) fn system_path() -> String {
    Reader::default().stored_search_path()
}

pub(super) fn search(name: &str, path: &str) -> Option<Utf8PathBuf> {
    let find = |file: Utf8PathBuf| {
        let is_whole = PROGRAM_EXTENSIONS.contains(&&*file.extension().unwrap_or_default().to_lowercase());
        let completed = PROGRAM_EXTENSIONS.iter().map(|extension| format!("{file}.{extension}").into());
        is_whole.then(|| file.clone()).into_iter().chain(completed).find(|file| file.is_file())
    };
    if name.contains(['/', '\\']) {
        return find(name.replace('/', "\\").into());
    }
    let among = |path: &str| {
        let folders = path.split(PATH_SEPARATOR).map(|folder| Utf8Path::new(folder.trim_matches('"')));
        folders.filter(|folder| folder.is_absolute()).find_map(|folder| find(folder.join(name)))
    };
    among(path).or_else(|| among(&system_path()))
}

/// One command may run programs that write UTF-8 and others that write in the console's code page.
pub(super) fn decode(output: &[u8], command: &Command) -> String {
    let chosen = command.code_page.filter(|page| *page != CP_UTF8);
    output.split_inclusive(|byte| *byte == b'\n').map(|line| decode_line(line, chosen)).collect()
}

fn decode_line(output: &[u8], chosen: Option<u32>) -> String {
    if let (Ok(text), None) = (str::from_utf8(output), chosen) {
        return text.strip_prefix('\u{feff}').unwrap_or(text).to_owned();
    }
    let (mut units, size) = (vec![0; output.len()], output.len() as i32);
    // SAFETY: both buffers have this size, which `OUTPUT_LIMIT` keeps small.
    let length = unsafe {
        MultiByteToWideChar(chosen.unwrap_or(CP_OEMCP), 0, output.as_ptr(), size, units.as_mut_ptr(), size)
    };
    match length {
        ..=0 => String::from_utf8_lossy(output).into_owned(),
        _ => String::from_utf16_lossy(&units[..length as usize]),
    }
}

pub(super) fn run(host: &Reader, command: &Command) -> Result<Output> {
    if command.group.is_some() {
        return Err(meaningless("`group`"));
    }
    if command.umask.is_some() {
        return Err(meaningless("`umask`"));
    }
    // With a password, the login user too gets a logon that reaches shares and its own keys.
    let is_own = |user: &str| command.password.is_none() && host.is_login_account(user);
    match &command.user {
        Some(user) if !is_own(user) => relay::run(host, command, user),
        _ => run_keeping(host, command, ()),
    }
}

/// `kept` lasts as long as the child does.
fn run_keeping(host: &Reader, command: &Command, kept: impl Send + 'static) -> Result<Output> {
    if let Some(script) = &command.script {
        return script::run(script, host, Command { script: None, ..command.clone() });
    }
    let failed = || format!("cannot run {}", command.label());
    let mut prepared = prepare(host, command)?;
    prepared.stdin(if command.stdin.is_some() { Stdio::piped() } else { Stdio::null() });
    let pipes = super::output::connect(&mut prepared, command).or_fail(failed)?;
    let child = start(prepared).or_fail(failed)?;
    let pid = child.id();
    let running = capture::Running::new(child, command).or_fail(failed)?;
    if !command.background {
        return running.finish(pipes).or_fail(failed)?.decode(command);
    }
    let no_pipes: [Option<PipeReader>; 2] = [None, None];
    std::thread::Builder::new().spawn(move || (running.finish(no_pipes), kept).0).or_fail(failed)?;
    Captured { pid, ..Captured::default() }.decode(command)
}

fn prepare(host: &Reader, command: &Command) -> Result<process::Command> {
    let mut variables = environment::compose(host, command, Default::default())?;
    // Without it, much of Windows' own library does not start.
    variables.entry("SYSTEMROOT".into()).or_insert_with(|| win32::windows_folder().into());
    let path = variables.get(OsStr::new("PATH")).map(|path| path.to_string_lossy()).unwrap_or_default();
    let directory = match &command.cwd {
        Some(directory) if !directory.is_dir() => {
            return Err(error!("there is no directory {directory} to run in")
                .hint("create it first, or change `cwd`"));
        }
        Some(directory) => Some(Utf8PathBuf::from(directory.as_str().replace('/', "\\"))),
        None if command.from_tree => host.variable("USERPROFILE").map(Utf8PathBuf::from),
        None => None,
    };
    let locate = |name: &str| match directory.as_ref().filter(|_| name.contains(['/', '\\'])) {
        Some(directory) => search(directory.join(name).as_str(), &path),
        None => search(name, &path),
    };
    let mut prepared;
    match &command.program {
        Program::Argv(program, arguments) => {
            let missing = || error!("the program '{program}' was not found").hint("install it on the host");
            prepared = process::Command::new(locate(program).ok_or_else(missing)?);
            prepared.args(arguments);
            for text in &command.raw_arguments {
                prepared.raw_arg(text);
            }
        }
        Program::Line(line) => {
            let shell = command.shell.clone().unwrap_or_else(|| host.default_shell());
            let missing = || error!("the shell {shell} was not found").hint("install it, or set `shell`");
            prepared = process::Command::new(locate(&shell).ok_or_else(missing)?);
            shell::give_line(&mut prepared, &shell, line, command.code_page.unwrap_or(CP_UTF8))?;
        }
    }
    if let Some(directory) = directory {
        prepared.current_dir(directory);
    }
    prepared.env_clear().envs(&variables);
    Ok(prepared)
}

/// Consumes `prepared`, which holds our copies of the pipes' writing ends.
fn start(mut prepared: process::Command) -> io::Result<Child> {
    // A child that held the session's pipes would keep it open, and sshd passes on several handles to each.
    static SEALED: Once = Once::new();
    const HANDLES: usize = 16384;
    SEALED.call_once(|| {
        for handle in (4..HANDLES).step_by(4) {
            // SAFETY: it only clears a flag, and fails for a number that is no handle.
            unsafe { SetHandleInformation(std::ptr::without_provenance_mut(handle), HANDLE_FLAG_INHERIT, 0) };
        }
    });
    // When a session ends, sshd ends all of its job, which would include what a command left running.
    match prepared.creation_flags(CREATE_NO_WINDOW | CREATE_BREAKAWAY_FROM_JOB).spawn() {
        Err(cause) if cause.raw_os_error() == Some(ERROR_ACCESS_DENIED.cast_signed()) => {
            prepared.creation_flags(CREATE_NO_WINDOW).spawn()
        }
        started => started,
    }
}
