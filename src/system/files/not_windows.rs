//! What only Windows has, on other systems.

use std::io;
use std::path::Path;

use super::descriptor::{Descriptor, Sid};
use super::{Location, Shortcut};

fn only_on_windows<T>() -> io::Result<T> {
    Err(io::Error::other("only Windows has that"))
}

pub(super) fn descriptor(_: &Location) -> io::Result<Descriptor> {
    only_on_windows()
}

pub(super) fn set_descriptor(_: &Location, _: &Descriptor) -> io::Result<()> {
    only_on_windows()
}

pub(super) fn flags(_: &Location) -> io::Result<u32> {
    only_on_windows()
}

pub(super) fn set_flags(_: &Location, _: u32) -> io::Result<()> {
    only_on_windows()
}

pub(super) fn account_named(_: &str) -> Option<Sid> {
    None
}

pub(super) fn account_name(_: &Sid) -> Option<String> {
    None
}

pub(super) fn read_shortcut(_: &Path) -> io::Result<Shortcut> {
    only_on_windows()
}

pub(super) fn write_shortcut(_: &Path, _: &Shortcut) -> io::Result<()> {
    only_on_windows()
}
