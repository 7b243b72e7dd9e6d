//! Starting this program again as another user.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

pub(crate) use os::{is_needed_for, leave_terminal, run_self_as};
