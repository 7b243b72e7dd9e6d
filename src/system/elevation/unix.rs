//! Starting this program again through sudo, doas or su.
//!
//! That gets a terminal of its own for its questions, which also satisfies `requiretty`. The standard
//! streams pass it by, so they stay byte for byte and no prompt or password is ever mixed into them.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{env, thread};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use nix::pty::openpty;
use nix::sys::signal::{SigHandler, Signal, signal};
use nix::sys::termios::{LocalFlags, tcgetattr};
use nix::unistd::{dup, geteuid, setsid};

use crate::error::{OrFail, Result, error};
use crate::protocol::launch::Become;

const PROMPT: &str = "[brine] sudo password:";
/// What the second start writes to the terminal, after which nothing there is a question.
const LET_IN: &str = "[brine] let in";
/// The silence after which an unfinished line is taken to be whole.
const PAUSE_MILLISECONDS: u16 = 100;
/// How long a question whose answer would be echoed, and so is no password, may stand.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_TRANSCRIPT: usize = 64 << 10;

pub(crate) fn is_needed_for(user: &str) -> bool {
    !(user == "root" && geteuid().is_root())
}

/// Runs this executable as `user` and gives its exit code. `answer` is called for each secret asked for.
pub(crate) fn run_self_as(
    method: Become,
    user: &str,
    argument: &str,
    answer: fn(&str) -> io::Result<String>,
) -> Result<u8> {
    let program = method.program();
    let pty = openpty(None, None)
        .or_fail(|| format!("cannot open a terminal for {program} (is /dev/pts mounted?)"))?;
    let mut terminal = File::from(pty.master);
    let own = env::current_exe().or_fail(|| "cannot find the helper (is /proc mounted?)")?;
    let mut command = Command::new(program);
    let mut _lent = None;
    match method {
        Become::Sudo => _ = command.args(["-p", PROMPT, "-u", user, "--"]).arg(own).arg(argument),
        Become::Doas => _ = command.args(["-u", user, "--"]).arg(own).arg(argument),
        Become::Su => {
            let words = [&own.to_string_lossy(), argument];
            _lent = Some(through_su(&mut command, user, words, &pty.slave).or_fail(|| "cannot run su")?);
        }
    }
    let mut sudo = spawn_on(command, &terminal, &pty.slave).or_fail(|| format!("cannot run {program}"))?;
    converse(&mut terminal, &mut sudo, answer).map_err(|cause| cause.during(program))?;
    // A full terminal would block whoever writes to it.
    thread::spawn(move || io::copy(&mut terminal, &mut io::sink()));
    let status = sudo.wait().or_fail(|| "cannot wait for the second start")?;
    match status.code() {
        Some(code) => Ok(code as u8),
        None => Ok(128 + status.signal().unwrap_or(0) as u8),
    }
}

/// su asks on its standard streams, so the real ones pass it by under other numbers, which must stay open until it starts.
#[expect(clippy::disallowed_methods, reason = "it writes nothing")]
fn through_su(
    su: &mut Command,
    user: &str,
    words: [&str; 2],
    terminal: &OwnedFd,
) -> io::Result<[OwnedFd; 3]> {
    let lent = [dup(io::stdin())?, dup(io::stdout())?, dup(io::stderr())?];
    let [input, output, errors] = lent.each_ref().map(AsRawFd::as_raw_fd);
    let script = format!(
        r#"echo "{LET_IN}"; exec "$0" "$1" <&{input} >&{output} 2>&{errors} {input}<&- {output}>&- {errors}>&-"#
    );
    let line =
        shlex::try_join(["exec", "/bin/sh", "-c", &script, words[0], words[1]]).map_err(io::Error::other)?;
    // Only root may pass over a shell that refuses logins.
    su.args(geteuid().is_root().then_some(["-s", "/bin/sh"]).into_iter().flatten());
    su.args(["-c", &line, "-l", "--", user]);
    su.stdin(terminal.try_clone()?).stdout(terminal.try_clone()?).stderr(terminal.try_clone()?);
    Ok(lent)
}

fn spawn_on(mut command: Command, master: &File, slave: &OwnedFd) -> io::Result<Child> {
    for end in [master.as_fd(), slave.as_fd()] {
        fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    }
    let slave = slave.as_raw_fd();
    // SAFETY: the closure makes only system calls, on a descriptor that outlives the spawn.
    unsafe {
        command.pre_exec(move || {
            setsid()?;
            Ok(nix::errno::Errno::result(libc::ioctl(slave, libc::TIOCSCTTY as _, 0)).map(drop)?)
        });
    }
    command.spawn()
}

/// Returns once sudo has let us in. A prompt is known by the echo being off, whatever its language.
fn converse(terminal: &mut File, sudo: &mut Child, answer: fn(&str) -> io::Result<String>) -> Result<()> {
    let mut transcript = Vec::new();
    let mut answered_up_to = None;
    let mut last_heard = Instant::now();
    loop {
        let ended = sudo.try_wait().or_fail(|| "cannot wait for the second start")?.is_some();
        let heard = listen(terminal, &mut transcript).or_fail(|| "cannot read from it")?;
        let text = String::from_utf8_lossy(&transcript);
        if text.contains(LET_IN) {
            return Ok(());
        }
        if heard {
            last_heard = Instant::now();
        }
        if (ended && !heard) || transcript.len() > MAX_TRANSCRIPT {
            return Err(error!("{}\nit did not start the helper", text.replace(PROMPT, "").trim()));
        }
        let line_start = text.rfind('\n').map_or(0, |newline| newline + 1);
        let line = text[line_start..].trim();
        // With `pwfeedback`, a line grows stars after it has been answered.
        if line.is_empty() || answered_up_to == Some(line_start) || (heard && !line.ends_with(PROMPT)) {
            continue;
        }
        let modes = tcgetattr(&*terminal).or_fail(|| "cannot inspect its terminal")?;
        if !modes.local_flags.contains(LocalFlags::ECHO) {
            answer(line).and_then(|secret| writeln!(terminal, "{secret}")).or_fail(|| "cannot answer it")?;
            answered_up_to = Some(line_start);
        } else if last_heard.elapsed() > PATIENCE {
            return Err(error!("it asks a question that brine cannot answer: {line}"));
        }
    }
}

/// Adds what arrives within a pause, and says whether anything did.
fn listen(terminal: &mut File, transcript: &mut Vec<u8>) -> io::Result<bool> {
    if poll(&mut [PollFd::new(terminal.as_fd(), PollFlags::POLLIN)], PAUSE_MILLISECONDS)? == 0 {
        return Ok(false);
    }
    let mut chunk = [0; 4096];
    // Linux reports a terminal that has been hung up as an error.
    let length = terminal.read(&mut chunk).unwrap_or(0);
    transcript.extend(&chunk[..length]);
    Ok(length > 0)
}

/// Tells the first start that sudo is done, and gives up the terminal so that no command can wait on it.
pub(crate) fn leave_terminal() {
    let Ok(mut terminal) = File::options().write(true).open("/dev/tty") else { return };
    // If this is lost, the first start still ends when sudo does.
    let _ = writeln!(terminal, "{LET_IN}");
    if setsid().is_err() {
        // SAFETY: no handler is installed and the descriptor is open. A session's leader hangs itself up.
        unsafe {
            let before = signal(Signal::SIGHUP, SigHandler::SigIgn);
            libc::ioctl(terminal.as_raw_fd(), libc::TIOCNOTTY as _);
            let _ = before.and_then(|handler| signal(Signal::SIGHUP, handler));
        }
    }
}
