//! What a Windows host is told of the winrepo definitions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Content;
use crate::value::Map;

/// What any host may know: enough to name the programs that it has.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Index {
    /// The name that Windows lists, by package and version.
    pub packages: BTreeMap<String, BTreeMap<String, String>>,
    pub files: usize,
    /// Why a file does not render, by its path.
    pub failures: BTreeMap<String, String>,
}

/// One version of a package that the host's own steps name. Its flags may hold a licence key.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Definition {
    pub settings: Map,
    /// The files of the tree that it needs, by their `salt://` addresses.
    pub files: BTreeMap<String, Content>,
}
