//! Salt's `highstate` layout for a host's states.

use std::str::FromStr;

use console::Color;

use super::nested::nested;
use super::{HostReport, Outcome, Palette, StateReport};
use crate::error::{Error, error};
use crate::protocol::Status;

/// The column at which each field's value starts.
const MARGIN: usize = 14;

/// Which states get a whole block, and which a single line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Detail {
    level: Level,
    /// Show each state's ID in place of its name.
    by_id: bool,
    /// Show the states that had nothing to do.
    pub verbose: bool,
}

#[derive(Clone, Copy, Debug)]
enum Level {
    Full,
    Terse,
    Mixed,
    Changes,
}

impl Default for Detail {
    fn default() -> Self {
        Self { level: Level::Full, by_id: false, verbose: true }
    }
}

impl FromStr for Detail {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.to_lowercase();
        let level = match text.trim_end_matches("_id") {
            "full" => Level::Full,
            "terse" => Level::Terse,
            "mixed" => Level::Mixed,
            "changes" => Level::Changes,
            _ => {
                return Err(error!("'{text}' is not a state output that brine has")
                    .hint("use full, terse, mixed or changes, each also with _id"));
            }
        };
        Ok(Self { level, by_id: text.ends_with("_id"), verbose: true })
    }
}

pub(super) fn highstate(
    report: &HostReport,
    states: &[StateReport],
    detail: Detail,
    palette: Palette,
) -> String {
    let colour = if report.outcome() == Outcome::Failed { Color::Red } else { Color::Green };
    let mut text = palette.paint(colour, &format!("{}:", report.id)) + "\n";
    for state in states {
        let is_clean = state.result.status == Status::Succeeded && state.result.changes.is_empty();
        let in_full = match detail.level {
            Level::Full => true,
            Level::Terse => false,
            Level::Mixed => state.result.status == Status::Failed,
            Level::Changes => !is_clean,
        };
        let name = if detail.by_id { &state.id } else { &state.name };
        if detail.verbose || !is_clean {
            text += &if in_full { block(state, name, palette) } else { line(state, name, palette) };
        }
    }
    text + &summary(report, states, palette)
}

fn colour_of(state: &StateReport) -> Color {
    match state.result.status {
        Status::Failed => Color::Red,
        Status::Pending => Color::Yellow,
        Status::Succeeded if state.result.changes.is_empty() => Color::Green,
        Status::Succeeded => Color::Cyan,
    }
}

fn block(state: &StateReport, name: &str, palette: Palette) -> String {
    let result = &state.result;
    let field = |colour, label: &str, value: &str| {
        let value = value.trim().lines().collect::<Vec<_>>().join(&format!("\n{:MARGIN$}", ""));
        palette.paint(colour, format!("{label:>12}: {value}").trim_end()) + "\n"
    };
    let colour = colour_of(state);
    let mut text = palette.paint(colour, "----------") + "\n";
    text += &field(colour, "ID", &state.id);
    text += &field(colour, "Function", &format!("{}.{}", state.module, state.function));
    if name != state.id {
        text += &field(colour, "Name", name);
    }
    text += &field(colour, "Result", &state.succeeded().to_string());
    text += &field(colour, "Comment", &result.comment);
    text += &field(colour, "Started", &result.start_time);
    text += &field(colour, "Duration", &format!("{:?} ms", result.duration_ms));
    text += &field(colour, "Changes", "");
    if !result.changes.is_empty() {
        text += &nested(&result.changes.clone().into(), MARGIN, palette);
    }
    if !result.warnings.is_empty() {
        text += &field(Color::Yellow, "Warnings", &result.warnings.join("\n"));
    }
    text
}

fn line(state: &StateReport, name: &str, palette: Palette) -> String {
    let result = &state.result;
    let verdict = match result.status {
        Status::Failed => "Failed",
        Status::Pending => "Differs",
        Status::Succeeded if result.changes.is_empty() => "Clean",
        Status::Succeeded => "Changed",
    };
    let text = format!(
        "  Name: {name} - Function: {}.{} - Result: {verdict} - Started: {} - Duration: {:?} ms",
        state.module, state.function, result.start_time, result.duration_ms
    );
    palette.paint(colour_of(state), &text) + "\n"
}

fn summary(report: &HostReport, states: &[StateReport], palette: Palette) -> String {
    let count = |holds: &dyn Fn(&StateReport) -> bool| states.iter().filter(|state| holds(state)).count();
    let failed = count(&|state| state.result.status == Status::Failed);
    let warned = count(&|state| !state.result.warnings.is_empty());
    let asides = [
        ("unchanged", count(&|state| state.result.status == Status::Pending)),
        ("changed", count(&|state| !state.result.changes.is_empty())),
    ];
    let asides: Vec<_> =
        asides.iter().filter(|(_, n)| *n > 0).map(|(label, n)| format!("{label}={n}")).collect();
    let asides = if asides.is_empty() { String::new() } else { format!(" ({})", asides.join(", ")) };

    let width = "Succeeded: ".len() + states.len().to_string().len();
    let row = |label: &str, number: usize| format!("{label}: {number:>0$}", width - label.len() - 2);
    let rule = "-".repeat(width);
    let milliseconds = states.iter().fold(0.0, |sum, state| sum + state.result.duration_ms);
    let (time, unit) = if milliseconds > 999.0 { (milliseconds / 1000.0, "s") } else { (milliseconds, "ms") };

    let mut lines = vec![
        (Color::Cyan, format!("\nSummary for {}\n{rule}", report.id)),
        (Color::Green, row("Succeeded", states.len() - failed) + &asides),
        (if failed > 0 { Color::Red } else { Color::Cyan }, row("Failed", failed)),
    ];
    if warned > 0 {
        lines.push((Color::Yellow, row("Warnings", warned)));
    }
    lines.push((Color::Cyan, format!("{rule}\nTotal states run: {:>1$}", states.len(), width - 7)));
    lines.push((Color::Cyan, format!("Total run time: {time:>0$.3} {unit}", width - 5)));
    lines.extend(report.passes.iter().map(|why| (Color::Cyan, why.clone())));
    lines.iter().map(|(colour, text)| palette.paint(*colour, text) + "\n").collect()
}
