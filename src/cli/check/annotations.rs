//! Findings for the tools that show them beside the code: SARIF 2.1.0, and GitHub's workflow commands.

use camino::Utf8Path;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::findings::{Findings, name_of};
use crate::error::{Error, Place};
use crate::report::{self, Format};
use crate::rollout::WARNINGS;
use crate::secrets;
use crate::value::{Map, Value, map};

const ERROR: (&str, &str) = ("error", "The tree does not compile, or has a state that cannot work.");
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

struct Annotation {
    level: &'static str,
    rule: String,
    text: String,
    /// With a path from the working directory.
    place: Option<Place>,
    column: usize,
}

fn annotation(finding: &Error, is_strict: bool) -> Annotation {
    let mut finding = finding.clone();
    secrets::mask_error(&mut finding);
    let here = camino::absolute_utf8(".").unwrap_or_default();
    let relative = |place: &Place| {
        let path = here.join(&place.file);
        let parts =
            path.strip_prefix(&here).map(|below| Vec::from_iter(below.iter().filter(|part| *part != ".")));
        Place::new(
            parts.map_or_else(|_| Utf8Path::new(&place.file).to_string(), |parts| parts.join("/")),
            place.line.max(1),
        )
    };
    Annotation {
        level: if name_of(&finding).is_some() && !is_strict { "warning" } else { "error" },
        rule: name_of(&finding).unwrap_or(ERROR.0).into(),
        text: Vec::from_iter([finding.message()].into_iter().chain(finding.next_step())).join("\n"),
        place: finding.place().map(relative),
        column: report::column(&finding).unwrap_or(1),
    }
}

/// The document, and the form of `--out` that prints it.
pub(super) fn render(form: Format, findings: &Findings) -> Option<(&'static str, Value)> {
    let all = findings.all().map(|finding| annotation(finding, findings.is_strict));
    match form {
        Format::Sarif => Some(("json", sarif(all.map(result).collect()).into())),
        Format::Github => Some(("txt", all.map(command).collect())),
        _ => None,
    }
}

fn sarif(results: Value) -> Map {
    let rule = |(name, about): &(&str, &str)| map! { "id" => *name, "shortDescription" => map! { "text" => *about } };
    let rules: Value = [&ERROR].into_iter().chain(WARNINGS).map(rule).collect();
    let driver = map! { "name" => "brine", "version" => env!("CARGO_PKG_VERSION"), "rules" => rules };
    map! {
        "$schema" => "https://json.schemastore.org/sarif-2.1.0.json",
        "version" => "2.1.0",
        "runs" => vec![map! { "tool" => map! { "driver" => driver }, "columnKind" => "unicodeCodePoints", "results" => results }],
    }
}

fn result(Annotation { level, rule, text, place, column }: Annotation) -> Map {
    let location = |Place { file, line }| {
        let scheme = if file.starts_with('/') { "file://" } else { "" };
        map! { "physicalLocation" => map! {
            "artifactLocation" => map! { "uri" => format!("{scheme}{}", utf8_percent_encode(&file, IN_PATH)) },
            "region" => map! { "startLine" => line, "startColumn" => column },
        } }
    };
    // In a message, brackets would make a link.
    let text = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    map! { "ruleId" => rule, "level" => level, "message" => map! { "text" => text }, "locations" => place.into_iter().map(location).collect::<Value>() }
}

fn command(Annotation { level, rule, text, place, column }: Annotation) -> String {
    let escaped = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let place = place.map(|Place { file, line }| {
        format!("file={},line={line},col={column},", escaped(&file).replace(':', "%3A").replace(',', "%2C"))
    });
    format!("::{level} {}title=brine {rule}::{}", place.unwrap_or_default(), escaped(&text))
}
