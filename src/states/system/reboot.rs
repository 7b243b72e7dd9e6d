//! `system.reboot`: restarts the host in the middle of a run, which then goes on.

use std::time::Duration;

use crate::arguments::arguments;
use crate::contract::{Apply, Inspect, State, Verdict};
use crate::error::Result;
use crate::protocol;
use crate::system::machine::is_windows;
use crate::system::reboot::USUAL_DELAY;
use crate::value::{Map, map};

arguments! {
    /// Restarts the host, waits until it has booted, and goes on with the next state.
    pub(super) struct Reboot {
        /// Only a label.
        _name: String,
        /// What the host's users are told.
        message: Option<String>,
        /// Minutes to wait first: 5 on Windows, as in Salt, and otherwise none.
        timeout: Option<u32>,
        /// On Windows, close programs without asking them.
        force_close: bool = true,
        /// Count `timeout` in seconds.
        in_seconds: bool = false,
        /// Do nothing unless `system.get_pending_reboot` is true. The default on Windows, as in Salt.
        only_on_pending_reboot: Option<bool>,
        /// How many seconds the host may take to come back.
        wait: Duration = Duration::from_secs(600),
    }
}

fn changes() -> Map {
    map! { "reboot" => true }
}

impl State for Reboot {
    type Change = ();

    const REACTS: bool = true;

    fn check(&self, on: &Inspect) -> Result<Verdict<()>> {
        if self.only_on_pending_reboot.unwrap_or(is_windows()) && !on.host.awaits_reboot()? {
            return Ok(Verdict::in_place("Nothing has asked for a reboot"));
        }
        self.react(on)
    }

    fn react(&self, _: &Inspect) -> Result<Verdict<()>> {
        Ok(Verdict::change((), "The host would be rebooted", changes()))
    }

    fn apply(&self, (): (), on: &mut Apply) -> Result<String> {
        let timeout = self.timeout.unwrap_or(USUAL_DELAY);
        let seconds = timeout.saturating_mul(if self.in_seconds { 1 } else { 60 });
        on.run.reboot(protocol::Reboot {
            boot_id: on.host.require_boot_id()?,
            arguments: map! {
                "timeout" => seconds,
                "in_seconds" => true,
                "message" => self.message.clone(),
                "force_close" => self.force_close,
            },
            patience: self.wait.saturating_add(Duration::from_secs(seconds.into())),
        })?;
        on.changes = changes();
        Ok("The host was rebooted".into())
    }
}
