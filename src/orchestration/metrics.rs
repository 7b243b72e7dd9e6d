//! `--prometheus`: each host's outcome, in the text format of node_exporter's textfile collector.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use camino::Utf8Path;

use crate::error::Result;
use crate::report::{HostReport, Mask, Masked, Outcome, StateOutcome, StateReport, replace_file};
use crate::sync::locked;
use crate::tree::expand_home;

#[derive(Default)]
pub(crate) struct Metrics(Mutex<BTreeMap<String, Measured>>);

struct Measured {
    outcome: Outcome,
    drifted: usize,
    failed: usize,
    took: Duration,
}

/// Only the roster's ids and numbers.
struct Gauges(String);

impl Mask for Gauges {
    /// A scraper would refuse a file in which a number that looks like a secret was masked.
    fn mask(&mut self) {}
}

impl Metrics {
    pub(super) fn note(&self, report: &HostReport, took: Option<Duration>) {
        let states = report.states();
        let count = |holds: fn(&StateReport) -> bool| states.iter().filter(|state| holds(state)).count();
        let measured = Measured {
            outcome: report.outcome(),
            drifted: count(|state| {
                state.outcome() == StateOutcome::Pending || !state.result.changes.is_empty()
            }),
            failed: count(|state| state.outcome() == StateOutcome::Failed),
            took: took.unwrap_or_default(),
        };
        locked(&self.0).insert(report.id.clone(), measured);
    }

    pub fn write(&self, path: &Utf8Path, succeeded: bool) -> Result<()> {
        replace_file(
            &expand_home(path),
            &Masked::render(Gauges(self.text(succeeded)), |gauges| gauges.0.clone()),
            0o644,
        )
    }

    fn text(&self, succeeded: bool) -> String {
        let hosts = locked(&self.0);
        let label = |host: &str| {
            format!("host=\"{}\"", host.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
        };
        let each = |value: fn(&Measured) -> f64| {
            hosts.iter().map(|(host, one)| (format!("{{{}}}", label(host)), value(one))).collect()
        };
        let outcomes = hosts.iter().flat_map(|(host, one)| {
            Outcome::ALL.map(|outcome| {
                (
                    format!("{{{},outcome=\"{}\"}}", label(host), outcome.word()),
                    f64::from(one.outcome == outcome),
                )
            })
        });
        let gauges: [(&str, &str, Vec<_>); 6] = [
            (
                "run_success",
                "Whether the last run succeeded on every host.",
                vec![(String::new(), f64::from(succeeded))],
            ),
            (
                "run_timestamp_seconds",
                "When the last run ended.",
                vec![(String::new(), chrono::Utc::now().timestamp() as f64)],
            ),
            ("host_outcome", "1 for the way in which the host's run ended.", outcomes.collect()),
            (
                "host_drifted_states",
                "States that changed, or would have in a dry run.",
                each(|one| one.drifted as f64),
            ),
            ("host_failed_states", "States that failed.", each(|one| one.failed as f64)),
            ("host_duration_seconds", "How long the host's run took.", each(|one| one.took.as_secs_f64())),
        ];
        let mut text = String::new();
        for (name, help, samples) in gauges.into_iter().filter(|(.., samples)| !samples.is_empty()) {
            text += &format!("# HELP brine_{name} {help}\n# TYPE brine_{name} gauge\n");
            text.extend(samples.iter().map(|(labels, value)| format!("brine_{name}{labels} {value}\n")));
        }
        text
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_a_regular_file_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let link = Utf8Path::from_path(folder.path()).unwrap().join("stdout");
        std::os::unix::fs::symlink("elsewhere", &link).unwrap();
        assert!(Metrics::default().write(&link, true).is_err() && link.is_symlink());
    }
}
