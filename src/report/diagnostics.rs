//! Errors and warnings for people: each once, with the hosts that share it and the line it is about.

use console::{Color, measure_text_width};
use indexmap::IndexMap;

use super::{HostReport, Mask, Palette, printable, progress};
use crate::error::{Error, Kind};
use crate::secrets;

const HOSTS_NAMED: usize = 5;
const SOURCE_COLUMNS: usize = 160;
const HEADLINE_END_BYTES: usize = 1000;

#[derive(Default)]
pub(super) struct Diagnostics {
    warnings: IndexMap<Error, Vec<String>>,
    errors: IndexMap<Error, Vec<String>>,
}

impl Diagnostics {
    pub fn collect(&mut self, report: &HostReport) {
        for (known, new) in [(&mut self.warnings, &report.warnings), (&mut self.errors, &report.errors)] {
            for error in new {
                let hosts = known.entry(error.clone()).or_default();
                if hosts.last() != Some(&report.id) {
                    hosts.push(report.id.clone());
                }
            }
        }
    }

    pub fn print(&self, palette: Palette) {
        for (label, colour, found) in
            [("warning", Color::Yellow, &self.warnings), ("error", Color::Red, &self.errors)]
        {
            for (error, hosts) in found {
                progress::say_painted(&describe(&palette.paint(colour, label), error, &name_hosts(hosts)));
            }
        }
    }
}

/// Prints an error that belongs to no host.
pub(crate) fn print_error(error: &Error, palette: Palette) {
    progress::say_painted(&describe(&palette.paint(Color::Red, "error"), error, ""));
}

pub(crate) fn print_warning(warning: &Error, palette: Palette) {
    progress::say_painted(&describe(&palette.paint(Color::Yellow, "warning"), warning, ""));
}

fn name_hosts(hosts: &[String]) -> String {
    let mut hosts = hosts.to_vec();
    hosts.sort_by_cached_key(|host| super::natural(host));
    match hosts.len() {
        1 => format!(" (host: {})", hosts[0]),
        ..=HOSTS_NAMED => format!(" (hosts: {})", hosts.join(", ")),
        all => format!(" (hosts: {} and {} more)", hosts[..HOSTS_NAMED].join(", "), all - HOSTS_NAMED),
    }
}

fn describe(label: &str, error: &Error, hosts: &str) -> String {
    // Masked first, since a secret that is cut is no longer recognised.
    let mut error = error.clone();
    error.mask();
    let (headline, rest) = error.message().split_once('\n').unwrap_or((error.message(), ""));
    let name = if let Kind::Named(name) = error.kind() { format!("[{name}]") } else { String::new() };
    let mut text = format!("{name}: {}{hosts}", without_long_middle(headline));
    let gutter = " ".repeat(error.place().map_or(1, |place| place.line.to_string().len()));
    for line in rest.lines() {
        text += &format!("\n{gutter} {line}");
    }
    if let Some(place) = error.place() {
        text += &format!("\n{gutter} ┌─ {place}");
        text.extend(column(&error).filter(|_| !name.is_empty()).map(|column| format!(":{column}")));
        if let Some(line) = secrets::source_line(place) {
            let line: String = line.chars().take(SOURCE_COLUMNS).collect();
            text += &format!("\n{} │ {line}", place.line);
            text.extend(
                error
                    .word()
                    .and_then(|word| underline(&line, word))
                    .map(|marks| format!("\n{gutter} │ {marks}")),
            );
        }
    }
    if let Some(hint) = error.next_step() {
        text += &format!("\n{gutter} = {hint}");
    }
    format!("{label}{}", printable(&text))
}

/// In characters from 1: that of the word at fault, or else of the line's first.
pub(crate) fn column(error: &Error) -> Option<usize> {
    let line = secrets::source_line(error.place()?)?;
    let start =
        error.word().and_then(|word| start_of(&line, word)).unwrap_or(line.len() - line.trim_start().len());
    Some(line[..start].chars().count() + 1)
}

/// If the line has `name` just once, or just once in quotes.
fn start_of(line: &str, name: &str) -> Option<usize> {
    ["", "'", "\""].iter().find_map(|quote| {
        let quoted = format!("{quote}{name}{quote}");
        line.find(&quoted).filter(|_| line.matches(&quoted).count() == 1).map(|start| start + quote.len())
    })
}

fn underline(line: &str, name: &str) -> Option<String> {
    let start = start_of(line, name);
    let before = Some(&line[..start?]).filter(|before| !name.is_empty() && !before.contains('\t'))?;
    Some(" ".repeat(measure_text_width(before)) + &"^".repeat(measure_text_width(name)))
}

/// A message may quote a huge input, with the reason after it.
fn without_long_middle(line: &str) -> String {
    if line.len() <= 2 * HEADLINE_END_BYTES {
        return line.to_owned();
    }
    let start = &line[..line.floor_char_boundary(HEADLINE_END_BYTES)];
    format!("{start} … {}", &line[line.ceil_char_boundary(line.len() - HEADLINE_END_BYTES)..])
}
