//! Ctrl-C, SIGTERM and `--time-limit`: the first lets running states end, and the second stops at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, Once, PoisonError};
use std::time::Duration;

use super::exit::Exit;
use crate::error::{OrFail, Result};
use crate::report;
use crate::rollout::Session;
use crate::sync::locked;

/// After the time limit, how long running states have to end, and then hosts to be reported.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Urgency {
    None,
    Interrupted,
    /// Hosts are no longer waited for.
    Abandoned,
}

static URGENCY: Mutex<Urgency> = Mutex::new(Urgency::None);
static CHANGED: Condvar = Condvar::new();
static IS_OVERDUE: AtomicBool = AtomicBool::new(false);

/// Gives the urgency before.
fn raise(urgency: Urgency) -> Urgency {
    report::interrupted();
    let before = std::mem::replace(&mut *locked(&URGENCY), urgency);
    CHANGED.notify_all();
    before
}

fn stop_now() -> ! {
    std::process::exit(Exit::Interrupted.code().into())
}

/// From here on a signal no longer ends the process by itself.
pub(super) fn catch() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let _ = ctrlc::set_handler(|| {
            if raise(Urgency::Interrupted) != Urgency::None {
                stop_now();
            }
        });
    });
}

pub(super) fn limit_time(limit: Duration) -> Result<()> {
    let watch = move || {
        std::thread::sleep(limit);
        IS_OVERDUE.store(true, Ordering::SeqCst);
        report::say(&format!("The time limit of {} s is over: no more states start.", limit.as_secs()));
        for urgency in [Urgency::Interrupted, Urgency::Abandoned] {
            raise(urgency);
            std::thread::sleep(GRACE);
        }
        report::interrupted();
        stop_now()
    };
    std::thread::Builder::new().spawn(watch).map(drop).or_fail(|| "cannot start a thread")
}

pub(super) fn is_interrupted() -> bool {
    *locked(&URGENCY) != Urgency::None
}

pub(super) fn is_overdue() -> bool {
    IS_OVERDUE.load(Ordering::SeqCst)
}

/// Does `work`, and tells the session of what comes meanwhile.
pub(super) fn during<T>(session: &Session, work: impl FnOnce() -> T) -> T {
    catch();
    let done = AtomicBool::new(false);
    let reaches = |urgency| {
        let waiting =
            CHANGED.wait_while(locked(&URGENCY), |now| *now < urgency && !done.load(Ordering::SeqCst));
        *waiting.unwrap_or_else(PoisonError::into_inner) >= urgency
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            if reaches(Urgency::Interrupted) {
                if !is_overdue() {
                    report::say(
                        "Interrupted: letting the running states end. Press Ctrl-C again to stop at once.",
                    );
                }
                session.interrupt();
            }
            if reaches(Urgency::Abandoned) {
                session.abandon();
            }
        });
        let worked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        let held = locked(&URGENCY);
        done.store(true, Ordering::SeqCst);
        drop(held);
        CHANGED.notify_all();
        worked.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Says whether it slept to the end.
pub(super) fn sleep(length: Duration) -> bool {
    catch();
    let waiting = CHANGED.wait_timeout_while(locked(&URGENCY), length, |now| *now == Urgency::None);
    *waiting.unwrap_or_else(PoisonError::into_inner).0 == Urgency::None
}
