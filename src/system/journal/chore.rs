//! Programs that must run once a file has changed, for the change to be in force. A rollback runs them again.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::system::services::Control;
use crate::system::{Reader, Writer};

/// A chore that a family declares.
pub(crate) struct ChoreKind {
    /// Journals hold it, so it never changes.
    pub name: &'static str,
    /// What results call it. The note of what is owed holds its digest.
    pub command: &'static str,
    pub run: fn(&Writer) -> Result<()>,
}

impl ChoreKind {
    pub fn chore(&self) -> Chore {
        Chore::Declared(self.name.into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Chore {
    /// Brings an interface up or down. In the journal, `up` is how it was before.
    SwitchInterface {
        name: String,
        up: bool,
    },
    /// Has the network's manager read an interface's configuration again.
    RefreshInterface(String),
    Restart(String),
    /// By the name of its [`ChoreKind`].
    #[serde(untagged)]
    Declared(String),
}

impl Chore {
    pub fn name(&self, host: &Reader) -> [&str; 2] {
        match self {
            Self::SwitchInterface { name, .. } => ["interface", name],
            Self::RefreshInterface(name) => ["refresh", name],
            Self::Restart(service) => ["restart", service],
            Self::Declared(name) => [kind(host, name).map_or(name, |kind| kind.command), ""],
        }
    }
}

fn kind(host: &Reader, name: &str) -> Result<&'static ChoreKind> {
    host.kinds.chores.iter().find(|kind| kind.name == name).copied().ok_or_else(|| super::unknown_kind(name))
}

impl Writer {
    pub fn do_chore(&self, chore: &Chore) -> Result<()> {
        let host = self.covered();
        match chore {
            Chore::SwitchInterface { name, up } => {
                // ifup would skip an interface that it believes to be up.
                let down = host.switch_interface(name, false);
                if *up { host.switch_interface(name, true) } else { down }.map(drop)
            }
            Chore::RefreshInterface(name) => host.refresh_interface(name),
            Chore::Restart(service) => host.control_service(service, Control::Restart, true),
            Chore::Declared(name) => (kind(self, name)?.run)(&host),
        }?;
        self.finish_work(&chore.name(self))
    }
}
