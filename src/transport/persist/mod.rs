//! `--persist`: a background process of the user's own, the keeper, holds helpers open between runs.
//!
//! The keeper reads no roster and no SSH configuration, and has no environment. A run sends it each login
//! in full, and borrows a helper, whose frames the keeper passes on without decoding them.

mod address;
mod borrow;
mod evidence;
mod keeper;
mod kept;
mod messages;
mod relay;
mod session;
mod start;

pub(crate) use keeper::serve_as_keeper;
pub(super) use relay::ask_the_run;
pub(super) use session::Session;
pub(crate) use start::stop_keepers;

pub(super) fn check_support() -> crate::error::Result<()> {
    Ok(())
}
