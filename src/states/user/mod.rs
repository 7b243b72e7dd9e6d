//! `user.*`

mod absent;
mod password;
mod present;

use super::{Entry, entry};

pub(super) static STATES: &[Entry] =
    &[entry::<absent::Absent>("user.absent"), entry::<present::Present>("user.present")];
