//! The formats of `--out`.

use console::Color;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::highstate::{Detail, highstate};
use super::nested::nested;
use super::{Body, HostReport, Palette, markdown, printable};
use crate::value::{Map, Value, map};
use crate::yaml::{self, DumpOptions};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub(crate) enum Format {
    /// Blocks for states, nested text for anything else.
    #[default]
    Highstate,
    Nested,
    Json,
    Yaml,
    /// One `host: line` for each line.
    Txt,
    /// Python's spelling.
    #[value(alias = "pprint")]
    Raw,
    /// Values alone, one on each line.
    NewlineValuesOnly,
    /// A table of hosts, then what changed or failed.
    Markdown,
    Quiet,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Style {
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
            Format::Quiet => String::new(),
        }
    }

    /// What a runner gave, which belongs to no host.
    pub(super) fn finding(&self, data: &Value, reports: &[HostReport]) -> String {
        let has_states = reports.iter().any(|report| !matches!(report.body, Body::Value(_)));
        match (self.format, data) {
            (Format::Highstate, _) if has_states => self.render(reports),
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
