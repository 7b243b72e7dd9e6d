//! The keeper has no terminal, so a login's questions and log go to the run that ordered it.

use std::cell::RefCell;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use super::messages::{Reply, receive, send};
use crate::error::{OrFail, Result};

thread_local! {
    /// A login asks and logs on the thread that waits for it.
    static RUN: RefCell<Option<Arc<UnixStream>>> = const { RefCell::new(None) };
}

pub(super) fn to<T>(run: &Arc<UnixStream>, log_in: impl FnOnce() -> T) -> T {
    RUN.set(Some(Arc::clone(run)));
    let outcome = log_in();
    RUN.set(None);
    outcome
}

/// `None` unless this thread is the keeper's.
pub(in crate::transport) fn ask_the_run(question: &str, echo: bool) -> Option<Result<String>> {
    let run = RUN.with_borrow(Clone::clone)?;
    let answer = send(&run, &Reply::Ask { question: question.into(), echo }).and_then(|()| receive(&*run));
    Some(answer.or_fail(|| "the run has gone").and_then(|answer| answer))
}

pub(super) fn start_logging() {
    log::set_max_level(log::LevelFilter::Debug);
    let _ = log::set_logger(&Logger);
}

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, about: &log::Metadata) -> bool {
        about.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata())
            && let Some(run) = RUN.with_borrow(Clone::clone)
        {
            let _ = send(
                &run,
                &Reply::Log { level: record.level().to_string(), text: record.args().to_string() },
            );
        }
    }

    fn flush(&self) {}
}
