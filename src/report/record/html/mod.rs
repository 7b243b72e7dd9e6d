//! `--html`: one page that needs no network. Its script sets all that hosts and trees wrote as text, never as markup.

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::document::Record;
use crate::report::changes::{self, by_change};
use crate::report::names::folded;
use crate::report::{HostReport, Palette, StateOutcome, StateReport, Tally, grouped, printable};

/// Hosts share most of their texts, so each is stored once and named by its number.
#[derive(Default)]
struct Texts(IndexSet<String>);

impl Texts {
    fn number(&mut self, text: &str) -> usize {
        self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.into()).0)
    }
}

pub(super) fn render(record: &Record) -> String {
    let reports = record.host_reports();
    let (mut texts, mut columns, mut tally) = (Texts::default(), Texts::default(), Tally::default());
    reports.iter().for_each(|report| tally.add(report));
    let hosts = Vec::from_iter(reports.iter().map(|report| host(record, report, &mut texts, &mut columns)));
    let changes = by_change(&reports).into_iter().map(|change| {
        let state = if change.state.is_empty() { "The run".into() } else { change.state.join(" ") };
        let title = format!("{state} {}", change.verdict(reports.len()));
        entry(&title, json!(change.outcome), &change.hosts, &change.lines().join("\n"))
    });
    let answers = grouped::answers(&reports).into_iter().map(|((text, outcome), hosts)| {
        entry(&format!("The answer of {} of {}", hosts.len(), reports.len()), json!(outcome), &hosts, &text)
    });
    let data = json!({
        "title": tally.line(Palette::default()),
        "about": [record.id.as_deref(), Some(&record.started), record.why_unfinished()],
        "changes": Vec::from_iter(changes.chain(answers)),
        "columns": Vec::from_iter(columns.0.iter().map(|title| printable(title))),
        "texts": Vec::from_iter(texts.0.iter().map(|text| printable(text))),
        "hosts": hosts,
    });
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        data = data.to_string().replace('<', "\\u003c"),
    )
}

fn entry(title: &str, outcome: Value, hosts: &[String], text: &str) -> Value {
    let folded = printable(&folded(hosts, usize::MAX));
    json!({ "title": printable(title), "outcome": outcome, "hosts": hosts, "folded": folded, "text": printable(text) })
}

fn host(record: &Record, report: &HostReport, texts: &mut Texts, columns: &mut Texts) -> Value {
    let mut state = |state: &StateReport| {
        let lines = match state.outcome() {
            StateOutcome::Ok => state.result.comment.clone(),
            _ => changes::lines(state).join("\n"),
        };
        let (column, text) = (columns.number(&state.title().join(" ")), texts.number(&lines));
        json!([column, state.outcome() as u8, text, start(state), state.result.duration_ms, state.after])
    };
    let states = Vec::from_iter(report.states().iter().map(&mut state));
    let own = &record.hosts[&report.id];
    json!({
        "id": printable(&report.id),
        "outcome": report.outcome(),
        "errors": printable(&own.errors.join("\n")),
        "span": own.span_ms,
        "states": states,
    })
}

/// Milliseconds since the host's midnight.
fn start(state: &StateReport) -> Option<i64> {
    let time = state.result.start_time.parse::<chrono::NaiveTime>().ok()?;
    Some((time - chrono::NaiveTime::MIN).num_milliseconds())
}
