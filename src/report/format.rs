//! The formats of `--out`.

use console::Color;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::highstate::{Detail, highstate, is_uneventful};
use super::nested::nested;
use super::table::Table;
use super::{Body, HostReport, Palette, grouped, markdown, printable};
use crate::render::jinja::pformat;
use crate::value::{Map, Value, map};
use crate::yaml::{self, DumpOptions};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub(crate) enum Format {
    /// Blocks for states, nested text for anything else.
    #[default]
    Highstate,
    #[value(aliases = ["key", "progress"])]
    Nested,
    /// Each distinct answer or change once, with its hosts.
    Grouped,
    /// A row for each host.
    Table,
    /// The same, for a spreadsheet.
    Csv,
    Json,
    Yaml,
    /// One `host: line` for each line.
    Txt,
    /// Python's spelling.
    Raw,
    /// The same, on several lines.
    Pprint,
    /// Only keys and text.
    NoReturn,
    /// Values alone, one on each line.
    NewlineValuesOnly,
    /// Failures, changes by state, and a table of hosts.
    Markdown,
    Quiet,
    /// What `brine check` has found, for code scanners.
    Sarif,
    /// The same, as annotations of GitHub Actions.
    Github,
}

impl Format {
    /// Whether it sets the hosts side by side.
    pub fn needs_all_hosts(self) -> bool {
        matches!(self, Self::Markdown | Self::Grouped | Self::Table | Self::Csv)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Style {
    /// Whether several hosts are shown as by `Grouped`, whatever the format.
    pub groups_several: bool,
    pub format: Format,
    pub detail: Detail,
    /// Of JSON; `None` puts each document on one line.
    pub indent: Option<usize>,
    /// One document for all hosts, at the end.
    pub all_at_once: bool,
    /// Whether there are hosts to count, as there are not for `brine call`.
    pub fleet: bool,
    pub stdout: Palette,
    pub stderr: Palette,
}

impl Style {
    pub(super) fn render(&self, reports: &[HostReport]) -> String {
        match self.format {
            Format::Highstate => reports.iter().map(|report| self.text(report)).collect(),
            Format::Markdown => markdown::render(reports),
            Format::Grouped => grouped::render(reports, self.stdout),
            Format::Table => Table::of_reports(reports).aligned(),
            Format::Csv => Table::of_reports(reports).csv(),
            _ => self.document(&reports.iter().map(|report| (&report.id, report.data())).collect()),
        }
    }

    /// Any data, keyed by host.
    pub fn document(&self, data: &Map) -> String {
        match self.format {
            Format::Highstate | Format::Nested => nested(&data.clone().into(), 0, self.stdout),
            Format::Json => json(data, self.indent) + "\n",
            Format::Yaml => {
                // Salt's dialect, which quotes `yes` and `22:22` for the YAML 1.1 readers that most scripts use.
                yaml::dump(
                    &data.clone().into(),
                    &DumpOptions { flow_style: Some(false), ..DumpOptions::default() },
                )
            }
            Format::Grouped => grouped::document(data, self.stdout),
            Format::Table => Table::of_document(data).aligned(),
            Format::Csv => Table::of_document(data).csv(),
            Format::NoReturn => keys_and_text(&data.clone().into(), 0),
            Format::Pprint => printable(&pformat(&data.clone().into())) + "\n",
            Format::Raw => format!("{}\n", Value::from(data.clone())),
            Format::Txt => (data.iter())
                .flat_map(|(id, value)| {
                    value
                        .to_string()
                        .lines()
                        .map(|line| printable(&format!("{id}: {line}\n")))
                        .collect::<Vec<_>>()
                })
                .collect(),
            Format::NewlineValuesOnly => data
                .values()
                .flat_map(Value::one_or_many)
                .map(|value| printable(&format!("{value}\n")))
                .collect(),
            Format::Markdown => markdown::value(&data.clone().into()),
            Format::Quiet | Format::Sarif | Format::Github => String::new(),
        }
    }

    /// What a runner gave, which belongs to no host.
    pub(super) fn finding(&self, data: &Value, reports: &[HostReport]) -> String {
        let has_states = reports.iter().any(|report| !matches!(report.body, Body::Value(_)));
        match (self.format, data) {
            (Format::Highstate | Format::Grouped | Format::Table | Format::Csv, _) if has_states => {
                self.render(reports)
            }
            (Format::Table | Format::Csv, Value::List(items)) => {
                self.document(&(1_usize..).zip(items).collect())
            }
            (Format::Csv, other) if other.as_map().is_none() => self.document(&map! { 1 => other }),
            (_, Value::Map(entries)) => self.document(entries),
            (Format::Highstate | Format::Nested, _) => nested(data, 0, self.stdout),
            (Format::Json | Format::Yaml, _) => json(data, self.indent) + "\n",
            (Format::Quiet, _) => String::new(),
            _ => data.one_or_many().iter().map(|value| printable(&format!("{value}\n"))).collect(),
        }
    }

    fn text(&self, report: &HostReport) -> String {
        let in_a_word = |word| self.stdout.paint(Color::Red, &format!("{}:\n    {word}", report.id)) + "\n";
        match &report.body {
            Body::States(_) if self.fleet && !self.detail.verbose && is_uneventful(report) => String::new(),
            Body::States(_) => highstate(report, self.detail, self.stdout),
            Body::Described { text, .. } => printable(text),
            // The errors follow on stderr, each once however many hosts share it.
            Body::Nothing | Body::Unreachable if !self.fleet => String::new(),
            Body::Nothing => in_a_word("Failed; see the error below."),
            Body::Unreachable => in_a_word("Unreachable; see the error below."),
            Body::Skipped(_) | Body::Value(_) => self.document(&map! { &report.id => report.data() }),
        }
    }
}

fn keys_and_text(value: &Value, indent: usize) -> String {
    let line = |text: &str| printable(&format!("{:indent$}{text}\n", ""));
    match value {
        Value::Str(text) => text.split('\n').map(line).collect(),
        Value::Map(entries) => {
            let mut entries = Vec::from_iter(entries.iter().map(|(key, value)| (key.to_string(), value)));
            entries.sort_by(|one, other| one.0.cmp(&other.0));
            entries
                .iter()
                .map(|(key, value)| line(&format!("{key}:")) + &keys_and_text(value, indent + 4))
                .collect()
        }
        _ => String::new(),
    }
}

pub(super) fn json(data: &impl Serialize, indent: Option<usize>) -> String {
    let mut bytes = Vec::new();
    // Neither can fail: the keys are scalars and the writer is memory.
    let _ = match indent.map(|width| " ".repeat(width)) {
        Some(indent) => data.serialize(&mut Serializer::with_formatter(
            &mut bytes,
            PrettyFormatter::with_indent(indent.as_bytes()),
        )),
        None => data.serialize(&mut Serializer::new(&mut bytes)),
    };
    // JSON lets these control characters through, and some terminals obey them.
    let mut text = String::with_capacity(bytes.len());
    for character in String::from_utf8_lossy(&bytes).chars() {
        match character {
            '\u{7f}'..='\u{9f}' => text += &format!("\\u{:04x}", u32::from(character)),
            _ => text.push(character),
        }
    }
    text
}
