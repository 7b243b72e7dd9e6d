//! What a step needs from the tree, and how the helper asks for it.

use std::collections::BTreeMap;
#[cfg(feature = "controller")]
use std::io::{self, BufRead, BufReader, Read};

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use sha2::{Digest, Sha256};

use super::{Ending, Order, Returned};
use crate::arguments::Call;
use crate::error::Error;
use crate::value::{Map, Value};

/// Content is named by its SHA-256, and travels only when a host lacks it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Blob {
    #[serde(with = "serde_bytes")]
    pub sha256: [u8; 32],
    pub size: u64,
}

impl Blob {
    pub fn of(bytes: &[u8]) -> Self {
        Self { sha256: Sha256::digest(bytes).into(), size: bytes.len() as u64 }
    }

    #[cfg(feature = "controller")]
    pub fn of_stream(content: impl Read) -> io::Result<Self> {
        let (mut content, mut digest, mut size) =
            (BufReader::with_capacity(64 << 10, content), Sha256::new(), 0);
        while let piece @ [_, ..] = content.fill_buf()? {
            let length = piece.len();
            digest.update(piece);
            content.consume(length);
            size += length as u64;
        }
        Ok(Self { sha256: digest.finalize().into(), size })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Supplies {
    /// Each `salt://` URL in the step's arguments that exists, spelled as it is there.
    pub sources: BTreeMap<String, TreeSource>,
    /// Each pillar key that the step names and the pillar has.
    pub pillar: BTreeMap<String, Value>,
    /// The texts of its arguments and of those keys that are templates, by their text.
    pub inline: BTreeMap<String, Content>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum TreeSource {
    File(SourceFile),
    /// Everything below a directory, by its path from there with `/` between the parts.
    Directory(BTreeMap<String, SourceEntry>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SourceFile {
    pub content: Content,
    /// Its permission bits in the tree, for `mode: keep`.
    pub mode: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum SourceEntry {
    File(SourceFile),
    Directory,
    /// Only with `keep_symlinks`; otherwise links are followed.
    Link(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Content {
    /// A plain file.
    Plain(Blob),
    /// A template. `ahead` is missing if it needs the host, and stale once grains have changed.
    Template {
        number: u32,
        ahead: Option<Blob>,
    },
    Failed(Error),
}

impl Content {
    /// The digest, where it is known before the state runs.
    pub fn blob(&self) -> Option<Blob> {
        match self {
            Self::Plain(blob) => Some(*blob),
            Self::Template { ahead, .. } => *ahead,
            Self::Failed(_) => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Question {
    /// Whole small blobs, in this order.
    Blobs(Vec<Blob>),
    /// Up to [`CHUNK_BYTES`] of a blob; answered as one item of `Bytes`.
    Chunk { blob: Blob, offset: u64 },
    /// Renders a template now; answered by `Rendered`.
    Render { template: u32, stored_grains: Map, accumulators: Map },
    /// Has the controller fetch a web address that a step names; answered by `Rendered`.
    Download { url: String, verify_certificate: bool },
    /// A function that lives on the controller, such as `pillar.get` in a slot.
    Call { function: String, call: Call, stored_grains: Map },
    /// For the part of a step's family that runs on the controller; answered by `Returned`.
    Delegate { step: usize, asked: Value },
    /// For the index of the winrepo definitions; answered by `Winrepo`.
    Winrepo { environment: Option<String> },
    /// Answered by `Definition`.
    Definition { environment: Option<String>, package: String, version: String },
    /// Has the controller fetch files of the host; answered by `Returned`.
    Push(super::Pushed),
    /// Salt's `config.option`; answered by `Returned`.
    Setting(String),
    /// The host has armed its own undo, and is about to make a change that may cut the connection.
    Armed,
    /// A step of an orchestration; answered by `Endings`.
    Orchestrate(Order),
}

/// The largest piece of content that travels at once.
pub(crate) const CHUNK_BYTES: u64 = 4 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Answer {
    Bytes(Vec<ByteBuf>),
    Rendered(Blob),
    Returned(Returned),
    Endings(Vec<Ending>),
    Winrepo(super::winrepo::Index),
    Definition(super::winrepo::Definition),
}
