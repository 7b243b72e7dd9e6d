//! Progress on stderr: bars on a terminal, plain lines elsewhere.

use std::collections::HashMap;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::{Masked, Outlet, is_stderr_terminal, printable};
use crate::terminal::{BARS, aside};

/// Hosts beyond these work without a line of their own.
const HOST_LINES: usize = 8;
const TICK: Duration = Duration::from_millis(120);

/// Writes a line to stderr, with its control characters spelled out.
pub(crate) fn say(line: &str) {
    say_painted(&printable(Masked::text(line).as_str()));
}

/// For a line that is printable but for its colours. If stderr is closed, there is nobody to tell.
pub(super) fn say_painted(line: &str) {
    let _ = aside(|| Outlet::stderr().write(&Masked::text(&format!("{line}\n"))));
}

pub(super) struct Progress {
    wanted: bool,
    hosts: usize,
    finished: usize,
    /// Only on a terminal.
    overall: Option<ProgressBar>,
    lines: HashMap<String, ProgressBar>,
}

impl Progress {
    pub fn new(wanted: bool) -> Self {
        Self { wanted, hosts: 0, finished: 0, overall: None, lines: HashMap::new() }
    }

    pub fn start(&mut self, hosts: usize) {
        self.hosts = hosts;
        // A program that reads the results may print them in the midst of the bars.
        if self.wanted && is_stderr_terminal() && !is_piped() {
            let bar = add(ProgressBar::new(hosts as u64), "{bar:24.cyan/blue} {pos}/{len} hosts, {elapsed}");
            bar.enable_steady_tick(TICK);
            self.overall = Some(bar);
        }
    }

    pub fn working(&mut self, host: &str, task: &str) {
        if self.overall.is_some() && self.lines.len() < HOST_LINES && !self.lines.contains_key(host) {
            self.lines.insert(host.to_owned(), add(ProgressBar::no_length(), "  {wide_msg}"));
        }
        if let Some(line) = self.lines.get(host) {
            line.set_message(
                printable(Masked::text(&format!("{host}: {task}")).as_str()).replace(['\n', '\t'], " "),
            );
        }
    }

    pub fn finished(&mut self, host: &str, verdict: &str) {
        self.finished += 1;
        if let Some(line) = self.lines.remove(host) {
            line.finish_and_clear();
            BARS.remove(&line);
        }
        match &self.overall {
            Some(bar) => bar.inc(1),
            None if self.wanted && self.hosts > 1 => {
                say(&format!("[{}/{}] {host}: {verdict}", self.finished, self.hosts));
            }
            None => {}
        }
    }

    pub fn end(&mut self) {
        for bar in self.lines.drain().map(|(_, line)| line).chain(self.overall.take()) {
            bar.finish_and_clear();
        }
    }
}

fn add(bar: ProgressBar, template: &str) -> ProgressBar {
    BARS.add(
        bar.with_style(
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
        ),
    )
}

#[cfg(unix)]
fn is_piped() -> bool {
    use std::os::unix::fs::FileTypeExt;
    std::fs::metadata("/dev/stdout").is_ok_and(|output| output.file_type().is_fifo())
}

#[cfg(windows)]
fn is_piped() -> bool {
    !super::is_stdout_terminal()
}
