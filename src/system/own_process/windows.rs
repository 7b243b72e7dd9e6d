//! This process, on Windows.

use std::os::windows::process::CommandExt;
use std::process;

use crate::error::{Error, Result, error};
use crate::system::machine::meaningless;

pub(crate) fn set_umask(_: u32) -> Result<()> {
    Err(meaningless("`cmd_umask`"))
}

/// Windows ends a session's processes without asking them.
pub(crate) fn outlive_session(_: bool) {}

#[cfg(feature = "controller")]
pub(crate) fn address_space_limit() -> Option<usize> {
    None
}

/// Ends this process as the command ends, so it returns only if that cannot start.
pub(crate) fn become_shell(command: &str) -> Error {
    match process::Command::new("cmd.exe").raw_arg(format!(r#"/d /s /c "{command}""#)).status() {
        Ok(status) => process::exit(status.code().unwrap_or(1)),
        Err(cause) => error!("cannot run cmd.exe: {cause}"),
    }
}
