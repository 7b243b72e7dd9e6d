//! What only Windows has, on other systems.

use std::path::Path;

use super::descriptor::{Descriptor, Sid};
use super::{Location, Shortcut};
use crate::system::machine::only_on_windows;

only_on_windows! {
    descriptor(&Location) -> Descriptor;
    set_descriptor(&Location, &Descriptor) -> ();
    flags(&Location) -> u32;
    set_flags(&Location, u32) -> ();
    read_shortcut(&Path) -> Shortcut;
    write_shortcut(&Path, &Shortcut) -> ();
}

pub(super) fn account_named(_: &str) -> Option<Sid> {
    None
}

pub(super) fn account_name(_: &Sid) -> Option<String> {
    None
}
