//! How many hosts ended in each way.

use serde::{Deserialize, Serialize};

use super::host::WOULD_CHANGE;
use super::{HostReport, Outcome, Palette};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub ok: usize,
    pub changed: usize,
    pub failed: usize,
    pub unreachable: usize,
    pub skipped: usize,
    /// Those among `changed` that only would change.
    #[serde(skip)]
    pending: usize,
}

impl Tally {
    pub(super) fn add(&mut self, report: &HostReport) {
        self.count(report.outcome());
        self.pending += usize::from(report.would_change());
    }

    pub(super) fn count(&mut self, outcome: Outcome) {
        *match outcome {
            Outcome::Ok => &mut self.ok,
            Outcome::Changed => &mut self.changed,
            Outcome::Failed => &mut self.failed,
            Outcome::Unreachable => &mut self.unreachable,
            Outcome::Skipped => &mut self.skipped,
        } += 1;
    }

    pub fn all_succeeded(&self) -> bool {
        self.failed + self.unreachable + self.skipped == 0
    }

    pub(super) fn line(&self, palette: Palette) -> String {
        let part = |count: usize, outcome: Outcome, word: &str| match format!("{count} {word}") {
            text if count > 0 => palette.paint(outcome.colour(), &text),
            text => text,
        };
        let named = |count: usize, outcome: Outcome| part(count, outcome, outcome.word());
        let changed = self.changed - self.pending;
        let parts = [
            Some(named(self.ok, Outcome::Ok)),
            (changed > 0 || self.pending == 0).then(|| named(changed, Outcome::Changed)),
            (self.pending > 0).then(|| part(self.pending, Outcome::Changed, WOULD_CHANGE)),
            Some(named(self.failed, Outcome::Failed)),
            Some(named(self.unreachable, Outcome::Unreachable)),
            (self.skipped > 0).then(|| named(self.skipped, Outcome::Skipped)),
        ];
        let hosts = self.ok + self.changed + self.failed + self.unreachable + self.skipped;
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        format!("{hosts} host{}: {}", if hosts == 1 { "" } else { "s" }, parts.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Status::{self, Pending, Succeeded};
    use crate::report::{Body, StateReport};
    use crate::value::map;

    #[test]
    fn a_host_has_changed_only_once_a_change_was_made() {
        let mut tally = Tally::default();
        let mut line_after = |statuses: &[Status]| {
            let state = |status: &Status| StateReport::sample("cmd.run", "a", *status, map! { "pid" => 1 });
            tally.add(&HostReport::new("web", Body::States(statuses.iter().map(state).collect())));
            tally.line(Palette::default())
        };
        assert_eq!(line_after(&[]), "1 host: 1 ok, 0 changed, 0 failed, 0 unreachable");
        assert_eq!(line_after(&[Pending]), "2 hosts: 1 ok, 1 would change, 0 failed, 0 unreachable");
        assert_eq!(
            line_after(&[Pending, Succeeded]),
            "3 hosts: 1 ok, 1 changed, 1 would change, 0 failed, 0 unreachable"
        );
    }
}
