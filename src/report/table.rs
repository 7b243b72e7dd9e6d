//! `--out table` and `--out csv`: a row for each host.

use console::{Alignment, measure_text_width, pad_str};
use indexmap::IndexSet;

use super::format::json;
use super::{Body, HostReport, StateOutcome, printable};
use crate::value::{Map, Value, map};

/// The first row has the titles.
pub(super) struct Table(Vec<Vec<Value>>);

/// A dictionary's keys are columns of their own.
fn columns(value: Value) -> Map {
    match value {
        Value::Map(entries) => entries,
        other => map! { "value" => other },
    }
}

impl Table {
    pub fn of_reports(reports: &[HostReport]) -> Self {
        let row = |report: &HostReport| {
            let count = |outcome| report.states().iter().filter(|state| state.outcome() == outcome).count();
            let answer = match &report.body {
                Body::States(_) => map! {
                    "unchanged" => count(StateOutcome::Ok),
                    "changed" => count(StateOutcome::Changed),
                    "pending" => count(StateOutcome::Pending),
                    "failed" => count(StateOutcome::Failed),
                },
                Body::Value(_) | Body::Described { .. } => columns(report.data()),
                Body::Nothing | Body::Unreachable | Body::Skipped(_) => Map::new(),
            };
            (vec![report.id.as_str().into(), report.verdict().into()], answer)
        };
        Self::of(&["host", "outcome"], reports.iter().map(row).collect())
    }

    pub fn of_document(data: &Map) -> Self {
        Self::of(&["id"], data.iter().map(|(id, value)| (vec![id.clone()], columns(value.clone()))).collect())
    }

    fn of(fixed: &[&str], rows: Vec<(Vec<Value>, Map)>) -> Self {
        let keys: IndexSet<_> = rows.iter().flat_map(|(_, answer)| answer.keys().cloned()).collect();
        let titles = fixed.iter().map(|title| Value::from(*title)).chain(keys.iter().cloned()).collect();
        let row = |(mut cells, answer): (Vec<Value>, Map)| {
            cells.extend(keys.iter().map(|key| answer.get(key).cloned().unwrap_or_else(|| "".into())));
            cells
        };
        Self([titles].into_iter().chain(rows.into_iter().map(row)).collect())
    }

    pub fn aligned(&self) -> String {
        // One long answer must not push the others out of sight.
        const WIDEST: usize = 60;
        let on_one_line = |cell: &Value| text(cell).trim_end().replace('\n', "\\n").replace('\t', " ");
        let rows = Vec::from_iter(self.0.iter().map(|row| Vec::from_iter(row.iter().map(on_one_line))));
        let width =
            |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
        let widths = Vec::from_iter((0..rows[0].len()).map(|column| width(column).min(WIDEST)));
        let line = |row: &Vec<String>| {
            let cells =
                row.iter().zip(&widths).map(|(cell, width)| pad_str(cell, *width, Alignment::Left, None));
            Vec::from_iter(cells).join("  ").trim_end().to_owned() + "\n"
        };
        rows.iter().map(line).collect()
    }

    pub fn csv(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for row in &self.0 {
            // The rows are of one length, and the writer is memory.
            let _ = writer.write_record(row.iter().map(inert));
        }
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
    }
}

fn text(cell: &Value) -> String {
    match cell {
        Value::List(_) | Value::Map(_) => json(cell, None),
        scalar => printable(&scalar.to_string()),
    }
}

/// Keeps a spreadsheet from taking text for a formula. Some end a cell at a semicolon, a tab or a line break.
fn inert(cell: &Value) -> String {
    let text = text(cell);
    if matches!(cell, Value::Int(_) | Value::Float(_)) {
        return text;
    }
    let is_formula = |part: &str| {
        let start = part.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '"');
        start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    let parts = text.split_inclusive([';', '\t', '\n']);
    parts.flat_map(|part| [if is_formula(part) { "'" } else { "" }, part]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cell_is_a_formula() {
        let data = map! { "=a" => map! { "@b" => " +1", "c" => -1, "d" => "x;=1,\"y\"" }, "e" => "-" };
        assert_eq!(
            Table::of_document(&data).csv(),
            "id,'@b,c,d,value\n'=a,' +1,-1,\"x;'=1,\"\"y\"\"\",\ne,,,,'-\n"
        );
    }
}
