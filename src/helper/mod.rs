//! The request loop and graph walker that run on a host.

mod content;
mod controller;
mod host;
mod launch;
mod request;
mod rollback;
mod self_undo;
mod serve;
mod transfer;
pub(crate) mod walker;

use std::io::Write;
use std::process::ExitCode;

pub(crate) use serve::{Link, serve};

use crate::protocol::GREETING;
use crate::system::places::Places;

/// musl's own maps and unmaps memory several times for each state.
#[cfg(all(target_env = "musl", not(feature = "controller")))]
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

#[expect(clippy::disallowed_methods, reason = "this is the wire")]
pub(crate) fn main() -> ExitCode {
    #[cfg(all(target_env = "musl", not(feature = "controller")))]
    // SAFETY: no other thread has been started yet.
    unsafe {
        dlmalloc::enable_alloc_after_fork();
    }
    #[cfg(windows)]
    if let Some(code) = crate::system::process::serve_relay() {
        return code;
    }
    if let Some(code) = launch::prepare() {
        return code;
    }
    let mut output = std::io::stdout();
    if output.write_all(GREETING).is_err() {
        return ExitCode::FAILURE;
    }
    serve(Box::new(std::io::stdin()), Box::new(output), Places::of_this_machine(), Link::Network);
    ExitCode::SUCCESS
}
