//! Windows has no sudo, and an administrator's SSH session has every right from the start.

use std::io;

use crate::error::{Result, error};
use crate::protocol::launch::Become;
use crate::system::machine::win32::is_administrator;

pub(crate) fn is_needed_for(user: &str) -> bool {
    !(user == "root" && is_administrator())
}

pub(crate) fn run_self_as(_: Become, _: &str, _: &str, _: fn(&str) -> io::Result<String>) -> Result<u8> {
    Err(error!("`sudo` cannot change the user on Windows")
        .hint("log in as an administrator, and remove `sudo_user` from the roster"))
}

pub(crate) fn leave_terminal() {}
