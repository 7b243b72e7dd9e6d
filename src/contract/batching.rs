//! How a family saves time over several of its states.

use super::steps::Act;
use crate::error::{Error, Result};
use crate::protocol::Step;
use crate::system::{Reader, Writer};
use crate::value::Map;

pub(crate) struct Batching {
    /// Told, before a walk, of the family's steps that are still to run.
    pub foresee: fn(&Reader, &[&Step]),
    /// Offered a step that is about to make a change, and then later ones that are free to run now.
    pub join: Option<Join>,
    /// Does what was put off until the end of the walk.
    pub finish: Option<fn(&Writer) -> Result<()>>,
}

type Join = fn(&Reader, &[&Step], Joining) -> Option<Joint>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Joining {
    /// The steps are neighbours, and the host must end as if each had run in its turn.
    Unnoticed,
    /// The tree has asked for it with `aggregate`.
    Asked,
}

/// One piece of work for several steps. Each then has its own turn, in which it finds what is left to do.
pub(crate) struct Joint {
    /// Positions among the steps that were offered, beginning with the first.
    pub members: Vec<usize>,
    /// Gives each member's share.
    pub apply: Act<Vec<Share>>,
}

#[derive(Default)]
pub(crate) struct Share {
    pub changes: Map,
    pub comment: String,
    pub failure: Option<Error>,
}
