//! What a dry run counts on without making it.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

/// Something that a state in a dry run would have made, which later states may count on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Creation {
    User(String),
    Group(String),
    Directory(Utf8PathBuf),
    File(Utf8PathBuf),
    /// Anything that only one family knows, such as a chain or a database.
    Named(String),
    /// A service that would be started, and may then answer.
    Server,
    /// A mount point that would be freed.
    Unmounting,
    /// A package or a command, which may bring any account, file or service with it.
    Unknown,
}

impl Creation {
    pub fn named(kind: &str, name: &str) -> Self {
        Self::Named(format!("{kind}: {name}"))
    }
}
