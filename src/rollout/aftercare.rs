//! What follows a host's job: the health check, and the rollback if anything failed.

use std::time::{Duration, Instant};

use super::Rollout;
use super::member::Member;
use super::pace::HealthCheck;
use super::schedule::Turn;
use super::wire::no_answers;
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::protocol::{News, Request, Rollback, StateResult, Status};
use crate::report::{Body, Event, HostReport, StateReport};
use crate::value::{Value, map};

const BETWEEN_CHECKS: Duration = Duration::from_secs(1);
/// Of a failed check's output, from its end.
const QUOTED_LINES: usize = 10;

impl Rollout<'_> {
    pub(super) fn serve_with_care(&self, member: &Member, turn: &mut Turn) -> HostReport {
        let pace = &self.job.pace;
        let mut report = self.serve(member, turn);
        turn.compiled();
        if self.job.is_dry_run() {
            return report;
        }
        if let Some(check) = pace.health_check.as_ref().filter(|_| !report.has_failed()) {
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
            match self.roll_back(member, Rollback { run: Some(self.job.id.clone()), ..Rollback::default() }) {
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

    pub(super) fn roll_back(&self, member: &Member, asked: Rollback) -> Result<Vec<StateReport>> {
        self.working(member, "rolling back");
        let undone =
            member.link(self)?.wire().request(Request::Rollback(asked), &no_answers, |news| match news {
                News::Undone(undone) => Ok(Some(undone)),
                News::Notice(text) => {
                    (self.tell)(Event::Notice { host: &member.id, text: &text });
                    Ok(None)
                }
                _ => Err(error!("news of states in answer to a rollback")),
            })?;
        let report = |(kind, result): (String, StateResult)| {
            let name = result.name.clone();
            StateReport {
                id: name.clone(),
                sls: None,
                module: "rollback".into(),
                function: kind,
                name,
                result,
            }
        };
        Ok(undone.into_iter().map(|one| report((one.kind, one.result))).collect())
    }
}
