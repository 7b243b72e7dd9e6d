//! A record as JUnit XML: a suite for each host, and a case for each state.

use super::document::{HostRecord, Record, StateRecord};
use crate::report::nested::nested;
use crate::report::{HostReport, Masked, Outcome, Palette, StateOutcome, StateReport, printable};

const OUTPUT: &str = "system-out";

struct Case {
    name: String,
    seconds: f64,
    /// The element inside the case, if there is one, and its text.
    verdict: Option<(&'static str, String)>,
}

pub(crate) fn of_host(report: &HostReport) -> String {
    let mut record = Record::new();
    record.status = super::document::Ending::Finished;
    record.add(&report.id, HostRecord::of(report));
    Masked::render(record, render).as_str().to_owned()
}

pub(super) fn render(record: &Record) -> String {
    let mut suites: Vec<_> = record.hosts.iter().map(|(id, host)| (id.as_str(), cases(host))).collect();
    let problem = record.why_unfinished().map(String::from);
    suites.extend(problem.map(|problem| ("brine", vec![whole_run(("error", problem))])));

    let all = totals(suites.iter().flat_map(|(_, cases)| cases));
    let mut xml = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"brine\" {all}>\n");
    for (id, cases) in &suites {
        let id = escaped(id);
        xml += &format!("  <testsuite name=\"{id}\" {}>\n", totals(cases.iter()));
        for Case { name, seconds, verdict } in cases {
            xml += &format!(
                "    <testcase classname=\"{id}\" name=\"{}\" time=\"{seconds:.3}\">",
                escaped(name)
            );
            match verdict {
                Some((OUTPUT, text)) => xml += &format!("<{OUTPUT}>{}</{OUTPUT}>", escaped(text)),
                Some((element, text)) => {
                    let message = escaped(text.lines().next().unwrap_or_default());
                    xml += &format!("<{element} message=\"{message}\">{}</{element}>", escaped(text));
                }
                None => {}
            }
            xml += "</testcase>\n";
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn cases(host: &HostRecord) -> Vec<Case> {
    let mut cases: Vec<_> = host.states.iter().map(case).collect();
    let errors = host.errors.join("\n");
    let value = || nested(&host.value, 0, Palette::default());
    let verdict = match host.outcome {
        Outcome::Skipped => ("skipped", errors),
        _ if !errors.is_empty() => ("error", errors),
        _ if !cases.is_empty() => return cases,
        Outcome::Failed | Outcome::Unreachable => ("failure", value()),
        Outcome::Ok | Outcome::Changed => (OUTPUT, value()),
    };
    cases.push(whole_run(verdict));
    cases
}

fn whole_run(verdict: (&'static str, String)) -> Case {
    Case { name: "run".into(), seconds: 0.0, verdict: Some(verdict) }
}

fn case(state: &StateRecord) -> Case {
    let text =
        || format!("{}\n{}", state.comment, nested(&state.changes.clone().into(), 0, Palette::default()));
    let name = if state.name == state.id { String::new() } else { format!(" ({})", state.name) };
    Case {
        name: format!("{}: {}{name}", state.function, state.id),
        seconds: state.duration_ms / 1000.0,
        verdict: match state.outcome {
            StateOutcome::Ok if state.caveat.as_deref() == Some(StateReport::SKIPPED) => {
                Some(("skipped", String::new()))
            }
            StateOutcome::Ok => None,
            StateOutcome::Changed | StateOutcome::Pending => Some((OUTPUT, text())),
            StateOutcome::Failed => Some(("failure", text())),
        },
    }
}

fn totals<'a>(cases: impl Iterator<Item = &'a Case> + Clone) -> String {
    let count = |element| {
        cases.clone().filter(|case| matches!(case.verdict, Some((its, _)) if its == element)).count()
    };
    format!(
        "tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"{:.3}\"",
        cases.clone().count(),
        count("failure"),
        count("error"),
        count("skipped"),
        cases.clone().fold(0.0, |sum, case| sum + case.seconds),
    )
}

/// XML cannot hold control characters or these two at all, even escaped.
fn escaped(text: &str) -> String {
    quick_xml::escape::escape(printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")).into_owned()
}
