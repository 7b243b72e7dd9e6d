//! Makes sure that the operator can still log in after a change, and undoes the run if not.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Rollout;
use super::job::Task;
use super::member::Member;
use super::venue::Reach;
use super::wire::{Wire, no_answers};
use crate::contract::Risk;
use crate::error::{Error, Place, Result, error};
use crate::protocol::{HEARTBEAT, Request, Rollback, Status, Step, UNDO_AFTER};
use crate::report::{Body, HostReport, StateReport};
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

impl Member {
    /// The step may have changed the host.
    pub(super) fn note_change(&self, step: &Step) {
        self.suspect(states::risk(step), format!("the state '{}'", step.id), step.place.clone());
    }

    /// Something may have changed the host, and no one state stands for it.
    pub(super) fn note_unknown_change(&self, what: &str) {
        self.suspect(Risk::Remote, what.into(), None);
    }

    fn suspect(&self, risk: Risk, name: String, place: Option<Place>) {
        let suspect = &mut locked(&self.access).suspect;
        // A file comes before the restart that reads it, and a harmless table before the rule that drops.
        if risk == Risk::Firewall || suspect.as_ref().is_none_or(|earlier| earlier.risk < risk) {
            *suspect = Some(Suspect { risk, name, place });
        }
    }

    pub(super) fn has_changed(&self) -> bool {
        locked(&self.access).suspect.is_some()
    }
}

impl Rollout<'_> {
    pub(super) fn guards_login(&self, member: &Member) -> bool {
        let is_remote = matches!(self.venue.reach, Reach::Ssh) && !member.is_controller;
        is_remote && self.job.changes_hosts() && !self.job.pace.allow_lockout
    }

    fn owes_login(&self, member: &Member) -> bool {
        self.guards_login(member) && member.has_changed()
    }

    /// Returns once one of `logins` has worked, and the host has been told to keep the run.
    pub(super) fn prove_login(&self, member: &Member, logins: &[Login]) -> Result<()> {
        if !self.owes_login(member) {
            return Ok(());
        }
        if let Some(refusal) = locked(&member.access).refusal.clone() {
            return Err(refusal);
        }
        self.working(member, "logging in again");
        let proved = self.log_in_anew(member, logins).and_then(|new| self.confirm(member, new));
        proved.inspect_err(|cause| locked(&member.access).refusal = Some(cause.clone()))
    }

    fn log_in_anew(&self, member: &Member, logins: &[Login]) -> Result<Arc<Wire>> {
        let (network, first) = (self.venue.network()?, member.login(&self.library.config)?);
        let (usual, mut refusal) = (locked(&member.access).usual, None);
        for login in logins {
            let streams = network.log_in_anew(login, &first, usual);
            match streams.and_then(|streams| Wire::over_ssh(streams, member.identity(self))) {
                Ok((wire, _)) => {
                    self.venue.adopt(&wire);
                    return Ok(wire);
                }
                Err(failure) => refusal = refusal.or(Some(failure.error)),
            }
        }
        Err(refusal.unwrap_or_else(|| error!("there is no login to try")))
    }

    fn confirm(&self, member: &Member, new: Arc<Wire>) -> Result<()> {
        let link = member.link(self)?;
        let old = link.wire();
        let disarms = |wire: &Wire| {
            let was_armed = wire.value(Request::Confirm(self.job.id.clone()), &no_answers, &|_, _| ());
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
    pub(super) fn keep_way_in(&self, member: &Member, report: &mut HostReport) -> bool {
        // A roster entry that cannot be used has changed nothing, and must not stop the other hosts.
        if !self.owes_login(member) {
            return true;
        }
        let logins = member.logins(&self.library.config).map(|mut logins| {
            // A rollback may well undo the run that made the next login.
            logins.truncate(if matches!(self.job.task, Task::Rollback(_)) { 2 } else { 1 });
            logins
        });
        let Err(cause) = logins.and_then(|logins| self.prove_login(member, &logins)) else { return true };
        self.venue.locked_out.get_or_init(|| member.id.clone());
        let (undone, sequel) = self.reopen(member);
        let Some(Suspect { name, place, .. }) = locked(&member.access).suspect.clone() else { return false };
        let error = error!("a new login fails after this run, most likely because of {name}: {}. {sequel}", cause.message())
            .hint("mend that; if it is meant, name the new login in the roster's `next_login`, or give --allow-lockout")
            .at(place);
        let mut proof = StateReport::of_own("login", &member.id, &error.to_string());
        proof.result.status = Status::Failed;
        match &mut report.body {
            Body::States(states) => states.extend([proof].into_iter().chain(undone)),
            other => *other = Body::States([proof].into_iter().chain(undone).collect()),
        }
        report.errors.push(error);
        false
    }

    /// Undoes the run, and says how that went.
    fn reopen(&self, member: &Member) -> (Vec<StateReport>, String) {
        let asked =
            Rollback { run: self.job.id.clone(), partial: true, is_for_login: true, ..Rollback::default() };
        let first_login = || self.log_in_anew(member, &[member.login(&self.library.config)?]);
        let Ok(link) = member.link(self) else { return (Vec::new(), String::new()) };
        let (old, undone) = (link.wire(), self.roll_back(member, asked.clone()));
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
        self.working(member, "waiting for the host to undo the run");
        let due = Instant::now() + (UNDO_AFTER + HEARTBEAT).saturating_sub(old.silence());
        self.venue.pause(due.saturating_duration_since(Instant::now()));
        match first_login() {
            Ok(wire) => {
                link.rewire(wire);
                // This waits for the host's own undo to end, and then finds what that has left.
                let left = self.roll_back(member, asked).unwrap_or_default();
                (left, "The host has undone what it could of the run, and the old login works".into())
            }
            Err(_) => (Vec::new(), "The host was to undo the run by itself, but IT IS STILL LOCKED".into()),
        }
    }
}
