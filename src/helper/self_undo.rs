//! What a host does when its controller falls silent: undo a run that may have cut it off, or give the run up.

use std::sync::{Mutex, Weak};
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;

use super::controller::Controller;
use super::host::Host;
use super::request;
use crate::error::{OrFail, Result};
use crate::protocol::{GIVE_UP_AFTER, HEARTBEAT, UNDO_AFTER};
use crate::sync::locked;
use crate::system::own_process;
use crate::system::places::Places;

const POLL: Duration = Duration::from_millis(200);
/// How long the undo waits for a state that is still running, which may hang for lack of a network.
const GRACE: Duration = Duration::from_secs(10);

/// The undo is armed while a file exists. Whoever removes that decides: a new login, or the time running out.
#[derive(Default)]
pub(super) struct Arm(Mutex<Option<Utf8PathBuf>>);

fn marker(places: &Places, run: &str) -> Utf8PathBuf {
    places.transient(&format!("undo-{run}"))
}

/// Says whether the run's undo was still armed.
pub(super) fn confirm(places: &Places, run: &str) -> bool {
    std::fs::remove_file(marker(places, run)).is_ok()
}

impl Arm {
    /// `announce` makes sure that the controller knows.
    pub fn set(&self, places: &Places, run: &str, announce: impl FnOnce() -> Result<()>) -> Result<()> {
        let (mut armed, file) = (locked(&self.0), marker(places, run));
        if armed.is_some() && file.exists() {
            return Ok(());
        }
        let _ = std::fs::remove_file(&file);
        std::fs::File::create_new(&file).or_fail(|| format!("cannot arm the host's own undo in {file}"))?;
        own_process::outlive_session(true);
        *armed = Some(file);
        drop(armed);
        announce().inspect_err(|_| self.clear())
    }

    pub fn is_set(&self) -> bool {
        locked(&self.0).is_some()
    }

    pub fn clear(&self) {
        if let Some(file) = locked(&self.0).take() {
            let _ = std::fs::remove_file(file);
            own_process::outlive_session(false);
        }
    }

    fn is_confirmed(&self) -> bool {
        locked(&self.0).as_ref().is_some_and(|file| !file.exists())
    }
}

/// Returns when the run is over. If the controller stays silent, it ends the process.
pub(super) fn keep_watch(run: &Weak<Host>, controller: &Controller) {
    loop {
        std::thread::sleep(POLL);
        let Some(host) = run.upgrade() else { return };
        let silence = controller.silence();
        let is_undone = match () {
            () if !host.holds_lock() => continue,
            // Another login has confirmed it, so this connection is of no more use.
            () if silence > HEARTBEAT * 5 && host.arm.is_confirmed() => false,
            () if silence > UNDO_AFTER && host.arm.is_set() => confirm(&host.places, &host.run_id()),
            () if silence > GIVE_UP_AFTER => false,
            () => continue,
        };
        host.request_stop();
        controller.hang_up();
        let clock = Instant::now();
        while host.is_changing() && !(is_undone && clock.elapsed() > GRACE) {
            std::thread::sleep(POLL);
        }
        if is_undone {
            request::undo_own_run(&host, controller);
        }
        host.release_lock();
        host.machine.close_drafts();
        std::process::exit(1);
    }
}
