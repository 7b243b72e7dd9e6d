//! The journal as it is stored: one JSON record on each line. Every later release must read what this one writes.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::{Chore, Setting};
use crate::system::owed::OwedReaction;
use crate::system::registry::{Data, Key};
use crate::value::Map;

/// Version 2 only adds records, subjects and fields to version 1.
pub(crate) const VERSION: u32 = 2;

/// The first line.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Header {
    pub version: u32,
    pub run: String,
    /// The host's time, in RFC 3339.
    pub time: String,
    pub operator: String,
    pub commit: Option<String>,
    /// The run that this one undid.
    pub rollback_of: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    /// Written before the state acts.
    State(Box<Act>),
    /// Written before a change. `state` is a line's number, with 0 for the header.
    Before {
        state: usize,
        subject: Subject,
        was: Image,
    },
    /// Missing if the run was killed in the middle of the change on the line `before`.
    After {
        before: usize,
        is: Image,
    },
    /// The old and new version of each package; an empty one is "not installed".
    Packages {
        state: usize,
        versions: BTreeMap<String, (String, String)>,
    },
    /// The state changed nothing after all.
    Idle {
        state: usize,
    },
    Chore {
        state: usize,
        chore: Chore,
    },
    /// Something changed that is not in the journal.
    Gap(String),
}

/// A state that is about to change the host.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Act {
    pub id: String,
    pub function: String,
    /// The names of the attributes that differ. Their values may be secret.
    pub changes: Vec<String>,
    /// Whether all that it does is in the journal.
    pub undoable: bool,
    pub watchers: Vec<Watcher>,
    /// The digest by which debts name it as a watcher.
    #[serde(default)]
    pub key: String,
    /// The reactions that its change calls for.
    #[serde(default)]
    pub debts: Vec<OwedReaction>,
    /// Whether a record of packages follows, unless the run is killed.
    #[serde(default)]
    pub packages: bool,
    /// Whether it may cut a connection.
    #[serde(default)]
    pub may_cut: bool,
    /// If it is a reaction, how to make that again.
    #[serde(default)]
    pub replay: Option<Replay>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Replay {
    pub name: String,
    pub arguments: Map,
}

/// A service that restarts when a state changes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Watcher {
    pub service: String,
    pub reload: bool,
    /// The [`Act::key`] of its state.
    #[serde(default)]
    pub key: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Subject {
    Path(Spot),
    /// Its image is that of what is moved.
    Move(Spot, Spot),
    Service(String),
    RegistryKey(Key),
    RegistryValue(Key, String),
    Setting(Setting),
}

/// A `Location`, so that undoing follows no link that doing would not have.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Spot {
    pub named: Utf8PathBuf,
    pub below: Utf8PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Image {
    Missing,
    Entry {
        /// `None` where only the owner or the mode changed.
        content: Option<Content>,
        uid: u32,
        gid: u32,
        mode: u32,
    },
    Service {
        running: bool,
        /// `None` for one that has no such switch.
        enabled: Option<bool>,
        masked: bool,
    },
    RegistryKey,
    RegistryValue(Data),
    /// Of a setting: its SHA-256, which is also the name of its copy.
    Text(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Content {
    /// By its SHA-256, which is also the name of its copy if there is one.
    File(String),
    /// Too large to hash or copy.
    Large {
        size: u64,
        modified: i64,
    },
    Directory,
    Link(Utf8PathBuf),
    /// A device, a pipe or a socket.
    Special,
}
