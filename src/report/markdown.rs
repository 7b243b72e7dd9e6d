//! `--out markdown`, for a pull request or a job's summary. All that a host or a tree wrote stands in code.

use indexmap::IndexMap;

use super::changes::{Change, by_change};
use super::names::folded;
use super::nested::nested;
use super::{HostReport, Masked, Palette, StateOutcome, Tally, grouped, printable};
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
    let mut text = format!("## {}\n", tally.line(Palette::default()));
    let (failures, changes) = by_change(reports)
        .into_iter()
        .partition::<Vec<_>, _>(|change| change.outcome == StateOutcome::Failed);
    for (title, all) in [("Failures", failures), ("Changes", changes)] {
        text += &part(title, all.iter().map(|one| change(one, reports.len())).collect());
    }
    let answer = |((said, _), hosts): ((String, _), Vec<String>)| on_hosts(&hosts) + &block("text", &said);
    text += &part("Answers", grouped::answers(reports).into_iter().map(answer).collect());
    text += &part("Warnings", warnings(reports));
    text += "\n### Hosts\n\n| Host | Outcome |";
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
    text
}

fn part(title: &str, text: String) -> String {
    if text.is_empty() { text } else { format!("\n### {title}\n{text}") }
}

fn hosts_span(hosts: &[String]) -> String {
    // The table at the end has them all.
    span(&folded(hosts, 8))
}

fn on_hosts(hosts: &[String]) -> String {
    format!("\nOn {}:\n", hosts_span(hosts))
}

fn change(change: &Change, hosts: usize) -> String {
    let state = Vec::from_iter(change.state.iter().map(|name| span(name))).join(" ");
    let state = if state.is_empty() { "The run" } else { &state };
    let lines = block("diff", &change.lines().join("\n"));
    format!("\n{state} **{}**: {}\n{lines}", change.verdict(hosts), hosts_span(&change.hosts))
}

fn warnings(reports: &[HostReport]) -> String {
    let mut all = IndexMap::<_, Vec<_>>::new();
    for report in reports {
        report.warnings.iter().for_each(|warning| all.entry(warning).or_default().push(report.id.clone()));
    }
    all.iter().map(|(warning, hosts)| on_hosts(hosts) + &block("text", &warning.to_string())).collect()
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
