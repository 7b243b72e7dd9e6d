//! Reaching a host over SSH and starting the helper there.

pub(crate) mod demo;
mod helpers;
mod prompt;
mod time;

use std::io::{Read, Write};

pub(crate) use helpers::embedded_helpers;
pub(crate) use prompt::ask_password;
pub(crate) use time::length_of_time;

use crate::error::{Error, Result, error};
use crate::tree::Config;
use crate::value::Map;

/// Why a host cannot be worked on.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub error: Error,
    /// No login took place, or the connection was lost.
    pub unreachable: bool,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, unreachable: false }
    }
}

/// How to log in to one host.
pub(crate) struct Login;

impl Login {
    pub fn from_entry(_id: &str, _entry: &Map, _config: &Config) -> Result<Self> {
        Ok(Self)
    }
}

/// A running helper, just after its greeting. Dropping `output` ends the helper's input.
pub(crate) struct Streams {
    pub input: Box<dyn Read + Send>,
    pub output: Box<dyn Write + Send>,
    pub ending: Ending,
}

/// Tells why a helper's streams ended.
#[derive(Clone)]
pub(crate) struct Ending;

impl Ending {
    /// Call it once a read or write has failed.
    pub fn explain(&self) -> Failure {
        error!("the helper ended").into()
    }

    /// Cuts the connection, which ends any read or write that is waiting on it.
    pub fn hang_up(&self) {}
}

/// What a shell command gave.
pub(crate) struct RawOutput {
    pub code: i64,
    pub stdout: String,
    pub stderr: String,
}

/// The I/O runtime and all that hosts share. Its methods block, and are called from a host's own thread.
pub(crate) struct Network;

impl Network {
    pub fn new() -> Result<Self> {
        Ok(Self)
    }

    pub fn start_helper(&self, _login: &Login) -> Result<Streams, Failure> {
        Err(error!("SSH is not built yet").into())
    }

    pub fn raw(&self, _login: &Login, _command: &str) -> Result<RawOutput, Failure> {
        Err(error!("SSH is not built yet").into())
    }
}
