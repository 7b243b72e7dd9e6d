//! Files that the operator copies to a host or from one.

use serde::{Deserialize, Serialize};

use super::Blob;

/// One thing of a copy. Parents come before what is in them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Item {
    /// From the top of the copy, with `/` between the parts; empty for the top itself.
    pub path: String,
    pub mode: u32,
    pub kind: ItemKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum ItemKind {
    Directory,
    /// A host's listing has only the size.
    File(Blob),
    Link(String),
    /// A pipe, a socket or a device.
    Other,
}

/// What `cp.push` offers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pushed {
    pub path: String,
    /// Where it is to be in the host's own folder on the controller.
    pub below: String,
    /// A wildcard for the names of files.
    pub names: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Transfer {
    /// Writes the items at `to` or, if that is a directory, under `name` in it. Ends with `Returned`, of where that was.
    Receive { to: String, name: String, is_into_directory: bool, items: Vec<Item> },
    /// Ends with `Listed`.
    List(String),
    /// From each of these files below `top`, at most so many bytes from an offset on. Ends with `Pieces`.
    Read { top: String, pieces: Vec<(String, u64, u64)> },
}
