//! `--out markdown`, for a pull request or a job's summary. All that a host or a tree wrote stands in code.

use super::nested::nested;
use super::{Body, HostReport, Masked, Outcome, Palette, StateOutcome, StateReport, Tally, printable};
use crate::error::Error;
use crate::value::Value;

/// Sites refuse long comments, and one noisy command should not crowd out the rest.
const LONGEST_BLOCK: usize = 8 << 10;

const COLUMNS: [(StateOutcome, &str); 4] = [
    (StateOutcome::Ok, "Unchanged"),
    (StateOutcome::Changed, "Changed"),
    (StateOutcome::Pending, "Would change"),
    (StateOutcome::Failed, "Failed"),
];

pub(super) fn render(reports: &[HostReport]) -> String {
    let mut tally = Tally::default();
    reports.iter().for_each(|report| tally.add(report));
    let mut text = format!("## {}\n\n| Host | Outcome |", tally.line(Palette::default()));
    text.extend(COLUMNS.map(|(_, title)| format!(" {title} |")));
    text += &format!("\n|---|---|{}\n", "--:|".repeat(COLUMNS.len()));
    for report in reports {
        // A bar would end the cell even inside code.
        text += &format!("| {} | {} |", span(&report.id.replace('|', "¦")), report.verdict());
        for (outcome, _) in COLUMNS {
            let count = report.states().iter().filter(|state| state.outcome() == outcome).count();
            text += &format!(" {count} |");
        }
        text += "\n";
    }
    for report in reports {
        let details = details(report);
        if !details.is_empty() {
            text += &format!("\n### {}: {}\n{details}", span(&report.id), report.verdict());
        }
    }
    text
}

fn details(report: &HostReport) -> String {
    let labelled = [("error", &report.errors), ("warning", &report.warnings)].into_iter();
    let mut text: String = labelled
        .flat_map(|(label, all)| all.iter().map(move |one| block("text", &format!("{label}: {one}"))))
        .collect();
    match &report.body {
        Body::States(states) => text.extend(states.iter().map(state)),
        Body::Described { text: described, .. } => text += &block("text", described),
        Body::Value(returned) => text += &value(&returned.value),
        _ if report.outcome() == Outcome::Skipped => text += &value(&report.data()),
        _ => {}
    }
    text
}

fn state(state: &StateReport) -> String {
    let outcome = state.outcome();
    let Some((_, title)) =
        COLUMNS.into_iter().find(|(its, _)| *its == outcome && outcome != StateOutcome::Ok)
    else {
        return String::new();
    };
    let result = &state.result;
    let mut names = vec![state.full_function(), state.id.clone()];
    names.extend((result.name != state.id).then(|| result.name.clone()));
    let names: Vec<_> = names.iter().map(|name| span(name)).collect();
    let mut changes = result.changes.clone();
    let diff = changes.text("diff").is_some().then(|| changes.take("diff")).flatten();
    let said = format!("{}\n{}", result.comment, nested(&changes.into(), 0, Palette::default()));
    let diff = diff.map(|diff| block("diff", &diff.to_string())).unwrap_or_default();
    format!("\n**{title}** {}\n{}{diff}", names.join(" "), block("text", &said))
}

pub(super) fn value(value: &Value) -> String {
    block("text", &nested(value, 0, Palette::default()))
}

/// More backticks than `text` has in a row, so that it cannot close its own code.
fn fence(text: &str, fewest: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(fewest.max(longest + 1))
}

fn span(text: &str) -> String {
    let text = tamed(text, 200).replace('\n', "\\n");
    let (fence, padding) = (fence(&text, 1), if text.contains('`') || text.is_empty() { " " } else { "" });
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn block(language: &str, text: &str) -> String {
    let text = tamed(text.trim_matches('\n'), LONGEST_BLOCK);
    let fence = fence(&text, 3);
    if text.is_empty() { text } else { format!("\n{fence}{language}\n{text}\n{fence}\n") }
}

fn tamed(text: &str, longest: usize) -> String {
    // Renderers differ on fences longer than this.
    const MOST_BACKTICKS: &str = "````````````````";
    let text = printable(text).replace(MOST_BACKTICKS, &format!("{MOST_BACKTICKS} "));
    match text.split_at(text.floor_char_boundary(longest)) {
        (whole, "") => whole.to_owned(),
        (start, rest) => format!("{start}… ({} more bytes)", rest.len()),
    }
}

/// For a run that reached no host.
pub(crate) fn refusal(error: &Error) -> Masked {
    Masked::render(error.clone(), |error| {
        format!("## brine did not run\n{}", block("text", &error.to_string()))
    })
}

/// For merged reports that leave something out.
pub(crate) fn gap(error: &Error) -> Masked {
    Masked::render(error.clone(), |error| {
        format!("\n## Results are missing\n{}", block("text", &error.to_string()))
    })
}
