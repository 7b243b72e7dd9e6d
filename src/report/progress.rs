//! Progress on stderr: a display on a terminal, and plain lines elsewhere.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use console::{Term, truncate_str};
use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressStyle};

use super::names::{folded, natural};
use super::{Masked, Outlet, is_stderr_terminal, printable};
use crate::sync::locked;
use crate::terminal::{BARS, aside};

/// Hosts beyond these are counted.
const HOST_LINES: usize = 15;
const TICK: Duration = Duration::from_millis(120);
/// Without a terminal, a task is named once it has taken this long, and then at each multiple of `REMINDER`.
const LONG: Duration = Duration::from_secs(10);
const REMINDER: Duration = Duration::from_secs(30);

static IS_MUTED: AtomicBool = AtomicBool::new(false);

/// While this is on, nothing goes to stderr.
pub(crate) fn mute(is_muted: bool) {
    IS_MUTED.store(is_muted, Ordering::Relaxed);
}

/// Writes a line to stderr, with its control characters spelled out.
pub(crate) fn say(line: &str) {
    say_painted(&printable(Masked::text(line).as_str()));
}

/// For a line that is printable but for its colours. If stderr is closed, there is nobody to tell.
pub(super) fn say_painted(line: &str) {
    if !IS_MUTED.load(Ordering::Relaxed) {
        let _ = aside(|| Outlet::stderr().write(&Masked::text(&format!("{line}\n"))));
    }
}

pub(super) struct Progress {
    is_wanted: bool,
    board: Arc<Mutex<Board>>,
}

#[derive(Default)]
struct Board {
    hosts: usize,
    finished: usize,
    failing: HashSet<String>,
    /// The states whose failure has been shown.
    shown: HashSet<String>,
    tasks: IndexMap<String, Task>,
    /// Only on a terminal.
    display: Option<ProgressBar>,
}

struct Task {
    text: String,
    since: Instant,
    next_reminder: Duration,
}

impl Progress {
    pub fn new(is_wanted: bool) -> Self {
        Self { is_wanted: is_wanted && !IS_MUTED.load(Ordering::Relaxed), board: Arc::default() }
    }

    pub fn start(&mut self, hosts: usize) {
        if !self.is_wanted {
            return;
        }
        // A program that reads the results may print them in the midst of the display.
        let display = (is_stderr_terminal() && !is_piped()).then(|| {
            let style = ProgressStyle::with_template("{bar:12.cyan/blue} {pos}/{len} hosts, {elapsed}{msg}");
            BARS.add(
                ProgressBar::new(hosts as u64)
                    .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())),
            )
        });
        *locked(&self.board) = Board { hosts, display, ..Board::default() };
        let board = Arc::downgrade(&self.board);
        // Without the thread, the run only shows less.
        let _ = std::thread::Builder::new().spawn(move || {
            while board.upgrade().inspect(|board| locked(board).refresh()).is_some() {
                std::thread::sleep(TICK);
            }
        });
    }

    /// A task that goes on, such as a copy, keeps its time while its `text` changes.
    pub fn working(&mut self, host: &str, text: &str, goes_on: bool) {
        let tasks = &mut locked(&self.board).tasks;
        match tasks.get_mut(host).filter(|_| goes_on) {
            Some(task) => task.text = text.into(),
            None => {
                _ = tasks.insert(
                    host.into(),
                    Task { text: text.into(), since: Instant::now(), next_reminder: LONG },
                )
            }
        }
    }

    /// Shows the first host on which a state fails. The run's end has them all.
    pub fn failed(&mut self, host: &str, state: &str, reason: &str) {
        let mut board = locked(&self.board);
        board.failing.insert(host.into());
        if self.is_wanted && board.shown.insert(state.into()) {
            say(&format!("{host}: {state} failed: {}", reason.lines().next().unwrap_or_default()));
        }
    }

    pub fn finished(&mut self, host: &str, verdict: &str, has_failed: bool) {
        let mut board = locked(&self.board);
        board.finished += 1;
        board.tasks.swap_remove(host);
        board.failing.extend(has_failed.then(|| host.into()));
        match &board.display {
            Some(bar) => bar.inc(1),
            None if board.hosts > 1 => {
                say(&format!("[{}/{}] {host}: {verdict}", board.finished, board.hosts))
            }
            None => {}
        }
    }

    pub fn end(&mut self) {
        if let Some(bar) = std::mem::take(&mut *locked(&self.board)).display {
            bar.finish_and_clear();
        }
    }
}

fn one_line(text: &str) -> String {
    printable(Masked::text(text).as_str()).replace(['\n', '\t'], " ")
}

impl Board {
    fn refresh(&mut self) {
        match &self.display {
            Some(bar) => bar.set_message(self.rows(Term::stderr().size())),
            None => self.remind(),
        }
    }

    /// Where there is no room for all, those that have been at their task longest are shown.
    fn rows(&self, (height, width): (u16, u16)) -> String {
        let mut tasks = Vec::from_iter(&self.tasks);
        tasks.sort_by_key(|(host, task)| {
            (std::cmp::Reverse(task.since.elapsed().as_secs()), host.len(), *host)
        });
        let hidden = tasks.split_off(tasks.len().min(HOST_LINES).min(usize::from(height / 2))).len();
        tasks.sort_by_cached_key(|(host, _)| natural(host));
        let mut text =
            if self.failing.is_empty() { String::new() } else { format!(", {} failing", self.failing.len()) };
        for (host, task) in tasks {
            let time = format!(" ({} s)", task.since.elapsed().as_secs());
            let room = usize::from(width).saturating_sub(time.len() + 1);
            let mark = if self.failing.contains(host) { '!' } else { ' ' };
            text += &format!(
                "\n{}{time}",
                truncate_str(&one_line(&format!("{mark} {host}: {}", task.text)), room, "…")
            );
        }
        text + &if hidden == 0 { String::new() } else { format!("\n  and {hidden} more at work") }
    }

    fn remind(&mut self) {
        let due = self.tasks.values().filter(|task| task.since.elapsed() >= task.next_reminder);
        let due: IndexMap<_, _> = due.map(|task| (task.text.clone(), task.since.elapsed())).collect();
        for (text, time) in due {
            let mut hosts = Vec::new();
            for (host, task) in self.tasks.iter_mut().filter(|(_, task)| task.text == text) {
                task.next_reminder = task.since.elapsed() + REMINDER;
                hosts.push(host);
            }
            say(&one_line(&format!("{}: {text} ({} s)", folded(&hosts, HOST_LINES), time.as_secs())));
        }
    }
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
