//! What a program wrote, and how it ended.

use std::io::{self, PipeReader};
use std::process::{self, Stdio};
use std::time::Duration;

use super::lines::{Lines, Listener};
use super::{Command, os};
use crate::error::{Error, Result, error};
use crate::system::machine::is_windows;
use crate::system::text::Errors;

/// How much of each output stream is kept.
pub(crate) const OUTPUT_LIMIT: usize = 8 << 20;

/// How long output is still collected from what a command left running, such as a `tee`.
pub(super) const LINGER: Duration = Duration::from_millis(500);

/// Gives the reading ends of standard output and standard error.
pub(super) fn connect(
    prepared: &mut process::Command,
    command: &Command,
) -> io::Result<[Option<PipeReader>; 2]> {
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

/// The start of one stream.
#[derive(Default)]
pub(super) struct Kept {
    bytes: Vec<u8>,
    truncated: bool,
    tap: Option<Tap>,
}

struct Tap {
    lines: Lines,
    command: Command,
    is_stderr: bool,
}

impl Tap {
    fn pass_on(&self, lines: &[u8]) {
        if let Some(Listener(hear)) = self.command.listener.as_ref().filter(|_| !lines.is_empty()) {
            hear(os::decode(lines, &self.command), self.is_stderr);
        }
    }
}

impl Kept {
    /// For standard output and standard error. In an encoding such as UTF-16, no one byte ends a line.
    pub fn for_both(command: &Command) -> [Self; 2] {
        let is_heard = command.listener.is_some() && command.output_encoding.is_none();
        let tap = |is_stderr| Tap { lines: Lines::default(), command: command.clone(), is_stderr };
        [false, true].map(|is_stderr| Self { tap: is_heard.then(|| tap(is_stderr)), ..Self::default() })
    }

    pub fn add(&mut self, bytes: &[u8]) {
        if let Some(tap) = &mut self.tap {
            let lines = tap.lines.add(bytes);
            tap.pass_on(&lines);
        }
        let room = bytes.len().min(OUTPUT_LIMIT - self.bytes.len());
        self.bytes.extend_from_slice(&bytes[..room]);
        self.truncated |= room < bytes.len();
    }
}

/// An [`Output`] that is not text yet.
#[derive(Default)]
pub(super) struct Captured {
    pub code: i32,
    pub streams: [Kept; 2],
    pub pid: u32,
    pub timed_out: bool,
}

impl Captured {
    pub fn decode(self, command: &Command) -> Result<Output> {
        let Self { code, mut streams, pid, timed_out } = self;
        for tap in streams.iter_mut().flat_map(|kept| &mut kept.tap) {
            let last = tap.lines.finish();
            tap.pass_on(&last);
        }
        let was_heard = streams[0].tap.is_some();
        let [stdout, stderr] = streams.each_ref().map(|kept| match &command.output_encoding {
            Some(encoding) => encoding.decode(&kept.bytes, Errors::Replace),
            None => Ok(os::decode(&kept.bytes, command)),
        });
        let truncated = streams.iter().any(|kept| kept.truncated);
        let label = command.label().to_owned();
        Ok(Output { code, stdout: stdout?, stderr: stderr?, pid, timed_out, truncated, was_heard, label })
    }
}

/// How a program ended. Its output is not trimmed.
#[derive(Clone, Debug, Default)]
#[cfg_attr(windows, derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Output {
    /// The exit status, or minus the signal that ended it. 0 for a background command.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    pub pid: u32,
    pub timed_out: bool,
    /// Whether a stream was cut at [`OUTPUT_LIMIT`].
    pub truncated: bool,
    /// Whether the command's listener has had it.
    pub was_heard: bool,
    label: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == 0
    }

    /// Itself if the status is 0, or else [`Self::failure`].
    pub fn checked(self) -> Result<Self> {
        if self.succeeded() { Ok(self) } else { Err(self.failure()) }
    }

    /// An error that names the program and quotes the end of what it said.
    pub fn failure(&self) -> Error {
        const QUOTED_LINES: usize = 20;
        let ending = match self.code {
            _ if self.timed_out => "timed out".to_owned(),
            code => describe_exit(code),
        };
        let said = if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr };
        let mut lines: Vec<_> = said.trim().lines().rev().take(QUOTED_LINES).collect();
        lines.reverse();
        let separator = if lines.is_empty() { "" } else { ": " };
        error!("{} {ending}{separator}{}", self.label, lines.join("\n"))
    }

    /// Itself unless output was dropped, which would mislead whoever parses it.
    pub fn whole(self) -> Result<Self> {
        if self.truncated {
            return Err(error!("{} wrote more than {} MiB", self.label, OUTPUT_LIMIT >> 20)
                .hint("make it print less, or send its output to a file"));
        }
        Ok(self)
    }
}

/// Ends a sentence about a program with this [`Output::code`].
fn describe_exit(code: i32) -> String {
    match code {
        ..0 if is_windows() => format!("exited with status {code:#X}"),
        ..0 => format!("was ended by signal {}", code.unsigned_abs()),
        _ => format!("exited with status {code}"),
    }
}
