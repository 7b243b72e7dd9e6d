//! Which helper gets a request: the one that is running, or one that is started for it.

use std::sync::Arc;
use std::time::Duration;

use super::Host;
use crate::arguments::Call;
use crate::error::Result;
use crate::protocol::{Identity, Request, Returned, Walk};
use crate::rollout::edition;
use crate::rollout::session::Reach;
use crate::rollout::wire::{Wire, bare_call, no_answers};
use crate::sync::locked;
use crate::transport::Login;
use crate::value::Value;

#[derive(Default)]
pub(super) struct Helpers {
    /// Whether the basic helper has been given states, and so holds the lock and the journal.
    has_walked: bool,
    /// A full helper that only answers calls.
    beside: Option<Arc<Wire>>,
    /// Whether the connection was closed after the host's turn.
    is_disconnected: bool,
}

impl Host<'_> {
    pub fn wire_for(&self, request: &Request) -> Result<Arc<Wire>> {
        let (link, mut helpers) = (self.link()?, locked(&self.helpers));
        if helpers.is_disconnected {
            link.rewire(self.start_another(&self.login()?, self.identity())?);
            *helpers = Helpers::default();
        }
        let is_walk = matches!(request, Request::Walk(Walk { is_probe: false, .. }) | Request::Rollback(_));
        let wire = link.wire();
        if !wire.is_basic || edition::is_basic(request, &self.run.job) {
            helpers.has_walked |= is_walk;
            return Ok(wire);
        }
        let identity = Identity { stamp: Some(link.grains.stamp.clone()), ..self.identity() };
        let full = match helpers.beside.take() {
            // The basic helper may have changed what this one has read.
            Some(full) => full.begin(identity).map(|_| full)?,
            None => self.start_another(&self.login()?.for_full_helper(), identity)?,
        };
        if helpers.has_walked && !is_walk {
            helpers.beside = Some(Arc::clone(&full));
        } else {
            wire.release_lock();
            link.rewire(Arc::clone(&full));
        }
        Ok(full)
    }

    fn start_another(&self, login: &Login, identity: Identity) -> Result<Arc<Wire>> {
        log::debug!("{}: starting another helper", self.id);
        let streams = self.run.session.network()?.log_in_anew(login, login, Duration::MAX);
        let opened = streams.and_then(|streams| Wire::over_ssh(streams, identity));
        let (wire, _) = opened.map_err(|failure| failure.error)?;
        self.run.session.adopt(&wire);
        Ok(wire)
    }

    /// Runs a function that needs nothing of the tree.
    pub fn call(&self, function: &str, call: Call) -> Result<Returned> {
        let request = bare_call(function, call);
        self.wire_for(&request)?.value(request, &no_answers, &drop)
    }

    /// A grain that the helper computes only when asked; `None` for any other name.
    pub fn costly_grain(&self, name: &str) -> Result<Option<Value>> {
        self.link()?.costly_grain(name, |request| self.wire_for(request))
    }

    /// A later request logs in again. `is_wanted` is asked while no request can begin.
    pub fn disconnect_unless(&self, is_wanted: impl Fn() -> bool) {
        let mut helpers = locked(&self.helpers);
        let is_remote = matches!(self.run.session.reach, Reach::Ssh) && !self.is_controller;
        // With a `next_login`, or a lock-out allowed, the open connection may be the only one of its kind.
        let is_repeatable = |logins: Vec<Login>| matches!(&*logins, [only] if only.is_repeatable());
        let is_spare = || {
            is_remote
                && !is_wanted()
                && !self.run.job.pace.allow_lockout
                && self.logins().is_ok_and(is_repeatable)
        };
        if let Some(link) = self.open_link().filter(|link| link.wire().lost().is_none() && is_spare()) {
            link.wire().close();
            helpers.is_disconnected = true;
        }
    }
}
