//! Restarts a host in the middle of a walk, and finds it again.

use std::time::{Duration, Instant};

use super::{Host, login};
use crate::arguments::Call;
use crate::error::{Result, error};
use crate::protocol::Reboot;
use crate::rollout::session::Reach;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// Longer than the second that sshd holds against a connection that does not log in.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PATIENCE: Duration = Duration::from_secs(24 * 60 * 60);

/// Returns once a helper is running on the host under a new boot id.
pub(in crate::rollout) fn reboot(host: &Host, reboot: Reboot) -> Result<()> {
    if host.is_controller {
        return Err(error!("an orchestration cannot reboot the machine that it runs on")
            .hint("put system.reboot in an SLS, and apply that with salt.state"));
    }
    // The next login may be one that only works after the reboot.
    let logins = if matches!(host.run.session.reach, Reach::Ssh) { host.logins()? } else { Vec::new() };
    let proved = login::prove(host, &logins);
    proved.map_err(|cause| error!("it was not rebooted, since a new login fails: {}", cause.message()))?;
    host.working("rebooting");
    let link = host.link()?;
    let old = link.wire();
    let asked = old.call("system.reboot", Call::named(reboot.arguments));
    // The host may go down before it can answer.
    if old.lost().is_none() {
        asked?;
    }
    if matches!(host.run.session.reach, Reach::Local) {
        return Err(error!("this machine is rebooting, which ends the run").hint("run it again afterwards"));
    }
    old.hang_up();

    let (clock, mut pause, mut in_turn) = (Instant::now(), FIRST_PAUSE, logins.iter().cycle());
    loop {
        host.run.session.pause(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
        let found = host.dial(in_turn.next()).map_err(|failure| failure.error).and_then(|(wire, _)| {
            let boot_id = wire.call("system.boot_id", Call::positional([true]));
            if boot_id.is_ok_and(|id| id.value.as_str().is_some_and(|id| id != reboot.boot_id)) {
                return Ok(wire);
            }
            wire.close();
            Err(error!("its boot id is still the same, or it has not finished starting"))
        });
        match found {
            Ok(wire) => {
                link.rewire(wire);
                break Ok(());
            }
            Err(cause) if host.run.is_interrupted() => break Err(cause),
            Err(cause) if clock.elapsed() > reboot.patience.min(LONGEST_PATIENCE) => {
                let waited = format!("the host has not rebooted after {} s", clock.elapsed().as_secs());
                break Err(
                    error!("{waited}: {}", cause.message()).hint("look at its console, or raise `wait`")
                );
            }
            Err(_) => {}
        }
    }
}
