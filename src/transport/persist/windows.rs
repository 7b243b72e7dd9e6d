//! `--persist` on a Windows controller, where it is refused.

use std::time::Duration;

use super::endpoint::Endpoint;
use super::{Failure, Login, Streams};
use crate::error::{Result, error};

pub(super) struct Session;

impl Session {
    pub fn new(_: Duration) -> Self {
        Self
    }

    pub fn borrow(&self, _: &Login, _: &Endpoint) -> Result<Option<Streams>, Failure> {
        Ok(check_support().map(|()| None)?)
    }

    pub fn interrupt(&self) {}
}

pub(super) fn check_support() -> Result<()> {
    Err(error!("--persist does not work when brine itself runs on Windows").hint("run without it"))
}

pub(crate) fn serve_as_keeper() -> Result<()> {
    check_support()
}

pub(crate) fn stop_keepers() -> Result<usize> {
    check_support().map(|()| 0)
}

pub(super) fn ask_the_run(_: &str, _: bool) -> Option<Result<String>> {
    None
}
