//! What a run ends with: each failure once, with its hosts and its reason.

use console::Color;
use indexmap::IndexMap;

use super::names::{folded, natural};
use super::{Body, HostReport, Outcome, Palette, StateOutcome, StateReport, printable, progress};
use crate::secrets;

/// They are to fit one screen. The rest are in the results above.
const MOST_FAILURES: usize = 8;
const MOST_LINES: usize = 12;
const OUTPUT_LINES: usize = 5;
const LONGEST_LINE: usize = 300;
const HOSTS_NAMED: usize = 10;

#[derive(Default)]
pub(super) struct Failures {
    /// By their title and the [`gist`] of their reason.
    found: IndexMap<(String, String), Failure>,
    /// The most states that any host did not run, because a requisite had failed.
    held_back: usize,
}

struct Failure {
    hosts: Vec<String>,
    /// The first of them, and its reason.
    example: (String, String),
    is_uniform: bool,
}

/// The comment, and the end of what a command said.
pub(super) fn reason(state: &StateReport) -> String {
    let said = |stream| state.result.changes.text(stream).filter(|text| !text.trim().is_empty());
    let said = Vec::from_iter(said("stderr").or_else(|| said("stdout")).unwrap_or_default().lines());
    let lines =
        state.result.comment.lines().chain(said[said.len().saturating_sub(OUTPUT_LINES)..].iter().copied());
    let mut lines = Vec::from_iter(lines.filter(|line| !line.trim().is_empty()).map(shortened));
    if lines.len() > MOST_LINES {
        lines.splice(2..lines.len() + 3 - MOST_LINES, ["…".into()]);
    }
    lines.join("\n")
}

fn shortened(line: &str) -> String {
    console::truncate_str(&printable(line), LONGEST_LINE, "…").into_owned()
}

/// Without the host's own name, and after the first line without numbers, such as times and process ids.
fn gist(reason: &str, host: &str) -> String {
    let reason = reason.replace(host, "");
    let (first, rest) = reason.split_once('\n').unwrap_or((&reason, ""));
    first.to_owned() + &rest.replace(|letter: char| letter.is_ascii_digit(), "")
}

impl Failures {
    /// A function's value is not masked, so it stays out of this.
    pub fn collect(&mut self, report: &HostReport) {
        if matches!(report.body, Body::Value(_))
            && report.outcome() == Outcome::Failed
            && report.errors.is_empty()
            && report.tests.is_empty()
        {
            let (title, reason) = match report.exit_code {
                Some(code) => ("the command", format!("It exited with status {code}")),
                None => ("the function", "Its value tells of a failure".into()),
            };
            self.add(&report.id, title.into(), reason);
        }
        // brine's own entries repeat an error.
        let failed = report
            .states()
            .iter()
            .chain(&report.tests)
            .filter(|state| state.outcome() == StateOutcome::Failed);
        let told = Vec::from_iter(report.errors.iter().map(ToString::to_string));
        let (held_back, causes): (Vec<_>, Vec<_>) = failed.partition(|state| state.result.is_held_back);
        self.held_back = self.held_back.max(held_back.len());
        for state in causes.into_iter().filter(|state| !told.contains(&state.result.comment)) {
            self.add(&report.id, state.title().join(" "), reason(state));
        }
    }

    fn add(&mut self, host: &str, title: String, reason: String) {
        let example = (host.to_owned(), reason.clone());
        let failure = self.found.entry((title, gist(&reason, host)));
        let failure =
            failure.or_insert(Failure { hosts: Vec::new(), example: example.clone(), is_uniform: true });
        failure.hosts.push(host.into());
        failure.is_uniform &= failure.example.1 == reason;
        if natural(host) < natural(&failure.example.0) {
            failure.example = example;
        }
    }

    pub fn print(&self, is_fleet: bool, palette: Palette) {
        let mut found = Vec::from_iter(&self.found);
        found.sort_by_key(|(_, failure)| std::cmp::Reverse(failure.hosts.len()));
        for ((title, _), Failure { hosts, example: (host, reason), is_uniform }) in
            found.iter().take(MOST_FAILURES)
        {
            let mut text = format!(": {}", shortened(&secrets::mask(title)).replace('\n', " "));
            if is_fleet {
                text += &format!("\n  on {}", folded(hosts, HOSTS_NAMED));
                text += &if hosts.len() > 2 { format!(" ({} hosts)", hosts.len()) } else { String::new() };
                text += &if *is_uniform { String::new() } else { format!("; {host} says:") };
            }
            text += &format!("\n{}", textwrap::indent(reason, "    "));
            progress::say_painted(&(palette.paint(Color::Red, "failed") + &printable(&text)));
        }
        if let Some(more @ 1..) = found.len().checked_sub(MOST_FAILURES) {
            progress::say(&format!("There are {more} more failures; --out grouped shows each once."));
        }
        if self.held_back > 0 {
            progress::say(&format!("States that were not run because of this: {}", self.held_back));
        }
    }
}
