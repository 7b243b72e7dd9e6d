//! Makes sure that the operator can still log in after a change, and undoes the run if not.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Host, undo};
use crate::contract::Risk;
use crate::error::{Error, Place, Result, error};
use crate::protocol::{HEARTBEAT, Request, Rollback, Status, Step, UNDO_AFTER};
use crate::report::{Body, HostReport, StateReport};
use crate::rollout::job::Task;
use crate::rollout::session::Reach;
use crate::rollout::wire::{Wire, no_answers};
use crate::states;
use crate::sync::locked;
use crate::transport::Login;

/// What a run has done to one host's way in.
#[derive(Default)]
pub(super) struct Access {
    /// How long the first login took.
    pub usual: Duration,
    /// Of the changes so far, the one that is likeliest to bar a login.
    suspect: Option<Suspect>,
    /// Why a new login has failed.
    refusal: Option<Error>,
}

#[derive(Clone)]
struct Suspect {
    risk: Risk,
    name: String,
    place: Option<Place>,
}

impl Access {
    pub fn has_suspect(&self) -> bool {
        self.suspect.is_some()
    }
}

/// The step may have changed the host.
pub(in crate::rollout) fn note_change(host: &Host, step: &Step) {
    suspect(host, states::risk(step), format!("the state '{}'", step.id), step.place.clone());
}

/// Something may have changed the host, and no one state stands for it.
pub(in crate::rollout) fn note_unknown_change(host: &Host, what: &str) {
    suspect(host, Risk::Remote, what.into(), None);
}

fn suspect(host: &Host, risk: Risk, name: String, place: Option<Place>) {
    let suspect = &mut locked(&host.access).suspect;
    // A file comes before the restart that reads it, and a harmless table before the rule that drops.
    if risk == Risk::Firewall || suspect.as_ref().is_none_or(|earlier| earlier.risk < risk) {
        *suspect = Some(Suspect { risk, name, place });
    }
}

pub(in crate::rollout) fn is_guarded(host: &Host) -> bool {
    let is_remote = matches!(host.run.session.reach, Reach::Ssh) && !host.is_controller;
    is_remote
        && host.run.job.changes_hosts()
        && !host.run.job.pace.allow_lockout
        && !host.is_reached_by_exec()
}

fn owes_login(host: &Host) -> bool {
    is_guarded(host) && host.has_changed()
}

/// Returns once one of `logins` has worked, and the host has been told to keep the run.
pub(in crate::rollout) fn prove(host: &Host, logins: &[Login]) -> Result<()> {
    if !owes_login(host) {
        return Ok(());
    }
    if let Some(refusal) = locked(&host.access).refusal.clone() {
        return Err(refusal);
    }
    host.working("logging in again");
    let proved = log_in_anew(host, logins).and_then(|new| confirm(host, new));
    proved.inspect_err(|cause| locked(&host.access).refusal = Some(cause.clone()))
}

fn log_in_anew(host: &Host, logins: &[Login]) -> Result<Arc<Wire>> {
    let (network, first) = (host.run.session.network()?, host.login()?);
    let (usual, mut refusal) = (locked(&host.access).usual, None);
    for login in logins {
        let streams = network.log_in_anew(login, &first, usual);
        match streams.and_then(|streams| Wire::over_ssh(streams, host.identity())) {
            Ok((wire, _)) => {
                host.run.session.adopt(&wire);
                return Ok(wire);
            }
            Err(failure) => refusal = refusal.or(Some(failure.error)),
        }
    }
    Err(refusal.unwrap_or_else(|| error!("there is no login to try")))
}

fn confirm(host: &Host, new: Arc<Wire>) -> Result<()> {
    let link = host.link()?;
    let old = link.wire();
    let disarms = |wire: &Wire| {
        let was_armed = wire.value(Request::Confirm(host.run.job.id.clone()), &no_answers, &drop);
        was_armed.is_ok_and(|answer| answer.value.is_truthy())
    };
    // Another user cannot reach the first one's marker.
    let is_kept = !old.is_armed() || disarms(&new) || disarms(&old);
    old.note_disarmed();
    match old.lost() {
        Some(_) => link.rewire(new),
        None => new.close(),
    }
    if is_kept { Ok(()) } else { Err(error!("it came too late to keep the host from undoing the run")) }
}

/// Says whether the way in is safe. If not, the run is undone and `report` tells of it.
pub(in crate::rollout) fn keep_way_in(host: &Host, report: &mut HostReport) -> bool {
    // A roster entry that cannot be used has changed nothing, and must not stop the other hosts.
    if !owes_login(host) {
        return true;
    }
    let logins = host.logins().map(|mut logins| {
        // A rollback may well undo the run that made the next login.
        logins.truncate(if matches!(host.run.job.task, Task::Rollback(_)) { 2 } else { 1 });
        logins
    });
    let Err(cause) = logins.and_then(|logins| prove(host, &logins)) else { return true };
    host.run.session.locked_out.get_or_init(|| host.id.clone());
    let (undone, sequel) = reopen(host);
    let Some(Suspect { name, place, .. }) = locked(&host.access).suspect.clone() else { return false };
    let error = error!(
        "a new login fails after this run, most likely because of {name}: {}. {sequel}",
        cause.message()
    )
    .hint(
        "mend that; if it is meant, name the new login in the roster's `next_login`, or give --allow-lockout",
    )
    .at(place);
    let mut proof = StateReport::of_own("login", &host.id, &error.to_string());
    proof.result.status = Status::Failed;
    match &mut report.body {
        Body::States(states) => states.extend([proof].into_iter().chain(undone)),
        other => *other = Body::States([proof].into_iter().chain(undone).collect()),
    }
    report.errors.push(error);
    false
}

/// Undoes the run, and says how that went.
fn reopen(host: &Host) -> (Vec<StateReport>, String) {
    let asked =
        Rollback { run: host.run.job.id.clone(), partial: true, is_for_login: true, ..Rollback::default() };
    let first_login = || log_in_anew(host, &[host.login()?]);
    let Ok(link) = host.link() else { return (Vec::new(), String::new()) };
    let (old, undone) = (link.wire(), undo::roll_back(host, asked.clone()));
    if old.lost().is_none() {
        let way_in = first_login().map(|wire| wire.close());
        let deed = undone.as_ref().map_or_else(
            |cause| format!("The run could not be undone ({cause})"),
            |_| "What can be undone of the run was undone".to_owned(),
        );
        let outcome = if way_in.is_ok() { "the old login works" } else { "THE HOST IS STILL LOCKED" };
        return (undone.unwrap_or_default(), format!("{deed}, and {outcome}"));
    }
    if !old.is_armed() {
        return (Vec::new(), "The connection is lost too, so nothing was undone".into());
    }
    host.working("waiting for the host to undo the run");
    let due = Instant::now() + (UNDO_AFTER + HEARTBEAT).saturating_sub(old.silence());
    host.run.session.pause(due.saturating_duration_since(Instant::now()));
    match first_login() {
        Ok(wire) => {
            link.rewire(wire);
            // This waits for the host's own undo to end, and then finds what that has left.
            let left = undo::roll_back(host, asked).unwrap_or_default();
            (left, "The host has undone what it could of the run, and the old login works".into())
        }
        Err(_) => (Vec::new(), "The host was to undo the run by itself, but IT IS STILL LOCKED".into()),
    }
}
