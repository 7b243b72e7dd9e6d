//! Programs that must run once a file has changed, for the change to be in force. A rollback runs them again.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::system::Writer;
use crate::system::firewall::firewalld;
use crate::system::services::Control;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Chore {
    IndexAliases,
    ReloadFirewalld,
    /// Brings an interface up or down. In the journal, `up` is how it was before.
    SwitchInterface {
        name: String,
        up: bool,
    },
    Restart(String),
}

impl Chore {
    pub fn name(&self) -> [&str; 2] {
        match self {
            Self::IndexAliases => ["newaliases", ""],
            Self::ReloadFirewalld => ["firewall-cmd --reload", ""],
            Self::SwitchInterface { name, .. } => ["interface", name],
            Self::Restart(service) => ["restart", service],
        }
    }
}

impl Writer {
    pub fn do_chore(&self, chore: &Chore) -> Result<()> {
        self.covered(|| match chore {
            Chore::IndexAliases => self.index_aliases(),
            Chore::ReloadFirewalld => firewalld::change(self, &["--reload".into()], false).map(drop),
            Chore::SwitchInterface { name, up } => {
                // ifup would skip an interface that it believes to be up.
                let down = self.switch_interface(name, false);
                if *up { self.switch_interface(name, true) } else { down }.map(drop)
            }
            Chore::Restart(service) => self.control_service(service, Control::Restart, true),
        })?;
        self.finish_work(&chore.name())
    }
}
