//! Salt's `highstate` layout for a host's states.

use std::str::FromStr;

use console::Color;

use super::nested::nested;
use super::{HostReport, Outcome, Palette, StateOutcome, StateReport};
use crate::error::{Error, error};
use crate::value::{Map, Value, map};

/// The column at which each field's value starts.
const MARGIN: usize = 14;

/// Which states get a whole block, and which a single line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Detail {
    /// With `filter`, whether a state is left out, and whether it gets one line, if its result is True, None or False.
    pub filter: [[bool; 3]; 2],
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
    Filter,
}

impl Default for Detail {
    fn default() -> Self {
        Self { filter: Default::default(), level: Level::Full, by_id: false, verbose: true }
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
            "filter" => Level::Filter,
            _ => {
                return Err(error!("'{text}' is not a state output that brine has")
                    .hint("use full, terse, mixed, changes or filter, each also with _id"));
            }
        };
        Ok(Self { level, by_id: text.ends_with("_id"), ..Self::default() })
    }
}

pub(super) fn highstate(report: &HostReport, detail: Detail, palette: Palette) -> String {
    let colour = if report.outcome() == Outcome::Failed { Color::Red } else { Color::Green };
    let mut text = palette.paint(colour, &format!("{}:", report.id)) + "\n";
    for state in report.states() {
        let is_uneventful = state.outcome() == StateOutcome::Ok && !is_not_undone(state);
        let in_full = match detail.level {
            Level::Full => true,
            Level::Terse => false,
            Level::Mixed => state.outcome() == StateOutcome::Failed,
            Level::Changes => !is_uneventful,
            Level::Filter => match detail.filter.map(|by_result| by_result[state.result.status as usize]) {
                [_, true] => false,
                [true, _] => continue,
                _ => true,
            },
        };
        let name = if detail.by_id { &state.id } else { &state.name };
        if detail.verbose || !is_uneventful {
            text += &if in_full { block(state, name, detail, palette) } else { line(state, name, palette) };
        }
    }
    text + &summary(report, palette)
}

/// Whether `--state-verbose False` leaves nothing of it.
pub(super) fn is_uneventful(report: &HostReport) -> bool {
    let is_notable = |state: &StateReport| is_not_undone(state) || !state.result.warnings.is_empty();
    report.outcome() == Outcome::Ok && !report.states().iter().any(is_notable)
}

/// What a rollback cannot undo neither fails nor changes, but must not pass for being in place.
fn is_not_undone(state: &StateReport) -> bool {
    state.module == "rollback" && state.function == "kept"
}

/// A state's colour, and its word in a single line.
fn verdict(state: &StateReport) -> (Color, &'static str) {
    match state.outcome() {
        StateOutcome::Failed => (Color::Red, "Failed"),
        StateOutcome::Pending => (Color::Yellow, "Differs"),
        StateOutcome::Ok if is_not_undone(state) => (Color::Yellow, "Cannot be undone"),
        StateOutcome::Ok => (Color::Green, "Clean"),
        StateOutcome::Changed => (Color::Cyan, "Changed"),
    }
}

fn block(state: &StateReport, name: &str, detail: Detail, palette: Palette) -> String {
    let result = &state.result;
    let field = |colour, label: &str, value: &str| {
        let value = value.trim().lines().collect::<Vec<_>>().join(&format!("\n{:MARGIN$}", ""));
        palette.paint(colour, format!("{label:>12}: {value}").trim_end()) + "\n"
    };
    let (colour, _) = verdict(state);
    let mut text = palette.paint(colour, "----------") + "\n";
    text += &field(colour, "ID", &state.id);
    text += &field(colour, "Function", &state.full_function());
    if name != state.id {
        text += &field(colour, "Name", name);
    }
    text += &field(colour, "Result", &state.succeeded().to_string());
    text += &field(colour, "Comment", &result.comment);
    if !result.start_time.is_empty() {
        text += &field(colour, "Started", &result.start_time);
    }
    text += &field(colour, "Duration", &format!("{:?} ms", result.duration_ms));
    text += &field(colour, "Changes", "");
    if !result.changes.is_empty() || !result.new_files.is_empty() {
        text += &changes(&state.changes_for_people(), detail, palette);
    }
    if !result.warnings.is_empty() {
        text += &field(Color::Yellow, "Warnings", &result.warnings.join("\n"));
    }
    text
}

/// As in Salt, a step of an orchestration shows its hosts' results as states.
fn changes(changes: &Map, detail: Detail, palette: Palette) -> String {
    let is_step = changes.len() == 2 && changes.text("out") == Some("highstate");
    let Some(hosts) = changes.get("ret").and_then(Value::as_map).filter(|_| is_step) else {
        return nested(&changes.clone().into(), MARGIN, palette);
    };
    let host = |(id, data): (&Value, &Value)| match HostReport::from_data(&id.to_string(), data) {
        Some(report) => highstate(&report, detail, palette),
        None => nested(&map! { id => data }.into(), 0, palette),
    };
    let text: String = hosts.iter().map(host).collect();
    textwrap::indent(&text, &" ".repeat(MARGIN))
}

fn line(state: &StateReport, name: &str, palette: Palette) -> String {
    let (colour, word) = verdict(state);
    let mut text = format!("  Name: {name} - Function: {} - Result: {word}", state.full_function());
    if !state.result.start_time.is_empty() {
        text += &format!(" - Started: {}", state.result.start_time);
    }
    text += &format!(" - Duration: {:?} ms", state.result.duration_ms);
    palette.paint(colour, &text) + "\n"
}

fn summary(report: &HostReport, palette: Palette) -> String {
    let states = report.states();
    let count = |holds: fn(&StateReport) -> bool| states.iter().filter(|state| holds(state)).count();
    let failed = count(|state| state.outcome() == StateOutcome::Failed);
    let warned = count(|state| !state.result.warnings.is_empty());
    let asides = [
        ("unchanged", count(|state| state.outcome() == StateOutcome::Pending)),
        ("changed", count(|state| !state.result.changes.is_empty())),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Status;
    use crate::report::Body;

    fn of_one(host: &str, function: &str, id: &str, changes: Map) -> HostReport {
        HostReport::new(
            host,
            Body::States(vec![StateReport::sample(function, id, Status::Succeeded, changes)]),
        )
    }

    #[test]
    fn a_step_of_an_orchestration_shows_its_hosts_states() {
        let web = of_one("web1", "cmd.run", "a_|-b", map! { "pid" => 7 });
        let hosts = map! { "web1" => web.data(), "web2" => "cannot connect" };
        let step = of_one("master", "salt.state", "deploy", map! { "out" => "highstate", "ret" => hosts });
        let [web, step] = [web, step].map(|report| highstate(&report, Detail::default(), Palette::default()));
        let inner = textwrap::indent(&(web + "web2:\n    cannot connect\n"), &" ".repeat(MARGIN));
        assert!(step.contains(&format!("Changes:\n{inner}")), "{step}");
    }

    #[test]
    fn what_a_rollback_cannot_undo_is_neither_clean_nor_left_out() {
        let terse = Detail { level: Level::Terse, verbose: false, ..Detail::default() };
        let text =
            highstate(&of_one("web1", "rollback.kept", "migrate", Map::new()), terse, Palette::default());
        let line =
            "  Name: migrate - Function: rollback.kept - Result: Cannot be undone - Duration: 0.0 ms\n";
        assert!(text.contains(line), "{text}");
    }
}
