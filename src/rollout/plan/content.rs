//! The files and templates of one pass, as a plan stores them.

use serde::{Deserialize, Serialize};

use crate::value::Map;

#[derive(Default, Serialize, Deserialize)]
pub(in crate::rollout) struct KeptContent {
    pub files: Vec<Named>,
    /// What the templates gave.
    pub texts: Vec<String>,
    pub templates: Vec<KeptTemplate>,
    /// What the controller may fetch for the host, and whether it checks the certificate.
    pub downloads: Vec<(String, bool)>,
}

/// A file of the tree, by its environment and its path.
#[derive(Serialize, Deserialize)]
pub(in crate::rollout) struct Named(pub String, pub String);

#[derive(Serialize, Deserialize)]
pub(in crate::rollout) struct KeptTemplate {
    pub step: usize,
    pub file: Option<Named>,
    pub inline: String,
    pub engine: String,
    pub about: Map,
    /// `None` for that of the template before it.
    pub context: Option<Map>,
    pub has_secret: bool,
}

impl KeptContent {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(String::as_str)
    }
}
