//! `--out grouped`: each distinct answer or change once, with its hosts.

use console::Color;
use indexmap::IndexMap;

use super::changes::by_change;
use super::names::folded;
use super::nested::nested;
use super::{Body, HostReport, Outcome, Palette, StateOutcome, printable};
use crate::value::Map;

const RULE: &str = "---------------";

pub(super) fn render(reports: &[HostReport], palette: Palette) -> String {
    let mut text = String::new();
    for change in by_change(reports) {
        let colour = match change.outcome {
            StateOutcome::Failed => Color::Red,
            StateOutcome::Pending => Color::Yellow,
            StateOutcome::Ok | StateOutcome::Changed => Color::Cyan,
        };
        let state = if change.state.is_empty() { "The run".into() } else { change.state.join(" ") };
        let hosts = folded(&change.hosts, usize::MAX);
        text += &palette.paint(colour, &format!("{state} {}: {hosts}\n", change.verdict(reports.len())));
        text.extend(change.lines().iter().map(|line| format!("    {}\n", painted(line, palette))));
    }
    let is_clean =
        |report: &&HostReport| matches!(report.body, Body::States(_)) && report.outcome() == Outcome::Ok;
    let clean = Vec::from_iter(reports.iter().filter(is_clean).map(|report| &report.id));
    if !clean.is_empty() {
        text += &palette.paint(Color::Green, &format!("No changes on {}\n", folded(&clean, usize::MAX)));
    }
    text + &blocks(answers(reports), palette)
}

fn painted(line: &str, palette: Palette) -> String {
    match line.bytes().next() {
        Some(b'+') => palette.paint(Color::Green, line),
        Some(b'-') => palette.paint(Color::Red, line),
        Some(b'#' | b'!') => palette.paint(Color::Yellow, line),
        _ => printable(line),
    }
}

/// The hosts that gave each text, with their outcome.
type Answers = IndexMap<(String, Outcome), Vec<String>>;

/// Those of the reports that have no states.
pub(super) fn answers(reports: &[HostReport]) -> Answers {
    let mut all = Answers::new();
    for report in reports {
        let text = match &report.body {
            Body::Described { text, .. } if !text.is_empty() => printable(text),
            Body::Value(_) | Body::Skipped(_) => nested(&report.data(), 0, Palette::default()),
            _ => continue,
        };
        all.entry((text, report.outcome())).or_default().push(report.id.clone());
    }
    all
}

/// Any data, keyed by host.
pub(super) fn document(data: &Map, palette: Palette) -> String {
    let mut all = Answers::new();
    for (id, value) in data {
        all.entry((nested(value, 0, Palette::default()), Outcome::Ok)).or_default().push(id.to_string());
    }
    blocks(all, palette)
}

fn blocks(answers: Answers, palette: Palette) -> String {
    let block = |((text, outcome), hosts): ((String, Outcome), Vec<String>)| {
        let verdict = if outcome.is_success() { String::new() } else { format!(", {}", outcome.word()) };
        let heading = format!("{RULE}\n{} ({}{verdict})\n{RULE}\n", folded(&hosts, usize::MAX), hosts.len());
        palette.paint(outcome.colour(), &heading) + &text
    };
    answers.into_iter().map(block).collect()
}
