//! `--health-check`: a command that must succeed on a host after its job.

use std::time::{Duration, Instant};

use super::Host;
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::protocol::Status;
use crate::report::{Body, HostReport, StateReport};
use crate::rollout::pace::HealthCheck;
use crate::value::{Value, map};

const BETWEEN_CHECKS: Duration = Duration::from_secs(1);
/// Of a failed check's output, from its end.
const QUOTED_LINES: usize = 10;

/// Adds the outcome to `report`.
pub(in crate::rollout) fn run(host: &Host, check: &HealthCheck, report: &mut HostReport) {
    host.working("health check");
    let verdict = repeat(host, check);
    if let Body::States(states) = &mut report.body {
        let mut state = StateReport::of_own("health_check", &check.command, "It passed");
        if let Err(cause) = &verdict {
            (state.result.status, state.result.comment) = (Status::Failed, cause.to_string());
        }
        states.push(state);
    }
    report.errors.extend(verdict.err());
}

fn repeat(host: &Host, check: &HealthCheck) -> Result<()> {
    let wire = host.link()?.wire();
    let clock = Instant::now();
    loop {
        let left = check.timeout.saturating_sub(clock.elapsed()).max(BETWEEN_CHECKS);
        let named = map! { "cmd" => &check.command, "python_shell" => true, "timeout" => left.as_secs_f64() };
        let ran = wire.call("cmd.run_all", Call::named(named))?;
        if ran.succeeded && ran.value.get("retcode") == Some(&Value::Int(0)) {
            return Ok(());
        }
        if clock.elapsed() + BETWEEN_CHECKS > check.timeout || host.run.is_interrupted() {
            let part = |name| ran.value.get(name).map(Value::to_string).unwrap_or_default();
            let output = format!("{}\n{}", part("stdout"), part("stderr"));
            let lines: Vec<_> = output.trim().lines().collect();
            let said = lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n");
            let failure = format!("the health check failed with exit code {}\n{said}", part("retcode"));
            return Err(error!("{}", failure.trim_end()).hint("look at the host, or raise --health-timeout"));
        }
        host.run.session.pause(BETWEEN_CHECKS);
    }
}
