//! Feeding a child, collecting what it writes and waiting for it, on one thread.

use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::system::process::output::{Captured, Kept, LINGER};

/// How long a command that has timed out gets to clean up.
const GRACE: Duration = Duration::from_secs(1);

/// The longest wait between two looks at whether the child has ended.
const TICK_MS: u16 = 32;

/// How long a child may run, and the flag that calls it off.
type Limits<'a> = (Option<Duration>, Option<&'a AtomicBool>);

struct Stream {
    pipe: Option<PipeReader>,
    kept: Kept,
}

impl Stream {
    fn read_once(&mut self) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else { return Ok(()) };
        let mut buffer = [0; 1 << 16];
        let length = pipe.read(&mut buffer)?;
        if length == 0 {
            self.pipe = None;
        }
        self.kept.add(&buffer[..length]);
        Ok(())
    }
}

struct Exchange<'a> {
    stdin: Option<ChildStdin>,
    input: &'a [u8],
    streams: [Stream; 2],
}

impl Exchange<'_> {
    fn has_output(&self) -> bool {
        self.streams.iter().any(|stream| stream.pipe.is_some())
    }

    /// Waits until a pipe is ready, and moves what it can.
    fn step(&mut self, patience_ms: u16) -> io::Result<()> {
        self.input = feed(&mut self.stdin, self.input)?;
        let readable = self.streams.iter().filter_map(|stream| stream.pipe.as_ref());
        let mut watched: Vec<_> = readable.map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN)).collect();
        watched.extend(self.stdin.as_ref().map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLOUT)));
        match poll(&mut watched, patience_ms) {
            Err(Errno::EINTR) => return Ok(()),
            polled => polled?,
        };
        let ready: Vec<_> = watched.iter().map(|pipe| pipe.any().unwrap_or(true)).collect();
        let open = self.streams.iter_mut().filter(|stream| stream.pipe.is_some());
        open.zip(ready).filter(|(_, ready)| *ready).try_for_each(|(stream, _)| stream.read_once())
    }

    /// Whether the child ended within its limits.
    fn wait(&mut self, child: &mut Child, (limit, is_called_off): Limits) -> io::Result<bool> {
        let started = Instant::now();
        let mut patience_ms = 1;
        while child.try_wait()?.is_none() {
            if limit.is_some_and(|limit| started.elapsed() >= limit)
                || is_called_off.is_some_and(|flag| flag.load(Ordering::SeqCst))
            {
                return Ok(false);
            }
            if self.has_output() || self.stdin.is_some() {
                self.step(TICK_MS)?;
            } else if limit.is_none() && is_called_off.is_none() {
                child.wait()?;
            } else {
                self.step(patience_ms)?;
                patience_ms = TICK_MS.min(patience_ms * 2);
            }
        }
        Ok(true)
    }
}

/// Writes what the pipe takes without waiting, closes it after the last byte, and returns the rest.
pub(super) fn feed<'a>(stdin: &mut Option<ChildStdin>, input: &'a [u8]) -> io::Result<&'a [u8]> {
    let Some(pipe) = stdin else { return Ok(&[]) };
    fcntl(&*pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    let rest = match pipe.write(input) {
        Ok(written) => &input[written..],
        Err(cause) if cause.kind() == ErrorKind::WouldBlock => input,
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => &[],
        Err(cause) => return Err(cause),
    };
    if rest.is_empty() {
        *stdin = None;
    }
    Ok(rest)
}

pub(super) fn finish(
    mut child: Child,
    input: &[u8],
    [stdout, stderr]: [Option<PipeReader>; 2],
    [of_stdout, of_stderr]: [Kept; 2],
    limits: Limits,
) -> io::Result<Captured> {
    let streams = [Stream { pipe: stdout, kept: of_stdout }, Stream { pipe: stderr, kept: of_stderr }];
    let mut exchange = Exchange { stdin: child.stdin.take(), input, streams };
    let timed_out = !exchange.wait(&mut child, limits)?;
    if timed_out {
        let group = Pid::from_raw(child.id().cast_signed());
        killpg(group, Signal::SIGTERM)?;
        exchange.wait(&mut child, (Some(GRACE), None))?;
        match killpg(group, Signal::SIGKILL) {
            Err(Errno::ESRCH) => {}
            killed => killed?,
        }
    }
    let status = child.wait()?;
    let ended = Instant::now();
    exchange.stdin = None;
    while exchange.has_output() {
        exchange.step(TICK_MS)?;
        if ended.elapsed() >= LINGER {
            break;
        }
    }
    let streams = exchange.streams.map(|stream| {
        // The command's own outcome stands even if no reader can be left behind.
        let _ = stream.pipe.map(super::discard_from);
        stream.kept
    });
    let code = match status.code() {
        // A command may trap the signal and exit with 0, but it still did not finish.
        Some(0) if timed_out => 1,
        Some(code) => code,
        None => -status.signal().unwrap_or(1),
    };
    Ok(Captured { code, streams, pid: child.id(), timed_out })
}
