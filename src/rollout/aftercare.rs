//! What follows a host's job: a new login, the health check, and the rollback if anything failed.

use std::time::{Duration, Instant};

use super::Rollout;
use super::member::Member;
use super::pace::HealthCheck;
use super::schedule::Turn;
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::protocol::{Rollback, Status};
use crate::report::{Body, HostReport, StateReport};
use crate::value::{Value, map};

const BETWEEN_CHECKS: Duration = Duration::from_secs(1);
/// Of a failed check's output, from its end.
const QUOTED_LINES: usize = 10;

impl Rollout<'_> {
    pub(super) fn serve_with_care(&self, member: &Member, turn: &mut Turn) -> HostReport {
        let pace = &self.job.pace;
        let mut report = self.serve(member, turn);
        if member.is_outdated() {
            log::info!("{}: compiling again, as another run has changed the host", member.id);
            report = self.serve(member, turn);
        }
        turn.compiled();
        if self.job.is_dry_run() || member.dry_run.get().is_some() || !self.keep_way_in(member, &mut report) {
            return report;
        }
        if let Some(check) = pace
            .health_check
            .as_ref()
            .filter(|_| !report.has_failed() && !matches!(report.body, Body::Skipped(_)))
        {
            self.working(member, "health check");
            let verdict = self.check_health(member, check);
            if let Body::States(states) = &mut report.body {
                let mut state = StateReport::of_own("health_check", &check.command, "It passed");
                if let Err(cause) = &verdict {
                    (state.result.status, state.result.comment) = (Status::Failed, cause.to_string());
                }
                states.push(state);
            }
            report.errors.extend(verdict.err());
        }
        let wants_undoing = pace.rollback_on_failure && report.has_failed() && !self.is_interrupted();
        if let (true, Body::States(states)) = (wants_undoing, &mut report.body) {
            match self.roll_back(
                member,
                Rollback { run: self.job.id.clone(), partial: true, ..Rollback::default() },
            ) {
                Ok(undone) => states.extend(undone),
                Err(cause) => report.errors.push(cause.during("it could not be rolled back")),
            }
        }
        report
    }

    fn check_health(&self, member: &Member, check: &HealthCheck) -> Result<()> {
        let wire = member.link(self)?.wire();
        let clock = Instant::now();
        loop {
            let left = check.timeout.saturating_sub(clock.elapsed()).max(BETWEEN_CHECKS);
            let named =
                map! { "cmd" => &check.command, "python_shell" => true, "timeout" => left.as_secs_f64() };
            let ran = wire.call("cmd.run_all", Call::named(named))?;
            if ran.succeeded && ran.value.get("retcode") == Some(&Value::Int(0)) {
                return Ok(());
            }
            if clock.elapsed() + BETWEEN_CHECKS > check.timeout || self.is_interrupted() {
                let part = |name| ran.value.get(name).map(Value::to_string).unwrap_or_default();
                let output = format!("{}\n{}", part("stdout"), part("stderr"));
                let lines: Vec<_> = output.trim().lines().collect();
                let said = lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n");
                let failure = format!("the health check failed with exit code {}\n{said}", part("retcode"));
                return Err(
                    error!("{}", failure.trim_end()).hint("look at the host, or raise --health-timeout")
                );
            }
            self.venue.pause(BETWEEN_CHECKS);
        }
    }
}
