//! Ctrl-C and SIGTERM: the first lets running states end, and the second stops at once.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, Once, PoisonError};
use std::time::Duration;

use super::exit::Exit;
use crate::report;
use crate::sync::locked;

static INTERRUPTED: Mutex<bool> = Mutex::new(false);
static CHANGED: Condvar = Condvar::new();

/// From here on a signal no longer ends the process by itself.
pub(super) fn catch() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let _ = ctrlc::set_handler(|| {
            report::interrupted();
            if std::mem::replace(&mut *locked(&INTERRUPTED), true) {
                std::process::exit(Exit::Interrupted as i32);
            }
            CHANGED.notify_all();
        });
    });
}

/// Does `work`, and calls `interrupt` if a signal comes meanwhile.
pub(super) fn during<T>(interrupt: impl FnOnce() + Send, work: impl FnOnce() -> T) -> T {
    catch();
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let waiting =
                CHANGED.wait_while(locked(&INTERRUPTED), |now| !*now && !done.load(Ordering::SeqCst));
            if *waiting.unwrap_or_else(PoisonError::into_inner) {
                report::say(
                    "Interrupted: letting the running states end. Press Ctrl-C again to stop at once.",
                );
                interrupt();
            }
        });
        let worked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        let held = locked(&INTERRUPTED);
        done.store(true, Ordering::SeqCst);
        drop(held);
        CHANGED.notify_all();
        worked.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// Says whether it slept to the end.
pub(super) fn sleep(length: Duration) -> bool {
    catch();
    let waiting = CHANGED.wait_timeout_while(locked(&INTERRUPTED), length, |now| !*now);
    !*waiting.unwrap_or_else(PoisonError::into_inner).0
}
